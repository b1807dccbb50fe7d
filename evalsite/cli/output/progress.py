"""Work in this process as it goes, and the way to go on when it stops."""

from __future__ import annotations

import math
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, NoReturn

import click

from evalsite.cli.output.evaluations import explain_stop, print_evaluation
from evalsite.cli.output.terminal import print_json
from gauges.core.wording import spent_text
from runs.actions.evaluations import work_on
from runs.comparisons.ci_gate import ci_gate
from runs.results.sets import EvaluationSet

if TYPE_CHECKING:
    from runs.models import Evaluation


BAR_WIDTH, REDRAW_SECONDS = 24, 0.1


def finish(evaluation: Evaluation, as_json: bool) -> NoReturn:
    show_work(evaluation)
    if evaluation.set_id:
        from evalsite.cli.output.sets import conclude_set

        conclude_set(EvaluationSet(evaluation), as_json)
    conclude(evaluation, as_json)


def show_work(evaluation: Evaluation) -> None:
    with progress_line(EvaluationSet(evaluation).members if evaluation.set_id else ()) as progress:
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
def progress_line(members: Sequence[Evaluation] = ()) -> Iterator[Callable[[Evaluation], None] | None]:
    """One line for the evaluation that it is told of, or for all the `members` of its set."""
    if not sys.stderr.isatty():
        yield None
        return
    began = drawn = 0.0
    done_before, latest = 0, {each.pk: each for each in members}

    def draw(evaluation: Evaluation) -> None:
        nonlocal began, drawn, done_before
        latest[evaluation.pk] = evaluation
        done, total = sum(each.done for each in latest.values()), sum(each.total for each in latest.values())
        if not began:
            began = drawn = time.monotonic()
            done_before = done
        if (now := time.monotonic()) - drawn < REDRAW_SECONDS:
            return
        drawn = now
        parts = [f"{'━' * (BAR_WIDTH * done // total):·<{BAR_WIDTH}} {done:,} of {total:,}"]
        if done > done_before:
            parts.append(f"{math.ceil((now - began) * (total - done) / (done - done_before)):,} s left")
        spend = sum(each.spent for each in latest.values()), sum(each.unknown_calls for each in latest.values())
        if any(spend):
            parts.append(spent_text(*spend))
        if len(latest) > 1:
            parts.append(f"{len(latest)} variants")
        click.echo(f"\r{' · '.join(parts)}\x1b[K", nl=False, err=True)

    try:
        yield draw
    finally:
        click.echo("\r\x1b[K", nl=False, err=True)
