"""Turns a task's values into JSON."""

from __future__ import annotations

import dataclasses
import datetime
import enum
import functools
import json
import math
import os
import sys
import uuid
from collections.abc import Mapping
from decimal import Decimal
from typing import Any, Callable

_quote = json.encoder.encode_basestring
_WORDS = {None: "null", True: "true", False: "false"}


class UnserialisableError(TypeError):
    """A value has no form in JSON."""

    def __init__(self, what: str) -> None:
        super().__init__(what)
        self.what = what
        self.place = ""

    def __str__(self) -> str:
        return f"{self.what} at {self.place}" if self.place else self.what


def is_instance(value: object, package: str, *names: str) -> bool:
    """Tell a value's class without importing its package."""
    kind: type = type(value)
    classes = _classes_of(kind)
    return package in classes and not classes[package].isdisjoint(names)


@functools.cache
def _classes_of(kind: type) -> dict[str, set[str]]:
    """Return the names of a class and of its bases, by their packages."""
    classes: dict[str, set[str]] = {}
    for base in kind.__mro__:
        classes.setdefault(base.__module__.partition(".")[0], set()).add(base.__name__)
    return classes


@functools.cache
def _missing() -> str:
    """Return what stands for NaN, which is how pandas spells a missing value. The log says so, once."""
    print("JSON has no NaN, so each is passed on as null, which Python reads as None.", file=sys.stderr)
    return "null"


def encode(value: object, stand_in: Callable[[Any], object] = lambda value: value) -> str:
    """Return JSON. stand_in may give a plainer value for one that is not built in."""
    try:
        return _encode(value, stand_in)
    except RecursionError:
        raise UnserialisableError("a value that contains itself") from None


def _encode(value: Any, stand_in: Callable[[Any], object]) -> str:
    kind = type(value)
    if kind is str:
        return _quote(value)
    if kind is int:
        return str(value)
    if value is None or kind is bool:
        return _WORDS[value]
    if kind is float or kind is Decimal:
        if value in (math.inf, -math.inf):
            raise UnserialisableError("an infinite number")
        return _missing() if value != value else str(value)
    if kind is not dict and kind is not list:
        replaced = stand_in(value)
        return _encode(_plainer(value) if replaced is value else replaced, stand_in)
    parts = []
    for key, item in value.items() if kind is dict else enumerate(value):
        try:
            text = _encode(item, stand_in)
            parts.append(f"{_key(key)}:{text}" if kind is dict else text)
        except UnserialisableError as error:
            error.place = f"[{key!r}]{error.place}"
            raise
    return "{" + ",".join(parts) + "}" if kind is dict else "[" + ",".join(parts) + "]"


def _key(key: object) -> str:
    text = _quote(key) if type(key) is str else encode(key)
    if text[0] in "[{":
        raise UnserialisableError(f"a key of type {type(key).__name__}")
    return text if text[0] == '"' else f'"{text}"'


def _plainer(value: Any) -> object:
    if is_instance(value, "pandas", "NAType", "NaTType"):
        return None
    if is_instance(value, "numpy", "datetime64"):
        return None if value != value else str(value)
    if is_instance(value, "numpy", "timedelta64"):
        return value.astype("timedelta64[us]").item()
    if is_instance(value, "numpy", "ndarray") and value.dtype.kind in "mM":
        return list(value)
    if is_instance(value, "numpy", "generic", "ndarray") or is_instance(
        value, "pandas", "Index", "ExtensionArray"
    ):
        return value.tolist()
    if is_instance(value, "pandas", "Series"):
        return value.to_dict() if value.index.is_unique else value.tolist()
    if is_instance(value, "pydantic", "BaseModel"):
        return dict(value)
    if isinstance(value, enum.Enum):
        return value.value
    if isinstance(value, (datetime.date, datetime.time)):
        return value.isoformat()
    if isinstance(value, datetime.timedelta):
        return value.total_seconds()
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, (list, tuple, range)):
        return list(value)
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if (
        isinstance(value, (str, uuid.UUID))
        or is_instance(value, "bson", "ObjectId")
        or is_instance(value, "pandas", "Period")
    ):
        return "".join(str(value))
    for number in (int, float):
        if isinstance(value, number):
            return number(value)
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    raise UnserialisableError(f"a value of type {type(value).__name__}")
