"""Values on their way between tasks, with the frames, tables, files and times in them."""

from __future__ import annotations

import datetime
import json
import zoneinfo
from decimal import Decimal
from typing import Any, Callable

from sluice import _encoding
from sluice.files import File
from sluice.frames import Frame, Table, is_data_frame


def pack(value: object) -> str:
    """Return JSON, having stored each data frame."""
    return _encoding.encode(value, _stand_in)


def _stand_in(value: Any) -> object:
    if is_data_frame(value):
        value = Frame.save(value)
    return value.to_json() if isinstance(value, (Frame, Table, File)) else value


def unpack(parcel: dict[str, Any]) -> Any:
    """Return a parcel's value, with a Frame or a Table for each, still unread."""
    top = [parcel.get("value")]
    for mark in reversed(parcel.get("marks", ())):
        holder: Any = top
        way = [0, *mark["at"]]
        last = way.pop()
        for step in way:
            holder = holder[step]
        holder[last] = _REVIVERS[mark["kind"]](holder[last], mark.get("text", ""))
    return top[0]


def unpack_copy(parcel: dict[str, Any]) -> Any:
    """Unpack a parcel, and leave it as it is."""
    return unpack(json.loads(json.dumps(parcel)))


def _datetime(value: str, zone: str) -> datetime.datetime:
    moment = datetime.datetime.fromisoformat(value)
    if zone in ("", "UTC"):
        return moment
    try:
        return moment.astimezone(zoneinfo.ZoneInfo(zone))
    except (LookupError, ValueError):  # a bare offset, or a machine without the zones
        return moment


_REVIVERS: dict[str, Callable[[Any, str], object]] = {
    "table": lambda value, _: Table(**value),
    "frame": lambda value, path: Frame(
        value["frame"], path, value.get("columns", []), value.get("row_count", 0)
    ),
    "file": lambda value, _: File(value),
    "decimal": lambda _, digits: Decimal(digits),
    "date": lambda value, _: datetime.date.fromisoformat(value),
    "datetime": _datetime,
}


def read(value: Any, how: Callable[[Frame | Table], object] = lambda source: source.read()) -> Any:
    """Put a data frame in the place of each frame and table."""
    if isinstance(value, (Frame, Table)):
        return how(value)
    if type(value) is list:
        return [read(item, how) for item in value]
    if type(value) is dict:
        return {key: read(item, how) for key, item in value.items()}
    return value
