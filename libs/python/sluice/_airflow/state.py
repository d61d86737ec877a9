"""What the stand-in knows of the DAG file that it is serving."""

from __future__ import annotations

import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Callable, NamedTuple

from sluice.run import variable

_NOT_THE_USERS = (str(Path(__file__).parents[1]), str(Path(dataclass.__code__.co_filename).parent), "<")
NOT_SET: Any = type("NotSet", (), {})()


class Place(NamedTuple):
    file: str
    line: int


def caller() -> Place:
    """Return the line of the user's code that is being run."""
    frame: Any = sys._getframe(1)
    while frame.f_back and frame.f_code.co_filename.startswith(_NOT_THE_USERS):
        frame = frame.f_back
    return Place(frame.f_code.co_filename, frame.f_lineno)


@dataclass
class State:
    # The importer has no server to ask, so it replaces these two.
    read_variable: Callable[[str, Any, bool], str | None] = lambda name, _default, _json: variable(name, None)
    read_connection: Callable[[str], Any] | None = None
    # Whether a file's top level is being run, as opposed to a task's function.
    loading: bool = True
    dags: list[Any] = field(default_factory=list)
    # The DAGs, task groups and setups whose `with` blocks are open.
    open_dags: list[Any] = field(default_factory=list)
    open_groups: list[Any] = field(default_factory=list)
    open_scopes: list[list[Any]] = field(default_factory=list)
    operators: list[Any] = field(default_factory=list)
    # The names of Airflow's that the stand-in lacks, with where each was imported.
    lacking: dict[str, Place] = field(default_factory=dict)
    context: dict[str, Any] | None = None

    def forget(self) -> None:
        """Drop what a file has defined, before it is run again."""
        self.dags, self.open_dags, self.open_groups, self.open_scopes, self.operators = [], [], [], [], []


current = State()
