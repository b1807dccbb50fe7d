"""What changed an evaluation's readings after it had stored them, and when."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal, cast

from gauges.core.stats.precision import rounded
from gauges.core.stats.reading import Reading
from gauges.core.wording import counted
from runs.models import Amendment, Evaluation

Cause = Literal["evaluation", "rescore", "scoring", "bundle"]
CAUSES: dict[Cause, str] = {
    "evaluation": "A retry of evaluation",
    "rescore": "Rescore",
    "scoring": "Scoring",
    "bundle": "The import of evaluation",
}


@dataclass(frozen=True)
class AmendmentEntry:
    """Other work judged `runs` of an evaluation's runs anew. `by` is its id, or None once it has been deleted."""

    gauge: str
    cause: Cause
    by: int | None
    runs: int
    at: datetime
    before: Reading

    @property
    def author(self) -> str:
        """It goes before the id."""
        return CAUSES[self.cause]

    @property
    def change(self) -> str:
        before = self.before
        mean = "no mean" if before.mean is None else f"a mean of {rounded(before.mean, before.interval)}"
        errors = f" and {counted(before.judge_errors, 'judge error')}" if before.judge_errors else ""
        return (
            f"It judged {self.runs:,} of these runs anew. "
            f"Until then {self.gauge} had {mean}, with {before.n:,} of {before.total:,} scored{errors}."
        )

    @property
    def sentence(self) -> str:
        when = f"{self.at.astimezone():%Y-%m-%d %H:%M %Z}"
        return f"{self.author} {self.by or '(deleted)'} changed {self.gauge} on {when}. {self.change}"


def amendments_of(evaluation: Evaluation) -> list[AmendmentEntry]:
    """Oldest first."""
    found = Amendment.objects.filter(use__evaluation=evaluation).select_related("use").order_by("id")
    return [
        AmendmentEntry(
            each.use.spec.name, cast(Cause, each.cause), each.by_id, each.runs, each.at, Reading.from_json(each.before)
        )
        for each in found
        if each.before
    ]
