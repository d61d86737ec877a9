"""TM1 Bedrock's task groups, each of which is one task in Sluice."""

from __future__ import annotations

from typing import Any

from sluice._airflow.base import BaseOperator, full_id
from sluice._airflow.graph import current_dag, unique_id
from sluice._airflow.operators import optional


class Transfer(BaseOperator):
    takes = optional(
        """type tm1_connection sql_connection cube_names bedrock_params unified_bedrock_params dry_run
        logging_level"""
    )
    template_fields = ("tm1_connection", "sql_connection", "bedrock_params", "unified_bedrock_params")


class _Group:
    def __init__(self, name: str, task_type: str, positional: str, **options: Any) -> None:
        self._definition, self._options = (name, task_type, positional), options

    def override(self, **options: Any) -> _Group:
        return _Group(*self._definition, **{**self._options, **options})

    def __call__(self, *args: Any, **kwargs: Any) -> Transfer:
        name, task_type, positional = self._definition
        dag, defaults = current_dag(), self._options.get("default_args")
        name = unique_id(
            self._options.get("group_id", name), lambda id: dag and dag.has_task(full_id(id, {}))
        )
        return Transfer(
            name, type=task_type, default_args=defaults, **dict(zip(positional.split(), args)), **kwargs
        )


_PLAIN = "tm1_connection bedrock_params dry_run logging_level"
_WITH_SQL = "tm1_connection sql_connection bedrock_params dry_run logging_level"
NAMES: dict[str, Any] = {
    definition[0]: _Group(*definition)
    for definition in (
        ("tm1_dynamic_executor_task_group", "tm1.copy", _PLAIN),
        ("sql_to_tm1_dynamic_executor_task_group", "tm1.from_sql", _WITH_SQL),
        ("tm1_to_sql_dynamic_executor_task_group", "tm1.to_sql", _WITH_SQL),
        ("csv_to_tm1_dynamic_executor_task_group", "tm1.from_csv", _PLAIN),
        ("tm1_to_csv_dynamic_executor_task_group", "tm1.to_csv", _PLAIN),
        (
            "copy_cube_data_on_elements",
            "tm1.copy_elements",
            "tm1_connection cube_names unified_bedrock_params logging_level",
        ),
    )
}
