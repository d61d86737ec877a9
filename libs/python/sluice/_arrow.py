"""Conversions to and from Arrow, through which every frame passes."""

from __future__ import annotations

import json
from decimal import Decimal
from pathlib import Path
from typing import Any

from sluice._encoding import UnserialisableError, encode, is_instance
from sluice.errors import Fail, need

UNNAMED_INDEX = "__index_level_"
# The keys of a file's metadata, which libs/handlers/frame reads too. Each lists columns.
_JSON_COLUMNS = b"sluice.json_columns"
_OPAQUE_COLUMNS = b"sluice.opaque_columns"


def json_columns(schema: Any) -> list[str]:
    """List the columns of lists, mappings or mixed values, each of which is stored as JSON."""
    return list(json.loads((schema.metadata or {}).get(_JSON_COLUMNS, "[]")))


def from_data_frame(data: Any) -> Any:
    if is_instance(data, "pyspark", "DataFrame"):
        data = data.toArrow() if hasattr(type(data), "toArrow") else data.toPandas()
    if is_instance(data, "polars", "DataFrame"):
        data = data.to_arrow()
    if is_instance(data, "pandas", "Series"):
        data = data.to_frame()
    if is_instance(data, "pandas", "DataFrame"):
        data = _from_pandas(data)
    if not is_instance(data, "pyarrow", "Table"):
        raise TypeError(f"expected a data frame, not a value of type {type(data).__name__}")
    # Parquet keeps these as bare integers, which SQL must not take them for.
    opaque = [f.name for f in data.schema if str(f.type).startswith(("duration", "extension<pandas"))]
    return _noting(data, _OPAQUE_COLUMNS, opaque)


def _noting(table: Any, key: bytes, columns: list[str]) -> Any:
    return table.replace_schema_metadata({**(table.schema.metadata or {}), key: json.dumps(columns)})


def _from_pandas(data: Any) -> Any:
    arrow, pandas = need("pyarrow", "passing a data frame"), need("pandas", "passing a data frame")
    if not data.columns.is_unique:
        repeated = data.columns[data.columns.duplicated()][0]
        raise UnserialisableError(f"a data frame with two columns called {repeated!r}")
    data, as_json = data.copy(deep=False), []
    for name, dtype in data.dtypes.items():
        kind = pandas.api.types.infer_dtype(data[name], skipna=True) if dtype == "O" else ""
        if kind in ("mixed", "mixed-integer", "unknown-array"):
            try:
                data[name] = pandas.Series([_cell(v) for v in data[name]], index=data.index, dtype=object)
            except UnserialisableError as error:
                raise UnserialisableError(f"a data frame whose column {name!r} has {error.what}") from None
            as_json.append(str(name))
    data = _with_plain_categories(pandas, data)
    if any(name in data.columns for name in data.index.names if name is not None):
        data = data.rename_axis([None if name in data.columns else name for name in data.index.names])
    try:
        table = arrow.Table.from_pandas(data, preserve_index=True if any(data.index.names) else None)
    except (arrow.ArrowException, OverflowError) as error:
        raise Fail(f"Parquet cannot hold the data frame: {error}") from None
    # SQL sees the index first, as pandas shows it.
    count = len(data.columns)
    table = table.select([*range(count, table.num_columns), *range(count)])
    return _noting(table, _JSON_COLUMNS, as_json)


def _with_plain_categories(pandas: Any, data: Any) -> Any:
    """Make text of the categories that Parquet cannot hold, such as pd.cut's, also in the index."""

    def is_opaque(dtype: Any) -> bool:
        opaque = (pandas.IntervalIndex, pandas.PeriodIndex)
        return isinstance(dtype, pandas.CategoricalDtype) and isinstance(dtype.categories, opaque)

    for name, dtype in data.dtypes.items():
        if is_opaque(dtype):
            data[name] = data[name].cat.rename_categories(str)
    levels = data.index.levels if isinstance(data.index, pandas.MultiIndex) else [data.index]
    if any(is_opaque(level.dtype) for level in levels):
        plain = [level.rename_categories(str) if is_opaque(level.dtype) else level for level in levels]
        data.index = data.index.set_levels(plain) if isinstance(data.index, pandas.MultiIndex) else plain[0]
    return data


def write(table: Any, path: Path) -> None:
    """Write a table as Parquet. An error names the column that Parquet cannot hold."""
    arrow = need("pyarrow", "passing a data frame")
    parquet = need("pyarrow.parquet", "passing a data frame")
    # Looking for repeats among numbers takes longer than it saves.
    text = [field.name for field in table.schema if "string" in str(field.type)]
    try:
        parquet.write_table(table, path, use_dictionary=text, write_statistics=False)
    except arrow.ArrowNotImplementedError:
        for i, field in enumerate(table.schema):
            try:
                parquet.write_table(table.select([i]), arrow.BufferOutputStream())
            except arrow.ArrowNotImplementedError:
                cause = f"Parquet cannot hold the column {field.name!r}, of type {field.type}"
                raise Fail(f"{cause}; turn it into a number or text first") from None
        raise


def _cell(value: object) -> str | None:
    text = "null" if isinstance(value, float) and value != value else encode(value)
    return None if text == "null" else text


def to_pandas(table: Any) -> Any:
    pandas, arrow = need("pandas", "a data frame"), need("pyarrow", "a data frame")
    data = table.to_pandas()
    labels = {str(label): label for label in data.columns}
    for name in json_columns(table.schema):
        values = [text and json.loads(text) for text in table[name].to_pylist()]
        data[labels[name]] = pandas.Series(values, index=data.index, dtype=object)
    if table.schema.pandas_metadata is None:
        # With a gap in it, pandas would turn a column of integers into floats, and lose digits.
        nullable = {arrow.int64(): pandas.Int64Dtype(), arrow.bool_(): pandas.BooleanDtype()}
        for i, column in enumerate(table.columns):
            if column.null_count and column.type in nullable:
                data[data.columns[i]] = column.to_pandas(types_mapper=nullable.get)
    return data


def from_spool(path: Path, names: list[str], types: list[str]) -> Any:
    """Read the file in which the script-runner has put a table's rows."""
    arrow, csv = need("pyarrow", "reading a table"), need("pyarrow.csv", "reading a table")
    places = [str(i) for i in range(len(names))]
    columns = [arrow.chunked_array([], arrow.string())] * len(names)
    if path.stat().st_size:
        columns = csv.read_csv(
            path,
            csv.ReadOptions(column_names=places, block_size=1 << 26),
            csv.ParseOptions(newlines_in_values=True, ignore_empty_lines=False),
            csv.ConvertOptions(
                column_types=dict.fromkeys(places, arrow.string()),
                null_values=[""],
                strings_can_be_null=True,
                quoted_strings_can_be_null=False,
            ),
        ).columns
    return arrow.table([_typed(arrow, column, types[i]) for i, column in enumerate(columns)], names=names)


def _typed(arrow: Any, text: Any, kind: str) -> Any:
    casts = {
        "boolean": arrow.bool_(),
        "integer": arrow.int64(),
        "float": arrow.float64(),
        "date": arrow.date32(),
        "timestamp": arrow.timestamp("us"),
        "timestamptz": arrow.timestamp("us", "UTC"),
    }
    try:
        if kind == "decimal":
            return arrow.array([value and Decimal(value) for value in text.to_pylist()])
        if kind == "bytes":
            values = [value and bytes.fromhex(value[2:]) for value in text.to_pylist()]
            return arrow.array(values, arrow.binary())
        return text.cast(casts[kind]) if kind in casts else text
    except (ArithmeticError, TypeError, ValueError):
        return text  # such as a date of 'infinity', or what SQLite allows in any column
