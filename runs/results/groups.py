"""One gauge's results group by group."""

from dataclasses import dataclass

import numpy as np

from gauges.core.decision import TOLERANCE
from gauges.core.jsontext import JSON
from gauges.core.stats.intervals import Interval
from gauges.core.stats.reading import GroupStats, read_groups
from gauges.core.stats.sample import Floats, Ints, Mask, case_means
from runs.evidence.excerpts import excerpt
from runs.results.arrays.frame import Frame
from runs.results.grouping import Grouping
from runs.results.readings import scale_of

LONGEST_LABEL = 80


@dataclass(frozen=True, eq=False)
class GroupScores:
    """Arrays indexed by group. `level` marks those of two or more cases at one score that is not the best one seen."""

    stats: GroupStats
    components: dict[str, Floats]
    level: Mask

    def mean(self, group: int) -> float | None:
        return known(self.stats.mean[group])

    def interval(self, group: int) -> Interval | None:
        lo, hi = float(self.stats.lo[group]), float(self.stats.hi[group])
        return None if np.isnan(lo) else (lo, hi)


def group_scores(frame: Frame, name: str, grouping: Grouping) -> GroupScores:
    key = ("group scores", frame.stamp(name), grouping.path)
    return frame.remember(key, lambda: _read(frame, name, grouping))


def _read(frame: Frame, name: str, grouping: Grouping) -> GroupScores:
    use, sample, count = frame.gauge(name), frame.sample(name), len(grouping.values)
    of_slot = grouping.of_case[frame.unit]
    stats = read_groups(sample, of_slot, count, **scale_of(use.spec))
    components = {}
    for component, values in frame.snapshot.components(use.version, frame.rows).items():
        if (stated := sample.scored & ~np.isnan(values)).any():
            # Like the mean beside it, it gives each case one vote however many of its repeats have a value.
            by_case, runs = case_means(frame.unit[stated], values[stated], len(frame.case_ids))
            components[component] = case_means(grouping.of_case[runs > 0], by_case[runs > 0], count)[0]
    merit = -stats.mean if use.spec.lower_is_better else stats.mean
    best = np.nanmax(-stats.minimum if use.spec.lower_is_better else stats.maximum, initial=-np.inf)
    level = (stats.cases >= 2) & (stats.maximum - stats.minimum <= TOLERANCE) & (merit < best - TOLERANCE)
    return GroupScores(stats, components, level)


def known(value: float) -> float | None:
    return None if np.isnan(value) else float(value)


def group_label(value: JSON) -> str:
    return "(none)" if value is None else excerpt(value, LONGEST_LABEL) or "(blank)"


def alphabetical_ranks(frame: Frame, grouping: Grouping) -> Ints:
    """Each group's place by its value: numbers in their order, then the rest as text."""

    def place(group: int) -> tuple[bool, float, str]:
        value = grouping.values[group]
        return (False, value, "") if isinstance(value, int | float) else (True, 0, str(value).casefold())

    key = ("alphabetical", frame.evaluation.uid, grouping.path)
    return frame.remember(key, lambda: np.argsort(sorted(range(len(grouping.values)), key=place)))
