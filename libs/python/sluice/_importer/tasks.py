"""Each operator as a task of Sluice's."""

from __future__ import annotations

import itertools
import re
import shlex
import textwrap
from typing import Any, Callable

from sluice._airflow import astro, bedrock, operators, templating
from sluice._airflow.base import Unsupported, XComArg
from sluice._airflow.graph import listed, sluice_name
from sluice._importer import mapping, options, pasting, python, tables, templates
from sluice._importer.conversion import (
    Conversion,
    Fields,
    NeedsPython,
    Unconvertible,
    duration,
    present,
    to_json,
    word,
)


def convert(c: Conversion) -> Fields:
    """A task that cannot be converted gets a type that fails validation, and names its operator."""
    task, kind = c.task, type(c.task).__name__
    try:
        fields = _own_fields(c)
    except Unconvertible as why:
        c.needs_a_person(f"{kind} is not converted: {why}")
        fields = {
            "type": f"airflow.{kind}",
            "arguments": {name: _shown(value) for name, value in _given(task).items()},
        }
    order = {"needs": [c.last_names[id] for id in task.upstream], "for_each": fields.pop("for_each", None)}
    common = options.convert(c, fields["type"])
    rules: Fields = {key: common.pop(key) for key in ("trigger_rule", "if") if key in common}
    if not order["needs"]:
        del order["needs"]
    order = {key: value for key, value in order.items() if value is not None}
    return {"type": fields["type"], **options.doc(task), **order, **rules, **fields, **common}


def _given(task: Any) -> dict[str, Any]:
    return {name: task._arguments[name] for name in task.unknown_arguments}


def _shown(value: Any) -> Any:
    try:
        return to_json(value)
    except Unconvertible:
        return str(value) if isinstance(value, XComArg) else f"({type(value).__name__})"


def _own_fields(c: Conversion) -> Fields:
    task = c.task
    if isinstance(task, Unsupported):
        raise Unconvertible("Sluice has no such task; rewrite it with one of Sluice's types")
    if isinstance(task, astro.LoadFile) and not isinstance(task.input_file, astro.File):
        raise Unconvertible("its input_file is not a File")
    is_python = python.is_python(task) or (isinstance(task, astro.LoadFile) and not tables.is_csv_load(task))
    for_each, items = (None, {}) if task.expansion is None else mapping.convert(c, is_python)
    if is_python:
        return {"for_each": for_each, **python.convert(c, items)}
    if isinstance(task, astro.Statement):
        return {"for_each": for_each, **tables.statement(c, items)}
    if task.expansion is not None and "__init__" in vars(type(task)):
        raise Unconvertible("its own __init__ cannot be run for each item")
    _take_items(c, items)
    for kind, converter in _CONVERTERS:
        if isinstance(task, kind):
            try:
                return {"for_each": for_each, **present(converter(c))}
            except NeedsPython as why:
                if kind is not operators.BashOperator:
                    raise
                c.differs(f"Python runs its command, with each value pasted in as Airflow does, since {why}")
                return {"for_each": for_each, **python.convert(c, {})}
    raise Unconvertible("it has no `execute`")


def _take_items(c: Conversion, items: dict[str, Any]) -> None:
    for name, item in items.items():
        if name not in listed(c.task.template_fields):
            raise Unconvertible(f"its {name} cannot differ from item to item")
        setattr(c.task, name, item)


def _tidy(code: str) -> str:
    """Take off the indentation of the Python file, unless a quoted text of several lines has it too."""
    is_sensitive = re.search(r"<<|\S\\\n", code) or any(
        line.count("'") % 2 or line.count('"') % 2 for line in code.splitlines()
    )
    if is_sensitive:
        return code
    first, _, rest = code.partition("\n")
    return re.sub(r"(?m)(?<!\\)[ \t]+$", "", f"{first}\n{textwrap.dedent(rest)}").strip()


def _shell(c: Conversion) -> Fields:
    task = c.task
    if task.output_processor:
        raise NeedsPython("it has an output_processor")
    if task.bash_command is None:
        raise Unconvertible("it has no bash_command")
    command = _tidy(pasting.shell(c, templates.text(c, task.bash_command)))
    if isinstance(task.env, (XComArg, templates.Item)):
        env = templates.text(c, task.env)
    else:
        env = {
            name: templates.only_text(templates.text(c, value) or "")
            for name, value in (task.env or {}).items()
        }
        env = {**python.of_command(c, command), **env}
    if task.cwd:
        folder = templates.text(c, task.cwd)
        folder = f'"{folder}"' if templating.TAG.search(folder) else shlex.quote(folder)
        command = f"cd {folder} || exit 1\n{command}"
    else:
        c.once("commands start in the workflow's folder, where Airflow gives each an empty one")
    if task.skip_statuses != [99]:  # Sluice skips on 99 alone
        skips = f"{'|'.join(map(str, task.skip_statuses))}) exit 99;; " if task.skip_statuses else ""
        command = f"(\n{command}\n)\nstatus=$?\ncase $status in {skips}99) exit 1;; *) exit $status;; esac"
    c.once("commands have `strict: false`, so that only their last status counts, as in Airflow")
    return {"type": "shell", "command": command, "strict": False, "env": env}


def _named_parameters(sql: str, are_numbered: bool) -> str:
    """Write a driver's placeholders as :name, leaving templates alone."""
    outline = templates.TAGS.sub(lambda tag: "_" * len(tag[0]), sql)
    code = pasting.SQL_ENCLOSED.sub(lambda enclosed: "_" * len(enclosed[0]), outline)
    # Beside %s, a question mark is one of PostgreSQL's operators.
    placeholder, numbers = "%s" if "%s" in code.replace("%%", "") else "?", itertools.count(1)

    def rewrite(mark: re.Match[str]) -> str:
        if outline[mark.start()] == "_":
            return mark[0]
        if are_numbered and mark[0] == placeholder and code[mark.start()] != "_":
            return f":p{next(numbers)}"
        return f":{mark[1]}" if mark[1] else "%" if mark[0] == "%%" else mark[0]

    return re.sub(r"%%|%s|%\((\w+)\)s|\?", rewrite, sql)


def _query(c: Conversion) -> Fields:
    task = c.task
    if not task.connection or not task.sql:
        raise Unconvertible("it needs both a connection and sql")
    statements = [pasting.sql(c, templates.text(c, one)) for one in listed(task.sql)]
    if len(statements) > 1:
        statements = [_tidy(one).rstrip(";") + ("\n;" if "--" in one else ";") for one in statements]
    sql, params = "\n".join(statements), templates.tree(c, task.parameters)
    if params:
        sql = _named_parameters(sql, are_numbered=isinstance(params, list))
    if isinstance(params, list):
        params = {f"p{number}": value for number, value in enumerate(params, 1)}
    fields = {"connection": templates.text(c, task.connection), "sql": _tidy(sql), "params": params}
    if isinstance(task.sql, str) and templating.names_a_file(task, task.sql):
        file = templating.find_file(c.dag, task.sql, c.source.root)
        if file.read_text(encoding="utf-8-sig") == sql:
            return {"connection": fields["connection"], "file": c.source.copy(file), "params": params}
        c.differs(f"{task.sql} had to change, so its text is in the workflow")
    return fields


def _sql(c: Conversion) -> Fields:
    fields = _query(c)
    if isinstance(c.task.sql, list) and len(c.task.sql) > 1 and c.task.downstream:
        c.differs("its output is the last statement's rows, not a list of each one's")
    several = ";" in fields.get("sql", ";;").rstrip()[:-1]
    return {"type": "sql", **fields, "autocommit": True if c.task.autocommit and several else None}


def _sql_sensor(c: Conversion) -> Fields:
    for name in ("success", "failure", "selector", "fail_on_empty"):
        if getattr(c.task, name):
            raise Unconvertible(f"its `{name}` needs writing as a condition; see `until` of sql.sensor")
    return {"type": "sql.sensor", **_query(c), **python.waiting(c)}


def _iris_sensor(c: Conversion) -> Fields:
    task = c.task
    task.parameters = task.parameters or {
        name: value for name, value in task.params.items() if f":{name}" in task.sql
    }
    fields = {"type": "sql.sensor", **_query(c)}
    if task.expected_result is not None:
        fields |= {"expected_result": to_json(task.expected_result), "tolerance": task.tolerance}
    elif not re.match(r"\s*select\s+1\b", task.sql, re.I):
        c.differs("any row ends its wait, even a count of 0. Remove `until` to wait for a true first cell")
        fields["until"] = True
    return {**fields, **python.waiting(c)}


def _file_sensor(c: Conversion) -> Fields:
    path = templates.text(c, c.task.filepath)
    if not path.startswith("/"):
        c.needs_a_person(
            f"its path starts at the workflow's folder, not at that of {c.task.fs_conn_id or 'fs_default'}"
        )
    if c.task.recursive:
        c.needs_a_person("its pattern is not matched recursively")
    return {"type": "file.sensor", "path": path, **python.waiting(c)}


def _wait(c: Conversion) -> Fields:
    if isinstance(c.task, operators.TimeSensor):
        c.differs("it waits for that time on the day that the run's data interval ends")
        until = f"{{{{ data_interval_end | ds }}}} {c.task.target_time:%H:%M:%S}"
    elif isinstance(c.task, operators.DateTimeSensor):
        until = templates.text(c, c.task.target_time)
    else:
        until = f"{{{{ data_interval_end.add(seconds={c.task.delta.total_seconds():.0f}) | ts }}}}"
    if c.task.soft_fail:
        c.needs_a_person("a wait that times out fails, whatever soft_fail says")
    has_own_limit = c.task.timeout != c.task.takes["timeout"]
    return {"type": "wait", "until": until, "timeout": duration(c.task.timeout) if has_own_limit else None}


def _email(c: Conversion) -> Fields:
    task = c.task
    if task.custom_headers:
        c.needs_a_person("custom_headers are not sent")
    fields = {
        name: _texts(c, getattr(task, name)) for name in ("to", "cc", "bcc", "from_email", "subject", "files")
    }
    fields["subject"] = templates.only_text(fields["subject"] or "")
    html = _tidy(pasting.html(c, templates.text(c, task.html_content) or " "))
    return {"type": "email", "connection": task.conn_id, **fields, "html": html or " "}


def _texts(c: Conversion, value: Any) -> Any:
    return (
        [templates.text(c, one) for one in value]
        if isinstance(value, (list, tuple))
        else templates.text(c, value)
    )


def _trigger(c: Conversion) -> Fields:
    task = c.task
    date = task.logical_date or task.execution_date
    if not date:
        c.differs("the run that it starts has this run's logical date, and not the time of the trigger")
    if [word(state) for state in task.allowed_states or ["success"]] != ["success"]:
        c.needs_a_person("allowed_states is not converted: the run must succeed; see `allow_failure`")
    if task.reset_dag_run:
        c.differs("it always starts a new run, and clears no earlier one of that date")
    target = templates.text(c, task.trigger_dag_id)
    return {
        "type": "workflow",
        "workflow": target if templating.TAG.search(target) else sluice_name(target),
        "params": templates.tree(c, task.conf),
        "logical_date": templates.text(c, date),
        "wait": None if task.wait_for_completion else False,
    }


def _frames_as_rows(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _frames_as_rows(item) for key, item in value.items() if item is not None}
    if isinstance(value, (list, tuple)):
        return list(map(_frames_as_rows, value))
    if type(value).__name__ == "DataFrame":
        return value.to_dict("records")
    is_unbuilt = (
        getattr(value, "missing_name", "") == "pandas.DataFrame()" and len(value.missing_arguments) == 1
    )
    return value.missing_arguments[0] if is_unbuilt else value


def _bedrock(c: Conversion) -> Fields:
    task, params = c.task, {}
    c.once("each of Bedrock's groups is one task, which checks every slice before it clears its target")
    for name, value in _frames_as_rows(task.bedrock_params or task.unified_bedrock_params or {}).items():
        try:
            value = templates.tree(c, value)
            params[name] = _tidy(value) if isinstance(value, str) and "\n" in value else value
        except Unconvertible as why:
            c.needs_a_person(f"{name} is left out, since {why}. Fill it in, and then remove `dry_run`")
            task.dry_run = True
    return {
        "type": task.type,
        "tm1_connection": templates.text(c, task.tm1_connection),
        "sql_connection": templates.text(c, task.sql_connection),
        "cube_names": to_json(task.cube_names),
        "dry_run": task.dry_run or None,
        "logging_level": None if task.logging_level == "INFO" else task.logging_level,
        "bedrock_params": params,
    }


_CONVERTERS: list[tuple[Any, Callable[[Conversion], Fields]]] = [
    (operators.EmptyOperator, lambda _: {"type": "noop"}),
    (operators.BashOperator, _shell),
    (operators.EmailOperator, _email),
    (operators.SQLExecuteQueryOperator, _sql),
    (operators.SqlSensor, _sql_sensor),
    (operators.IrisSensor, _iris_sensor),
    (operators.FileSensor, _file_sensor),
    ((operators.TimeDeltaSensor, operators.TimeSensor, operators.DateTimeSensor), _wait),
    (operators.TriggerDagRunOperator, _trigger),
    (bedrock.Transfer, _bedrock),
    (astro.LoadFile, tables.load_file),
    (astro.Append, tables.append),
    (astro.Export, tables.export),
    (astro.DropTable, tables.drop),
    (astro.Cleanup, tables.cleanup),
]
