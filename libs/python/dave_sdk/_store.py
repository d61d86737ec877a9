"""Keeps one frame for each task of a run, and finds the one that a task is to load."""

from __future__ import annotations

from typing import Any

import sluice
from dave_sdk import _mongodb
from sluice import _link
from sluice.errors import need


def save(data: Any) -> None:
    frame = sluice.Frame.save(data)
    sluice.push("frame", frame)
    if connection := _mongodb.listed_connection():
        name = _collection_name()
        identity = _mongodb.write(connection, name, frame)
        sluice.push("mongodb", {"connection": connection.id, "collection": name, "identity": identity})


def _collection_name() -> str:
    context = sluice.context()
    label = _link.current().job["label"]
    if "index" in context:
        label += f"_{context['index']}"
    return f"{context['dag'].dag_id}.{label}.{context['logical_date'].isoformat()}"


def load(task: str | None) -> Any:
    """Return, as an Arrow table, the frame of that task, or of the one needed task that has any."""
    candidates = [task] if task else _link.current().job["needs"]
    found = {name: sources for name in candidates if (sources := _sources_of(name))}
    if not candidates:
        raise sluice.Fail("there is no frame to load; list the task that saves one under `needs`")
    if not found:
        raise sluice.Fail(
            f"there is no frame to load, since {' and '.join(candidates)} saved or returned none"
        )
    if len(found) > 1:
        raise sluice.Fail(
            f"{' and '.join(found)} each have a frame; keep one of them under `needs`, "
            f"or name it, as in load_pandas_df(kwargs, task={next(iter(found))!r})"
        )
    [(name, sources)] = found.items()
    stored = sluice.pull(name, "mongodb", read=False) if isinstance(sources[0], sluice.Frame) else None
    places = stored if isinstance(stored, list) else [stored] * len(sources)
    tables = [_read(source, places[i]) for i, source in enumerate(sources) if source is not None]
    if len(tables) == 1:
        return tables[0]
    return need("pyarrow", "loading a frame").concat_tables(tables, promote_options="permissive")


def _sources_of(task: str) -> list[Any]:
    """Return a task's frame or table, or those of its for_each items."""
    for value in (sluice.pull(task, "frame", read=False), sluice.output(task, read=False)):
        items = value if isinstance(value, list) else [value]
        sources = [item if isinstance(item, (sluice.Frame, sluice.Table)) else None for item in items]
        if any(sources):
            return sources
    return []


def _read(source: sluice.Frame | sluice.Table, place: Any) -> Any:
    listed = _link.current().job["connections"]
    if isinstance(source, sluice.Frame) and isinstance(place, dict) and place.get("connection") in listed:
        connection = sluice.connection(place["connection"])
        return _mongodb.read(connection, place["collection"], place["identity"], source)
    return source.read_arrow()
