"""What a task that uses PySpark needs, which a script under spark-submit gets by itself."""

from __future__ import annotations

import contextlib
import importlib
import sys
from types import ModuleType


def share(modules: list[ModuleType]) -> None:
    """Have the project's functions sent whole to Spark's workers, which cannot import them."""
    if "pyspark" in sys.modules:
        for module in modules:
            with contextlib.suppress(AttributeError, ValueError):
                importlib.import_module("pyspark.cloudpickle").register_pickle_by_value(module)


def stop() -> None:
    """End the JVM, which would otherwise count as a process that the task left behind."""
    context = getattr(sys.modules.get("pyspark"), "SparkContext", None)
    if context is None or context._gateway is None:
        return
    with contextlib.suppress(Exception):
        if context._active_spark_context is not None:
            context._active_spark_context.stop()
        context._gateway.proc.stdin.close()
        context._gateway.proc.wait(60)
