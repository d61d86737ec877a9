"""Passes pandas data frames from one operator to the next."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from dave_sdk import _store
from sluice import _arrow
from sluice.errors import need

if TYPE_CHECKING:
    import pandas


def save_pandas_df(df: pandas.DataFrame, kwargs: Mapping[str, Any]) -> None:
    """Save the task's frame, in the place of any that it saved before."""
    _store.save(df)


def load_pandas_df(kwargs: Mapping[str, Any], task: str | None = None) -> pandas.DataFrame:
    """Load the frame or table of the task that this one needs. If it needs several, name one."""
    need("pandas", "load_pandas_df")
    return _arrow.to_pandas(_store.load(task))
