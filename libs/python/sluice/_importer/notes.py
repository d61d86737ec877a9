"""The lines of the report."""

from __future__ import annotations

from typing import Any

from sluice._airflow.state import Place

CONVERTED, DIFFERS, NEEDS_A_PERSON = "converted", "differs", "needs_a_person"


class Notes:
    def __init__(self) -> None:
        self._notes: dict[tuple[Place, str, str, str], None] = {}
        # The workflow that further notes are about.
        self.workflow = ""

    def add(self, level: str, place: Place, message: str) -> None:
        self._notes[place, level, self.workflow, message] = None

    def differs(self, place: Place, message: str) -> None:
        self.add(DIFFERS, place, message)

    def needs_a_person(self, place: Place, message: str) -> None:
        self.add(NEEDS_A_PERSON, place, message)

    def to_json(self) -> list[dict[str, Any]]:
        return [
            {**place._asdict(), "level": level, "workflow": workflow, "message": message}
            for place, level, workflow, message in self._notes
        ]
