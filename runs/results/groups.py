"""Results group by group."""

from dataclasses import dataclass, replace

import numpy as np

from gauges.core.decision import TOLERANCE
from gauges.core.errors import Refused
from gauges.core.gauge import GaugeSpec
from gauges.core.jsontext import JSON
from gauges.core.stats.reading import GroupStats, Reading, read_groups
from gauges.core.stats.sample import Floats, Ints, Mask, Sample, case_means
from runs.results.arrays.frame import Frame
from runs.results.failing import failed_runs
from runs.results.grouping import CaseGrouping, Grouping
from runs.results.ranking import badness
from runs.results.readings import reading_of, scale_of

MOST_GROUPS = 2000


@dataclass(frozen=True)
class Group:
    """The runs that share a value: in a field of their case or of their output, or as their result on a gauge.

    Live runs share one in their meta, or their model or day, and their `cases` are their scenarios.

    Where they have none, `gap` says why: pending, program_error, judge_error, skipped or ineligible.
    `failed` counts, for each gauge, the runs that failed it or had a program error.
    """

    value: JSON
    cases: int
    gauges: dict[str, Reading]
    label: str
    gap: str | None
    runs: int
    failed: dict[str, int]


@dataclass(frozen=True, eq=False)
class GroupScores:
    """Arrays indexed by group. `level` marks those of two or more cases at one score that is not the best one seen."""

    stats: GroupStats
    components: dict[str, Floats]
    level: Mask


def list_groups(frame: Frame, grouping: Grouping, by: str) -> list[Group]:
    """Every group under every gauge, the worst by one gauge first."""
    if (count := np.count_nonzero(grouping.runs)) > MOST_GROUPS:
        raise Refused(
            f"{grouping.path} has {count:,} values, more than the {MOST_GROUPS:,} that are listed. Export the runs.",
            field="group_by",
        )
    held = np.flatnonzero(grouping.runs).tolist()
    readings = {
        name: dict(zip(held, group_readings(frame, name, grouping, held), strict=True)) for name in frame.gauges
    }
    failed = {
        name: np.bincount(grouping.of_slot[failed_runs(frame.sample(name), use.spec)], minlength=len(grouping.values))
        for name, use in frame.gauges.items()
    }
    return [
        Group(
            value=grouping.values[group],
            cases=int(grouping.sizes[group]),
            gauges={name: readings[name][group] for name in readings},
            label=grouping.full_label(group),
            gap=grouping.gap(group),
            runs=int(grouping.runs[group]),
            failed={name: int(counts[group]) for name, counts in failed.items()},
        )
        for group in groups_in_order(frame, by, grouping).tolist()
    ]


def group_readings(frame: Frame, name: str, grouping: Grouping, groups: list[int]) -> list[Reading]:
    def compute() -> list[Reading]:
        use, of_slot = frame.gauge(name), grouping.of_slot
        slots = np.flatnonzero(np.isin(of_slot, groups))
        slots = slots[np.argsort(of_slot[slots], kind="stable")]
        sample = frame.sample_of(use.version, slots)
        codes = of_slot[slots]
        starts, ends = np.searchsorted(codes, groups, "left"), np.searchsorted(codes, groups, "right")
        parts = map(sample.at, map(np.arange, starts, ends))
        found = [among_all_classes(reading_of(renumbered(part), use.spec, use.version)) for part in parts]
        return [_of_split_cases(reading, use.spec) for reading in found] if grouping.spread_cases else found

    def among_all_classes(reading: Reading) -> Reading:
        return within_classes(reading, frame.reading(name), frame.gauge(name).spec) if reading.classes else reading

    def renumbered(part: Sample) -> Sample:
        return replace(part, unit=np.unique(part.unit, return_inverse=True)[1])

    return frame.remember(("group readings", frame.stamp(name), grouping.key, tuple(groups)), compute)


def within_classes(reading: Reading, whole: Reading, spec: GaugeSpec) -> Reading:
    """A group that lacks a class cannot count that class's cases against its own, so its macro-F1 flatters."""
    if not (reading.classes and whole.classes) or reading.classes.count == whole.classes.count:
        return reading
    return replace(reading, classes=None, bar=None if spec.bar and spec.bar.is_on_classes else reading.bar)


def _of_split_cases(reading: Reading, spec: GaugeSpec) -> Reading:
    """Repeats that were grouped by what they did are no random draws from their case."""
    bar, sides = reading.bar if spec.without_repeats().bar else None, reading.by_provenance
    sides = sides and {key: _of_split_cases(side, spec) for key, side in sides.items()}
    return replace(reading, pass_all=None, pass_any=None, bar=bar, by_provenance=sides)


def groups_in_order(frame: Frame, name: str, grouping: Grouping, order: str = "worst") -> Ints:
    """Those that are not empty, the larger first among equals."""

    def compute() -> Ints:
        if order == "name":
            ranked = np.argsort(grouping.ranks_by_name)
        else:
            stats, spec = group_scores(frame, name, grouping).stats, frame.gauge(name).spec
            ranked = by_results(stats, grouping.sizes, order, lower_is_better=spec.lower_is_better)
        return ranked[grouping.runs[ranked] > 0]

    return frame.remember(("group order", frame.stamp(name), grouping.key, order), compute)


def by_results(stats: GroupStats, sizes: Ints, order: str, *, lower_is_better: bool) -> Ints:
    """All groups in any order but that by name, the larger first among equals."""
    errors = stats.program_errors + stats.judge_errors
    bad = badness(stats.mean, errors > 0, lower_is_better=lower_is_better)
    keys: dict[str, np.ndarray] = {"worst": -bad, "best": bad, "size": -sizes, "errors": -errors}
    return np.lexsort((-sizes, keys[order]))


def group_scores(frame: Frame, name: str, grouping: Grouping) -> GroupScores:
    key = ("group scores", frame.stamp(name), grouping.key)
    return frame.remember(key, lambda: _read(frame, name, grouping))


def _read(frame: Frame, name: str, grouping: Grouping) -> GroupScores:
    use, sample, count = frame.gauge(name), frame.sample(name), len(grouping.values)
    of_slot = grouping.of_slot
    stats = read_groups(sample, of_slot, count, **scale_of(use.spec))
    components = {}
    for component, values in frame.snapshot.components(use.version, frame.rows).items():
        if (stated := sample.scored & ~np.isnan(values)).any():
            # Like the mean beside it, it gives each case one vote however many of its repeats have a value.
            pairs, pair = np.unique(grouping.unit[stated] * count + of_slot[stated], return_inverse=True)
            components[component] = case_means(pairs % count, case_means(pair, values[stated])[0], count)[0]
    merit = -stats.mean if use.spec.lower_is_better else stats.mean
    best = np.nanmax(-stats.minimum if use.spec.lower_is_better else stats.maximum, initial=-np.inf)
    level = (stats.cases >= 2) & (stats.maximum - stats.minimum <= TOLERANCE) & (merit < best - TOLERANCE)
    return GroupScores(stats, components, level & isinstance(grouping, CaseGrouping))
