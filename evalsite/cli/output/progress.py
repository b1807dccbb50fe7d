"""Work in this process as it goes, and the way to go on when it stops."""

from __future__ import annotations

import math
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, NoReturn

import click

from evalsite.cli.output.evaluations import explain_stop, print_evaluation
from evalsite.cli.output.terminal import print_json
from gauges.core.wording import spent_text
from runs.actions.evaluations import work_on
from runs.comparisons.ci_gate import ci_gate

if TYPE_CHECKING:
    from runs.models import Evaluation


BAR_WIDTH, REDRAW_SECONDS = 24, 0.1


def finish(evaluation: Evaluation, as_json: bool) -> NoReturn:
    show_work(evaluation)
    conclude(evaluation, as_json)


def show_work(evaluation: Evaluation) -> None:
    with progress_line() as progress:
        work_on(evaluation, progress)
    explain_stop(evaluation)


def conclude(evaluation: Evaluation, as_json: bool) -> NoReturn:
    """Print it, and exit as its bars say."""
    gate = ci_gate(evaluation)
    if as_json:
        print_json(gate.results.details())
    else:
        print_evaluation(gate.results)
    sys.exit(gate.exit_code)


@contextmanager
def progress_line() -> Iterator[Callable[[Evaluation], None] | None]:
    if not sys.stderr.isatty():
        yield None
        return
    began = drawn = 0.0
    done_before = 0

    def draw(evaluation: Evaluation) -> None:
        nonlocal began, drawn, done_before
        if not began:
            began = drawn = time.monotonic()
            done_before = evaluation.done
        if (now := time.monotonic()) - drawn < REDRAW_SECONDS:
            return
        drawn, done, total = now, evaluation.done, evaluation.total
        parts = [f"{'━' * (BAR_WIDTH * done // total):·<{BAR_WIDTH}} {done:,} of {total:,}"]
        if done > done_before:
            parts.append(f"{math.ceil((now - began) * (total - done) / (done - done_before)):,} s left")
        if evaluation.spent or evaluation.unknown_calls:
            parts.append(spent_text(evaluation.spent, evaluation.unknown_calls))
        click.echo(f"\r{' · '.join(parts)}\x1b[K", nl=False, err=True)

    try:
        yield draw
    finally:
        click.echo("\r\x1b[K", nl=False, err=True)
