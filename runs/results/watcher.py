"""What a check would change: the falls that the runs show now, set against the alerts that are stored.

The falls follow from the runs alone, so late runs, late judgments and deletes need no handling of their own. A fall
takes the id of the stored alert that is about the same runs.
"""

import math
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass

from gauges.core.gauge import Bar
from gauges.core.stats.watch_falls import Watch
from gauges.models import Gauge
from runs.evidence.append import EPOCH
from runs.evidence.hiding import HIDING
from runs.models import Alert, AlertEvent, Counter, Pick, Program
from runs.models.alerts import ONGOING, AlertState, Concern
from runs.results.arrays.memo import Memo
from runs.results.watch_findings import Finding, Findings
from runs.results.watched import Subject, barred_gauges, subjects

ALERTS = "alerts"
NOT_SHOWN = "the runs no longer show a fall"
# What a check finds. The rest of an alert says what it is about, and who has seen it.
FOUND = ("path", "value", "state", "since", "detected", "until", "recovered", "closed_because", "reading", "rest")
EVENTS: dict[str, AlertEvent.Kind] = {
    AlertState.OPEN: AlertEvent.Kind.OPENED,
    AlertState.RECOVERED: AlertEvent.Kind.RECOVERED,
    AlertState.CLOSED: AlertEvent.Kind.CLOSED,
}


@dataclass(frozen=True)
class Change:
    """An alert as it should be stored, and what people should be told of it."""

    alert: Alert
    event: AlertEvent.Kind | None


def revision() -> list[tuple[str, int]]:
    """Changes with any alert, and when runs are removed. What was worked out before is then void."""
    return list(Counter.objects.filter(name__in=(ALERTS, EPOCH, HIDING)).order_by("name").values_list("name", "value"))


def evidence_stamp() -> object:
    """Changes whenever a check may find something new. With the hours, runs that were dated ahead become due."""
    return (
        list(Counter.objects.exclude(name=ALERTS).order_by("name").values_list("name", "value")),
        list(Gauge.objects.filter(archived=False).order_by("id").values_list("current", "declaration")),
        list(Program.objects.filter(archived=True).order_by("id").values_list("id")),
        Pick.objects.apart().count(),
        time.time() // 3600,
    )


class Watcher:
    """Keep one, and a check tests only what is new. It is for one thread, and holds nothing that a run said.

    While it `is_waiting` for slow runs, the next check may find more with no new evidence.
    """

    def __init__(self) -> None:
        self._watches: dict[tuple[int, str, str], Watch] = {}
        self._readings = Memo(4096)
        self.is_waiting = False

    def changes(self, by: Sequence[str] | None) -> list[Change]:
        """The earliest first."""
        stored: defaultdict[tuple[int, str, str], list[Alert]] = defaultdict(list)
        for alert in Alert.objects.select_related("gauge_version__gauge", "program").order_by("id"):
            stored[alert.gauge_version.gauge_id, alert.program.name, alert.concern].append(alert)
        changes: list[Change] = []
        watches, reasons, self.is_waiting = {}, {}, False
        for subject in subjects(barred_gauges(), by):
            self.is_waiting |= subject.traffic.is_waiting
            about = subject.gauge.pk, subject.traffic.program
            reasons[*about, Concern.BAR.value] = subject.reason
            for concern in subject.values:
                key = (*about, concern.value)
                watches[key] = self._watches.get(key) or Watch()
                findings = Findings(subject, concern, self._readings)
                changes += _changes(subject, findings, findings.found_by(watches[key]), stored.pop(key, []))
        self._watches = watches
        for key, alerts in stored.items():
            changes += [_closed(alert, reasons.get(key)) for alert in alerts if alert.state in ONGOING]
        return sorted(changes, key=lambda change: change.alert.recovered or change.alert.detected)


def _changes(subject: Subject, findings: Findings, found: list[Finding], stored: list[Alert]) -> Iterator[Change]:
    def is_current(alert: Alert) -> bool:
        same_bar = alert.concern != Concern.BAR or alert.bar == asdict(subject.bar)
        return alert.gauge_version_id == subject.version.pk and same_bar

    earlier = [alert for alert in stored if not is_current(alert)]
    yield from (_closed(alert) for alert in earlier if alert.state in ONGOING)
    pairs, new, left = _paired(found, [alert for alert in stored if is_current(alert)])
    for alert in (alert for alert in left if alert.state in ONGOING):
        if finding := findings.following(alert):
            pairs.append((alert, finding))
        else:
            yield _closed(alert)
    yield from filter(None, (_updated(alert, finding) for alert, finding in pairs))
    for alert in (finding.alert for finding in new):
        # Under a new bar or version, a fall that is long known is no news.
        if alert.state in ONGOING or not any(_same_fall(each, alert) for each in stored):
            alert.program = Program.objects.get(name=subject.traffic.program)
            yield Change(alert, None if alert.state == AlertState.CLOSED else EVENTS[alert.state])


def _paired(
    found: list[Finding], stored: list[Alert]
) -> tuple[list[tuple[Alert, Finding]], list[Finding], list[Alert]]:
    """Each stored alert with the finding that it is, by the closest likeness first; then those of each left over."""
    pairs, left = [], sorted(stored, key=lambda alert: alert.state not in ONGOING)
    tests: tuple[Callable[[Alert, Alert], bool], ...] = (_unchanged, _same_fall, _same_alarm)
    for is_same in tests:
        unpaired = []
        for finding in found:
            if alert := next((alert for alert in left if is_same(alert, finding.alert)), None):
                pairs.append((alert, finding))
                left.remove(alert)
            else:
                unpaired.append(finding)
        found = unpaired
    return pairs, found, left


def _unchanged(old: Alert, new: Alert) -> bool:
    return all(getattr(old, name) == getattr(new, name) for name in ("since", "detected", "until", "path", "value"))


def _same_fall(old: Alert, new: Alert) -> bool:
    def end(alert: Alert, unknown: float) -> float:
        return unknown if alert.until is None else alert.until

    overlaps = new.since <= end(old, math.inf if old.state in ONGOING else old.detected)
    return (old.path, old.value) == (new.path, new.value) and overlaps and old.since <= end(new, math.inf)


def _same_alarm(old: Alert, new: Alert) -> bool:
    """Further runs have shown which segment it was."""
    return old.since <= new.detected and new.since <= old.detected


def _updated(alert: Alert, finding: Finding) -> Change | None:
    new, was_ongoing = finding.alert, alert.state in ONGOING
    if not was_ongoing and (finding.is_stale or (new.state not in ONGOING and new.path != alert.path)):
        return None
    if was_ongoing and new.state in ONGOING:
        new.state = alert.state
    if all(getattr(alert, name) == getattr(new, name) for name in FOUND):
        return None
    for name in FOUND:
        setattr(alert, name, getattr(new, name))
    if was_ongoing == (new.state in ONGOING):
        return Change(alert, None)
    if not was_ongoing:
        alert.acknowledged_at = None
    return Change(alert, EVENTS[new.state])


def _closed(alert: Alert, unwatchable: str | None = None) -> Change:
    gauge, name = alert.gauge_version.gauge, alert.program.name
    bar = gauge.spec.bar
    reasons = (
        (gauge.archived, "the gauge was archived"),
        (alert.program.archived, "the program was archived"),
        (bar is None, "the bar was removed"),
        (gauge.current_id != alert.gauge_version_id, "the gauge has a new version"),
        (alert.concern == Concern.BAR and bar != Bar(**alert.bar), f"the bar is now {bar and bar.text}"),
        (gauge.spec.programs and name not in gauge.spec.programs, "the gauge is no longer for this program"),
        (unwatchable, "the bar can no longer be watched"),
    )
    alert.state = AlertState.CLOSED
    alert.closed_because = next((reason for holds, reason in reasons if holds), NOT_SHOWN)
    return Change(alert, AlertEvent.Kind.CLOSED)
