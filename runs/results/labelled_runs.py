"""What a judge said of one program's runs, and what a person said of a random few of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gauges.core.decision import Status
from gauges.core.gauge import Bar
from gauges.core.stats.correction import Correction
from gauges.core.stats.sample import Ints, Mask, Sample, is_binary
from gauges.core.stats.tally import Moments
from gauges.models import Gauge, GaugeVersion
from runs.results.arrays.snapshot import Snapshot
from runs.results.passing import Passing
from runs.results.picks import Picks
from runs.results.queue_labels import QueueReplay
from runs.results.selections import NO_ROWS, Part
from runs.results.tallied import Census
from runs.results.tilt import by_day, tilt_of, traffic_by_day


@dataclass(frozen=True, eq=False)
class LabelledRuns:
    """Make one for a request. A judge with no `ok` passes at `threshold`."""

    snapshot: Snapshot
    picks: Picks
    judge: Gauge
    review: Gauge
    traffic: Sequence[Part]
    threshold: float | None = None

    @cached_property
    def given(self) -> Ints:
        """The rows with a label, whether it counts or not."""
        return labelled_among(self.traffic, self.review.version)

    @cached_property
    def judged(self) -> Census:
        """The judge's results, but for those on runs that were picked for it."""
        return Census(self._seen, self.judge.version)

    @cached_property
    def on_scored(self) -> Ints:
        """Those of `given` that the judge has scored."""
        rows, version = self.given, self.judge.version
        return rows[self.snapshot.sample(version, rows, rows).having(Status.SCORED) & ~self.picks.apart(version, rows)]

    @cached_property
    def chosen(self) -> Ints:
        """Those of `on_scored` that are a random sample."""
        replay = QueueReplay(self.snapshot, self.picks, self.judge, self.review.version)
        return replay.chosen_among(self._scored) if len(self.on_scored) else NO_ROWS

    @cached_property
    def counting(self) -> Ints:
        """Those of `chosen` whose label says pass or fail."""
        return self.chosen[self._sample(self.review, self.chosen).having(Status.SCORED)]

    @property
    def provenance(self) -> str | None:
        """None if the runs are of both."""
        live = self.judged.examples.live
        return "live" if live.all() else None if live.any() else "regen"

    @cached_property
    def correction(self) -> Correction:
        """There must be a label that counts."""
        like, count = self.judged.examples, self.judged.count
        return Correction.of(
            judged=count(like.having(Status.SCORED)),
            passed=round(sum(each.total.sum() for each in self._passes)),
            by_judge=self._passed(self.counting),
            by_person=self._sample(self.review, self.counting).ok == 1,
            crashed=count(like.having(Status.PROGRAM_ERROR) & like.scored),
            unknown=count(like.unscored),
        )

    @cached_property
    def bar(self) -> Bar | None:
        """The judge's, or else the review gauge's. Runs of both provenances judge none."""
        if self.provenance is None:
            return None
        verdicts, answers = self._verdicts, self._sample(self.review, self.counting)
        of_judge = _bar_on_passes(self.judge, verdicts, self._passing.passed(verdicts))
        return of_judge or _bar_on_passes(self.review, answers, answers.ok == 1)

    def unlabelled(self) -> int:
        """The scored runs that could still get a label."""
        snapshot, review = self.snapshot, self.review.version

        def count(part: Part) -> int:
            tables = snapshot.observations(review), snapshot.expiries
            return int(np.count_nonzero(np.maximum(*(snapshot.attempts(each, part.rows) for each in tables)) < 0))

        key, expired = ("unlabelled", review.pk), len(snapshot.expiries)
        return sum(part.kept(key, count, (part.stamp_of(review), expired)) for part in self._scored)

    def beyond_the_labels(self) -> tuple[int, int]:
        """The scored runs that came before all those whose labels count, and the runs that came after them."""
        ends = first, last = self.counting.min(), self.counting.max()

        def count(part: Part) -> Ints:
            return np.array([np.count_nonzero(part.rows < first), np.count_nonzero(part.rows > last)])

        before, after = np.sum([part.kept(("beyond", self.review.pk), count, ends) for part in self._scored], axis=0)
        return int(before), int(after)

    def tilt(self) -> str | None:
        return tilt_of(traffic_by_day(self.traffic), self._passes, "the judge's pass rate")

    @cached_property
    def _seen(self) -> list[Part]:
        snapshot, picks, version = self.snapshot, self.picks, self.judge.version

        def keeps(rows: Ints) -> Mask:
            return (snapshot.attempts(snapshot.observations(version), rows) >= 0) & ~picks.apart(version, rows)

        key, picked = ("seen by", version.pk), picks.stamp(version)
        return [part.narrowed(key, (part.stamp_of(version), picked), keeps) for part in self.traffic]

    @cached_property
    def _scored(self) -> list[Part]:
        return [part.scored_by(self.judge.version) for part in self._seen]

    @cached_property
    def _verdicts(self) -> Sample:
        return self.judged.examples.where(self.judged.examples.having(Status.SCORED))

    @cached_property
    def _passing(self) -> Passing:
        return Passing.of(self.judge, self._verdicts, self.threshold)

    @cached_property
    def _passes(self) -> list[Moments]:
        def count(part: Part) -> Moments:
            return by_day(part.column("started"), self._passed(part.rows).astype(np.float64))

        return [part.kept(("passes", self._passing), count) for part in self._scored]

    def _passed(self, rows: Ints) -> Mask:
        return self._passing.passed(self._sample(self.judge, rows))

    def _sample(self, gauge: Gauge, rows: Ints) -> Sample:
        return self.snapshot.sample(gauge.version, rows, rows)


def labelled_among(parts: Sequence[Part], review: GaugeVersion) -> Ints:
    def find(part: Part) -> Ints:
        return part.rows[part.snapshot.attempts(part.snapshot.observations(review), part.rows) >= 0]

    found = (part.kept(("labelled", review.pk), find, part.stamp_of(review)) for part in parts)
    return np.concatenate([NO_ROWS, *found])


def _bar_on_passes(gauge: Gauge, sample: Sample, passed: Mask) -> Bar | None:
    """A label says pass or fail, and so nothing of a percentile, or of the mean of graded scores."""
    if (bar := gauge.spec.bar) is None:
        return None
    if bar.statistic != "mean":
        return bar if bar.statistic == "P" else None
    good = sample.score == (bar.side == "at least")
    return bar if is_binary(sample.score).all() and (good == passed).all() else None
