"""@dag, @task and @task_group."""

from __future__ import annotations

import functools
import inspect
import re
from typing import Any, Callable

from sluice._airflow import operators, state
from sluice._airflow.base import BaseOperator, XComArg, full_id, unsupported
from sluice._airflow.graph import DAG, TaskGroup, current_dag, unique_id
from sluice._airflow.state import NOT_SET

Function = Callable[..., Any]
_MAPPING = re.compile(r"(<class ')?(typing\.|collections\.abc\.)?([dD]ict|Mapping|MutableMapping)\b")


class Task:
    """A function whose call adds a task to the DAG."""

    def __init__(self, kind: type[BaseOperator], function: Function, options: dict[str, Any]) -> None:
        functools.update_wrapper(self, function)
        self.kind, self.function, self.options = kind, function, options
        self.constants: dict[str, Any] = {}

    def override(self, **options: Any) -> Task:
        changed = Task(self.kind, self.function, {**self.options, **options})
        changed.constants = self.constants
        return changed

    def partial(self, **constants: Any) -> Task:
        changed = self.override()
        changed.constants = {**self.constants, **constants}
        return changed

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if not state.current.loading:
            return self.function(*args, **kwargs)
        return self._add(args, kwargs, None)

    def expand(self, **lists: Any) -> XComArg:
        return self._add((), {}, lists)

    def expand_kwargs(self, sets: Any, strict: bool = True) -> XComArg:
        return self._add((), {}, sets)

    def _add(self, args: tuple[Any, ...], kwargs: dict[str, Any], expansion: Any) -> XComArg:
        options = {"task_id": self.function.__name__, "doc_md": inspect.getdoc(self.function), **self.options}
        if dag := options.get("dag") or current_dag():
            options["task_id"] = unique_id(
                options["task_id"], lambda name: dag.has_task(full_id(name, options))
            )
        returned = getattr(self.function, "__annotations__", {}).get("return")
        options.setdefault(
            "multiple_outputs", bool(_MAPPING.match(str(returned))) or hasattr(returned, "__total__")
        )
        added = self.kind(
            python_callable=self.function, op_args=args, op_kwargs={**self.constants, **kwargs}, **options
        )
        added.expansion, added.is_decorated = expansion, True
        added.follow_values()
        if added.is_teardown:
            added.as_teardown(on_failure_fail_dagrun=added.on_failure_fail_dagrun)
        return added.output


def decorator(kind: type[BaseOperator]) -> Function:
    def decorate(python_callable: Function | None = None, **options: Any) -> Any:
        if python_callable is None:
            return functools.partial(decorate, **options)
        return Task(kind, python_callable, options)

    return decorate


class _TaskDecorators:
    _KINDS = (
        ("python", operators.PythonOperator),
        ("branch", operators.BranchPythonOperator),
        ("short_circuit", operators.ShortCircuitOperator),
        ("sensor", operators.PythonSensor),
        ("bash", operators.DecoratedBash),
        ("virtualenv", operators.PythonVirtualenvOperator),
        ("external_python", operators.PythonVirtualenvOperator),
        ("branch_virtualenv", operators.BranchPythonVirtualenvOperator),
        ("branch_external_python", operators.BranchPythonVirtualenvOperator),
    )

    def __getattr__(self, name: str) -> Function:
        if name.startswith("_"):
            raise AttributeError(name)
        if name in ("run_if", "skip_if"):
            return lambda condition, *_: lambda made: made.override(**{name: condition})
        return decorator(dict(self._KINDS).get(name) or unsupported(f"task.{name}"))

    def __call__(self, *args: Any, **options: Any) -> Any:
        return self.python(*args, **options)


task = _TaskDecorators()


def setup(function: Any) -> Task:
    return (function if isinstance(function, Task) else task(function)).override(is_setup=True)


def teardown(function: Any = None, **options: Any) -> Any:
    if function is None:
        return functools.partial(teardown, **options)
    return (function if isinstance(function, Task) else task(function)).override(is_teardown=True, **options)


class Group:
    """A function whose call adds a task group."""

    def __init__(self, function: Function, options: dict[str, Any]) -> None:
        functools.update_wrapper(self, function)
        self.function, self.options = function, options

    def override(self, **options: Any) -> Group:
        return Group(self.function, {**self.options, **options})

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        with TaskGroup(
            **{"group_id": self.function.__name__, "add_suffix_on_collision": True, **self.options}
        ) as group:
            returned = self.function(*args, **kwargs)
        return group if returned is None else returned

    def partial(self, **constants: Any) -> Group:
        return self

    def expand(self, *sets: Any, **lists: Any) -> XComArg:
        name = self.options.get("group_id", self.function.__name__)
        return unsupported("task_group.expand")(task_id=name, lists=[sets, lists]).output

    expand_kwargs = expand


def task_group(python_callable: Any = None, **options: Any) -> Any:
    if isinstance(python_callable, str):
        python_callable, options = None, {"group_id": python_callable, **options}
    return Group(python_callable, options) if python_callable else functools.partial(task_group, **options)


def dag(dag_id: Any = "", **options: Any) -> Any:
    if callable(dag_id):
        return dag()(dag_id)
    place = state.caller()

    def decorate(function: Function) -> Function:
        @functools.wraps(function)
        def build(*args: Any, **kwargs: Any) -> DAG:
            given = inspect.signature(function).bind_partial(*args, **kwargs).arguments
            with DAG(dag_id or function.__name__, **{"doc_md": inspect.getdoc(function), **options}) as built:
                built.place = place
                defaults = {
                    name: NOT_SET if p.default is p.empty else p.default
                    for name, p in inspect.signature(function).parameters.items()
                    if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)
                }
                function(
                    **{name: built.param(name, given.get(name, value)) for name, value in defaults.items()}
                )
            return built

        return build

    return decorate
