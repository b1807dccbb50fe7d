"""A gauge's reading and its standings, a line each."""

from gauges.core.gauge import BUILT_IN
from gauges.core.stats.precision import interval_text, rounded, with_interval
from gauges.core.stats.reading import Reading
from runs.reports.classes import macro_f1_text
from runs.reports.reliability import reliability_text
from runs.reports.units import run_cost
from runs.reports.wording import scored_text, shortfalls
from runs.results.standings import Standing

TINY = 0.00005


def gauge_line(name: str, reading: Reading) -> str:
    """Scripts read the start of this line, so its mean has four decimals, unless those would all be 0."""
    is_tiny = 0 < abs(reading.mean or 0) < TINY
    parts = [
        "no data"
        if reading.mean is None
        else f"mean {rounded(reading.mean, None) if is_tiny else f'{reading.mean:.4f}'}",
        f"N={reading.n} ({reading.regen} regen · {reading.live} live)",
    ]
    if reading.passes is not None:
        parts.append(f"passes={reading.passes}")
    if reading.interval:
        parts.append(f"95% interval {interval_text(reading.interval)}")
    if name == "std.spend" and reading.mean:
        parts.append(run_cost(reading.mean))
    if reading.n or name not in BUILT_IN:
        parts += shortfalls(reading).values()
    if reading.classes:
        parts.append(macro_f1_text(reading.classes))
    if reliability := reliability_text(reading):
        parts.append(reliability)
    if reading.bar:
        judged = f" at {with_interval(reading.bar.value, reading.bar.interval)}" if reading.bar_is_apart else ""
        parts.append(f"{reading.bar.text}: {reading.bar.state}{judged}")
    return f"{name}: {' · '.join(parts)}"


def standing_line(standing: Standing) -> str:
    """Indented, and with the bar's state beside the number that it judges."""
    reading = standing.reading
    if standing.since and standing.until:
        evidence = f"live, {standing.since:%Y-%m-%d} to {standing.until:%Y-%m-%d}"
    else:
        split = f", split {standing.split}" if standing.split else ""
        evidence = f"evaluation {standing.evaluation} on {standing.dataset}{split}"
    value, interval = standing.judged
    judged = f"{reading.bar.text} is {reading.bar.state} at" if reading.bar else "mean"
    parts = [f"{judged} {with_interval(value, interval)}", scored_text(reading)]
    if reading.classes and reading.classes.macro_f1 != value:
        parts.append(macro_f1_text(reading.classes))
    if reliability := reliability_text(reading):
        parts.append(reliability)
    if standing.unjudged:
        parts.append(f"{standing.unjudged:,} more not judged")
    warnings = (standing.tilt, standing.dispute and f"{standing.dispute.heading} {standing.dispute.text}")
    warned = "".join(f"\n    Warning: {text}" for text in warnings if text)
    return f"  {standing.program}, {evidence}: {' · '.join(parts)}{warned}"
