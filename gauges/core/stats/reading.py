"""A reading of a sample, and the same figures by group, by repeat and by case."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from gauges.core.decision import TOLERANCE, Status
from gauges.core.gauge import Bar
from gauges.core.jsontext import JSON
from gauges.core.stats.bars import BarReading, read_bar
from gauges.core.stats.classes import Classes, ClassEvidence
from gauges.core.stats.estimates import Mean, admits_rates, quantile
from gauges.core.stats.intervals import Interval, mean_intervals
from gauges.core.stats.ordered import Ordered
from gauges.core.stats.precision import with_interval
from gauges.core.stats.reliability import PassChance, PassChances, pass_chances
from gauges.core.stats.sample import PENDING, Floats, Ints, Mask, Sample, case_means, is_binary, ratio, renumbered


@dataclass(frozen=True)
class Reading:
    """`n` counts the runs with a score, `cases` their cases, and `total` every run that was asked about.

    Only a gauge whose decisions have `label` and `expected` has `classes`. With repeats, one that passes and fails
    has `pass_all` and `pass_any`: by k, the chance that all, or any, of k repeats of a case pass.
    """

    version: str
    n: int
    live: int
    regen: int
    mean: float | None
    interval: Interval | None
    passes: int | None
    p50: float | None
    p90: float | None
    program_errors: int
    judge_errors: int
    skipped: int
    ineligible: int
    pending: int
    total: int
    cases: int
    lower_is_better: bool
    bar: BarReading | None
    by_provenance: "dict[str, Reading] | None" = field(default=None, repr=False)
    classes: Classes | None = None
    pass_all: PassChances | None = None
    pass_any: PassChances | None = None

    @property
    def is_partial(self) -> bool:
        """Whether a run that was due a score has none."""
        return self.n < self.total - self.skipped - self.ineligible

    @property
    def bar_is_apart(self) -> bool:
        """Whether the bar judges a number of its own. A pass rate may equal the mean, and have another interval."""
        bar = self.bar
        if bar is None or bar.value is None:
            return False
        return with_interval(bar.value, bar.interval) != with_interval(self.mean, self.interval)

    def brief(self) -> "Reading":
        """Without the figures of each class, for a list or for the store."""
        sides = self.by_provenance and {name: side.brief() for name, side in self.by_provenance.items()}
        return replace(self, classes=self.classes and self.classes.brief(), by_provenance=sides)

    def to_json(self) -> dict[str, JSON]:
        sides = self.by_provenance
        return vars(self) | {
            "interval": self.interval and list(self.interval),
            "bar": self.bar and self.bar.to_json(),
            "by_provenance": {name: side.to_json() for name, side in sides.items()} if sides else None,
            "classes": self.classes and self.classes.to_json(),
            "pass_all": _as_json(self.pass_all),
            "pass_any": _as_json(self.pass_any),
        }

    @classmethod
    def from_json(cls, stored: dict[str, JSON]) -> "Reading":
        bar, sides = stored["bar"], stored["by_provenance"]
        typed: dict[str, JSON] = {
            "interval": stored["interval"] and tuple(stored["interval"]),
            "bar": bar and BarReading(**bar | {"interval": bar["interval"] and tuple(bar["interval"])}),
            "by_provenance": sides and {name: cls.from_json(side) for name, side in sides.items()},
            "classes": Classes.from_json(stored["classes"]) if stored.get("classes") else None,
        }
        for key in filter(stored.get, ("pass_all", "pass_any")):
            typed[key] = {k: PassChance.from_json(chance) for k, chance in stored[key].items()}
        return cls(**stored | typed)


def _as_json(chances: PassChances | None) -> JSON:
    return {k: chance.to_json() for k, chance in chances.items()} if chances else None


def read(
    sample: Sample,
    *,
    version: str,
    bar: Bar | None = None,
    lower_is_better: bool = False,
    range: Interval | None = None,
    pass_rates: bool = True,
    brief: bool = False,
) -> Reading:
    """`pass_rates=False` is for gauges whose 0s and 1s are amounts. Either end of `range` may be infinite."""
    summarise = partial(
        _summarise,
        version=version,
        bar=bar,
        lower_is_better=lower_is_better,
        range=range,
        pass_rates=pass_rates,
        brief=brief,
    )
    pooled = summarise(sample)
    if not sample.live.any():
        live, regen = summarise(Sample.empty()), pooled
    elif sample.live.all():
        live, regen = pooled, summarise(Sample.empty())
    else:
        live, regen = summarise(sample.where(sample.live)), summarise(sample.where(~sample.live))
    return replace(pooled, by_provenance={"live": live, "regen": regen})


def _summarise(
    sample: Sample,
    *,
    version: str,
    bar: Bar | None,
    lower_is_better: bool,
    range: Interval | None,
    pass_rates: bool,
    brief: bool,
) -> Reading:
    scores = sample.score[sample.scored]
    mean, classes = None, ClassEvidence.of(sample)
    if len(scores):
        is_rate = admits_rates(pass_rates, range) and bool(is_binary(scores).all())
        mean = Mean.of(sample.unit[sample.scored], scores, is_rate=is_rate, range=range)
        scores.sort()
    if classes and not (bar and bar.is_on_classes) and classes.mean_something_else:
        classes = None
    # Where lower is better, only a bar's field says which answer passes.
    chances = None if lower_is_better and not (bar and bar.field) else pass_chances(sample)
    pass_all, pass_any = chances or (None, None)
    judged = read_bar(sample, bar, range=range, pass_rates=pass_rates, classes=classes) if bar else None
    reading = reading_from(sample, _count, mean, scores, version=version, lower_is_better=lower_is_better, bar=judged)
    if not (classes or chances):
        return reading
    return replace(
        reading, classes=classes.classes(whole=not brief) if classes else None, pass_all=pass_all, pass_any=pass_any
    )


def reading_from(
    sample: Sample,
    count: Callable[[Mask], int],
    mean: Mean | None,
    ordered: Floats | Ordered,
    *,
    version: str,
    lower_is_better: bool,
    bar: BarReading | None,
) -> Reading:
    """`count` says how many runs some entries of the sample stand for, and `ordered` has the scores."""
    live = count(sample.scored & sample.live)
    return Reading(
        version=version,
        n=len(ordered),
        live=live,
        regen=len(ordered) - live,
        mean=mean.value if mean else None,
        interval=mean.interval() if mean else None,
        passes=count(sample.scored & (sample.ok == 1)) if sample.decided.any() else None,
        p50=quantile(ordered, 0.5) if mean else None,
        p90=quantile(ordered, 0.9) if mean else None,
        program_errors=count(sample.having(Status.PROGRAM_ERROR)),
        judge_errors=count(sample.having(Status.JUDGE_ERROR)),
        skipped=count(sample.having(Status.SKIPPED)),
        ineligible=count(~sample.eligible),
        pending=count(sample.having(PENDING)),
        total=count(np.ones(len(sample), bool)),
        cases=mean.cases if mean else 0,
        lower_is_better=lower_is_better,
        bar=bar,
    )


def _count(mask: Mask) -> int:
    return int(np.count_nonzero(mask))


@dataclass(frozen=True, eq=False)
class GroupStats:
    """Arrays indexed by group. Where a reading has None, a float is NaN and `passes` is -1."""

    cases: Ints
    n: Ints
    mean: Floats
    lo: Floats
    hi: Floats
    passes: Ints
    program_errors: Ints
    judge_errors: Ints
    minimum: Floats
    maximum: Floats


def read_groups(
    sample: Sample, group: Ints, count: int, *, range: Interval | None = None, pass_rates: bool = True
) -> GroupStats:
    """`group` gives each run a code under `count`. A case's repeats may fall into different groups."""

    def tally(mask: Mask) -> Ints:
        return np.bincount(group[mask], minlength=count)

    codes, scores = group[sample.scored].astype(np.int64), sample.score[sample.scored]
    minimum, maximum = np.full(count, np.inf), np.full(count, -np.inf)
    np.minimum.at(minimum, codes, scores)
    np.maximum.at(maximum, codes, scores)

    owner, means = _group_cases(codes, sample.unit[sample.scored], scores)
    mean, cases = case_means(owner, means, count)
    squares = np.bincount(owner, (means - mean[owner]) ** 2, count).astype(np.float64)
    return group_stats(sample, tally, cases, mean, squares, minimum, maximum, range=range, pass_rates=pass_rates)


def group_stats(
    sample: Sample,
    tally: Callable[[Mask], Ints],
    cases: Ints,
    mean: Floats,
    squares: Floats,
    minimum: Floats,
    maximum: Floats,
    *,
    range: Interval | None,
    pass_rates: bool,
) -> GroupStats:
    """`tally` says how many runs of each group some entries of the sample stand for."""
    # The rounding in a long sum must not give a constant score a spread.
    deviation = np.sqrt(ratio(np.where(minimum < maximum, squares, 0), cases - 1))
    minimum, maximum = (np.where(cases > 0, end, np.nan) for end in (minimum, maximum))
    mean = np.clip(mean, minimum, maximum)
    is_rate = (tally(sample.scored & ~is_binary(sample.score)) == 0) & admits_rates(pass_rates, range)
    lo, hi = mean_intervals(mean, deviation, cases, is_rate, range)

    stated, judged = sample.scored & (sample.ok >= 0), sample.having(Status.SCORED)
    has_booleans = np.where(tally(judged), tally(stated & judged), tally(stated)) > 0
    return GroupStats(
        cases=cases,
        n=tally(sample.scored),
        mean=mean,
        lo=lo,
        hi=hi,
        passes=np.where(has_booleans, tally(sample.scored & (sample.ok == 1)), -1),
        program_errors=tally(sample.having(Status.PROGRAM_ERROR)),
        judge_errors=tally(sample.having(Status.JUDGE_ERROR)),
        minimum=minimum,
        maximum=maximum,
    )


def _group_cases(group: Ints, unit: Ints, scores: Floats) -> tuple[Ints, Floats]:
    """The group and the mean of each distinct (group, case) pair."""
    width = unit.max(initial=0) + 1
    pairs, pair = renumbered(group * width + unit)
    return pairs // width, case_means(pair, scores)[0]


def repeat_means(sample: Sample) -> list[float | None]:
    """The mean of repeat 1, of repeat 2, and so on."""
    size = int(sample.repeat.max(initial=0)) + 1
    means, count = case_means(sample.repeat[sample.scored], sample.score[sample.scored], size)
    return [float(mean) if runs else None for mean, runs in zip(means[1:], count[1:], strict=True)]


@dataclass(frozen=True, eq=False)
class CaseRates:
    """Parallel arrays over the units that have a score, in order of their codes."""

    units: Ints
    mean: Floats
    count: Ints
    flaky: Mask


def case_rates(sample: Sample) -> CaseRates:
    """A case is flaky if it both passed and failed or, on a gauge with no `ok`, if its scores differ."""
    unit, scores = sample.unit[sample.scored], sample.score[sample.scored]
    mean, count = case_means(unit, scores)
    outcomes = (sample.ok[sample.scored] == 1).astype(np.float64) if sample.decided.any() else scores
    usual, _ = case_means(unit, outcomes)
    flaky = np.bincount(unit[np.abs(outcomes - usual[unit]) > TOLERANCE], minlength=len(count)) > 0
    units = np.flatnonzero(count)
    return CaseRates(units, mean[units], count[units], flaky[units])
