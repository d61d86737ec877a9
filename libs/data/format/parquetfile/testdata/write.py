"""Writes one table in each of the ways that pyarrow can, into the folder that is given."""

import datetime as dt
import sys
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq

COLUMNS = {
    "flag": pa.array([True, None, False]),
    "small": pa.array([-128, None, 127], pa.int8()),
    "huge": pa.array([2**64 - 1, None, 0], pa.uint64()),
    "long": pa.array([-(2**63), None, 9007199254740993]),
    "single": pa.array([0.1, None, float("nan")], pa.float32()),
    "amount": pa.array([Decimal("-0.05"), None, Decimal("12345678901234567890.10")], pa.decimal128(30, 2)),
    "text": pa.array(["é", None, ""]),
    "bytes": pa.array([b"\x00\xff", None, b""]),
    "day": pa.array([dt.date(1, 1, 1), None, dt.date(2026, 3, 4)]),
    "clock": pa.array([dt.time(0), None, dt.time(23, 59, 59, 5)]),
    "at": pa.array([-1, None, 1_772_619_630_000_000], pa.timestamp("us")),
    "zoned": pa.array([0, None, 1500], pa.timestamp("ms", "Europe/Budapest")),
    "lists": pa.array([[[1, None], [], None], None, []]),
    "map": pa.array(
        [[(1, {"a": [dt.date(2026, 3, 4)]})], None, []],
        pa.map_(pa.int32(), pa.struct({"a": pa.list_(pa.date32())})),
    ),
    "nothing": pa.nulls(3),
}
DELTAS = {"long": "DELTA_BINARY_PACKED", "text": "DELTA_BYTE_ARRAY", "bytes": "DELTA_LENGTH_BYTE_ARRAY"}
WAYS = {
    "plain": {"use_dictionary": False, "compression": "none"},
    "second-version": {"data_page_version": "2.0", "compression": "zstd", "write_page_checksum": True},
    "deltas": {
        "use_dictionary": False,
        "column_encoding": {**DELTAS, "single": "BYTE_STREAM_SPLIT", "flag": "RLE"},
    },
    "tiny-pages": {"data_page_size": 1, "write_batch_size": 1, "compression": "gzip"},
    "small-groups": {"row_group_size": 2, "compression": "brotli", "use_compliant_nested_type": False},
    "full-dictionary": {"dictionary_pagesize_limit": 1, "write_batch_size": 2, "compression": "lz4"},
    "julian": {"use_deprecated_int96_timestamps": True},
}

table = pa.concat_tables([pa.table(COLUMNS)] * 20).combine_chunks()
for name, options in WAYS.items():
    written = table.drop_columns("zoned") if name == "julian" else table
    pq.write_table(written, f"{sys.argv[1]}/{name}.parquet", **options)
