"""Changes that a verdict on the mean can hide. Each side is read on all of its own cases."""

from collections.abc import Iterator

from gauges.core.stats.bars import BarReading
from gauges.core.stats.precision import with_interval
from gauges.core.stats.reading import Reading


def lost_bar(name: str, before: Reading, after: Reading) -> Iterator[str]:
    old, new = before.bar, after.bar
    if old and new and old.text == new.text and old.holds and new.state == "missed":
        yield f"The bar of {name}, {new.text}, is {_state(old)} in the baseline and {_state(new)} in the candidate."


def reliability_change(name: str, before: Reading, after: Reading) -> Iterator[str]:
    """At the highest k that both have."""
    if before.pass_all and after.pass_all and (k := min(len(before.pass_all), len(after.pass_all))) > 1:
        old, new = (
            with_interval(chance.mean, chance.interval) for chance in (before.pass_all[str(k)], after.pass_all[str(k)])
        )
        yield f"On {name}, pass^{k} is {old} in the baseline and {new} in the candidate. The verdict is on the mean."


def _state(bar: BarReading) -> str:
    return f"{bar.state} at {with_interval(bar.value, bar.interval)}"
