"""What a Python task can ask of Sluice: connections, variables, other tasks' values, frames and files."""

from sluice._memory import previous, state
from sluice.connections import Connection, connection
from sluice.errors import Fail, MissingPackageError, Skip, SluiceError
from sluice.files import File, file
from sluice.frames import Frame, Table
from sluice.run import context, output, pull, push, render, variable

__all__ = [
    "Connection",
    "Fail",
    "File",
    "Frame",
    "MissingPackageError",
    "Skip",
    "SluiceError",
    "Table",
    "connection",
    "context",
    "file",
    "output",
    "previous",
    "pull",
    "push",
    "render",
    "state",
    "variable",
]
