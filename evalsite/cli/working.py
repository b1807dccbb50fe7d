"""Around work in a command: sync, the estimate, progress, and the way to go on. Import it once the store is open."""

import math
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NoReturn

import click
from django.conf import settings

from evalsite.cli.presenting import print_evaluation
from evalsite.cli.printing import print_json
from evalsite.console import say
from gauges.core.config_file import load_config
from gauges.core.wording import counted
from runs.actions.sync import require_sync
from runs.comparisons.ci_gate import ci_gate
from runs.models import Evaluation, State
from runs.reports.wording import dollars
from runs.results.estimates import Estimate, estimate, typical_length
from runs.results.evaluations import show
from runs.work.foreground import attend

BAR_WIDTH, REDRAW_SECONDS = 24, 0.1
# The cases that are left may cost more than those before them.
CAP_MARGIN = 1.25


def synced() -> None:
    report = require_sync()
    for line in [*report.changes, *(f"Warning: {text}" for text in report.warnings)]:
        say(line)


def announce(expected: Estimate, cap: float | None) -> None:
    for charge in expected.charges:
        cost = "cost unknown" if charge.usd is None else f"about {dollars(charge.usd)}"
        model = f" to {charge.model}" if charge.model else ""
        say(f"{charge.who}: {counted(charge.calls, 'call')}{model}, {cost} ({charge.basis}).")
    if expected.charges and expected.usd != 0:
        say("No spend cap is set." if cap is None else f"Work pauses at the spend cap of ${cap:g}.")


def announce_rest(evaluation: Evaluation) -> None:
    """The estimate for what is left of an evaluation that is stored already."""
    if evaluation.is_open:
        dataset, versions = evaluation.dataset_version, [use.version for use in evaluation.gauges.all()]
        length = typical_length(dataset.cases.all()) if dataset else 0
        program = None if evaluation.rescore_of_id else evaluation.program_version
        rest = estimate(load_config(settings.WORKSPACE), evaluation.total - evaluation.done, versions, length, program)
        announce(rest, evaluation.spend_cap)


def work_on(evaluation: Evaluation) -> None:
    if evaluation.is_open:
        with _progress_line(evaluation.done) as progress:
            attend(evaluation, progress)
    explain_stop(evaluation)


def conclude(evaluation: Evaluation, as_json: bool) -> NoReturn:
    """Print it, and exit as its bars say."""
    if as_json:
        print_json(show(evaluation))
    else:
        print_evaluation(evaluation)
    sys.exit(0 if ci_gate(evaluation).passed else 1)


def explain_stop(evaluation: Evaluation) -> None:
    if evaluation.status in (State.FINISHED, State.RUNNING):
        return
    say(
        f"Evaluation {evaluation.pk} is {evaluation.status}, at {evaluation.done:,} of {evaluation.total:,} runs. "
        f"{evaluation.reason}".strip()
    )
    say(f"Go on with: evalsite resume {evaluation.pk}{_higher_cap(evaluation)}")


def _higher_cap(evaluation: Evaluation) -> str:
    if evaluation.spend_cap is None or evaluation.spent < evaluation.spend_cap:
        return ""
    likely = CAP_MARGIN * evaluation.spent * evaluation.total / max(evaluation.done, 1)
    return f" --spend-cap {max(math.ceil(100 * likely), 1) / 100:.2f}"


@contextmanager
def _progress_line(done_before: int) -> Iterator[Callable[[Evaluation], None] | None]:
    if not sys.stderr.isatty():
        yield None
        return
    began = drawn = time.monotonic()

    def draw(evaluation: Evaluation) -> None:
        nonlocal drawn
        if (now := time.monotonic()) - drawn < REDRAW_SECONDS:
            return
        drawn, done, total = now, evaluation.done, evaluation.total
        parts = [f"{'━' * (BAR_WIDTH * done // total):·<{BAR_WIDTH}} {done:,} of {total:,}"]
        if done > done_before:
            parts.append(f"{math.ceil((now - began) * (total - done) / (done - done_before)):,} s left")
        if evaluation.spent:
            parts.append(dollars(evaluation.spent))
        click.echo(f"\r{' · '.join(parts)}\x1b[K", nl=False, err=True)

    try:
        yield draw
    finally:
        click.echo("\r\x1b[K", nl=False, err=True)
