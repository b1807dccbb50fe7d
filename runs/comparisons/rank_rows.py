"""A ranking as the API and `--json` give it."""

from dataclasses import dataclass

from gauges.core.jsontext import JSON
from gauges.core.stats.bars import BarReading
from gauges.core.stats.comparison import Withheld
from gauges.core.stats.intervals import Interval
from runs.comparisons.matching import Way


@dataclass(frozen=True)
class RankRow:
    """`tied_for_best` means that it has a score and no other is shown to be better, which is not "as good".

    `gap` is the interval of its distance behind the leader: above 0 is worse, whatever the gauge's direction.
    `spend` is what the program's runs cost in USD, without the judges, or null unless all of it is known.
    `label` is the program's name, with whatever tells it from the other rows.
    """

    evaluation: int
    program: str
    program_version: int
    model: str | None
    label: str
    mean: float | None
    interval: Interval | None
    spend: float | None
    spend_per_run: float | None
    latency_ms: float | None
    tied_for_best: bool
    worse_than: list[int]
    gap: Interval | None
    bar: BarReading | None
    cases: int
    repeats: int
    program_errors: int
    judge_errors: int
    ineligible: int

    @property
    def name(self) -> str:
        """The label, for a place where the evaluation's id stands beside it."""
        return self.label.removesuffix(f" #{self.evaluation}")


@dataclass(frozen=True)
class RankedPair:
    """`lead` is how far the evaluation `ahead` is better. `p_adjusted` is `p_value` under Holm's correction."""

    ahead: int
    behind: int
    cases: int
    lead: float | None
    interval: Interval | None
    p_value: float
    p_adjusted: float
    told_apart: bool
    withheld: Withheld | None


@dataclass(frozen=True)
class Unlike:
    """A field that must match and does not. `values` has each evaluation's, by its id."""

    field: str
    values: dict[str, JSON]
    way: Way

    @property
    def groups(self) -> list[tuple[JSON, list[str]]]:
        """Each value, with the ids of the evaluations that have it."""
        distinct = dict.fromkeys(self.values.values())
        return [(value, [id for id, own in self.values.items() if own == value]) for value in distinct]


@dataclass(frozen=True)
class RankingDetails:
    """`rows` are best first. If the evaluations are not `comparable` there are none, and `differences` says why.

    `cheapest` is the tied evaluation whose runs cost least, or null if the cost of any tied one is unknown.
    """

    gauge: str
    comparable: bool
    summary: str
    lower_is_better: bool
    cases: int
    rows: list[RankRow]
    leader: int | None
    cheapest: int | None
    pairs: list[RankedPair]
    differences: list[Unlike]
    notes: list[str]
    warnings: list[str]
