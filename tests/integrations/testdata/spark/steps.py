import pandas as pd
from pyspark.sql import SparkSession, functions

from dave_sdk.pandas_sdk import load_pandas_df, save_pandas_df
from dave_sdk.spark_sdk import drop_null_columns, load_spark_df, save_spark_df


def make(**kwargs):
    days = pd.to_datetime(["2026-03-04", "2026-03-05"]).date
    save_pandas_df(pd.DataFrame({"id": [1, 2], "name": ["a", "b"], "day": days, "no.value": None}), kwargs)


def loudly(text):
    return text.upper() + "!"


def shout(**kwargs):
    spark = SparkSession.builder.config("spark.ui.enabled", "false").getOrCreate()
    rows = drop_null_columns(load_spark_df(spark, kwargs))
    save_spark_df(rows.withColumn("shout", functions.udf(loudly)("name")).orderBy("id"), kwargs)
    return spark.sparkContext.master


def show(**kwargs):
    rows = load_pandas_df(kwargs)
    return [rows.columns, rows.values]
