"""One gauge of a comparison, case by case and group by group."""

from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from gauges.core.decision import TOLERANCE
from gauges.core.stats.comparison import Difference
from gauges.core.stats.sample import Floats, Ints, Mask, Sample, case_means
from runs.comparisons.comparison import Comparison
from runs.results.arrays.frame import Frame
from runs.results.cases import slots_of
from runs.results.grouping import Grouping


@dataclass(eq=False)
class Breakdown:
    """Arrays are parallel to the candidate's `case_ids`, with NaN where a side has no score."""

    comparison: Comparison
    name: str

    @cached_property
    def samples(self) -> tuple[Sample, Sample]:
        return self.comparison.samples(self.name)

    @cached_property
    def means(self) -> list[Floats]:
        size = len(self.comparison.candidate.case_ids)
        return [case_means(side.unit[side.scored], side.score[side.scored], size)[0] for side in self.samples]

    @cached_property
    def gain(self) -> Floats:
        """Above 0 is better, whichever way the gauge points."""
        old, new = self.means
        return old - new if self.comparison.candidate.gauge(self.name).spec.lower_is_better else new - old

    @cached_property
    def kinds(self) -> dict[str, Mask]:
        old, new = self.means
        broke, shared = np.zeros((2, len(old)), bool)
        broke[self.comparison.gauges[self.name].broke] = True
        shared[self.samples[1].unit] = True
        return {
            "all": shared,
            "broke": broke,
            "worse": self.gain < -TOLERANCE,
            "better": self.gain > TOLERANCE,
            "unpaired": np.isnan(old) != np.isnan(new),
        }

    def regressions_first(self, chosen: Mask) -> Ints:
        """Pass to fail, then the other losses, the cases that lost their score or gained one, the wins and the ties."""
        kinds, units = self.kinds, np.flatnonzero(chosen)
        band = np.select([kinds[kind][units] for kind in ("broke", "worse", "unpaired", "better")], range(4), 4)
        return units[np.lexsort((-np.abs(self.gain[units]), band))]

    def groups_worst_first(self, grouping: Grouping) -> Ints:
        """Only the groups that have a pair."""
        paired = ~np.isnan(self.gain)
        gains, pairs = case_means(grouping.of_case[paired], self.gain[paired], len(grouping.values))
        return np.argsort(gains, kind="stable")[: np.count_nonzero(pairs)]

    def of_groups(self, grouping: Grouping, groups: list[int]) -> list[Difference]:
        old, new = self.comparison.baseline, self.comparison.candidate
        key = ("group differences", old.stamp(self.name), new.stamp(self.name), grouping.path, tuple(groups))
        return new.remember(key, partial(self._of_groups, grouping, groups))

    def _of_groups(self, grouping: Grouping, groups: list[int]) -> list[Difference]:
        codes = [grouping.of_case[side.unit] for side in self.samples]
        found = []
        for group in groups:
            units = np.flatnonzero(grouping.of_case == group)
            parts = (side.where(code == group) for side, code in zip(self.samples, codes, strict=True))
            old, new = (replace(part, unit=np.searchsorted(units, part.unit)) for part in parts)
            found.append(self.comparison.difference(self.name, (old, new)))
        return found

    def typical_runs(self, unit: int) -> tuple[int, int]:
        """On each side, the id of the case's run that scored nearest to its mean."""
        compared = self.comparison
        partner = int(np.argmax(compared.pairing.partner == unit))
        old, new = (float(means[unit]) for means in self.means)
        return self._nearest(compared.baseline, partner, old), self._nearest(compared.candidate, unit, new)

    def _nearest(self, frame: Frame, unit: int, mean: float) -> int:
        slots = slots_of(frame, unit)
        scores = frame.snapshot.sample(frame.gauge(self.name).version, frame.rows[slots]).score
        return int(frame.run_ids[slots[np.argsort(np.abs(scores - mean), kind="stable")[0]]])
