"""Estimates in words, the same on a page and in a terminal."""

import math

from gauges.core.wording import counted, dollars
from runs.results.estimates import Charge, Estimate


def range_text(estimate: Estimate | Charge) -> str:
    """Its ends are rounded outwards, to two digits."""
    if estimate.usd_low is None or estimate.usd_high is None:
        return "unknown"
    low, high = dollars(_two_digits(estimate.usd_low, up=False)), dollars(_two_digits(estimate.usd_high, up=True))
    return low if low == high else f"{low} to {high}"


def charge_text(charge: Charge) -> str:
    cost = "spend unknown" if charge.usd is None else range_text(charge)
    calls = ("up to " if charge.at_most and charge.calls else "") + counted(charge.calls, "call")
    model = f" to {charge.model}" if charge.model else ""
    price = f" Price: {charge.price.text}." if charge.price else ""
    return f"{charge.who}: {calls}{model}, {cost} ({charge.basis}).{price}"


def cap_warning(estimate: Estimate, cap: float | None) -> str:
    if cap is None or estimate.usd is None or estimate.usd_high is None or estimate.usd_high <= cap:
        return ""
    if estimate.usd > cap:
        return "The likeliest spend is above the cap, so work will probably pause before its end."
    return "The range reaches above the cap, so work may pause before its end."


def _two_digits(amount: float, *, up: bool) -> float:
    if not amount:
        return 0
    step = 10.0 ** (math.floor(math.log10(amount)) - 1)
    return (math.ceil if up else math.floor)(round(amount / step, 6)) * step
