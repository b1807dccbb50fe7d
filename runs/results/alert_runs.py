"""The runs that an alert is about: those that failed, and all of them over time."""

import time
from dataclasses import dataclass, replace
from datetime import datetime, tzinfo
from functools import cached_property

import numpy as np

from gauges.core.decision import Status
from gauges.core.gauge import Bar
from gauges.core.stats.sample import Ints, Mask, Sample
from gauges.models import GaugeVersion
from runs.evidence.hiding import ids_in
from runs.models import Pin
from runs.results.alerts import AlertEntry
from runs.results.arrays.meta import having
from runs.results.arrays.snapshot import Snapshot
from runs.results.bodies import CLOCK_SKEW
from runs.results.failing import failed_runs
from runs.results.history import History, bins_for, over_time
from runs.results.lists import Listing
from runs.results.picks import Picks
from runs.results.runs import RunRow, latest_observations, run_rows
from runs.results.scopes import RunScope, rows_in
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


class AlertRuns:
    """As the alert's own gauge version judged them, under the bar that it had, and without the picked ones."""

    def __init__(self, alert: AlertEntry) -> None:
        self.alert, self._snapshot = alert, Snapshot()
        versions = GaugeVersion.objects.select_related("gauge")
        self._version = version = versions.get(alerts=alert.id)
        self._spec = replace(version.gauge.spec_at(version), bar=alert.bar)
        scope = RunScope.of(alert.program, provenance="live", until=time.time() + CLOCK_SKEW.total_seconds())
        rows = rows_in(self._snapshot, scope, version)
        rows = rows[~Picks(self._snapshot).apart(version, rows)]
        self._rows = rows[np.argsort(self._snapshot.runs["started"][rows], kind="stable")]
        self._started = self._snapshot.runs["started"][self._rows]
        where = [(alert.segment.path, alert.segment.value)] if alert.segment else []
        self._in_segment = having(self._snapshot, where)[self._rows]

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
        return len(self._of_fall)

    @property
    def expired(self) -> int:
        """The failures whose content retention has dropped."""
        return self.expired_among(self._snapshot.ids_of(self._failing))

    @property
    def pinned(self) -> int:
        """The failures that have a pin."""
        pinned = Pin.objects.filter(run__program_version__program__name=self.alert.program)
        rows = self._snapshot.rows_of(ids_in(pinned, "run"))
        return int(np.count_nonzero(np.isin(rows, self._failing, kind="table")))

    def expired_among(self, ids: Ints) -> int:
        return int(np.count_nonzero(self._snapshot.expired[self._snapshot.rows_of(ids)]))

    def failures(self) -> Listing[FailedRun]:
        """The latest first. Where the judge is what fails, its errors."""
        return Listing(self._snapshot.ids_of(self._failing[::-1]), self._load)

    def first_failures(self) -> Ints:
        """The id of each scenario's first failure, the earliest first, so that later runs leave the order alone."""
        first = np.unique(self._snapshot.runs["unit"][self._failing], return_index=True)[1]
        return self._snapshot.ids_of(self._failing[np.sort(first)])

    def history(self, zone: tzinfo) -> History | None:
        """Around the fall, with the series FALLEN and, beside a segment, REST."""
        if not self.count:
            return None
        shown = self._around_the_fall()
        sample, spec = self._sample(self._rows[shown]), self._spec
        if self.alert.concern == "program_errors":
            sample, spec = replace(sample, score=1 - sample.score), replace(spec, bar=PROGRAM_ERRORS)
        if self.alert.concern == "judge_errors":
            erred = sample.having(Status.JUDGE_ERROR)
            status = np.where(erred, int(Status.SCORED), sample.status).astype(np.int8)
            sample = replace(sample, status=status, score=erred.astype(float), ok=(~erred).astype(np.int8))
            spec = replace(spec, bar=JUDGE_ERRORS)
        fallen = self._in_segment[shown]
        bins = bins_for(int(np.count_nonzero(fallen & sample.scored)))
        return over_time(sample, self._started[shown], spec, zone, bins, {FALLEN: fallen, REST: ~fallen})

    def _sample(self, rows: Ints) -> Sample:
        sample = self._snapshot.sample(self._version, rows, self._snapshot.runs["first"][rows].astype(np.int64))
        is_programs = self.alert.concern == "program_errors"
        return as_answers(sample, self._snapshot.runs["failed"][rows]) if is_programs else sample

    def _from(self, moment: datetime) -> Mask:
        return self._started >= moment.timestamp() - MICROSECOND

    @cached_property
    def _of_fall(self) -> Ints:
        """Places in `_rows`."""
        during = self._from(self.alert.since) & self._in_segment
        return np.flatnonzero(during & ~self._from(self.alert.until) if self.alert.until else during)

    @cached_property
    def _failing(self) -> Ints:
        rows = self._rows[self._of_fall]
        sample = self._sample(rows)
        if self.alert.concern == "program_errors":
            return rows[sample.having(Status.PROGRAM_ERROR)]
        is_judges = self.alert.concern == "judge_errors"
        return rows[sample.having(Status.JUDGE_ERROR) if is_judges else failed_runs(sample, self._spec)]

    def _around_the_fall(self) -> Mask:
        own = self._started[self._in_segment]
        first, last = self._started[self._of_fall[[0, -1]]]
        earlier = own[own <= first][-FEWEST_AROUND:][0]
        later = own[own >= last][:FEWEST_AROUND][-1]
        start, end = min(earlier, first - BEFORE * (last - first)), max(later, last + AFTER * (last - first))
        return (self._started >= start) & (self._started <= end)

    def _load(self, ids: list[int]) -> list[FailedRun]:
        judged = latest_observations(ids, [self._version.pk])
        pins = dict(Pin.objects.filter(run__in=ids).values_list("run", "name"))
        scores = self._snapshot.sample(self._version, self._snapshot.rows_of(np.array(ids, np.int64))).score
        known = {id: score for id, score in zip(ids, scores.tolist(), strict=True) if not np.isnan(score)}
        reasons = {id: observation.reason for id, found in judged.items() for observation in found.values()}
        return [FailedRun(run, known.get(run.id), reasons.get(run.id, ""), pins.get(run.id)) for run in run_rows(ids)]
