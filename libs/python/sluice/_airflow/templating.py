"""What the importer and a running task both need to know of Airflow's templates."""

from __future__ import annotations

import datetime
import re
from pathlib import Path
from typing import Any

from sluice._airflow.graph import listed

TAG = re.compile(r"\{[{%#]")
_INCLUDE = re.compile(r"""\{%-?\s*include\s+(['"])(.+?)\1\s*-?%\}""")
_STEPS = (
    (r"@hourly|\d+ \* \* \* \*", {"hours": 1}),
    (r"@daily|@midnight|\d+ \d+ \* \* \*", {"days": 1}),
    (r"@weekly|\d+ \d+ \* \* \w+", {"weeks": 1}),
    (r"@monthly|\d+ \d+ (1?\d|2[0-8]) \* \*", {"months": 1}),
    (r"@quarterly", {"months": 3}),
    (r"@yearly|@annually", {"years": 1}),
)


def tick_step(dag: Any, version: int) -> dict[str, int] | None:
    """Return how far apart a DAG's ticks are: {} without a schedule, and None if they are uneven."""
    written = [
        vars(dag)[name] for name in ("schedule", "schedule_interval", "timetable") if name in vars(dag)
    ]
    schedule = next(filter(None, written), None) if written or version == 3 else "@daily"
    if not schedule or schedule in ("@once", "None"):
        return {}
    if isinstance(schedule, datetime.timedelta):
        return {"seconds": round(schedule.total_seconds())}
    if every := re.fullmatch(r"\*/(\d+) \* \* \* \*|\d+ \*/(\d+) \* \* \*", str(schedule)):
        unit, count, cycle = ("minutes", int(every[1]), 60) if every[1] else ("hours", int(every[2]), 24)
        return {unit: count} if count and cycle % count == 0 else None
    return next((step for pattern, step in _STEPS if re.fullmatch(pattern, str(schedule))), None)


def own_functions(dag: Any) -> list[str]:
    """Return the names of the DAG's macros and filters that are more than plain data."""
    own = {**dag.option("user_defined_macros", {}), **dag.option("user_defined_filters", {})}
    return [name for name, value in own.items() if not isinstance(value, (str, int, float, list, dict))]


def names_a_file(task: Any, text: str) -> bool:
    return text.endswith(tuple(vars(task).get("templates_exts") or listed(task.template_ext)))


def find_file(dag: Any, name: str, root: Path) -> Path:
    """Look beside the DAG's file, and then along its template_searchpath."""
    here = Path(dag.option("file", dag.place.file)).parent
    folders = [here]
    for folder in map(Path, listed(dag.option("template_searchpath", []))):
        # The path is often that of Airflow's server, such as /opt/airflow/include, so its ends are tried too.
        ends = [Path(*folder.parts[i:]) for i in range(folder.is_absolute(), len(folder.parts) + 1)]
        folders += [here / folder, *(start / end for end in ends for start in (root, root.parent))]
    for path in (folder / name for folder in folders):
        if len(name) < 1000 and "\n" not in name and path.is_file():
            return path
    raise FileNotFoundError(
        f"the template file {name!r} is neither beside the DAG nor on its template_searchpath"
    )


def read_file(dag: Any, name: str, root: Path) -> str:
    """Return a template file's text, with the files that it includes."""
    text = find_file(dag, name, root).read_text(encoding="utf-8-sig")
    return _INCLUDE.sub(lambda match: read_file(dag, match[2], root).removesuffix("\n"), text)
