"""The unit that a gauge's figures are shown in. JSON, exports and bars keep the gauge's own."""

from dataclasses import dataclass

from gauges.core.gauge import BUILT_IN
from gauges.core.stats.intervals import Interval
from gauges.core.stats.precision import interval_text, rounded
from gauges.core.wording import dollars, runs_per_figure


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
    """One unit for means that are shown together."""
    if gauge not in BUILT_IN or not (unit := BUILT_IN[gauge].unit):
        return Unit()
    if (runs := runs_per_figure(gauge, *means)) > 1:
        return Unit(f"{unit} per {runs:,} runs", runs)
    return Unit(f"{unit} per run")


def run_cost(amount: float | None) -> str:
    """What one run cost, or what runs cost on average."""
    if amount and (runs := runs_per_figure("std.spend", amount)) > 1:
        return f"{dollars(amount * runs)} per {runs:,} runs"
    return dollars(amount) + ("" if amount is None else " per run")
