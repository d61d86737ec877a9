"""`expand` as `for_each`."""

from __future__ import annotations

import inspect
import itertools
import re
from typing import Any

from sluice._airflow.base import RETURN_VALUE, Derived, XComArg, within
from sluice._airflow.graph import DagParam
from sluice._importer import templates
from sluice._importer.conversion import Conversion, Unconvertible
from sluice._importer.templates import Item


def convert(c: Conversion, is_python: bool) -> tuple[Any, dict[str, Item]]:
    """Return the task's for_each, and the template of each argument that one can give.

    A Python task reads the others from its file, by the item's index.
    """
    expansion = c.task.expansion
    if not isinstance(expansion, dict):
        sets, is_exact = _list(c, expansion, is_python)
        if isinstance(sets, list) and is_exact and len({tuple(one) for one in sets}) == 1:
            return sets, {name: _item(name) for name in sets[0]}
        if not is_python:
            raise Unconvertible("expand_kwargs needs a list whose entries all have the same keys")
        return sets, {}
    lists = {name: _list(c, source, is_python) for name, source in expansion.items()}
    exact = [name for name, (_, is_exact) in lists.items() if is_exact]
    if len(lists) == 1:
        return next(iter(lists.values()))[0], dict.fromkeys(exact, Item("{{ item }}"))
    if all(isinstance(values, list) for values, _ in lists.values()):
        product = itertools.product(*(values for values, _ in lists.values()))
        return [dict(zip(lists, values)) for values in product], {name: _item(name) for name in exact}
    # Each combination has a number, in which the last list varies fastest.
    expressions = {name: v[3:-3] if isinstance(v, str) else repr(v) for name, (v, _) in lists.items()}
    lengths = [f"({templates.filtered(expression, 'length')})" for expression in expressions.values()]
    arguments = {}
    for i, (name, expression) in enumerate(expressions.items()):
        place = "".join(f" // {length}" for length in lengths[i + 1 :]) + (f" % {lengths[i]}" if i else "")
        if name in exact and "{{" not in expression:
            arguments[name] = Item(f"{{{{ ({expression})[item{place}] }}}}")
    if len(arguments) < len(lists) and not is_python:
        raise Unconvertible("a list of expand that is crossed with another cannot hold templates")
    return f"{{{{ range({' * '.join(lengths)}) | list }}}}", arguments


def _returns_mapping(task: Any) -> bool:
    """Airflow repeats over a mapping's pairs. If this misses one, for_each refuses it in the run."""
    function = vars(task).get("python_callable")
    if task.multiple_outputs or not inspect.isfunction(function):
        return bool(task.multiple_outputs)
    return bool(re.search(r"\breturn\s+(\{|dict\()", inspect.getsource(function)))


def _item(name: str) -> Item:
    return Item(f"{{{{ item.{name} }}}}")


def _list(c: Conversion, source: Any, is_python: bool) -> tuple[Any, bool]:
    """Return a list or its template, and whether it has the elements themselves and not only their number."""
    if isinstance(source, Derived) and is_python:
        lists = [_list(c, one, True)[0][3:-3] for one in source.sources]
        if source.how != "zip":
            return f"{{{{ {' + '.join(f'({one})' if '|' in one else one for one in lists)} }}}}", False
        lengths = ", ".join(templates.filtered(one, "length") for one in lists)
        return f"{{{{ range([{lengths}] | {'max' if source.detail else 'min'}) | list }}}}", False
    if isinstance(source, XComArg):
        expression = templates.value_of(c, source)
        if source.operator.expansion is not None:
            expression += " | reject('none') | list"
        elif source.key == RETURN_VALUE and _returns_mapping(source.operator):
            expression += " | items | list"
        return f"{{{{ {expression} }}}}", True
    if isinstance(source, DagParam):
        return str(source), True
    elements = list(source.items() if isinstance(source, dict) else source)
    try:
        is_plain = all(isinstance(part, (str, int, float, XComArg, type(None))) for part in within(elements))
        if is_plain or not is_python:
            return templates.tree(c, elements), True
    except Unconvertible:
        if not is_python:
            raise
    return list(range(len(elements))), False
