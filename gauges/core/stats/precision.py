"""Numbers as pages show them: no more digits than the evidence supports."""

import math

MOST_DECIMALS = 15


def rounded(value: float | None, interval: tuple[float, float] | None) -> str:
    if value is None:
        return "–"
    if interval is not None and interval[0] < interval[1]:
        return _text(value, _supported(interval))
    size = abs(value) or 1
    return _text(value, max(min(3, _decimals(size, digits=3)), _decimals(size, digits=2)))


def interval_text(interval: tuple[float, float] | None) -> str:
    if interval is None:
        return "no interval"
    return " to ".join(rounded(end, interval) for end in interval)


def _supported(interval: tuple[float, float]) -> int:
    """Down to the first digit of the margin of error, and at least two digits of the value."""
    lo, hi = interval
    margin = (hi - lo) / 2
    return max(_decimals(margin, digits=1), _decimals(max(abs(lo + margin), margin), digits=2))


def _decimals(size: float, *, digits: int) -> int:
    return min(MOST_DECIMALS, max(0, digits - math.ceil(math.log10(size))))


def _text(value: float, decimals: int) -> str:
    # 0 and 1 claim "never" and "always", so only the real thing may round to them.
    while decimals <= MOST_DECIMALS:
        shown = round(value, decimals)
        if not (shown == 0 != value or shown == 1 > value):
            return f"{value:z,.{decimals}f}"
        decimals += 1
    return f"{value:.0e}" if shown == 0 else repr(float(value))


def p_text(p_value: float | None) -> str:
    return "–" if p_value is None else "<0.0001" if p_value < 0.0001 else f"{p_value:.3g}"
