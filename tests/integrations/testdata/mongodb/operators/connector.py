import datetime
from decimal import Decimal

import pandas as pd
import pymongo

import sluice
from dave_sdk.pandas_sdk import load_pandas_df, save_pandas_df


def frame():
    return pd.DataFrame(
        {
            "name": ["a", "b"],
            "count": pd.array([2**62, None], "Int64"),
            "ratio": [0.5, None],
            "price": [Decimal("12.50"), None],
            "day": [datetime.date(2026, 3, 4), None],
            "at": pd.to_datetime(["2026-03-04 10:20:30.5", None]).tz_localize("Europe/Budapest"),
            "took": pd.to_timedelta([1, None], "s"),
            "kind": pd.Categorical(["x", "y"]),
            "nested": [{"a": [1]}, "text"],
        }
    )


def main(**kwargs):
    save_pandas_df(frame().head(1), kwargs)
    save_pandas_df(frame(), kwargs)


def edit():
    with pymongo.MongoClient(sluice.connection("mongo").uri) as client:
        counts = {name: client.ada[name].count_documents({}) for name in client.ada.list_collection_names()}
        client.ada[min(counts)].update_one({"nested.a": 1}, {"$set": {"name": "edited"}})
    return counts


def replace():
    """Do as the save of another run with the same logical date does."""
    with pymongo.MongoClient(sluice.connection("mongo").uri) as client:
        [name] = client.ada.list_collection_names()
        client.ada.other.insert_one({"name": "of another run"})
        client.ada.other.rename(name, dropTarget=True)


def check(**kwargs):
    loaded = load_pandas_df(kwargs)
    pd.testing.assert_frame_equal(loaded.drop(columns="name"), frame().drop(columns="name"))
    return list(loaded["name"])
