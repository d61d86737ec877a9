"""Airflow's XCom over Sluice's outputs, with the types that Airflow keeps and JSON does not."""

from __future__ import annotations

import dataclasses
import datetime
import decimal
import math
import sys
from typing import Any

from sluice import _link, _values, run
from sluice._airflow import operators
from sluice._airflow.base import RETURN_VALUE
from sluice.errors import SluiceError

# A value's types are pushed under its key with this before it, if it has any that JSON loses.
_TYPES = "(types) "
_REVIVERS: dict[str, Any] = {
    "datetime": datetime.datetime.fromisoformat,
    "date": datetime.date.fromisoformat,
    "timedelta": lambda seconds: datetime.timedelta(seconds=seconds),
    "Decimal": decimal.Decimal,
    "NaN": float,
    "tuple": tuple,
    "set": set,
    "frozenset": frozenset,
}


def _split(value: Any, way: list[Any], types: list[Any]) -> Any:
    """Return the plain value, and add the way to each typed part and its type, inner ones first."""
    if isinstance(value, float) and math.isnan(value):
        types.append([way, "NaN", "nan"])
        return None
    if value is None or type(value) in (str, int, float, bool):
        return value
    kind = next((c.__name__ for c in type(value).__mro__ if c.__name__ in _REVIVERS), None)
    if dataclasses.is_dataclass(value) and type(value).__module__.partition(".")[0] != "sluice":
        kind, value = f"{type(value).__module__}:{type(value).__qualname__}", dict(vars(value))
    if type(value) is dict:
        value = {key: _split(item, [*way, str(key)], types) for key, item in value.items()}
    elif isinstance(value, (list, tuple, set, frozenset)):
        value = [_split(item, [*way, i], types) for i, item in enumerate(value)]
    if kind:
        types.append([way, kind, str(value) if kind == "Decimal" else None])  # JSON's readers round
    return value


def plain(key: str, value: Any) -> Any:
    """Return a value as it is to be stored under a key, having pushed its types."""
    types: list[Any] = []
    value = _split(value, [], types)
    if types or _TYPES + key in _link.current().pushed:
        run.push(_TYPES + key, types)
    return value


def _revive(value: Any, types: list[Any] | None) -> Any:
    top = [value]
    for way, kind, digits in types or ():
        holder: Any = top
        steps = [0, *way]
        last = steps.pop()
        for step in steps:
            holder = holder[step]
        module, _, name = kind.partition(":")
        if (digits or holder[last] is not None) and kind in _REVIVERS:
            holder[last] = _REVIVERS[kind](digits or holder[last])
        elif record := getattr(sys.modules.get(module), name, None):
            holder[last] = record(**holder[last])
    return top[0]


def pull(task: Any, name: str, key: str) -> Any:
    """Return a task's value, or a mapped task's list of them with None for each item that has none."""
    link = _link.current()
    if name == link.job["context"]["value"]["run"]["task"]:
        return _revive(run.pull(name, key), run.pull(name, _TYPES + key))
    try:
        pushed = _values.unpack(link.ask("xcom", name, keys=[key, _TYPES + key]))
    except SluiceError:
        print(f"xcom_pull: this task does not wait for {name}, so it has no value from it", file=sys.stderr)
        return None
    value = pushed.get(key)
    if key == RETURN_VALUE and key not in pushed and task.do_xcom_push:
        value = run.output(name, read=False)
        if isinstance(task, operators.Querying) or type(task).__name__ == "RawSQL":
            return _rows(value) if task.expansion is None else [_rows(result) for result in value or ()]
    types = pushed.get(_TYPES + key)
    if task.expansion is None or value is None:
        return _revive(value, types)
    return [_revive(item, types[i] if types else None) for i, item in enumerate(value)]


def _rows(result: Any) -> Any:
    if not isinstance(result, dict) or "columns" not in result:
        return result
    return [tuple(row.values()) for row in result["rows"]] if result["columns"] else None
