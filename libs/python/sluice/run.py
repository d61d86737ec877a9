"""What the run holds: its context, variables, and the values of earlier tasks."""

from __future__ import annotations

import json
from typing import Any

from sluice import _link, _values
from sluice.errors import SluiceError

_REQUIRED: Any = object()


def context() -> dict[str, Any]:
    """Return all that a function with `**kwargs` gets besides its own arguments."""
    from sluice._context import build  # which is made of this module's functions

    return build(_link.current().job)


def variable(name: str, default: Any = _REQUIRED) -> Any:
    """Return a variable's text. Without a default, it is an error if there is no such variable."""
    value = _link.current().ask("variable", name)["value"]
    if value is None and default is _REQUIRED:
        raise SluiceError(f"there is no variable {name!r}; set it with `sluice variables set`")
    return default if value is None else value


def render(template: str, /, **names: Any) -> Any:
    """Render a template as a task's field is. One lone expression keeps its type."""
    parcel = _link.current().ask("render", template, names=json.loads(_values.pack(names)))
    return _values.unpack(parcel)


def output(task: str, *, read: bool = True) -> Any:
    """Return an earlier task's output. Unless read is false, each frame and table in it is a data frame."""
    value = _values.unpack(_link.current().ask("output", task))
    return _values.read(value) if read else value


def push(key: str, value: Any) -> None:
    """Leave a value for later tasks, beside the output. It is kept if the task succeeds, or checks again."""
    _link.current().pushed[str(key)] = _values.pack(value)


def pull(task: str, key: str, default: Any = None, *, read: bool = True) -> Any:
    """Return what a task pushed under a key or, failing that, that key of its output."""
    link = _link.current()
    if task == link.job["context"]["value"]["run"]["task"]:
        return json.loads(link.pushed[key]) if key in link.pushed else default
    for part in ("xcom", "output"):
        values = _values.unpack(link.ask(part, task, keys=[str(key)]))
        if key in values:
            return _values.read(values[key]) if read else values[key]
    return default
