"""What is watched: each bar on each program's live runs, as a stream in the order of their starts."""

import logging
from abc import ABC, abstractmethod
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from django.db import Error as StoreError
from django.db.models import QuerySet

from gauges.core.decision import Status
from gauges.core.gauge import Bar
from gauges.core.judges import STD
from gauges.core.stats.sample import Ints, Mask, Sample
from gauges.core.stats.watch_values import ANSWERED_SHARE, Unwatchable, Values, bar_values, judge_values
from gauges.gauge_versions import find_gauge
from gauges.models import Gauge, GaugeVersion
from gauges.selection import applies
from runs.datasets.gauge_fit import Reach
from runs.evidence.hiding import ids_in
from runs.models import Run, Slot
from runs.models.alerts import Concern
from runs.results.arrays import columns
from runs.results.arrays.snapshot import Snapshot
from runs.results.bodies import live_windows
from runs.results.gauges import listed_gauges
from runs.results.picks import Picks
from runs.results.readings import Scale, scale_of
from runs.results.scopes import EVERYTHING
from runs.results.selections import NO_ROWS
from runs.results.watch_streams import PackedStream, Packet
from runs.results.watch_traffic import Order, Piece, Traffic

# Every run is timed, so an alert on a program's errors is kept under this gauge.
TIMED = "std.latency"
ANSWERS = Bar("P", "at least", ANSWERED_SHARE, "ok")


class _Worked(NamedTuple):
    """One subject in one piece. `covered` are the rows of the program errors that its bar counts."""

    piece: Piece
    packets: dict[Concern, Packet]
    reason: str | None = None
    covered: Ints = NO_ROWS


class _Work(NamedTuple):
    """It holds while `basis` is the same, but for the runs that come or go in `marked`, or are judged after `last`.

    `basis` has the origin of the table of runs, since in another table the same rows are other runs, or none.
    """

    basis: object
    marked: Ints
    last: tuple[float, ...]
    pieces: list[_Worked]


class Kept:
    """What one check leaves for the next: each program's order of runs, and each subject's values."""

    def __init__(self) -> None:
        self.orders: dict[str, Order] = {}
        self.work: dict[tuple[str, int | None], _Work] = {}


@dataclass(eq=False)
class Subject(ABC):
    """What is watched on one program. The rows `apart` do not count."""

    gauge: Gauge
    traffic: Traffic
    bar: Bar
    scale: Scale
    work: _Work
    apart: Ints

    @property
    def version(self) -> GaugeVersion:
        return self.gauge.version

    @property
    def reason(self) -> str | None:
        """Why its bar cannot be watched, if it cannot."""
        return next((each.reason for each in self.work.pieces if each.reason), None)

    @property
    def concerns(self) -> list[Concern]:
        """Errors are one only where there are any."""

        def is_one(concern: Concern) -> bool:
            return not self.reason if concern == Concern.BAR else any(it.falls_short for it in self._packets(concern))

        return list(filter(is_one, self.work.pieces[0].packets))

    def stream(self, concern: Concern) -> PackedStream:
        """Errors are not split into segments."""
        return PackedStream(self.traffic, self._packets(concern), split=concern == Concern.BAR)

    def _packets(self, concern: Concern) -> list[Packet]:
        return [each.packets[concern] for each in self.work.pieces if each.packets]

    @abstractmethod
    def sample(self, rows: Ints, unit: Ints | None = None) -> Sample: ...


class GaugeBar(Subject):
    """A gauge's bar, and whether its judge answers."""

    def __init__(self, gauge: Gauge, traffic: Traffic, picks: Picks, earlier: _Work | None) -> None:
        snapshot, version, bar, scale = traffic.snapshot, gauge.version, bar_of(gauge), scale_of(gauge.spec)
        apart = np.sort(traffic.rows[picks.apart(version, traffic.rows)]).astype(np.int64)
        last, judged = _judged_after(snapshot, version, earlier.last if earlier else ())
        work = _Work((snapshot.runs.origin, version.pk, bar, scale, snapshot.true_fails(version)), apart, last, [])
        super().__init__(gauge, traffic, bar, scale, work, apart)
        work.pieces.extend(_unchanged(earlier, work, traffic, judged))
        work.pieces.extend(map(self._worked, traffic.order.pieces[len(work.pieces) :]))

    @property
    def covered(self) -> Ints:
        return NO_ROWS if self.reason else np.concatenate([each.covered for each in self.work.pieces])

    def sample(self, rows: Ints, unit: Ints | None = None) -> Sample:
        """It is without classes, whose names are the runs' content."""
        return replace(self.traffic.snapshot.sample(self.version, rows, unit), labels=None)

    def _worked(self, piece: Piece) -> _Worked:
        snapshot, places = self.traffic.snapshot, self.traffic.reaching(piece)
        if self.version.kind != STD:
            places = places[snapshot.attempts(snapshot.observations(self.version), self.traffic.rows[places]) >= 0]
        if len(self.apart):
            places = places[~np.isin(self.traffic.rows[places], self.apart)]
        if piece.start and not len(places):
            return _Worked(piece, {})
        sample = self.sample(rows := self.traffic.rows[places].astype(np.int64), unit=rows)
        on_bar, reason = values_on_bar(self.gauge, sample)
        values = {Concern.BAR: on_bar} if on_bar else {}
        if self.version.kind != STD:
            values[Concern.JUDGE_ERRORS] = judge_values(sample)
        packets = {concern: Packet(self.traffic, piece, places, each) for concern, each in values.items()}
        return _Worked(piece, packets, reason, rows[snapshot.runs["failed"][rows] & sample.scored])


class ProgramErrors(Subject):
    """Whether a program answers. An error that is `covered`, since a bar counts it, is left to that bar."""

    def __init__(self, gauge: Gauge, traffic: Traffic, covered: Mask, earlier: _Work | None) -> None:
        self._erred = traffic.snapshot.runs["failed"] & traffic.order.chosen & ~covered
        work = _Work(traffic.snapshot.runs.origin, np.flatnonzero(self._erred), (), [])
        super().__init__(gauge, traffic, ANSWERS, Scale(range=(0, 1), pass_rates=True), work, NO_ROWS)
        work.pieces.extend(_unchanged(earlier, work, traffic, NO_ROWS))
        work.pieces.extend(map(self._worked, traffic.order.pieces[len(work.pieces) :]))

    @property
    def concerns(self) -> list[Concern]:
        """Even an error that is not eligible makes it one."""
        return [Concern.PROGRAM_ERRORS] if len(self.work.marked) and self._erred[self.traffic.rows].any() else []

    def sample(self, rows: Ints, unit: Ints | None = None) -> Sample:
        snapshot = self.traffic.snapshot
        return as_answers(snapshot.sample(self.version, rows, unit), snapshot.runs["failed"][rows])

    def _worked(self, piece: Piece) -> _Worked:
        rows = self.traffic.rows[places := self.traffic.reaching(piece)]
        eligible = self.traffic.snapshot.runs["eligible"][rows]
        values = Values(eligible, 1.0 - self._erred[rows][eligible], ANSWERED_SHARE)
        return _Worked(piece, {Concern.PROGRAM_ERRORS: Packet(self.traffic, piece, places, values)})


def _judged_after(
    snapshot: Snapshot, version: GaugeVersion, last: tuple[float, ...]
) -> tuple[tuple[float, ...], Ints | None]:
    """The id and time of a version's last judgment, and the rows judged after an earlier last. None if that is gone."""
    if version.kind == STD:
        return (), NO_ROWS
    table = snapshot.observations(version)

    def mark(end: int) -> tuple[float, ...]:
        return (table["id"][end - 1].item(), table["judged"][end - 1].item()) if end else ()

    known = bisect_left(table["id"], last[0] + 1) if last else 0
    # At the first check all are new, and there is nothing to keep.
    is_of_use = mark(known) == last and (known or not len(table))
    return mark(len(table)), snapshot.rows_of(table.run_ids[known:]) if is_of_use else None


def _unchanged(earlier: _Work | None, now: _Work, traffic: Traffic, judged: Ints | None) -> list[_Worked]:
    """The first pieces of an earlier check's work, as far as they still hold."""
    if earlier is None or earlier.basis != now.basis or judged is None:
        return []
    changed = np.concatenate([judged, np.setxor1d(earlier.marked, now.marked, assume_unique=True)])
    pairs = zip(earlier.pieces, traffic.pieces_before(changed), strict=False)
    return [worked for worked, piece in pairs if worked.piece is piece]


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
    gauges: list[Gauge], by: Sequence[str] | None, on_fault: Callable[[Gauge, str], None], earlier: Kept, kept: Kept
) -> Iterator[Subject]:
    """One program after another: its bars, and then its errors. It fills `kept`, with all of `earlier` that holds."""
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
    picks, covered = Picks(snapshot), np.zeros(len(snapshot.runs), bool)
    covered[(rows := snapshot.rows_of(awaited))[rows >= 0]] = True
    for window in live_windows(snapshot, EVERYTHING):
        program = window.program
        traffic = Traffic(snapshot, window, by, earlier.orders.get(program))
        kept.orders[program] = traffic.order
        for reach in reaches:
            with alone(gauge := reach.gauge, program, on_fault):
                if applies(gauge, program) and reach.misfit(program, None) is None:
                    on_bar = GaugeBar(gauge, traffic, picks, earlier.work.get((program, gauge.pk)))
                    kept.work[program, gauge.pk], covered[on_bar.covered] = on_bar.work, True
                    yield on_bar
            columns.let_go(snapshot.epoch)
        errors = ProgramErrors(timed, traffic, covered, earlier.work.get((program, None)))
        kept.work[program, None] = errors.work
        yield errors


def waiting_runs() -> int:
    """The live runs that are yet to be scored."""
    return _unscored().count()


def _unscored() -> QuerySet[Slot]:
    return Slot.objects.filter(evaluation=None, done=False)


def bar_of(gauge: Gauge) -> Bar:
    assert gauge.spec.bar is not None
    return gauge.spec.bar


def values_on_bar(gauge: Gauge, sample: Sample) -> tuple[Values | None, str | None]:
    try:
        return bar_values(sample, bar_of(gauge), **scale_of(gauge.spec)), None
    except Unwatchable as reason:
        return None, str(reason)
