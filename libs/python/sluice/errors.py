"""The exceptions with which a task ends itself, and those that Sluice raises in it."""

from __future__ import annotations

import importlib
import sys
from typing import Any


class Skip(Exception):
    """Ends the task as skipped."""


class Fail(Exception):
    """Fails the task, with no retry."""


class SluiceError(RuntimeError):
    """Sluice refused something, or could not do it."""


class MissingPackageError(ModuleNotFoundError):
    """The task's interpreter lacks a package."""


def need(module: str, purpose: str) -> Any:
    """Import a module that only some tasks use, or say which package to install."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        package = (error.name or module).partition(".")[0]
        message = f"{purpose} needs the Python package {package}, which {sys.executable} does not have"
        raise MissingPackageError(message, name=package) from None
