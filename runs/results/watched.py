"""What is watched: each bar on each program's live runs, as a stream in the order of their starts."""

import logging
import math
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from django.db import Error as StoreError
from django.db.models import Max, QuerySet
from django.db.models.functions import Coalesce

from gauges.core.decision import Status
from gauges.core.gauge import Bar
from gauges.core.judges import STD
from gauges.core.selection import MODEL, full_path
from gauges.core.stats.reading import Reading, read
from gauges.core.stats.sample import Floats, Ints, Mask, Sample
from gauges.core.stats.watch_causes import Stream
from gauges.core.stats.watch_values import (
    ANSWERED_SHARE,
    LATEST,
    Unwatchable,
    Values,
    bar_values,
    bursts,
    complete_until,
    judge_values,
    once_each,
)
from gauges.gauge_versions import find_gauge
from gauges.models import Gauge, GaugeVersion
from gauges.selection import applies
from runs.datasets.gauge_fit import Reach
from runs.evidence.hiding import ids_in
from runs.models import Alert, Run, Slot
from runs.models.alerts import Concern
from runs.results.arrays.meta import meta_column, meta_fields
from runs.results.arrays.snapshot import Snapshot
from runs.results.arrays.table import take
from runs.results.bodies import LiveWindow, live_windows
from runs.results.gauges import listed_gauges
from runs.results.picks import Picks
from runs.results.readings import reading_of, scale_of
from runs.results.scopes import EVERYTHING, rows_in
from runs.results.selections import Part, Selection
from runs.results.tallied import examples_in

FEW_VALUES, MOST_SEGMENTS = 50, 1000
# Every run is timed, so an alert on a program's errors is kept under this gauge.
TIMED = "std.latency"
ANSWERS = Bar("P", "at least", ANSWERED_SHARE, "ok")
FAULT = "checking it failed, and the log says why"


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


@dataclass(frozen=True, eq=False)
class Starts:
    """Those of all of a program's live runs, in order."""

    moments: Floats

    def count(self, first: float, last: float) -> int:
        return int(np.searchsorted(self.moments, last, "right") - np.searchsorted(self.moments, first))


class Traffic:
    """One program's live runs, as `rows` in the order of their starts. `by` names the meta fields to watch.

    It `is_waiting` if it leaves out the newest, until the slower runs that started with them can have arrived.
    """

    def __init__(self, snapshot: Snapshot, window: LiveWindow, by: Sequence[str] | None) -> None:
        self.snapshot, self.program, self._by = snapshot, window.program, by
        rows = rows_in(snapshot, window.whole_scope)
        started, end = snapshot.runs["started"][rows], _watched_until(snapshot, window, rows)
        order = np.argsort(started, kind="stable")
        complete = np.count_nonzero(started <= end)
        self.rows, self.started = rows[order[:complete]], started[order[:complete]]
        self.is_waiting = bool(complete < len(rows))
        self.starts = Starts(started[order])

    @cached_property
    def bursts(self) -> Ints:
        return _bursts(self.snapshot, self.rows, self.codes(MODEL))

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


def _watched_until(snapshot: Snapshot, window: LiveWindow, rows: Ints) -> float:
    """The last start that is watched yet."""
    latencies = take(snapshot.runs["latency_ms"], rows[-LATEST:])
    if (end := complete_until(snapshot.runs["started"].take(rows), latencies, time.time())) == math.inf:
        return end
    # Traffic may be steady only now and then, and what an alert rests on must not be taken back.
    alerts = Alert.objects.filter(program__name=window.program)
    return float(max(end, alerts.aggregate(last=Max(Coalesce("recovered", "detected")))["last"] or end))


def _bursts(snapshot: Snapshot, rows: Ints, models: Ints) -> Ints:
    """The same scenario on another model is no retry, or one model would answer for the other's failures."""
    return bursts(snapshot.runs["unit"][rows] ^ (models + 1), snapshot.runs["started"][rows])


def _busiest(codes: Ints) -> Ints:
    if codes.max() >= MOST_SEGMENTS:
        sizes = np.bincount(codes[codes >= 0])
        codes = np.where(np.isin(codes, np.argsort(-sizes, kind="stable")[:MOST_SEGMENTS]), codes, -1)
    return codes.astype(np.int32)


@dataclass(eq=False)
class Subject(ABC):
    """What is watched on one program. `judged` are the places in the traffic that count, and `values` their results.

    `reason` says why its bar cannot be watched, if it cannot.
    """

    gauge: Gauge
    traffic: Traffic
    bar: Bar
    judged: Ints
    values: dict[Concern, Values]
    reason: str | None = None

    @property
    def version(self) -> GaugeVersion:
        return self.gauge.version

    def stream(self, concern: Concern) -> tuple[Stream, Ints]:
        """With the place in the traffic of each of its values. A judge's errors are not split into segments."""
        values = self.values[concern]
        leads, x = once_each(values, self.traffic.bursts[self.judged])
        places = self.judged[leads]
        fields = self.traffic.fields if concern == Concern.BAR and len(places) else {}
        return Stream(x, values.bar, {path: codes[places] for path, codes in fields.items()}), places

    @abstractmethod
    def reading(self, places: Ints) -> Reading: ...


class GaugeBar(Subject):
    """A gauge's bar, and whether its judge answers."""

    def __init__(self, gauge: Gauge, traffic: Traffic, picks: Picks) -> None:
        snapshot, rows, version = traffic.snapshot, traffic.rows, gauge.version
        judged = np.flatnonzero(snapshot.judged(version)[rows] & ~picks.apart(version, rows))
        sample = snapshot.sample(version, rows[judged], unit=judged)
        on_bar, reason = _values(gauge, sample)
        values = {Concern.BAR: on_bar} if on_bar else {}
        if version.kind != STD and (answered := judge_values(sample)).x.min(initial=1) < 1:
            values[Concern.JUDGE_ERRORS] = answered
        super().__init__(gauge, traffic, _bar(gauge), judged, values, reason)

    def reading(self, places: Ints) -> Reading:
        """It is without classes, whose names are the runs' content."""
        sample = replace(self.traffic.snapshot.sample(self.version, self.traffic.rows[places]), labels=None)
        return reading_of(sample, self.gauge.spec.without_repeats(), self.version)


class ProgramErrors(Subject):
    """Whether a program answers. An error that is `covered`, since a bar counts it, is left to that bar."""

    def __init__(self, gauge: Gauge, traffic: Traffic, covered: Mask) -> None:
        runs, values = traffic.snapshot.runs, {}
        if (erred := runs["failed"][traffic.rows] & ~covered).any():
            eligible = runs["eligible"][traffic.rows]
            values[Concern.PROGRAM_ERRORS] = Values(eligible, 1.0 - erred[eligible], ANSWERED_SHARE)
        super().__init__(gauge, traffic, ANSWERS, np.arange(len(traffic.rows)), values)

    def reading(self, places: Ints) -> Reading:
        snapshot, rows = self.traffic.snapshot, self.traffic.rows[places]
        sample = as_answers(snapshot.sample(self.version, rows), snapshot.runs["failed"][rows])
        return read(sample, version=self.version.fingerprint, bar=ANSWERS, range=(0, 1), pass_rates=True, brief=True)


def as_answers(sample: Sample, failed: Mask) -> Sample:
    """The same runs, of which each passes unless the program failed."""
    status = np.where(failed, int(Status.PROGRAM_ERROR), int(Status.SCORED)).astype(np.int8)
    return replace(sample, status=status, score=(~failed).astype(np.float64), ok=(~failed).astype(np.int8))


def barred_gauges() -> list[Gauge]:
    return [gauge for gauge in listed_gauges() if gauge.spec.bar]


@contextmanager
def alone(gauge: Gauge, program: str, on_fault: Callable[[Gauge, str], None]) -> Iterator[None]:
    """A fault in one bar's check must not hide the other bars. One of the store is everyone's, and is raised."""
    try:
        yield
    except StoreError:
        raise
    except Exception:
        logging.getLogger(__name__).exception("Checking %s on %s failed", gauge.name, program)
        on_fault(gauge, program)


def subjects(
    gauges: list[Gauge], by: Sequence[str] | None, on_fault: Callable[[Gauge, str], None]
) -> Iterator[Subject]:
    """One program after another, so that only one's arrays are held: its bars, and then its errors."""
    # A live run has no case, and that column has an index.
    if not Run.objects.filter(case=None).exists():
        return
    snapshot, reaches, timed = Snapshot(), [Reach(gauge) for gauge in gauges], find_gauge(TIMED)
    # A bar may yet count these errors. They are read before the judgments, so that none is in neither.
    awaited = ids_in(_unscored().filter(run__failed=True), "run") if gauges else np.empty(0, np.int64)
    # A pick is stored before its judgment, so the picks are read after the judgments.
    for gauge in gauges:
        with suppress(Exception):  # It comes again below, where it is one bar's.
            snapshot.stamp(gauge.version)
    picks = Picks(snapshot)
    for window in live_windows(snapshot, EVERYTHING):
        traffic = Traffic(snapshot, window, by)
        covered = np.isin(snapshot.ids_of(traffic.rows), awaited)
        for reach in reaches:
            with alone(reach.gauge, window.program, on_fault):
                if applies(reach.gauge, window.program) and reach.misfit(window.program, None) is None:
                    yield (subject := GaugeBar(reach.gauge, traffic, picks))
                    if values := subject.values.get(Concern.BAR):
                        covered[subject.judged[values.counted]] = True
        yield ProgramErrors(timed, traffic, covered)


def watched_bars(*, program: str | None = None, gauge: str | None = None) -> list[WatchedBar]:
    """Every bar, on each program with live runs that it is about. `program` and `gauge` narrow the list."""
    return [each for each in _all_bars() if gauge in (None, "", each.gauge) and program in (None, "", each.program)]


def _all_bars() -> list[WatchedBar]:
    gauges, found = barred_gauges(), list[WatchedBar]()

    def note_fault(gauge: Gauge, program: str) -> None:
        found.append(WatchedBar(gauge.name, program, _bar(gauge).text, 0, 0, FAULT))

    snapshot, reaches = Snapshot(), [Reach(gauge) for gauge in gauges]
    picks = Picks(snapshot)
    for window in live_windows(snapshot, EVERYTHING):
        scope, end = window.whole_scope, _watched_until(snapshot, window, rows_in(snapshot, window.whole_scope))
        scope = replace(scope, until=min(math.nextafter(end, math.inf), scope.until or math.inf))
        for reach in reaches:
            with alone(gauge := reach.gauge, window.program, note_fault):
                if applies(gauge, window.program) and reach.misfit(window.program, None) is None:
                    found.append(_described(gauge, window.program, picks.counted(gauge.version, scope)))
    in_use = {each.gauge for each in found}
    found += [
        WatchedBar(gauge.name, None, _bar(gauge).text, 0, 0, _values(gauge, Sample.empty())[1])
        for gauge in gauges
        if gauge.name not in in_use
    ]
    return sorted(found, key=lambda each: (each.gauge, each.program or ""))


def _described(gauge: Gauge, program: str, judged: Selection) -> WatchedBar:
    snapshot, version = judged.snapshot, gauge.version
    models = snapshot.once("models", lambda: meta_column(snapshot, MODEL).codes)

    def in_bursts(part: Part) -> tuple[np.ndarray, np.ndarray] | None:
        """The rows and the burst of each. None if every run is a unit of its own."""
        if np.bincount(part.units).max(initial=0) <= 1:
            return None
        rows = part.rows[np.argsort(part.column("started"), kind="stable")]
        return rows.astype(np.int32), _bursts(snapshot, rows, models[rows]).astype(np.int32)

    def count(part: Part) -> tuple[int, int]:
        rows, burst = part.kept("bursts", in_bursts) or (part.rows, np.arange(len(part.rows)))
        counts = snapshot.sample(version, rows, rows).scored & ~np.isin(rows, judged.apart)
        return int(np.count_nonzero(counts)), int(np.count_nonzero(np.bincount(burst[counts])))

    parts, apart = Selection(snapshot, judged.scope).parts if judged.parts else (), judged.apart.tobytes()
    counts = [part.kept(("watched", version.pk), count, (part.stamp_of(version), apart)) for part in parts]
    runs, counted = map(sum, zip((0, 0), *counts, strict=True))
    return WatchedBar(gauge.name, program, _bar(gauge).text, runs, counted, _values(gauge, examples_in(judged))[1])


def waiting_runs() -> int:
    """The live runs that are yet to be scored."""
    return _unscored().count()


def _unscored() -> QuerySet[Slot]:
    return Slot.objects.filter(evaluation=None, done=False)


def _bar(gauge: Gauge) -> Bar:
    assert gauge.spec.bar is not None
    return gauge.spec.bar


def _values(gauge: Gauge, sample: Sample) -> tuple[Values | None, str | None]:
    try:
        return bar_values(sample, _bar(gauge), **scale_of(gauge.spec)), None
    except Unwatchable as reason:
        return None, str(reason)
