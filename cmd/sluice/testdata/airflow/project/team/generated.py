"""One airflow DAG for each entry of a file beside the DAGs."""

import json
from pathlib import Path

from common.factory import make_dag

for name, factor in json.loads((Path(__file__).parents[1] / "factors.json").read_text())["tasks"].items():
    globals()[name] = make_dag(name, factor)
