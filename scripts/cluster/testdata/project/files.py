from pathlib import Path
from typing import Any

import pandas as pd

import sluice


def make(fetched: sluice.File) -> dict[str, Any]:
    note = sluice.file("a note, 100%.txt")
    Path(note).write_text("from Python")
    return {"note": note, "frame": pd.read_csv(fetched)}


def read(note: sluice.File, frame: pd.DataFrame) -> str:
    return f"{Path(note).read_text()}: {frame['n'].sum()}"
