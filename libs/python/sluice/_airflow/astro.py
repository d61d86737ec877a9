"""Astro SDK's tables, files and operators."""

from __future__ import annotations

from pathlib import PurePath
from types import SimpleNamespace
from typing import Any, Callable

from sluice._airflow.base import BaseOperator, XComArg, full_id
from sluice._airflow.decorators import decorator
from sluice._airflow.graph import current_dag, unique_id
from sluice._airflow.operators import Calling, PythonOperator, optional
from sluice.errors import need


class Table:
    def __init__(self, name: str = "", conn_id: str = "", metadata: Any = None, **options: Any) -> None:
        self.name, self.conn_id, self.columns = name, conn_id, options.get("columns")
        self.metadata = SimpleNamespace(**metadata) if isinstance(metadata, dict) else metadata
        self.temp = bool(options.get("temp")) or not name or name.startswith("_tmp")

    @property
    def qualified_name(self) -> str:
        schema = getattr(self.metadata, "schema", None)
        return f"{schema}.{self.name}" if schema else self.name


class File:
    def __init__(self, path: Any, conn_id: str | None = None, filetype: Any = None, **_: Any) -> None:
        self.path, self.conn_id = str(path), conn_id
        self.filetype = str(filetype or PurePath(self.path.partition("?")[0]).suffix[1:]).lower()

    def read(self) -> Any:
        pandas = need("pandas", "loading this file")
        if self.filetype == "ndjson":
            return pandas.json_normalize(pandas.read_json(self.path, lines=True).to_dict("records"), sep="_")
        return getattr(pandas, "read_excel" if "xls" in self.filetype else f"read_{self.filetype}")(self.path)


class Statement(Calling):
    takes = optional("conn_id parameters query_modifier file_path assume_schema_exists")
    template_ext = (".sql",)


class Transform(Statement):
    takes = optional("output_table")


class RawSQL(Statement):
    takes = optional("handler results_format fail_on_empty")


def _in_case(frame: Any, case: str | None) -> Any:
    if case in ("lower", "upper") and hasattr(frame, "columns"):
        frame.columns = [getattr(str(name), case)() for name in frame.columns]
    return frame


class Dataframe(PythonOperator):
    takes = optional("conn_id columns_names_capitalization output_table", if_exists="replace")

    def execute(self, context: Any) -> Any:
        case = self.columns_names_capitalization
        self.op_kwargs = {name: _in_case(value, case) for name, value in self.op_kwargs.items()}
        self.op_args = [_in_case(value, case) for value in self.op_args]
        return _in_case(self.call(context), case)


class LoadFile(BaseOperator):
    takes = optional(
        """input_file output_table chunk_size use_native_support native_support_kwargs enable_native_fallback
        columns_names_capitalization assume_schema_exists""",
        if_exists="replace",
    )
    template_fields = ("input_file",)

    def execute(self, context: Any) -> Any:
        return _in_case(self.input_file.read(), self.columns_names_capitalization)


class Append(BaseOperator):
    takes = optional("source_table target_table columns")


class Merge(Append):
    takes = optional("target_conflict_columns if_conflicts")


class Export(BaseOperator):
    takes = optional("input_data output_file", if_exists="exception")


class DropTable(BaseOperator):
    takes = optional("table")


class Cleanup(BaseOperator):
    takes = optional("tables_to_cleanup skip_on_failure run_sync_mode")


def _function(kind: type[BaseOperator], name: str, positional: str) -> Callable[..., XComArg]:
    def add(*args: Any, **kwargs: Any) -> XComArg:
        dag = kwargs.get("dag") or current_dag()
        task_id = kwargs.pop("task_id", None) or unique_id(
            name, lambda id: dag and dag.has_task(full_id(id, kwargs))
        )
        return kind(task_id=task_id, **dict(zip(positional.split(), args)), **kwargs).output

    return add


NAMES: dict[str, Any] = {
    **dict.fromkeys(("Table", "TempTable", "BaseTable"), Table),
    **dict.fromkeys(("Metadata", "QueryModifier"), SimpleNamespace),
    **dict.fromkeys(
        ("export_to_file", "export_file"),
        _function(Export, "export_to_file", "input_data output_file if_exists"),
    ),
    "File": File,
    "FileType": SimpleNamespace(
        **{name.upper(): name for name in ["csv", "json", "ndjson", "parquet", "xls", "xlsx"]}
    ),
    "transform": decorator(Transform),
    "run_raw_sql": decorator(RawSQL),
    "dataframe": decorator(Dataframe),
    "transform_file": _function(Transform, "transform_file", "file_path conn_id parameters"),
    "load_file": _function(LoadFile, "load_file", "input_file output_table task_id if_exists"),
    "append": _function(Append, "append_table", "source_table target_table columns"),
    "merge": _function(
        Merge, "merge", "target_table source_table columns target_conflict_columns if_conflicts"
    ),
    "drop_table": _function(DropTable, "drop", "table"),
    "cleanup": _function(Cleanup, "cleanup", "tables_to_cleanup"),
    "LoadFileOperator": LoadFile,
}
