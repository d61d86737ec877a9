"""Passes Spark data frames from one operator to the next.

Rows go through the driver, so a cluster needs no access to where frames are kept.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from dave_sdk import _store
from sluice import _arrow
from sluice.errors import need

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession


def save_spark_df(df: DataFrame, kwargs: Mapping[str, Any]) -> None:
    """Save the task's frame, in the place of any that it saved before."""
    need("pyspark", "save_spark_df")
    _store.save(df)


def load_spark_df(spark: SparkSession, kwargs: Mapping[str, Any], task: str | None = None) -> DataFrame:
    """Load the frame or table of the task that this one needs. If it needs several, name one."""
    pyspark, arrow = need("pyspark", "load_spark_df"), need("pyarrow", "load_spark_df")
    table = _store.load(task)
    names = [name for name in table.column_names if not name.startswith(_arrow.UNNAMED_INDEX)]
    table = arrow.table(
        [table[name].cast(_spark_type(arrow, table[name].type)) for name in names], names=names
    )
    if int(pyspark.__version__.partition(".")[0]) >= 4:
        return spark.createDataFrame(table)
    schema = need("pyspark.sql.pandas.types", "load_spark_df").from_arrow_schema(table.schema)
    return spark.createDataFrame(table.to_pylist(), schema)


def _spark_type(arrow: Any, kind: Any) -> Any:
    """Return the nearest of the types that Spark has."""
    if arrow.types.is_dictionary(kind):
        return _spark_type(arrow, kind.value_type)
    if arrow.types.is_large_string(kind) or arrow.types.is_null(kind):
        return arrow.string()
    if arrow.types.is_unsigned_integer(kind):
        return arrow.int64()
    return arrow.timestamp("us", kind.tz) if arrow.types.is_timestamp(kind) else kind


def drop_null_columns(df: DataFrame) -> DataFrame:
    """Drop the columns in which every value is null. A frame with no rows keeps them all."""
    functions = need("pyspark.sql.functions", "drop_null_columns")
    columns = [df["`" + name.replace("`", "``") + "`"] for name in df.columns]
    [(rows, *counts)] = df.select(functions.count(functions.lit(1)), *map(functions.count, columns)).collect()
    return df.select([column for i, column in enumerate(columns) if counts[i] or not rows])
