"""Imports a task's file, and the project's modules that it imports."""

from __future__ import annotations

import contextlib
import difflib
import gc
import importlib.machinery
import importlib.util
import inspect
import re
import sys
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any, Callable

from sluice._airflow import modules as airflow
from sluice._airflow import state
from sluice.errors import Fail

_RELATIVE_IMPORT = re.compile(rb"^\s*from\s+\.", re.MULTILINE)

# The project's modules, in the order in which they were imported.
modules: list[ModuleType] = []


class _ProjectLoader(importlib.machinery.SourceFileLoader):
    """Keeps no bytecode, which would litter the project, and can miss an edit made within a second."""

    def get_code(self, fullname: str) -> CodeType:
        return compile(self.get_data(self.path), self.path, "exec", dont_inherit=True)

    def exec_module(self, module: ModuleType) -> None:
        modules.append(module)
        exec(self.get_code(module.__name__), module.__dict__)


def is_own(path: str, folders: list[str]) -> bool:
    """Tell the project's files from those of an environment, which may lie in its folder."""
    inside = any(folder and (path + "/").startswith(folder + "/") for folder in folders)
    return inside and "-packages" not in path and not path.startswith(f"{sys.base_prefix}/lib/")


def open_folders(folders: list[str]) -> None:
    machinery = importlib.machinery

    def hook(path: str) -> importlib.machinery.FileFinder:
        if not is_own(path, folders) or not Path(path).is_dir():
            raise ImportError(path)
        extensions = (machinery.ExtensionFileLoader, machinery.EXTENSION_SUFFIXES)
        return machinery.FileFinder(path, extensions, (_ProjectLoader, machinery.SOURCE_SUFFIXES))

    sys.path_hooks.insert(0, hook)
    # They come last, so that an operator called kafka.py or email.py can import its namesake.
    sys.path.extend(folder for folder in dict.fromkeys(folders) if folder)


def _module_name(file: Path, folders: list[str]) -> str:
    """Use the name by which other files would import it, unless that is taken."""
    names = [file.stem]
    if _RELATIVE_IMPORT.search(file.read_bytes()):  # it must be part of a package
        inside = (file.with_suffix("").relative_to(f).parts for f in folders if f and file.is_relative_to(f))
        names = [".".join(parts) for parts in sorted(inside, key=len, reverse=True)]
    for name in names:
        with contextlib.suppress(ModuleNotFoundError):
            found = name not in sys.modules and importlib.util.find_spec(name)
            if found and found.origin == str(file):
                return name
    return "sluice_task_" + file.stem.replace(".", "_")


def _execute(file: str, module_name: str) -> ModuleType:
    loader = _ProjectLoader(module_name, file)
    spec = importlib.util.spec_from_file_location(module_name, file, loader=loader)
    assert spec is not None
    module = sys.modules[module_name] = importlib.util.module_from_spec(spec)
    loader.exec_module(module)
    return module


def load_dag_file(
    file: str, folders: list[str], on_missing: Callable[[Any], None] = lambda _: None
) -> ModuleType:
    """Run a DAG file afresh. A missing package is stood in for, since few of its tasks may need that."""
    while True:
        for module in modules:
            sys.modules.pop(module.__name__, None)
        modules.clear()
        state.current.forget()
        try:
            return _execute(file, _module_name(Path(file), folders))
        except ModuleNotFoundError as error:
            if not airflow.supply(error):
                raise
            on_missing(error)


def load(file: str, name: str, folders: list[str]) -> Callable[..., Any]:
    found: Any = _execute(file, _module_name(Path(file), folders))
    for step in name.split("."):
        if not hasattr(found, step):
            functions = [key for key, value in vars(found).items() if inspect.isfunction(value)]
            near = difflib.get_close_matches(step, functions, 1) or functions[:20]
            hint = f"; set `callable` to {' or '.join(near)}" if near else ""
            raise Fail(f"{Path(file).name} has no function {name!r}{hint}")
        found = getattr(found, step)
    if not callable(found):
        raise Fail(f"{name} in {Path(file).name} is not a function, but of type {type(found).__name__}")
    return found  # type: ignore[no-any-return]


def unload() -> None:
    """Let go of the project's globals, so that a file that was left open is written out."""
    for module in reversed(modules):
        module.__dict__.clear()
    gc.collect()
