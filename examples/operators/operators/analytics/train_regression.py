from typing import Any

from sklearn.linear_model import LinearRegression

from dave_sdk.mlflow_sdk import save_model_mlflow
from dave_sdk.pandas_sdk import load_pandas_df


def main(target: str, model_name: str, **kwargs: Any) -> dict[str, Any]:
    features = load_pandas_df(kwargs)
    known = features.pop(target)
    model = LinearRegression().fit(features, known)
    score = model.score(features, known)
    save_model_mlflow(model, model_name, "sklearn", params={"target": target}, metrics={"r2": score})
    return {"model": model_name, "r2": round(score, 3)}
