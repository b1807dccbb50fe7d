"""A gauge's scores over time and by size, binned so that a chart's size does not grow with the runs."""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta, tzinfo
from itertools import pairwise

import numpy as np

from gauges.core.decision import TOLERANCE
from gauges.core.gauge import GaugeSpec
from gauges.core.stats.classes import ClassEvidence, MacroF1
from gauges.core.stats.estimates import Quantile
from gauges.core.stats.ordered import Ordered
from gauges.core.stats.reading import read_groups
from gauges.core.stats.sample import Floats, Ints, Sample
from gauges.core.stats.tallies import Tallies
from gauges.core.stats.tally import Tally
from runs.results.readings import scale_of
from runs.results.selections import Part, Selection
from runs.results.tallied import Tallier

MOST_BINS, RUNS_IN_A_POINT, BARS = 60, 10, 20
STEPS = {
    "minute": timedelta(minutes=1),
    "10 minutes": timedelta(minutes=10),
    "hour": timedelta(hours=1),
    "6 hours": timedelta(hours=6),
    "day": timedelta(days=1),
    "week": timedelta(weeks=1),
    "30 days": timedelta(days=30),
    "365 days": timedelta(days=365),
}


@dataclass(frozen=True, eq=False)
class Series:
    """By bin. `value` is NaN where no run has a score, and `lo` and `hi` where there is no interval."""

    n: Ints
    value: Floats
    lo: Floats
    hi: Floats


@dataclass(frozen=True, eq=False)
class History:
    """`statistic` is the bar's, or else the mean: a bar on p90 drawn across means would mislead.

    Under a bar on repeats it is the pass rate, since a step of time holds no whole cases.
    """

    statistic: str
    step: str
    starts: list[datetime]
    series: dict[str, Series]

    def steps_within(self, since: datetime, until: datetime | None) -> range:
        """The steps that a period touches. Without `until` it goes on."""
        if since >= self.starts[-1] + STEPS[self.step]:
            return range(0)
        first = max(bisect_right(self.starts, since) - 1, 0)
        return range(first, len(self.starts) if until is None else bisect_left(self.starts, until))


@dataclass(frozen=True, eq=False)
class Distribution:
    """Bars of one `width` around `centres`. `exact` says that each holds one score alone."""

    centres: Floats
    width: float
    exact: bool
    by_provenance: dict[str, Ints]


@dataclass(frozen=True)
class Histogram:
    """Bars of one `width` around `centres`. Without a width, each bar holds one score alone."""

    labels: list[str]
    counts: list[int]
    centres: list[float]
    width: float | None


def bins_for(runs: int, most: int = MOST_BINS) -> int:
    """So few that each holds enough runs to show more than noise."""
    return min(max(runs // RUNS_IN_A_POINT, 2), most)


def over_time(
    sample: Sample, started: Floats, spec: GaugeSpec, zone: tzinfo, most_bins: int = MOST_BINS
) -> History | None:
    """A series for live and one for regen. `started` is parallel to the sample. Days begin at midnight in `zone`."""
    if not sample.scored.any():
        return None
    sides = {"live": sample.live[sample.scored], "regen": ~sample.live[sample.scored]}
    sample, started = sample.where(sample.scored), started[sample.scored]
    step, starts = _bins(float(started.min()), float(started.max()), zone, most_bins)
    bins = np.searchsorted([start.timestamp() for start in starts], started, side="right").clip(min=1) - 1
    series = {name: _series(sample.where(at), bins[at], len(starts), spec) for name, at in sides.items() if at.any()}
    return History(_statistic(spec), step, starts, series)


def selection_history(
    selection: Selection, spec: GaugeSpec, zone: tzinfo, most_bins: int = MOST_BINS
) -> History | None:
    """`over_time` for a version's results."""
    snapshot, version = selection.snapshot, selection.version
    assert version

    def compute() -> History | None:
        if len(selection.parts) < 2 or (spec.bar and spec.bar.is_on_classes):
            rows = selection.rows
            return over_time(snapshot.sample(version, rows), snapshot.runs["started"][rows], spec, zone, most_bins)
        sides = {name: selection.side(live=name == "live").parts for name in ("live", "regen")}
        return tallied_history(sides, Tallier(version, spec), zone, most_bins)

    others = snapshot.stamp(version) if snapshot.has_classes(version) else None
    return selection.remember(("history", spec, str(zone)), compute, (most_bins, others))


def tallied_history(
    sides: Mapping[str, Sequence[Part]], tallier: Tallier, zone: tzinfo, most_bins: int
) -> History | None:
    """With a series for each of the `sides` that has a scored run."""
    scored = {
        name: [(part, *dated) for part in parts if (dated := tallier.dated(part))[1] < np.inf]
        for name, parts in sides.items()
    }
    if not (spans := [each[2:] for parts in scored.values() for each in parts]):
        return None
    step, starts = _bins(min(first for first, _ in spans), max(last for _, last in spans), zone, most_bins)
    edges, spec = [start.timestamp() for start in starts[1:]], tallier.spec
    series = {name: _tallied_series(_in_bins(tallier, edges, parts), spec) for name, parts in scored.items() if parts}
    return History(_statistic(spec), step, starts, series)


def distribution(sides: Mapping[str, Ordered], scores: Ordered) -> Distribution | None:
    """Of some scores, by the side that they are on. None for one or two different ones, of which the mean says all."""
    if not len(scores):
        return None
    low, high = scores[0], scores[-1]
    if np.diff(scores.below(np.array([np.nextafter(low + TOLERANCE, np.inf), high - TOLERANCE])))[0] <= 0:
        return None
    exact = high - low <= BARS and scores.is_whole
    edges = np.arange(round(high - low) + 2) + low - 0.5 if exact else np.linspace(low, high, BARS + 1)
    counts = {name: np.diff(side.below(edges[:-1]), append=len(side)) for name, side in sides.items() if len(side)}
    return Distribution((edges[:-1] + edges[1:]) / 2, float(edges[1] - edges[0]), exact, counts)


def has_a_shape(scores: Floats) -> bool:
    """Whether any score lies between the lowest and the highest."""
    return bool(len(scores) and ((scores > scores.min() + TOLERANCE) & (scores < scores.max() - TOLERANCE)).any())


def score_histogram(scores: Floats, spec: GaugeSpec) -> Histogram | None:
    """Over the gauge's whole range, where it has one. None for one or two different scores."""
    if not has_a_shape(scores):
        return None
    scale = scale_of(spec)
    ends = scale["range"] if scale["range"] and np.isfinite(scale["range"]).all() else None
    edges = np.histogram_bin_edges(scores, BARS, ends)
    # A score such as 0.65 belongs to the bin that starts there, whatever its last binary digit.
    counts = np.bincount(np.clip(np.searchsorted(edges, scores + TOLERANCE) - 1, 0, BARS - 1), minlength=BARS)
    labels = [f"{lo:.4g} to {hi:.4g}" for lo, hi in pairwise(edges)]
    return Histogram(labels, counts.tolist(), ((edges[:-1] + edges[1:]) / 2).tolist(), float(edges[1] - edges[0]))


def _bins(first: float, last: float, zone: tzinfo, most: int) -> tuple[str, list[datetime]]:
    name = next((name for name, step in STEPS.items() if last - first < most * step.total_seconds()), "365 days")
    step, moment = STEPS[name], datetime.fromtimestamp(first, zone)
    midnight = moment.replace(hour=0, minute=0, second=0, microsecond=0)
    start = midnight + (moment - midnight) // step * step
    if step < timedelta(hours=6):
        # Short bins follow elapsed time, because the clock repeats or skips an hour twice a year.
        seconds, origin = step.total_seconds(), start.replace(fold=moment.fold).timestamp()
        count = math.floor((last - origin) / seconds) + 1
        return name, [datetime.fromtimestamp(origin + index * seconds, zone) for index in range(count)]
    return name, [start + index * step for index in range((datetime.fromtimestamp(last, zone) - start) // step + 1)]


def _statistic(spec: GaugeSpec) -> str:
    bar = spec.bar
    return f"P({bar.field})" if bar and bar.field else bar.statistic if bar else "mean"


def _in_bins(tallier: Tallier, edges: list[float], parts: list[tuple[Part, Tally, float, float]]) -> Tallies:
    """With a group for each bin. Each part comes with its tally, and the first and last start of its scored runs."""
    bins = [(bisect_right(edges, first), bisect_right(edges, last)) for *_, first, last in parts]
    tallies = [
        whole if lo == hi else _binned(tallier, edges, part, lo, hi)
        for (part, whole, *_), (lo, hi) in zip(parts, bins, strict=True)
    ]
    return tallier.added(tallies, len(edges) + 1, [lo for lo, _ in bins])


def _binned(tallier: Tallier, edges: list[float], part: Part, lo: int, hi: int) -> Tally:
    """With a group for each of the bins from `lo` to `hi`."""
    inner, bar = edges[lo:hi], tallier.spec.bar
    is_ordered = bool(bar and bar.percentile is not None)

    def compute(part: Part) -> Tally:
        bins = np.searchsorted(inner, part.column("started"), side="right")
        return tallier.of(tallier.sample(part), bins, ordered=is_ordered, supposing=False)

    # A slot for each length of a bin, since two charts may have different ones.
    length = round(math.log2(edges[1] - edges[0])) if len(edges) > 1 else None
    return part.kept(("bins", tallier.key, is_ordered, length), compute, inner)


def _tallied_series(tallies: Tallies, spec: GaugeSpec) -> Series:
    stats = tallies.chances if spec.bar and spec.bar.field else tallies.stats
    if not spec.bar or spec.bar.percentile is None:
        return Series(stats.n, stats.mean, stats.lo, stats.hi)
    figures = np.full((3, tallies.count), np.nan)
    for index in np.flatnonzero(stats.n).tolist():
        estimate = Quantile(spec.bar.percentile / 100, tallies.ordered(index), int(stats.cases[index]))
        figures[:, index] = estimate.value, *(estimate.interval() or (np.nan, np.nan))
    return Series(stats.n, *figures)


def _series(sample: Sample, bins: Ints, count: int, spec: GaugeSpec) -> Series:
    if spec.bar and spec.bar.percentile is not None:
        level = spec.bar.percentile / 100
        return _bin_by_bin(sample, bins, count, lambda part: Quantile.of(part.unit, part.score, level=level))
    if spec.bar and spec.bar.is_on_classes:
        return _bin_by_bin(sample, bins, count, _macro_f1)
    if spec.bar and spec.bar.field:
        stats = read_groups(replace(sample, score=(sample.ok == spec.bar.wants).astype(np.float64)), bins, count)
    else:
        stats = read_groups(sample, bins, count, **scale_of(spec))
    return Series(stats.n, stats.mean, stats.lo, stats.hi)


def _macro_f1(sample: Sample) -> MacroF1 | None:
    return classes.observed if (classes := ClassEvidence.of(sample)) else None


def _bin_by_bin(sample: Sample, bins: Ints, count: int, of: Callable[[Sample], Quantile | MacroF1 | None]) -> Series:
    n, figures = np.bincount(bins, minlength=count), np.full((3, count), np.nan)
    for index, at in enumerate(np.split(np.argsort(bins, kind="stable"), np.cumsum(n)[:-1])):
        part = sample.at(at)
        if len(at) and (estimate := of(replace(part, unit=part.unit - part.unit.min()))):
            figures[:, index] = estimate.value, *(estimate.interval() or (np.nan, np.nan))
    return Series(np.where(np.isnan(figures[0]), 0, n), *figures)
