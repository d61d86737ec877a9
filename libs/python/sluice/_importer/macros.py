"""Rewrites as templates those user_defined_macros that come down to one expression."""

from __future__ import annotations

import ast
import copy
import datetime
import inspect
import json
from pathlib import Path
from typing import Any

from sluice._importer.conversion import Unconvertible, to_json

_FILTERS = {str: "string", int: "int", float: "float", len: "length", abs: "abs", list: "list", sum: "sum"}
_GLOBALS = (
    (datetime.datetime, "macros.datetime"),
    (datetime.timedelta, "macros.timedelta"),
    (datetime, "macros"),
    (json, "macros.json"),
    (range, "range"),
)
_PLAIN = (
    *(ast.BinOp, ast.BoolOp, ast.UnaryOp, ast.Compare, ast.Attribute, ast.Subscript, ast.Slice, ast.Constant),
    *(ast.List, ast.Tuple, ast.Dict, ast.keyword, ast.IfExp, ast.expr_context, ast.boolop, ast.Not, ast.USub),
    *(ast.Add, ast.Sub, ast.Mult, ast.Div, ast.FloorDiv, ast.Mod, ast.Eq, ast.NotEq, ast.Lt, ast.LtE, ast.Gt),
    *(ast.GtE, ast.In, ast.NotIn),
)


def literal(value: Any) -> str:
    """Return a constant as a template writes it."""
    return repr(to_json(value))


def translate(name: str, value: Any) -> tuple[str, str]:
    """Return the signature and the body of a workflow's macro."""
    if not inspect.isfunction(value):
        if isinstance(value, (datetime.date, datetime.time)):
            raise Unconvertible("it is a date")
        return f"{name}()", f"{{{{ {literal(value)} }}}}"
    parameters = inspect.signature(value).parameters.values()
    if any(p.kind is not p.POSITIONAL_OR_KEYWORD for p in parameters):
        raise Unconvertible("it takes any number of arguments")
    signature = ", ".join(
        p.name if p.default is p.empty else f"{p.name}={literal(p.default)}" for p in parameters
    )
    outside = inspect.getclosurevars(value)
    expression = _Rewriter({**outside.builtins, **outside.globals, **outside.nonlocals}).visit(
        _expression(value)
    )
    return f"{name}({signature})", f"{{{{ {ast.unparse(expression)} }}}}"


def _expression(function: Any) -> ast.expr:
    code = function.__code__
    if not Path(code.co_filename).is_file():
        raise Unconvertible("its source cannot be read")
    found = [
        node
        for node in ast.walk(ast.parse(Path(code.co_filename).read_bytes()))
        if isinstance(node, (ast.Lambda, ast.FunctionDef))
        and node.lineno == code.co_firstlineno
        and tuple(arg.arg for arg in node.args.args) == code.co_varnames[: code.co_argcount]
    ]
    if len(found) != 1:
        raise Unconvertible("it shares its line with another function")
    if isinstance(node := found[0], ast.Lambda):
        return node.body
    *steps, last = node.body[bool(ast.get_docstring(node)) :] or [ast.Pass()]
    known: dict[str, ast.expr] = {}
    for step in steps:
        if not isinstance(step, ast.Assign) or not isinstance(name := step.targets[0], ast.Name):
            raise Unconvertible("it does more than assign and return")
        known[name.id] = _Inliner(known).visit(step.value)
    if not isinstance(last, ast.Return) or not last.value:
        raise Unconvertible("it does more than assign and return")
    returned: ast.expr = _Inliner(known).visit(last.value)
    return returned


class _Inliner(ast.NodeTransformer):
    def __init__(self, known: dict[str, ast.expr]) -> None:
        self._known = known

    def visit_Name(self, node: ast.Name) -> ast.expr:
        return copy.deepcopy(self._known.get(node.id, node))


class _Rewriter(ast.NodeTransformer):
    """Leaves what Jinja reads as Python does. The rest becomes a Name that holds Jinja's text."""

    def __init__(self, outside: dict[str, Any]) -> None:
        self._outside = outside

    def generic_visit(self, node: ast.AST) -> ast.AST:
        if not isinstance(node, _PLAIN):
            raise Unconvertible("it has Python that templates lack")
        return super().generic_visit(node)

    def _text(self, node: ast.AST) -> str:
        return ast.unparse(self.visit(node))

    def visit_Name(self, node: ast.Name) -> ast.Name:
        if node.id not in self._outside:
            return node
        value = self._outside[node.id]
        return ast.Name(next((name for known, name in _GLOBALS if known is value), None) or literal(value))

    def visit_Call(self, node: ast.Call) -> ast.AST:
        callee = self._outside.get(getattr(node.func, "id", ""))
        if callable(callee) and callee in _FILTERS and len(node.args) == 1 and not node.keywords:
            return ast.Name(f"(({self._text(node.args[0])}) | {_FILTERS[callee]})")
        return super().generic_visit(node)

    def visit_JoinedStr(self, node: ast.JoinedStr) -> ast.Name:
        pattern, values = "", []
        for part in node.values:
            if isinstance(part, ast.FormattedValue):
                conversion = f"!{chr(part.conversion)}" if part.conversion > 0 else ""
                spec = f":{ast.unparse(part.format_spec)[2:-1]}" if part.format_spec else ""
                pattern += f"{{{conversion}{spec}}}"
                values.append(self._text(part.value))
            else:
                pattern += ast.literal_eval(part).replace("{", "{{").replace("}", "}}")
        return ast.Name(f"{pattern!r}.format({', '.join(values)})")
