"""Numbers as pages show them: no more digits than the evidence supports."""

import math
from decimal import MAX_PREC, ROUND_HALF_UP, Context, Decimal

MOST_DECIMALS = 15
# Two ways of summing the same scores agree on this many digits.
SURE_DIGITS = 12
_EXACT = Context(prec=MAX_PREC, rounding=ROUND_HALF_UP)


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


def with_interval(value: float | None, interval: tuple[float, float] | None) -> str:
    """Such as "0.82 (0.76 to 0.87)"."""
    return f"{rounded(value, interval)} ({interval_text(interval)})"


def signed(change: float | None, interval: tuple[float, float] | None) -> str:
    """`with_interval`, with a plus before a rise."""
    return ("+" if (change or 0) > 0 else "") + with_interval(change, interval)


def share_text(share: float) -> str:
    """For a column of figures from 0 to 1 that have no intervals."""
    return _text(share, 2)


def _supported(interval: tuple[float, float]) -> int:
    """Down to the first digit of the margin of error, and at least two digits of the value."""
    lo, hi = interval
    margin = (hi - lo) / 2
    return max(_decimals(margin, digits=1), _decimals(max(abs(lo + margin), margin), digits=2))


def _decimals(size: float, *, digits: int) -> int:
    return min(MOST_DECIMALS, max(0, digits - math.ceil(math.log10(_sure(size)))))


def _sure(value: float) -> Decimal:
    return Decimal(f"{value:.{SURE_DIGITS}g}")


def _text(value: float, decimals: int) -> str:
    """A half rounds up, as on paper: 58 of 80 is 0.73, whichever side of 0.725 its float fell on."""
    # 0 and 1 claim "never" and "always", so only the real thing may round to them.
    while decimals <= MOST_DECIMALS:
        is_long = abs(value) * 10**decimals >= 10 ** (SURE_DIGITS - 1)
        shown = _EXACT.quantize(Decimal(value) if is_long else _sure(value), Decimal(1).scaleb(-decimals))
        if not (shown == 0 != value or shown == 1 > value):
            return f"{shown:z,f}"
        decimals += 1
    return f"{value:.0e}" if shown == 0 else repr(float(value))


def p_text(p_value: float | None) -> str:
    return "–" if p_value is None else "<0.0001" if p_value < 0.0001 else f"{p_value:.3g}"
