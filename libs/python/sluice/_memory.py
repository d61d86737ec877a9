"""What earlier runs have left: the workflow's state, and the previous run."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from sluice import _link, _values
from sluice.errors import SluiceError


class NotSetError(SluiceError, KeyError, AttributeError):
    """A name that the state does not have."""

    def __str__(self) -> str:
        return str(self.args[0])


class PreviousRun(dict[str, Any]):
    """The last run that succeeded. Its keys are attributes too."""

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(f"previous has no {name!r}; it has {', '.join(self)}")
        return self[name]


def _given(name: str) -> Any:
    job = _link.current().job
    if "unpacked" not in job:
        job["unpacked"] = _values.unpack_copy(job["context"])
    names = job["unpacked"]
    if name not in names:
        raise SluiceError(
            f"the task was not given `{name}`; write `sluice.{name}` in the task's own file, "
            f"or pass what it needs in `kwargs`"
        )
    return names[name]


class State(Mapping[str, Any]):
    """What the workflow remembers, by key or as attributes. Only a task's `remember` changes it."""

    def __getitem__(self, name: str) -> Any:
        values = _given("state")
        if name not in values:
            raise NotSetError(f"state.{name} has not been set; state.get({name!r}, default) allows for that")
        return values[name]

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return self[name]

    def __setattr__(self, name: str, value: Any) -> None:
        raise SluiceError(f"state.{name} cannot be set here; return the value, and give the task `remember`")

    def __iter__(self) -> Iterator[str]:
        return iter(_given("state"))

    def __len__(self) -> int:
        return len(_given("state"))

    def __repr__(self) -> str:
        return "<the workflow's state>"


state = State()


def previous() -> PreviousRun | None:
    """Return the last run of the workflow that succeeded before this one, or None."""
    run = _given("previous")
    return None if run is None else PreviousRun(run)
