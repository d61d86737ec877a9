from typing import Any

from dave_sdk.mlflow_sdk import load_model_mlflow
from dave_sdk.pandas_sdk import load_pandas_df, save_pandas_df


def main(model_name: str, **kwargs: Any) -> None:
    rows, model = load_pandas_df(kwargs), load_model_mlflow(model_name)
    rows["prediction"] = model.predict(rows[model.feature_names_in_]).round()
    print(rows)
    save_pandas_df(rows, kwargs)
