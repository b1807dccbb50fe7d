"""What a check would change: the falls that the runs show now, set against the alerts that are stored.

The falls follow from the runs alone, so late runs and late judgments need no handling of their own. A fall takes the
id of the stored alert that is about the same runs. But a deleted run did happen: an alert that is over and has lost
runs stands as it was, and what the loss does to one that goes on is told to nobody.
"""

import math
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass

from gauges.core.gauge import Bar
from gauges.core.judges import STD
from gauges.core.stats.watch_values import ANSWERED_SHARE
from gauges.models import Gauge
from runs.evidence.append import EPOCH
from runs.evidence.hiding import HIDING
from runs.models import Alert, AlertEvent, Counter, Pick, Program
from runs.models.alerts import ONGOING, AlertState, Concern
from runs.results.alerts import all_alerts
from runs.results.arrays.memo import Memo
from runs.results.watch_findings import Finding, Findings, Trail
from runs.results.watch_traffic import Starts
from runs.results.watched import Kept, Subject, alone, barred_gauges, subjects

ALERTS = "alerts"
NOT_SHOWN = "the runs no longer show a fall"
DELETED = "its runs were deleted"
# What a check finds. The rest of an alert says what it is about, and who has seen it.
FOUND = (
    *("path", "value", "state", "since", "detected", "until", "recovered", "closed_because", "reading", "rest"),
    *("seen", "runs"),
)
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


def watch_stamp() -> object:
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
        self._trails: dict[tuple[int, str, str], Trail] = {}
        self._kept, self._readings = Kept(), Memo(4096)
        self.is_waiting = False

    def changes(self, by: Sequence[str] | None) -> list[Change]:
        """The earliest first."""
        stored: defaultdict[tuple[int, str, str], list[Alert]] = defaultdict(list)
        for alert in all_alerts().order_by("id"):
            stored[alert.gauge_version.gauge_id, alert.program.name, alert.concern].append(alert)
        changes: list[Change] = []
        trails, kept, starts, self.is_waiting = {}, Kept(), {}, False
        # If this check fails, the next starts afresh, since what was kept may be the cause.
        earlier, self._kept = self._kept, Kept()
        reasons: dict[tuple[int, str, str], str | None] = {}
        faulty: set[tuple[int, str]] = set()
        # The stored and the new alerts on bars, by program.
        on_bars: defaultdict[str, list[Alert]] = defaultdict(list)

        def note_fault(gauge: Gauge, program: str) -> None:
            faulty.add((gauge.pk, program))

        for subject in subjects(barred_gauges(), by, note_fault, earlier, kept):
            self.is_waiting |= subject.traffic.is_waiting
            about = _, program = subject.gauge.pk, subject.traffic.program
            starts[program] = subject.traffic.starts
            reasons.setdefault((*about, Concern.BAR.value), subject.reason)
            for concern in subject.concerns:
                with alone(subject.gauge, program, note_fault):
                    own = stored.pop(key := (*about, concern.value), [])
                    trails[key] = self._trails.get(key) or Trail()
                    findings = Findings(subject, concern, self._readings)
                    found = list(_changes(subject, findings, findings.found_by(trails[key]), own))
                    if concern == Concern.BAR:
                        on_bars[program] += [*own, *(change.alert for change in found)]
                    elif concern == Concern.PROGRAM_ERRORS:
                        found = [each for each in found if each.alert.pk or not _is_told(each.alert, on_bars[program])]
                    changes += found
        self._trails, self._kept = trails, kept
        for key, alerts in stored.items():
            if key[:2] not in faulty:
                ongoing = (alert for alert in alerts if alert.state in ONGOING)
                changes += [_closed(alert, starts.get(key[1]), reasons.get(key)) for alert in ongoing]
        return sorted(changes, key=lambda change: change.alert.recovered or change.alert.detected)


def _is_told(errors: Alert, on_bars: list[Alert]) -> bool:
    """A bar that counts only some runs, as a sampled judge's does, may have found the same outage."""
    return any(
        each.state != AlertState.CLOSED
        and each.since <= errors.seen
        and errors.since <= each.seen
        and (each.state in ONGOING or errors.state not in ONGOING)
        and each.reading["program_errors"] > (1 - ANSWERED_SHARE) * each.reading["total"]
        and each.gauge_version.kind != STD
        for each in on_bars
    )


def _changes(subject: Subject, findings: Findings, found: list[Finding], stored: list[Alert]) -> Iterator[Change]:
    def is_current(alert: Alert) -> bool:
        same_bar = alert.concern != Concern.BAR or alert.bar == asdict(subject.bar)
        return alert.gauge_version_id == subject.version.pk and same_bar

    starts = subject.traffic.starts
    earlier, current = [each for each in stored if not is_current(each)], list(filter(is_current, stored))
    yield from (_closed(alert, starts) for alert in earlier if alert.state in ONGOING)
    lost = [alert for alert in current if _has_lost(alert, starts)]
    final = [alert for alert in lost if alert.state not in ONGOING]
    matchable = [alert for alert in current if alert not in final]
    pairs, new, left = _paired(list(_not_dealt_with(findings, found, matchable, final)), matchable, lost)
    for alert in (alert for alert in left if alert.state in ONGOING):
        if followed := findings.following(alert, alert.seen if alert in lost else alert.detected):
            pairs.append((alert, followed))
        else:
            yield _closed(alert, starts)
    yield from filter(None, (_updated(alert, finding, alert in lost) for alert, finding in pairs))
    for alert in (finding.alert for finding in new):
        # Under a new bar or version, a fall that is long known is no news.
        if alert.state in ONGOING or not any(_same_fall(each, alert) for each in stored):
            alert.program = Program.objects.get(name=subject.traffic.program)
            yield Change(alert, None if alert.state == AlertState.CLOSED else EVENTS[alert.state])


def _not_dealt_with(
    findings: Findings, found: list[Finding], matchable: list[Alert], final: list[Alert]
) -> Iterator[Finding]:
    """A fall that rests on the runs of an alert which is over counts only for what its later runs show alone.

    `final` alerts are over and have lost runs. A recovered one that has lost none may still be a fall that ended.
    """
    recovered = [alert for alert in matchable if alert.state == AlertState.RECOVERED]
    for finding in found:
        fall = finding.alert
        ended = final + recovered if fall.recovered is None else final
        over = [each for each in ended if _repeats(each, fall)]
        # What is left of a fall may seem to be another segment's.
        if not any(_same_fall(each, fall) for each in matchable):
            over += [each for each in final if _was_seen(each, fall)]
        yield from findings.after(fall, max(each.seen for each in over)) if over else [finding]


def _has_lost(alert: Alert, starts: Starts) -> bool:
    return alert.closed_because == DELETED or starts.count(alert.since, alert.seen) < alert.runs


def _repeats(old: Alert, new: Alert) -> bool:
    """Whether a fall rests on runs that an alert which is over has dealt with."""
    overlaps = old.since <= new.seen and (new.since <= (old.until or old.seen) or new.detected <= old.seen)
    return (old.path, old.value) == (new.path, new.value) and overlaps


def _paired(
    found: list[Finding], stored: list[Alert], lost: list[Alert]
) -> tuple[list[tuple[Alert, Finding]], list[Finding], list[Alert]]:
    """Each stored alert with the finding that it is, by the closest likeness first; then those of each left over."""
    pairs, left = [], sorted(stored, key=lambda alert: alert.state not in ONGOING)

    def is_remnant(old: Alert, new: Alert) -> bool:
        return old in lost and _was_seen(old, new)

    tests: tuple[Callable[[Alert, Alert], bool], ...] = (_unchanged, _same_fall, _same_alarm, is_remnant)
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


def _was_seen(old: Alert, new: Alert) -> bool:
    return old.since <= new.detected <= old.seen


def _updated(alert: Alert, finding: Finding, has_lost: bool) -> Change | None:
    new, was_ongoing = finding.alert, alert.state in ONGOING
    if not was_ongoing and (finding.is_stale or (new.state not in ONGOING and new.path != alert.path)):
        return None
    if was_ongoing and new.state in ONGOING:
        new.state = alert.state
    if all(getattr(alert, name) == getattr(new, name) for name in FOUND):
        return None
    is_by_loss = has_lost and new.seen <= alert.seen
    for name in FOUND:
        setattr(alert, name, getattr(new, name))
    if is_by_loss or was_ongoing == (new.state in ONGOING):
        return Change(alert, None)
    if not was_ongoing:
        alert.acknowledged_at = None
    return Change(alert, EVENTS[new.state])


def _closed(alert: Alert, starts: Starts | None, unwatchable: str | None = None) -> Change:
    """There are no `starts` if the program has no live runs."""
    gauge, name = alert.gauge_version.gauge, alert.program.name
    bar, is_of_gauge = gauge.spec.bar, alert.concern != Concern.PROGRAM_ERRORS
    reasons = (
        (gauge.archived, "the gauge was archived"),
        (alert.program.archived, "the program was archived"),
        (is_of_gauge and bar is None, "the bar was removed"),
        (gauge.current_id != alert.gauge_version_id, "the gauge has a new version"),
        (alert.concern == Concern.BAR and bar != Bar(**alert.bar), f"the bar is now {bar and bar.text}"),
        (is_of_gauge and name not in (gauge.spec.programs or [name]), "the gauge is no longer for this program"),
        (unwatchable, "the bar can no longer be watched"),
        (starts is None or _has_lost(alert, starts), DELETED),
    )
    alert.state = AlertState.CLOSED
    alert.closed_because = next((reason for holds, reason in reasons if holds), NOT_SHOWN)
    if alert.closed_because == DELETED:
        return Change(alert, None)
    if starts:
        alert.runs = starts.count(alert.since, alert.seen)
    return Change(alert, AlertEvent.Kind.CLOSED)
