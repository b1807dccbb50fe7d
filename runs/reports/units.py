"""The unit that a gauge's figures are shown in. JSON, exports and bars keep the gauge's own."""

from dataclasses import dataclass

from gauges.core.gauge import BUILT_IN
from gauges.core.stats.intervals import Interval
from gauges.core.stats.precision import interval_text, rounded
from gauges.core.wording import dollars

SMALL_COST, MANY_RUNS = 0.01, 1000


@dataclass(frozen=True)
class Unit:
    """`text` is empty for a gauge whose scores have no known unit."""

    text: str = ""
    factor: int = 1

    def scaled(self, value: float | None) -> float | None:
        return None if value is None else value * self.factor

    def span(self, interval: Interval | None) -> Interval | None:
        return interval and (interval[0] * self.factor, interval[1] * self.factor)

    def number(self, value: float | None, interval: Interval | None) -> str:
        return rounded(self.scaled(value), self.span(interval))

    def interval(self, interval: Interval | None) -> str:
        return interval_text(self.span(interval))


def unit_for(gauge: str, *means: float | None) -> Unit:
    """One unit for means that are shown together. If any costs less than a cent, it is per 1,000 runs."""
    if gauge not in BUILT_IN or not (unit := BUILT_IN[gauge].unit):
        return Unit()
    if gauge == "std.spend" and any(mean and mean < SMALL_COST for mean in means):
        return Unit(f"{unit} per {MANY_RUNS:,} runs", MANY_RUNS)
    return Unit(f"{unit} per run")


def run_cost(amount: float | None) -> str:
    """What one run cost, or what runs cost on average."""
    if amount and amount < SMALL_COST:
        return f"{dollars(amount * MANY_RUNS)} per {MANY_RUNS:,} runs"
    return dollars(amount) + ("" if amount is None else " per run")
