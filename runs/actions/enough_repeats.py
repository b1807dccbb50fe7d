"""A bar on pass^k or pass@k needs k repeats."""

from collections.abc import Sequence

from gauges.core.errors import Action, Advice, Refused
from gauges.models import Gauge


def repeat_shortfalls(gauges: Sequence[Gauge], repeats: int) -> list[str]:
    return [
        f"The bar of {gauge.name}, {bar.text}, needs {bar.repeats} repeats of each case, not {repeats}."
        for gauge in gauges
        if (bar := gauge.spec.bar) and bar.repeats > repeats
    ]


def require_repeats(gauges: Sequence[Gauge], repeats: int) -> None:
    """The bar could only end incomplete, and that after every run was paid for."""
    if shortfalls := repeat_shortfalls(gauges, repeats):
        most = max(gauge.spec.bar.repeats for gauge in gauges if gauge.spec.bar)
        advice = Advice(Action.SET_REPEATS, f"Run {most} or more", repeats=most)
        raise Refused(" ".join(shortfalls), field="repeats", advice=[advice])
