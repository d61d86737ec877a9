from typing import Any

import pandas as pd

from dave_sdk.pandas_sdk import save_pandas_df


def main(**kwargs: Any) -> None:
    save_pandas_df(pd.read_csv(kwargs["path"], sep=kwargs["separator"]), kwargs)
