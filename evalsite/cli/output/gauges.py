"""A gauge's reading as a line."""

from gauges.core.gauge import BUILT_IN
from gauges.core.stats.precision import interval_text
from gauges.core.stats.reading import Reading
from runs.reports.wording import shortfalls


def gauge_line(name: str, reading: Reading) -> str:
    """Scripts read the start of this line, so its mean always has four decimals."""
    parts = [
        "no data" if reading.mean is None else f"mean {reading.mean:.4f}",
        f"N={reading.n} ({reading.regen} regen · {reading.live} live)",
    ]
    if reading.passes is not None:
        parts.append(f"passes={reading.passes}")
    if reading.interval:
        parts.append(f"95% interval {interval_text(reading.interval)}")
    if reading.n or name not in BUILT_IN:
        parts += shortfalls(reading).values()
    if reading.bar:
        parts.append(f"{reading.bar.text}: {reading.bar.state}")
    return f"{name}: {' · '.join(parts)}"
