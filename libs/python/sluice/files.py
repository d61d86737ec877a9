"""Files that pass between tasks."""

from __future__ import annotations

from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from sluice import _link
from sluice.errors import SluiceError


class File(dict[str, Any]):
    """A file that a task fetched or wrote: `name`, `size`, `rows` and `uri`. It can be opened like a path."""

    @property
    def path(self) -> Path:
        address = urlsplit(self["uri"])
        if address.scheme != "file":
            raise SluiceError(f"{self['uri']} is not on this machine; read it by its `uri`")
        return Path(unquote(address.path))

    def __fspath__(self) -> str:
        return str(self.path)

    def to_json(self) -> dict[str, Any]:
        if self["size"] is None:
            if not self.path.is_file():
                raise SluiceError(f"nothing was written to the file {self['name']}")
            return {**self, "size": self.path.stat().st_size}
        return dict(self)


def file(name: str) -> File:
    """Return a new file among the run's artifacts. Write to it, and return it for later tasks to read."""
    if name in ("", ".", "..") or "/" in name:
        raise ValueError(f"{name!r} is not a file's name")
    folder = _link.current().folder[0] / "files"
    folder.mkdir(exist_ok=True)
    return File(name=name, size=None, rows=None, uri=(folder / name).as_uri())
