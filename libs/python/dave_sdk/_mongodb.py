"""Frames as MongoDB collections, with a document for each row."""

from __future__ import annotations

import contextlib
import datetime
import json
import uuid
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

import sluice
from sluice import _arrow, _link
from sluice.errors import need

_PURPOSE = "keeping frames in MongoDB"
_BATCH = 10_000


def listed_connection() -> sluice.Connection | None:
    """Return the first of the task's connections that is one to MongoDB."""
    listed = map(sluice.connection, _link.current().job["connections"])
    return next((c for c in listed if c.conn_type in ("mongodb", "mongodb+srv", "mongo")), None)


@contextlib.contextmanager
def _database(connection: sluice.Connection) -> Iterator[Any]:
    with need("pymongo", _PURPOSE).MongoClient(connection.uri, journal=True) as client:
        yield client.get_default_database("sluice")


def write(connection: sluice.Connection, name: str, frame: sluice.Frame) -> str | None:
    """Replace a collection all at once, so that a failure leaves the old one. Return its identity."""
    table = frame.read_arrow()
    with _database(connection) as database:
        staging = database.create_collection(f"sluice_staging.{uuid.uuid4().hex}")
        try:
            for batch in table.to_batches(_BATCH):
                if batch.num_rows:
                    staging.insert_many(_documents(batch, _arrow.json_columns(table.schema)))
            identity = _identity(database, staging.name)
            staging.rename(name, dropTarget=True)
            return identity
        except BaseException:
            with contextlib.suppress(Exception):
                staging.drop()
            raise


def _identity(database: Any, name: str) -> str | None:
    """Return what tells a collection from others that have had its name. A rename keeps it."""
    found = next(iter(database.list_collections(filter={"name": name})), None)
    if found is None:
        raise sluice.SluiceError(f"MongoDB no longer has the collection {name}")
    identity = found.get("info", {}).get("uuid")
    return identity and bytes(getattr(identity, "bytes", identity)).hex()


def _documents(batch: Any, as_json: list[str]) -> list[dict[str, Any]]:
    decimal128, columns = need("bson", _PURPOSE).Decimal128, {}
    for i, name in enumerate(batch.schema.names):
        column = batch.column(i)
        kind = str(column.type)
        values = (column.cast("int64") if kind.startswith(("duration", "time64")) else column).to_pylist()
        if name in as_json:
            values = [text and json.loads(text) for text in values]
        elif kind.startswith("decimal"):
            values = [None if value is None else decimal128(value) for value in values]
        elif kind.startswith("date"):
            values = [day and datetime.datetime.combine(day, datetime.time()) for day in values]
        columns[name] = values
    return [{name: values[i] for name, values in columns.items()} for i in range(batch.num_rows)]


def read(connection: sluice.Connection, name: str, identity: str | None, frame: sluice.Frame) -> Any:
    """Return a collection as an Arrow table, with the columns and types that its frame had."""
    arrow = need("pyarrow", _PURPOSE)
    schema = need("pyarrow.parquet", _PURPOSE).read_schema(frame.path)
    with _database(connection) as database:
        documents = list(database[name].find())
        if _identity(database, name) != identity:
            print(f"Another run has replaced the collection {name}, so this run's own frame is loaded.")
            return frame.read_arrow()
    as_json, columns = _arrow.json_columns(schema), []
    for field in schema:
        values = [document.get(field.name) for document in documents]
        if field.name in as_json:
            values = [None if value is None else json.dumps(value) for value in values]
        elif str(field.type).startswith("decimal"):
            values = [None if value is None else Decimal(str(value)) for value in values]
        columns.append(arrow.array(values, field.type))
    return arrow.Table.from_arrays(columns, schema=schema)
