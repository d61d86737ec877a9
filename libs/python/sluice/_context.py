"""The run's context, in the shapes that functions written for Airflow expect."""

from __future__ import annotations

import datetime
import json
import random
import time
import uuid
from collections.abc import Iterable, Iterator, Mapping
from types import SimpleNamespace
from typing import Any, Callable

from sluice import _link, _memory, _values
from sluice.connections import connection
from sluice.run import output, pull, push, render, variable


class TaskInstance(SimpleNamespace):
    def xcom_push(self, key: str, value: Any) -> None:
        push(key, value)

    def xcom_pull(
        self,
        task_ids: str | Iterable[str] | None = None,
        dag_id: str | None = None,
        key: str | None = "return_value",
        *,
        default: Any = None,
    ) -> Any:
        """Without task_ids, return the value of the first needed task that has one."""
        if dag_id not in (None, self.dag_id):
            raise ValueError("xcom_pull cannot read another workflow's values")

        def one(task: str) -> Any:
            value = output(task) if key is None or key == "return_value" else pull(task, key)
            return default if value is None else value

        if isinstance(task_ids, str):
            return one(task_ids)
        if task_ids is not None:
            return [one(task) for task in task_ids]
        return next((v for v in map(one, _link.current().job["needs"]) if v is not default), default)


class Lookup(Mapping[str, Any]):
    """Values that are fetched as they are read, by key or as attributes."""

    def __init__(self, find: Callable[..., Any], keys: Iterable[str] = ()) -> None:
        self._find, self._keys = find, list(keys)

    def __getitem__(self, name: str) -> Any:
        return self._find(name)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return self._find(name)

    def __contains__(self, name: object) -> bool:
        return name in self._keys

    def __iter__(self) -> Iterator[str]:
        return iter(self._keys)

    def __len__(self) -> int:
        return len(self._keys)

    def __repr__(self) -> str:
        return f"<lookup {self._keys}>"


class Variables(Lookup):
    def __getitem__(self, name: str) -> Any:
        return self._find(variable(name))

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return self[name]

    def get(self, name: str, default: Any = None) -> Any:
        text = variable(name, None)
        return default if text is None else self._find(text)


def _task(name: str) -> Lookup:
    def part(which: str) -> Any:
        if which not in ("state", "output", "xcom"):
            raise KeyError(which)
        return _values.read(_values.unpack(_link.current().ask(which, name)))

    return Lookup(part, ["state", "output"])


def _macro(name: str) -> Any:
    native = {"datetime": datetime.datetime, "timedelta": datetime.timedelta}
    modules = {"json": json, "time": time, "uuid": uuid, "random": random.random}
    if name in native or name in modules:
        return {**native, **modules}[name]

    def call(*args: Any, **kwargs: Any) -> Any:
        names = {f"_{i}": value for i, value in enumerate([*args, *kwargs.values()])}
        labels = [""] * len(args) + [f"{key}=" for key in kwargs]
        arguments = ", ".join(f"{label}_{i}" for i, label in enumerate(labels))
        return render(f"{{{{ macros.{name}({arguments}) }}}}", **names)

    return call


def build(job: dict[str, Any]) -> dict[str, Any]:
    if "built" in job:
        return dict(job["built"])
    names = _values.unpack_copy(job["context"])
    if "state" in names:
        names["state"] = _memory.state
    if "previous" in names:
        names["previous"] = _memory.previous()
    run = names["run"]
    ids = {"dag_id": run["workflow"], "task_id": run["task"]}
    instance = TaskInstance(
        **ids, run_id=run["id"], try_number=run["attempt"], map_index=names.get("index", -1)
    )
    names.update(
        dag_run=SimpleNamespace(**names["dag_run"], execution_date=names["logical_date"]),
        dag=SimpleNamespace(dag_id=run["workflow"]),
        task=SimpleNamespace(**ids, upstream_task_ids=set(job["needs"])),
        ti=instance,
        task_instance=instance,
        tasks=Lookup(_task, job["needs"]),
        macros=Lookup(_macro),
        conn=Lookup(connection, job["connections"]),
        var={"value": Variables(str), "json": Variables(json.loads)},
    )
    names["var"] = Lookup(names["var"].__getitem__, names["var"])
    job["built"] = names
    return dict(names)
