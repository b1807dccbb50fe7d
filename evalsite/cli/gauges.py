"""The commands that read gauges and send past runs to them."""

import sys
from functools import partial
from typing import TYPE_CHECKING, Any, NoReturn

import click

from evalsite.cli import open_workspace, options
from evalsite.cli.output.terminal import print_json, tell
from gauges.core.gauge import BUILT_IN

if TYPE_CHECKING:
    from gauges.models import Gauge
    from runs.results.scopes import RunScope


@click.command("gauges")
@options.only_program
@options.where
@options.since
@options.until
@options.as_json
def read_gauges(
    program: str | None, where: tuple[tuple[str, str], ...], since: float | None, until: float | None, as_json: bool
) -> None:
    """Print each gauge's reading over all its runs, and under it each program's standings."""
    open_workspace()
    from evalsite.cli.output.gauges import gauge_line, standing_line
    from runs.results.gauges import gauge_readings
    from runs.results.scopes import RunScope

    readings = gauge_readings(program, RunScope.of(program, since=since, until=until, where=where))
    if as_json:
        print_json(readings)
        return
    for name, reading in readings.items():
        tell(gauge_line(name, reading))
        for standing in reading.standings if reading.bar or name not in BUILT_IN else []:
            tell(standing_line(standing))


@click.command()
@click.argument("gauge")
@click.option("--run", "runs", metavar="RUN", multiple=True, help="Only this run. Repeatable.")
@click.option("--sample", type=int, metavar="N", help="Only N random live runs, counting those of them that it judged.")
@options.only_program
@options.provenance
@options.since
@options.until
@options.spend_cap
@options.as_json
def score(
    gauge: str, runs: tuple[str, ...], sample: int | None, spend_cap: float | None, as_json: bool, **chosen: Any
) -> None:
    """Send past runs to GAUGE: those that its current version has not judged.

    A sample is safe to repeat from cron. It exits 0 when it is done or has nothing to do, whatever the bar says,
    and 1 if work stops early or the judge erred on every run.
    """
    open_workspace()
    from evalsite.cli.output.progress import finish
    from runs.actions.evaluations import score_runs
    from runs.actions.plans import plan_scoring
    from runs.actions.sampling import gauge_to_sample
    from runs.results.runs import find_run
    from runs.results.scopes import RunScope

    scope = partial(RunScope.of, **chosen)
    if sample is not None:
        found = gauge_to_sample(gauge, named_runs=bool(runs), any_metric=True)
        _score_sample(found, sample, scope(), spend_cap, as_json)
    planned = plan_scoring(gauge, run_ids=[find_run(run).pk for run in runs] or None, scope=scope, any_metric=True)
    finish(score_runs(planned, spend_cap=spend_cap, attended=True), as_json)


def _score_sample(gauge: "Gauge", size: int, scope: "RunScope", spend_cap: float | None, as_json: bool) -> NoReturn:
    from evalsite.cli.output.progress import show_work
    from evalsite.cli.output.samples import print_sample, print_standings
    from runs.actions.sampling import NothingToScore, score_sample
    from runs.results.evaluation_results import EvaluationResults

    scoring = score_sample(gauge, size, scope, spend_cap=spend_cap, attended=True)
    if isinstance(scoring, NothingToScore):
        if as_json:
            print_json(scoring)
        else:
            tell(scoring.sentence)
        sys.exit(0)
    show_work(scoring)
    results = EvaluationResults(scoring)
    if as_json:
        print_json(results.details())
    else:
        print_sample(results, gauge.name)
        print_standings(gauge, scope)
    reading = results.reading(gauge.name)
    only_errors = reading.judge_errors and reading.n <= reading.program_errors
    sys.exit(0 if scoring.is_finished and not only_errors else 1)
