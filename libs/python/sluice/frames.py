"""Data frames between tasks: as Parquet in the artifact store, or as a table in a database."""

from __future__ import annotations

import itertools
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sluice import _arrow, _link
from sluice._encoding import is_instance
from sluice.errors import need

if TYPE_CHECKING:
    import pandas
    import pyarrow

_numbers = itertools.count(1)


def is_data_frame(value: object) -> bool:
    packages = ("pandas", "polars", "pyspark")
    return any(is_instance(value, p, "DataFrame") for p in packages) or is_instance(value, "pyarrow", "Table")


@dataclass(frozen=True)
class Frame:
    """A stored data frame. Annotate an argument with this class to get it unread."""

    key: str
    path: str
    """Its Parquet file, which must not be changed."""
    columns: list[str]
    row_count: int

    @classmethod
    def save(cls, data: Any) -> Frame:
        """Store a data frame of pandas, Polars or Spark, or an Arrow table. Returning one does this too."""
        table = _arrow.from_data_frame(data)
        folder, key = _link.current().folder
        name = f"frame-{next(_numbers)}.parquet"
        _arrow.write(table, folder / name)
        columns = [name for name in table.column_names if not name.startswith(_arrow.UNNAMED_INDEX)]
        return cls(f"{key}/{name}", str(folder / name), columns, table.num_rows)

    def read_arrow(self) -> pyarrow.Table:
        return need("pyarrow.parquet", "reading a frame").ParquetFile(self.path).read()

    def read(self) -> pandas.DataFrame:
        return _arrow.to_pandas(self.read_arrow())

    def to_json(self) -> dict[str, Any]:
        return {"frame": self.key, "columns": self.columns, "row_count": self.row_count}


@dataclass(frozen=True)
class Table:
    """A table in a database. Annotate an argument with this class to get it unread."""

    connection: str
    table: str
    row_count: int = 0
    rejected: int = 0
    skipped_files: int = 0
    inserted: int = 0
    updated: int = 0
    deleted: int = 0
    watermark: str | None = None

    def read_arrow(self) -> pyarrow.Table:
        need("pyarrow", "reading a table")
        spooled = _link.current().ask("table", self.table, connection=self.connection)["value"]
        try:
            return _arrow.from_spool(Path(spooled["path"]), spooled["names"], spooled["types"])
        finally:
            Path(spooled["path"]).unlink()

    def read(self) -> pandas.DataFrame:
        return _arrow.to_pandas(self.read_arrow())

    def to_json(self) -> dict[str, Any]:
        return {"connection": self.connection, "table": self.table, "row_count": self.row_count}
