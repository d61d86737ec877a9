"""Registers models with MLflow, at its usual tracking URI, and loads them again."""

from __future__ import annotations

import contextlib
import importlib.util
from collections.abc import Mapping
from typing import Any

import sluice
from sluice.errors import need

_FLAVOUR_TAG = "sluice.flavour"


def save_model_mlflow(
    model: Any,
    model_name: str,
    flavour: str,
    params: Mapping[str, Any] | None = None,
    metrics: Mapping[str, float] | None = None,
) -> None:
    """Log a model, with its params and metrics, and register it as the newest version of its name."""
    mlflow = need("mlflow", "save_model_mlflow")
    flavour = flavour.lower()
    if not flavour.isidentifier() or importlib.util.find_spec(f"mlflow.{flavour}") is None:
        raise sluice.Fail(
            f"MLflow has no flavour {flavour!r}; it has sklearn, spark, xgboost, pytorch and others"
        )
    place = "name" if int(mlflow.__version__.partition(".")[0]) >= 3 else "artifact_path"
    with contextlib.nullcontext() if mlflow.active_run() else mlflow.start_run(run_name=model_name):
        mlflow.log_params(dict(params or {}))
        mlflow.log_metrics(dict(metrics or {}))
        log_model, options = need(f"mlflow.{flavour}", f"the flavour {flavour}").log_model, {place: "model"}
        logged = (
            log_model(python_model=model, **options) if flavour == "pyfunc" else log_model(model, **options)
        )
        mlflow.register_model(logged.model_uri, model_name, tags={_FLAVOUR_TAG: flavour})


def load_model_mlflow(model_name: str) -> Any:
    """Load the newest version of a registered model, as the kind of object that was saved."""
    mlflow = need("mlflow", "load_model_mlflow")
    try:
        versions = mlflow.MlflowClient().get_registered_model(model_name).latest_versions
    except mlflow.MlflowException as error:
        if error.error_code != "RESOURCE_DOES_NOT_EXIST":
            raise
        versions = []
    if not versions:
        raise sluice.SluiceError(
            f"MLflow has no registered model {model_name!r}; save_model_mlflow registers one, "
            "and runs on a server share models only through MLFLOW_TRACKING_URI"
        )
    newest = max(versions, key=lambda version: int(version.version))
    flavour = newest.tags.get(_FLAVOUR_TAG, "pyfunc")
    return need(f"mlflow.{flavour}", f"the flavour {flavour}").load_model(
        f"models:/{model_name}/{newest.version}"
    )
