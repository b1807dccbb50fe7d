"""What actions say on the way. Every command loads this module, so it imports little."""

from typing import TYPE_CHECKING

import click

from evalsite.console import say
from gauges.core.wording import dollars
from runs.actions.notices import estimated, noted

if TYPE_CHECKING:
    from runs.results.estimates import Estimate


def listen() -> None:
    noted.connect(_say_note)
    estimated.connect(_say_estimate)


def said_notes() -> set[str]:
    """The notes that this command gave before its work, which its result need not repeat."""
    context = click.get_current_context(silent=True)
    return context.meta.setdefault(__name__, set()) if context else set()


def _say_note(text: str, **_: object) -> None:
    say(text)


def _say_estimate(estimate: "Estimate", cap: float | None, **_: object) -> None:
    from runs.reports.charges import cap_warning, charge_text, range_text

    said_notes().update(estimate.notes)
    for line in [*(f"Note: {text}" for text in estimate.notes), *(f"Warning: {text}" for text in estimate.warnings)]:
        say(line)
    for charge in estimate.charges:
        say(charge_text(charge))
    if len(estimate.charges) > 1 and estimate.usd:
        say(f"In all: {range_text(estimate)}.")
    if warning := cap_warning(estimate, cap):
        say(warning)
    if estimate.charges and estimate.usd != 0:
        say("No spend cap is set." if cap is None else f"Work pauses at the spend cap of {dollars(cap)}.")
