"""The task's line to the script-runner. Messages are lines of JSON."""

from __future__ import annotations

import functools
import json
import socket
import threading
from pathlib import Path
from typing import Any

from sluice.errors import SluiceError


class Link:
    def __init__(self, control: socket.socket) -> None:
        self._control = control
        self._replies = control.makefile("rb")
        self._turn = threading.Lock()
        self.job: dict[str, Any] = {}
        # What the task has pushed, as JSON by key.
        self.pushed: dict[str, str] = {}

    def send(self, line: str) -> None:
        self._control.sendall(line.encode(errors="replace") + b"\n")

    def receive(self) -> Any:
        line = self._replies.readline()
        if not line:
            raise EOFError("the script-runner has stopped this task")
        return json.loads(line)

    def ask(self, what: str, name: str = "", **details: Any) -> dict[str, Any]:
        """Return the parcel that answers a question. Any thread may ask."""
        with self._turn:
            self.send(json.dumps({"question": {"ask": what, "name": name, **details}}))
            reply: dict[str, Any] = self.receive()
        if "error" in reply:
            raise SluiceError(reply["error"])
        return reply

    @functools.cached_property
    def folder(self) -> tuple[Path, str]:
        """The path and the key of the attempt's folder in the artifact store."""
        path, key = self.ask("folder")["value"]
        return Path(path), key


_current: Link | None = None


def current() -> Link:
    if _current is None:
        raise SluiceError(
            "this only works in the process of a task, while its function runs; "
            "try the code with `sluice run` or `sluice operators test`"
        )
    return _current


def connect(control: socket.socket) -> Link:
    global _current
    _current = Link(control)
    return _current


def disconnect() -> None:
    global _current
    _current = None
