"""Reads a request on standard input, and writes the workflows, the notes and the files to copy as JSON."""

from __future__ import annotations

import fnmatch
import json
import os
import re
import signal
import sys
import tempfile
import traceback
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from sluice._airflow import names  # noqa: F401 - once, and not in each file's process
from sluice._airflow.state import Place
from sluice._importer import secrecy, workflow
from sluice._importer.notes import Notes
from sluice._importer.source import COPIES, Source

_SECONDS_A_FILE = 60
_SECRETS_A_FILE = 20
_TYPED_SECRET = (
    "a secret seems to be typed here, and so may be in the file's copy or in a workflow; "
    "move it to a connection or a variable before you commit or deploy them"
)
_NOT_UTF8 = re.compile("[\udc80-\udcff]")
_SECRET_FILE = re.compile(
    r"secret|credential|passw|token|service.?account|keyfile|^id_(rsa|ed25519)|\.(env|pem|key|p12|pfx|pgpass)\b",
    re.IGNORECASE,
)


def main() -> None:
    request = json.load(sys.stdin)
    answer = os.fdopen(os.dup(1), "w", encoding="utf-8", errors="replace")
    nowhere = os.open(os.devnull, os.O_WRONLY)
    os.dup2(nowhere, 1)  # what files print is no part of the answer
    sys.dont_write_bytecode = True
    path, out = Path(request["path"]), Path(request["out"])
    # One file keeps its place in Airflow's folder of DAGs, from which it may import and read.
    root = path if path.is_dir() else next((up for up in path.parents if up.name == "dags"), path.parent)
    present = list(_files(root, out, [])) if path.is_dir() else [path]
    results = []
    for file in present:
        if file == path or (file.suffix == ".py" and _may_define_dags(file)):
            results.append(_without_secrets(file, root, request))
    if path.is_dir() and any(result["copies"] for result in results):
        # A function may open any file of the folder.
        everything = _files(root, out, None)
        results.append({"copies": {file.relative_to(root).as_posix(): str(file) for file in everything}})
    results.append(_check_copies(results))
    with answer:
        json.dump(results, answer, ensure_ascii=False)


def _check_copies(results: list[dict[str, Any]]) -> dict[str, Any]:
    """Drop the copies whose names JSON cannot carry, and point out where a secret may lie."""
    notes = Notes()
    read = {path for result in results for path in (*result.pop("read", ()), *result["copies"].values())}
    for path in sorted(path for path in read if not _NOT_UTF8.search(path)):
        for line in secrecy.typed_secrets(Path(path))[:_SECRETS_A_FILE]:
            notes.needs_a_person(Place(path, line), _TYPED_SECRET)
    for result in results:
        for name, path in list(result["copies"].items()):
            if _NOT_UTF8.search(path):
                del result["copies"][name]
                notes.needs_a_person(Place(path, 1), "the file is not copied, since its name is not UTF-8")
            elif _SECRET_FILE.search(Path(name).name) and not name.endswith((".py", ".sql")):
                message = f"its copy, {COPIES}/{name}, may hold secrets; look before you commit or deploy it"
                notes.needs_a_person(Place(path, 1), message)
    return {"notes": notes.to_json()}


def _without_secrets(file: Path, root: Path, request: dict[str, Any]) -> dict[str, Any]:
    if _NOT_UTF8.search(str(file)):
        return _failure(file, "its name is not UTF-8")
    result = _apart(file, root, request)
    if result.get("secrets"):
        other = _apart(file, root, {**request, "disguise": True})
        is_same = other.get("workflows") == result["workflows"]
        secrecy.hide(result, other, result if is_same else _apart(file, root, request))
        del result["secrets"]
    for draft in result.get("workflows", ()):
        draft["document"] = json.dumps(draft["document"], ensure_ascii=False)
    return result


def _may_define_dags(file: Path) -> bool:
    """Go by the words that Airflow looks for, so that a script beside the DAGs is not run."""
    if not os.access(file, os.R_OK):
        return True  # the report then says that it did not load
    text = file.read_bytes().lower()
    return b"airflow" in text and (b"dag" in text or b"asset" in text)


def _files(folder: Path, out: Path, ignored: list[str] | None) -> Iterator[Path]:
    """Yield a folder's files. Unless ignored is None, .airflowignore counts, in both of its syntaxes."""
    if ignored is not None and (listing := folder / ".airflowignore").is_file():
        lines = (
            line.partition("#")[0].strip() for line in listing.read_text("utf-8-sig", "replace").splitlines()
        )
        ignored = [*ignored, *filter(None, lines)]
    for entry in sorted(folder.iterdir()):
        is_environment = (entry / "pyvenv.cfg").exists() or (entry / "conda-meta").exists()
        if entry.name.startswith(".") or entry.name in ("__pycache__", "node_modules") or is_environment:
            continue
        if entry == out or any(_matches(pattern, entry.relative_to(folder)) for pattern in ignored or ()):
            continue
        if entry.is_file():
            yield entry
        elif entry.is_dir() and not folder.resolve().is_relative_to(entry.resolve()):
            inner = ignored and [re.sub(rf"^/?{re.escape(entry.name)}/", "", pattern) for pattern in ignored]
            yield from _files(entry, out, inner)


def _matches(pattern: str, entry: Path) -> bool:
    try:
        as_regexp = bool(re.search(pattern, entry.name))
    except re.error:
        as_regexp = False
    return as_regexp or fnmatch.fnmatch(entry.name, pattern.strip("/").removeprefix("**/"))


def _apart(file: Path, root: Path, request: dict[str, Any]) -> dict[str, Any]:
    """Convert a file in a process of its own, so that nothing that it does reaches the next."""
    with tempfile.TemporaryFile("w+", encoding="utf-8", errors="replace") as result:
        if (child := os.fork()) == 0:
            try:
                os.dup2(1, 2)
                signal.alarm(_SECONDS_A_FILE)
                result.write(json.dumps(_convert(file, root, request)))
                result.flush()
            finally:
                os._exit(0)
        _, status = os.waitpid(child, 0)
        result.seek(0)
        if text := result.read():
            return dict(json.loads(text))
    timed_out = os.waitstatus_to_exitcode(status) == -signal.SIGALRM
    why = f"it still ran after {_SECONDS_A_FILE} seconds" if timed_out else "it ended the interpreter"
    return _failure(file, why)


def _failure(file: Path, why: str) -> dict[str, Any]:
    notes = Notes()
    notes.needs_a_person(Place(str(file), 1), f"the file did not load: {why}")
    return {"notes": notes.to_json(), "copies": {}, "failed": True}


def _convert(file: Path, root: Path, request: dict[str, Any]) -> dict[str, Any]:
    notes = Notes()
    source = Source(file, root, request, notes)
    workflows, failed = [], not source.load()
    for dag in source.dags:
        try:
            workflows.append(workflow.convert(dag, source))
        except Exception as error:
            cause = traceback.format_exception_only(type(error), error)[-1].strip()
            notes.needs_a_person(dag.place, f"the DAG {dag.dag_id} was not converted: {cause}")
            failed = True
    return {
        "workflows": workflows,
        "notes": notes.to_json(),
        "copies": source.copies,
        "read": source.survey.files if workflows else [],
        "failed": failed,
        "secrets": list(source.secrets),
    }
