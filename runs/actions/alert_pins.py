"""Keeping the failures of an alert as cases."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count, islice

from gauges.core.errors import Refused
from gauges.core.wording import counted
from gauges.database import in_chunks, writing
from runs.datasets.pinned import store_pinned_cases
from runs.evidence.attempts import latest_attempt
from runs.evidence.expiry import require_content
from runs.models import Pin, Run
from runs.results.alert_runs import AlertRuns
from runs.results.alerts import alert_entry

USUAL_PINS, MOST_PINS, MOST_SEARCHED = 100, 500, 5000


@dataclass(frozen=True)
class PinnedFailures:
    """`pinned` names the new cases. The rest counts failed scenarios: those that have a pin `already`, those
    `without_input`, which no program could be given, and those `left` beyond the limit. Of those without
    input, so many have `expired`."""

    pinned: list[str]
    already: int
    without_input: int
    left: int
    expired: int

    @property
    def text(self) -> str:
        new, bare = len(self.pinned), self.without_input - self.expired
        parts = (
            f"Added {counted(new, 'case')} to the dataset pinned." if new else "Nothing new was pinned.",
            self.already and f"{counted(self.already, 'failure')} had a pin already.",
            bare and f"{counted(bare, 'failure')} had no input to give to a program.",
            self.expired and f"The content of {counted(self.expired, 'failure')} has expired under [retention].",
            self.left and f"The limit leaves out {counted(self.left, 'later failure')}.",
        )
        return " ".join(part for part in parts if part)


def pin_failures(id: int, limit: int = USUAL_PINS) -> PinnedFailures:
    """The first `limit` scenarios that failed get a pin each, in one new version of the dataset `pinned`.

    Those that have one count towards the limit, so asking again adds nothing.
    """
    if not 0 < limit <= MOST_PINS:
        raise Refused(f"The limit is from 1 to {MOST_PINS}.", field="limit")
    alert = alert_entry(id)
    if alert.concern == "judge_errors":
        raise Refused(f"Alert {id} is about errors of the judge, so it has no failures of the program to pin.")
    of_alert = AlertRuns(alert)
    failures = (first := of_alert.first_failures()).tolist()
    chosen = list(islice(_with_input(failures[:MOST_SEARCHED]), limit))
    searched = failures.index(chosen[-1]) + 1 if len(chosen) == limit else min(len(failures), MOST_SEARCHED)
    with writing():
        of_program = Pin.objects.filter(run__program_version__program__name=alert.program)
        scenarios = set(of_program.values_list("run__unit", flat=True))
        taken = set(Pin.objects.values_list("name", flat=True))
        present = Run.objects.filter(id__in=chosen).only("live", "unit").order_by("started", "id")
        runs = [latest_attempt(run) for run in present]
        pins = [Pin(name=_name(id, run, taken), run=run) for run in runs if run.unit not in scenarios]
        for pin in pins:
            require_content(pin.run)
        if pins:
            Pin.objects.bulk_create(pins)
            store_pinned_cases()
    names = [pin.name for pin in pins]
    expired = of_alert.expired_among(first[:searched])
    return PinnedFailures(names, len(runs) - len(pins), searched - len(chosen), len(failures) - searched, expired)


def _with_input(ids: list[int]) -> Iterator[int]:
    for chunk in in_chunks(ids, USUAL_PINS):
        given = dict(Run.objects.filter(id__in=chunk).values_list("id", "given"))
        yield from (id for id in chunk if (given.get(id) or {}).get("input") is not None)


def _name(alert: int, run: Run, taken: set[str]) -> str:
    names = (f"alert-{alert}-run-{run.pk}" + (f"-{number}" if number > 1 else "") for number in count(1))
    return next(name for name in names if name not in taken)
