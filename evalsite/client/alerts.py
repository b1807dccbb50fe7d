"""An alert, as the API gives it."""

from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any, Literal, Self

from evalsite.client.results import Reading, _Result


@dataclass(frozen=True)
class Alert(_Result):
    """`segment` has a `path` and a `value`, or is None for the whole program. `reading` is of the fall's runs."""

    id: int
    gauge: str | None
    program: str
    segment: dict[str, str] | None
    since: datetime
    detected_at: datetime
    until: datetime | None
    state: Literal["open", "acknowledged", "recovered", "closed"]
    concern: Literal["bar", "judge_errors", "program_errors"]
    reading: Reading
    text: str

    @classmethod
    def from_json(cls, raw: dict[str, Any]) -> Self:
        times: dict[str, Any] = {
            key: raw[key] and datetime.fromisoformat(raw[key]) for key in ("since", "detected_at", "until")
        }
        return replace(super().from_json(raw), **times)
