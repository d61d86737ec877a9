"""The SDK that DAVE's operators import: pandas_sdk, spark_sdk and mlflow_sdk."""

from dave_sdk import mlflow_sdk, pandas_sdk, spark_sdk

__all__ = ["mlflow_sdk", "pandas_sdk", "spark_sdk"]
