"""Writes the orders as a workbook, or loads one into PostgreSQL and prints how many ms that took."""

import io
import sys
import time

import polars as pl
import psycopg2


def load(path: str, dsn: str) -> None:
    start = time.perf_counter()
    text = io.BytesIO()
    pl.read_excel(path, engine="calamine").write_csv(text, include_header=False)
    text.seek(0)
    with psycopg2.connect(dsn) as connection, connection.cursor() as cursor:
        cursor.copy_expert("COPY orders FROM STDIN (FORMAT csv)", text, size=1 << 18)
    print(1000 * (time.perf_counter() - start))


if sys.argv[1] == "write":
    pl.read_csv(sys.argv[2], try_parse_dates=True).write_excel(sys.argv[3])
else:
    load(sys.argv[2], sys.argv[3])
