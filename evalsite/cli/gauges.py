"""The commands that read gauges and send past runs to them."""

from functools import partial

import click

from evalsite.cli import open_workspace, options
from evalsite.cli.output.terminal import print_json, tell
from gauges.core.gauge import BUILT_IN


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
@options.only_program
@click.option("--provenance", type=click.Choice(["live", "regen"]), help="Only runs of this provenance.")
@options.spend_cap
@options.as_json
def score(
    gauge: str,
    runs: tuple[str, ...],
    program: str | None,
    provenance: str | None,
    spend_cap: float | None,
    as_json: bool,
) -> None:
    """Send past runs to GAUGE: those that its current version has not judged."""
    open_workspace()
    from evalsite.cli.output.progress import finish
    from runs.actions.evaluations import score_runs
    from runs.actions.plans import plan_scoring
    from runs.results.runs import find_run
    from runs.results.scopes import RunScope

    run_ids, scope = [find_run(run).pk for run in runs] or None, partial(RunScope.of, program, provenance=provenance)
    planned = plan_scoring(gauge, run_ids=run_ids, scope=scope, any_metric=True)
    finish(score_runs(planned, spend_cap=spend_cap, attended=True), as_json)
