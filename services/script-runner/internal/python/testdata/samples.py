"""Edge values of every type that a frame can hold, and what each database must do with them."""

import datetime as dt
import math
import random
import struct
import uuid
from decimal import Decimal

import pyarrow as pa

import sluice

ALL = {"PostgreSQL", "MariaDB", "MySQL", "SQLite", "IRIS"}
ZONE = dt.timezone(dt.timedelta(hours=-9, minutes=-30))
chance = random.Random(7)


def drawn_floats(code, size):
    floats = (struct.unpack(code, chance.randbytes(size))[0] for _ in range(30))
    return [number for number in floats if math.isfinite(number)]


# Each has its type, its values, and the databases that must refuse every one of those.
SAMPLES = {
    "flag": (pa.bool_(), [True, False], ()),
    "whole": (pa.int64(), [0, 2**53 + 1, 2**63 - 1, -(2**63)], ()),
    "tiny": (pa.int8(), [-128, 127], ()),
    "unsigned_small": (pa.uint32(), [0, 2**32 - 1], ()),
    "unsigned_large": (pa.uint64(), [2**64 - 1], {"IRIS"}),
    "amount": (pa.decimal128(18, 6), [Decimal("0.000001"), Decimal("-999999999999.999999")], ()),
    "long_decimal": (pa.decimal256(65, 30), [Decimal("-" + "9" * 35 + "." + "9" * 30)], {"IRIS"}),
    "longer_decimal": (pa.decimal256(76, 0), [Decimal("7" * 76)], {"MariaDB", "MySQL", "IRIS"}),
    "double_float": (
        pa.float64(),
        [-0.0, 0.1 + 0.2, 5e-324, 1.7976931348623157e308, *drawn_floats("d", 8)],
        (),
    ),
    "single_float": (pa.float32(), [27010232.0, 0.1, 1e-45, 3.4028234e38, *drawn_floats("f", 4)], ()),
    "infinite": (pa.float64(), [math.inf, -math.inf], {"MariaDB", "MySQL", "IRIS"}),
    "not_a_number": (pa.float64(), [math.nan], ALL - {"PostgreSQL"}),
    "words": (
        pa.string(),
        ["", " ", "web ", "NULL", "\\N", "\\", "'\"`", "a\tb\r\nc\n", "é😀", "\ufeffa", "007"],
        (),
    ),
    "nul": (pa.string(), ["a\0b"], ALL),
    "octets": (pa.binary(), [b"", b"\\x00", bytes(range(256))], ()),
    "zero_octet": (pa.binary(), [b"\0"], {"IRIS"}),
    "days": (pa.date32(), [dt.date.min, dt.date(1969, 12, 31), dt.date.max], ()),
    "moments": (
        pa.timestamp("us"),
        [dt.datetime.min, dt.datetime(1969, 12, 31, 0, 0, 0, 1), dt.datetime.max],
        (),
    ),
    "nanoseconds": (pa.timestamp("ns"), [1], ALL),
    "instants": (
        pa.timestamp("us", "-09:30"),
        [dt.datetime(y, 6, 1, 23, 0, 0, 5, ZONE) for y in (1880, 9998)],
        (),
    ),
    "clock": (pa.time64("us"), [dt.time.min, dt.time(10, 20, 30, 500000), dt.time.max], ()),
    "guid": (pa.uuid(), [uuid.UUID(int=0).bytes, uuid.UUID(int=2**128 - 1).bytes], ()),
}


def kept_by(database):
    """Give the columns that it must take, each with a NULL at both ends."""
    height = 2 + max(len(values) for _, values, _ in SAMPLES.values())
    return pa.table(
        {
            name: pa.array([None, *values] + [None] * (height - 1 - len(values)), kind)
            for name, (kind, values, refused_by) in SAMPLES.items()
            if database not in refused_by
        }
    )


def frames(database):
    kept = kept_by(database)
    refused = [
        sluice.Frame.save(pa.table({name: pa.array([None, value], kind)}))
        for name, (kind, values, refused_by) in SAMPLES.items()
        if database in refused_by
        for value in values
    ]
    return {"kept": sluice.Frame.save(kept), "refused": refused}


def comparable(value, kind):
    """Spell alike what is the same value. A time of day and a UUID come back as text."""
    if value is None:
        return None
    if pa.types.is_floating(kind):
        return "NaN" if math.isnan(value) else pa.scalar(value, kind).as_py()
    if pa.types.is_decimal(kind) or pa.types.is_integer(kind):
        return Decimal(str(value))
    if pa.types.is_time(kind):
        return dt.time.fromisoformat(str(value))
    return str(value) if kind == pa.uuid() else value


def read_back(table: sluice.Table, database, copies):
    """Fail unless the table has the samples so many times over, and return it as a frame."""
    found, kept = table.read_arrow(), kept_by(database)
    differences = []
    for field in kept.schema:
        wanted = kept[field.name].to_pylist() * copies
        for got, want in zip(found[field.name].to_pylist(), wanted, strict=True):
            if comparable(got, field.type) != comparable(want, field.type):
                differences.append(f"{field.name} is {got!r}, not {want!r}")
    if differences:
        raise ValueError("; ".join(differences))
    return found
