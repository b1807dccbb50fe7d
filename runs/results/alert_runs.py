"""The runs that an alert is about: those that failed, and all of them over time."""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import tzinfo
from functools import cached_property, partial

import numpy as np

from gauges.core.decision import Status
from gauges.core.gauge import Bar, GaugeSpec
from gauges.core.stats.sample import Floats, Ints, Mask, Sample
from gauges.models import GaugeVersion
from runs.evidence.hiding import ids_in
from runs.models import Pin
from runs.results.alerts import AlertEntry
from runs.results.arrays.snapshot import Snapshot
from runs.results.bodies import CLOCK_SKEW
from runs.results.failing import FailRule
from runs.results.history import History, bins_for, tallied_history
from runs.results.lists import Listing
from runs.results.picks import Picks
from runs.results.runs import RunRow, latest_observations, run_rows
from runs.results.scopes import RunScope, conditions_of
from runs.results.selections import Part, Selection
from runs.results.tallied import Tallier, examples_in
from runs.results.watched import as_answers

FALLEN, REST = "fallen", "rest"
# A chart shows this many times the fall's length before it and after it, and at least so many runs on each side.
BEFORE, AFTER, FEWEST_AROUND = 6, 2, 40
# A start is stored more finely than a datetime holds it.
MICROSECOND = 1e-6
JUDGE_ERRORS = Bar("P", "at most", 0, "judge error")
PROGRAM_ERRORS = Bar("P", "at most", 0, "program error")


@dataclass(frozen=True)
class FailedRun:
    run: RunRow
    score: float | None
    reason: str
    pin: str | None


class _ErrorTallier(Tallier):
    """Each run scores 1 if the program, or else the judge, failed on it."""

    def __init__(self, version: GaugeVersion, spec: GaugeSpec, *, of_program: bool) -> None:
        super().__init__(version, replace(spec, bar=PROGRAM_ERRORS if of_program else JUDGE_ERRORS))
        self.key, self._of_program = ("errors", of_program), of_program

    def sample(self, part: Part) -> Sample:
        sample = super().sample(part)
        if self._of_program:
            sample = as_answers(sample, part.column("failed"))
            return replace(sample, score=1 - sample.score)
        erred = sample.having(Status.JUDGE_ERROR)
        status = np.where(erred, int(Status.SCORED), sample.status).astype(np.int8)
        return replace(sample, status=status, score=erred.astype(float), ok=(~erred).astype(np.int8))


class AlertRuns:
    """As the alert's own gauge version judged them, under the bar that it had, and without the picked ones."""

    def __init__(self, alert: AlertEntry) -> None:
        self.alert, self._snapshot = alert, Snapshot()
        versions = GaugeVersion.objects.select_related("gauge")
        self._version = version = versions.get(alerts=alert.id)
        self._spec = replace(version.gauge.spec_at(version), bar=alert.bar)
        scope = RunScope.of(alert.program, provenance="live", until=time.time() + CLOCK_SKEW.total_seconds())
        self._all = Picks(self._snapshot).counted(version, scope)
        self._own = self._all.within(where=((alert.segment.path, alert.segment.value),) if alert.segment else ())
        until = min(alert.until.timestamp() - MICROSECOND if alert.until else math.inf, scope.until or math.inf)
        self._of_fall = self._own.within(since=alert.since.timestamp() - MICROSECOND, until=until)

    @property
    def is_current(self) -> bool:
        """Whether the gauge still judges as it did, so that a search by its name finds the same runs."""
        if self.alert.concern == "program_errors":
            return True
        gauge = self._version.gauge
        is_same = gauge.current_id == self._version.pk and gauge.spec.without_repeats().bar == self.alert.bar
        return is_same and not gauge.archived

    @property
    def count(self) -> int:
        return self._of_fall.count()

    @property
    def expired(self) -> int:
        """The failures whose content retention has dropped."""
        return int(np.count_nonzero(self._failing & self._snapshot.expired))

    @property
    def pinned(self) -> int:
        """The failures that have a pin."""
        pinned = Pin.objects.filter(run__program_version__program__name=self.alert.program)
        rows = self._snapshot.rows_of(ids_in(pinned, "run"))
        return int(np.count_nonzero(self._failing[rows[rows >= 0]]))

    def expired_among(self, ids: Ints) -> int:
        return int(np.count_nonzero(self._snapshot.expired[self._snapshot.rows_of(ids)]))

    def failures(self) -> Listing[FailedRun]:
        """The latest first. Where the judge is what fails, its errors."""
        return Listing(self._snapshot.ids_by_start(self._failing)[::-1], self._load)

    def first_failures(self) -> Ints:
        """The id of each scenario's first failure, the earliest first, so that later runs leave the order alone."""
        ids = self._snapshot.ids_by_start(self._failing)
        return ids[np.sort(np.unique(self._snapshot.runs["unit"][self._snapshot.rows_of(ids)], return_index=True)[1])]

    def history(self, zone: tzinfo) -> History | None:
        """Around the fall, with the series FALLEN and, beside a segment, REST."""
        if not self.count:
            return None
        tallier = Tallier(self._version, self._spec)
        if self.alert.concern != "bar":
            tallier = _ErrorTallier(self._version, self._spec, of_program=self.alert.concern == "program_errors")
        since, until = self._around_the_fall()
        fallen = self._own.within(since=since, until=until)
        sides = {FALLEN: fallen.parts, REST: self._outside_the_segment(self._all.within(since=since, until=until))}
        tallies = tallier.over(fallen)
        return tallied_history(sides, tallier, zone, bins_for(int(tallies.runs(tallies.examples.scored)[0])))

    @cached_property
    def _failing(self) -> Mask:
        """By row."""
        concern, rule = self.alert.concern, FailRule.of(examples_in(self._of_fall), self._spec)

        def rows(part: Part) -> np.ndarray:
            sample = self._snapshot.sample(self._version, part.rows, part.rows)
            if concern == "program_errors":
                fails = part.column("failed") & sample.eligible
            else:
                fails = sample.having(Status.JUDGE_ERROR) if concern == "judge_errors" else rule.failed(sample)
            return part.rows[fails].astype(np.int32)

        failing = np.zeros(len(self._snapshot.runs), bool)
        for found in self._of_fall.each(("alert's failures", concern, rule), rows):
            failing[found] = True
        return failing

    def _outside_the_segment(self, runs: Selection) -> Sequence[Part]:
        if not (where := self._own.scope.where):
            return []
        segment = conditions_of(self._snapshot, self._own.scope)
        return [part.narrowed(("not", where), segment.stamp, lambda rows: ~segment.met(rows)) for part in runs.parts]

    def _around_the_fall(self) -> tuple[float, float]:
        """As the ends of a scope."""
        after = partial(_next_after, self._own.scope)
        first, last = _outer_starts(self._of_fall)[[0, -1]].tolist()
        earlier = _outer_starts(self._own.within(until=after(first)))[-FEWEST_AROUND:][0]
        later = _outer_starts(self._own.within(since=last))[:FEWEST_AROUND][-1]
        return min(earlier, first - BEFORE * (last - first)), after(max(later, last + AFTER * (last - first)))

    def _load(self, ids: list[int]) -> list[FailedRun]:
        judged = latest_observations(ids, [self._version.pk])
        pins = dict(Pin.objects.filter(run__in=ids).values_list("run", "name"))
        scores = self._snapshot.sample(self._version, self._snapshot.rows_of(np.array(ids, np.int64))).score
        known = {id: score for id, score in zip(ids, scores.tolist(), strict=True) if not np.isnan(score)}
        reasons = {id: observation.reason for id, found in judged.items() for observation in found.values()}
        return [FailedRun(run, known.get(run.id), reasons.get(run.id, ""), pins.get(run.id)) for run in run_rows(ids)]


def _next_after(scope: RunScope, moment: float) -> float:
    return min(math.nextafter(moment, math.inf), scope.until or math.inf)


def _outer_starts(runs: Selection) -> Floats:
    """Some of their starts in order, among them the first and the last FEWEST_AROUND."""

    def outer(part: Part) -> Floats:
        starts = np.sort(part.column("started"))
        return np.delete(starts, slice(FEWEST_AROUND, -FEWEST_AROUND))

    return np.sort(np.concatenate(runs.each("outer starts", outer)))
