"""Alerts as they were last checked."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Literal, TypeAlias, cast

from django.db.models import Case, QuerySet, When

from gauges.core.errors import NotFound
from gauges.core.gauge import Bar
from gauges.core.stats.reading import Reading
from gauges.gauge_versions import find_gauge
from runs.models import Alert
from runs.models.alerts import ONGOING, AlertState, Concern
from runs.programs.versions import find_program
from runs.results.lists import Listing

State: TypeAlias = Literal["open", "acknowledged", "recovered", "closed"]


@dataclass(frozen=True)
class Segment:
    """`path` is `model`, or a field such as `meta.region`."""

    path: str
    value: str


@dataclass(frozen=True)
class AlertEntry:
    """`reading` is of the segment's runs from `since` up to `until` or now, and `rest` of the program's others.

    `since`, `detected_at`, `until` and `recovered_at` go by the starts of the runs, not by when they arrived.
    Program errors are of no gauge.
    """

    id: int
    gauge: str | None
    program: str
    segment: Segment | None
    since: datetime
    detected_at: datetime
    state: State
    reading: Reading
    rest: Reading | None
    concern: Literal["bar", "judge_errors", "program_errors"]
    bar: Bar
    gauge_version: int | None
    until: datetime | None
    recovered_at: datetime | None
    acknowledged_at: datetime | None
    closed_because: str | None

    @property
    def is_ongoing(self) -> bool:
        return self.state in ONGOING

    @property
    def movement(self) -> str:
        return "fell" if self.bar.side == "at least" else "rose"

    @property
    def subject(self) -> str:
        return f"Errors of {self.program}" if self.concern == "program_errors" else f"{self.gauge} on {self.program}"


def list_alerts(
    *, state: str | None = None, program: str | None = None, gauge: str | None = None
) -> Listing[AlertEntry]:
    """The open ones first, then the acknowledged, and within each the latest fall."""
    found = all_alerts()
    if state:
        found = found.filter(state=state)
    if program:
        found = found.filter(program=find_program(program))
    if gauge:
        found = found.filter(gauge_version__gauge=find_gauge(gauge, "gauge")).exclude(concern=Concern.PROGRAM_ERRORS)
    urgency = Case(When(state=AlertState.OPEN, then=0), When(state=AlertState.ACKNOWLEDGED, then=1), default=2)
    return Listing(found.order_by(urgency, "-since", "-id")).map(entry_of)


def alert_entry(id: int) -> AlertEntry:
    if not 0 < id < 2**63 or (found := all_alerts().filter(id=id).first()) is None:
        raise NotFound(f"There is no alert {id}.")
    return entry_of(found)


def entry_of(alert: Alert) -> AlertEntry:
    is_of_gauge = alert.concern != Concern.PROGRAM_ERRORS
    return AlertEntry(
        id=alert.pk,
        gauge=alert.gauge_version.gauge.name if is_of_gauge else None,
        program=alert.program.name,
        segment=None if alert.path is None else Segment(alert.path, alert.value or ""),
        since=datetime.fromtimestamp(alert.since, UTC),
        detected_at=datetime.fromtimestamp(alert.detected, UTC),
        state=cast(State, str(alert.state)),
        reading=Reading.from_json(alert.reading),
        rest=alert.rest and Reading.from_json(alert.rest),
        concern=cast(Literal["bar", "judge_errors", "program_errors"], str(alert.concern)),
        bar=Bar(**alert.bar),
        gauge_version=alert.gauge_version.number if is_of_gauge else None,
        until=_instant(alert.until),
        recovered_at=_instant(alert.recovered),
        acknowledged_at=alert.acknowledged_at,
        closed_because=alert.closed_because or None,
    )


def all_alerts() -> QuerySet[Alert]:
    return Alert.objects.select_related("gauge_version__gauge", "program")


def _instant(seconds: float | None) -> datetime | None:
    return None if seconds is None else datetime.fromtimestamp(seconds, UTC)
