"""What is watched: each bar on each program's live runs, as a stream in the order of their starts."""

import math
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from django.db.models import Max
from django.db.models.functions import Coalesce

from gauges.core.gauge import Bar
from gauges.core.judges import STD
from gauges.core.selection import MODEL, full_path
from gauges.core.stats.sample import Ints, Sample
from gauges.core.stats.watch_causes import Stream
from gauges.core.stats.watch_values import (
    Unwatchable,
    Values,
    bar_values,
    bursts,
    complete_until,
    judge_values,
    once_each,
)
from gauges.models import Gauge
from gauges.selection import applies
from runs.datasets.gauge_fit import Reach
from runs.models import Alert, Run, Slot
from runs.models.alerts import Concern
from runs.results.arrays.meta import meta_column, meta_fields
from runs.results.arrays.snapshot import Snapshot
from runs.results.bodies import LiveWindow, live_windows
from runs.results.gauges import listed_gauges
from runs.results.picks import Picks
from runs.results.readings import scale_of
from runs.results.scopes import EVERYTHING

FEW_VALUES, MOST_SEGMENTS = 50, 1000


@dataclass(frozen=True)
class WatchedBar:
    """`runs` counts the live runs with a score. `reason` says why it cannot be watched, if it cannot.

    They are `counted` as fewer if they share scenarios.
    `program` is None for a bar that is about no program with live runs.
    """

    gauge: str
    program: str | None
    bar: str
    runs: int
    counted: int
    reason: str | None


class Traffic:
    """One program's live runs, as `rows` in the order of their starts. `by` names the meta fields to watch.

    It `is_waiting` if it leaves out the newest, until the slower runs that started with them can have arrived.
    """

    def __init__(self, snapshot: Snapshot, window: LiveWindow, by: Sequence[str] | None) -> None:
        self.snapshot, self.program, self._by = snapshot, window.program, by
        rows = window.all_rows
        started = snapshot.runs["started"][rows]
        order = np.argsort(started, kind="stable")
        end = complete_until(started, snapshot.runs["latency_ms"][rows], time.time())
        if end < math.inf:
            # Traffic may be steady only now and then, and what an alert rests on must not be taken back.
            alerts = Alert.objects.filter(program__name=self.program)
            end = max(end, alerts.aggregate(last=Max(Coalesce("recovered", "detected")))["last"] or end)
        complete = np.count_nonzero(started <= end)
        self.rows, self.started = rows[order[:complete]], started[order[:complete]]
        self.is_waiting = bool(complete < len(rows))

    @cached_property
    def bursts(self) -> Ints:
        """The same scenario on another model is no retry, or one model would answer for the other's failures."""
        units = self.snapshot.runs["unit"][self.rows].astype(np.int64)
        return bursts(units ^ (self.codes(MODEL) + 1), self.started)

    @cached_property
    def fields(self) -> dict[str, Ints]:
        """The code of each run's segment in each watched field, or -1. What all runs share is no segment."""
        by = self._by
        if by is None:
            by = [path for path, count in meta_fields(self.snapshot, self.rows).items() if count <= FEW_VALUES]
        columns = {path: self.codes(path) for path in dict.fromkeys((MODEL, *map(full_path, by)))}
        return {path: _busiest(codes) for path, codes in columns.items() if codes.min() < codes.max()}

    def codes(self, path: str) -> Ints:
        return meta_column(self.snapshot, path).codes[self.rows]


def _busiest(codes: Ints) -> Ints:
    if codes.max() >= MOST_SEGMENTS:
        sizes = np.bincount(codes[codes >= 0])
        codes = np.where(np.isin(codes, np.argsort(-sizes, kind="stable")[:MOST_SEGMENTS]), codes, -1)
    return codes.astype(np.int32)


class Subject:
    """A gauge's bar on one program. `judged` are the places in the traffic that count, and `sample` their results."""

    def __init__(self, gauge: Gauge, traffic: Traffic, picks: Picks) -> None:
        self.gauge, self.version, self.traffic, self.bar = gauge, gauge.version, traffic, _bar(gauge)
        snapshot, rows = traffic.snapshot, traffic.rows
        self.judged = np.flatnonzero(snapshot.judged(self.version)[rows] & ~picks.apart(self.version, rows))
        self.sample = snapshot.sample(self.version, rows[self.judged], unit=self.judged)
        values, self.reason = _values(gauge, self.sample)
        self.values = {Concern.BAR: values} if values else {}
        if self.version.kind != STD and (answered := judge_values(self.sample)).x.min(initial=1) < 1:
            self.values[Concern.JUDGE_ERRORS] = answered

    def stream(self, concern: Concern) -> tuple[Stream, Ints]:
        """With the place in the traffic of each of its values. A judge's errors are not split into segments."""
        values = self.values[concern]
        leads, x = once_each(values, self.traffic.bursts[self.judged])
        places = self.judged[leads]
        fields = self.traffic.fields if concern == Concern.BAR and len(places) else {}
        return Stream(x, values.bar, {path: codes[places] for path, codes in fields.items()}), places

    def described(self) -> WatchedBar:
        scored = self.judged[self.sample.scored]
        counted = int(np.count_nonzero(np.bincount(self.traffic.bursts[scored])))
        return WatchedBar(self.gauge.name, self.traffic.program, self.bar.text, len(scored), counted, self.reason)


def barred_gauges() -> list[Gauge]:
    return [gauge for gauge in listed_gauges() if gauge.spec.bar]


def subjects(gauges: list[Gauge], by: Sequence[str] | None = None) -> Iterator[Subject]:
    """One program after another, so that only one's arrays are held."""
    # A live run has no case, and that column has an index.
    if not gauges or not Run.objects.filter(case=None).exists():
        return
    snapshot, reaches = Snapshot(), [Reach(gauge) for gauge in gauges]
    # A pick is stored before its judgment, so the picks are read after the judgments.
    for gauge in gauges:
        snapshot.stamp(gauge.version)
    picks = Picks(snapshot)
    for window in live_windows(snapshot, EVERYTHING):
        traffic = Traffic(snapshot, window, by)
        for reach in reaches:
            if applies(reach.gauge, window.program) and reach.misfit(window.program, None) is None:
                yield Subject(reach.gauge, traffic, picks)


def watched_bars() -> list[WatchedBar]:
    """Every bar, on each program with live runs that it is about."""
    gauges = barred_gauges()
    found = [each.described() for each in subjects(gauges)]
    in_use = {each.gauge for each in found}
    found += [
        WatchedBar(gauge.name, None, _bar(gauge).text, 0, 0, _values(gauge, Sample.empty())[1])
        for gauge in gauges
        if gauge.name not in in_use
    ]
    return sorted(found, key=lambda each: (each.gauge, each.program or ""))


def waiting_runs() -> int:
    """The live runs that are yet to be scored."""
    return Slot.objects.filter(evaluation=None, done=False).count()


def _bar(gauge: Gauge) -> Bar:
    assert gauge.spec.bar is not None
    return gauge.spec.bar


def _values(gauge: Gauge, sample: Sample) -> tuple[Values | None, str | None]:
    try:
        return bar_values(sample, _bar(gauge), **scale_of(gauge.spec)), None
    except Unwatchable as reason:
        return None, str(reason)
