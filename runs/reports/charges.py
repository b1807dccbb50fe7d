"""Estimates in words, the same on a page and in a terminal."""

from gauges.core.wording import counted, dollars
from runs.results.estimates import Charge


def charge_text(charge: Charge) -> str:
    cost = "spend unknown" if charge.usd is None else f"about {dollars(charge.usd)}"
    model = f" to {charge.model}" if charge.model else ""
    return f"{charge.who}: {counted(charge.calls, 'call')}{model}, {cost} ({charge.basis})."
