from typing import Any

from dave_sdk.pandas_sdk import load_pandas_df, save_pandas_df


def main(strategy: str, **kwargs: Any) -> None:
    rows = load_pandas_df(kwargs)
    print(f"{rows.isna().any(axis=1).sum()} of {len(rows)} rows have a gap")
    save_pandas_df(rows.dropna() if strategy == "drop" else rows.fillna(rows.mean(numeric_only=True)), kwargs)
