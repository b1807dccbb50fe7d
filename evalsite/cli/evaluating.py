"""The commands that do an evaluation's work in their own process."""

import sys
from pathlib import Path
from typing import Any

import click

from evalsite.cli import options
from evalsite.cli.comparing import named_evaluation
from evalsite.cli.printing import print_json
from evalsite.console import say
from evalsite.store import open_store
from gauges.core.errors import Refused


@click.command("eval")
@click.argument("program")
@click.option("--dataset", required=True, metavar="NAME", help="The dataset, at its current version.")
@options.split
@options.gauges
@options.metrics
@options.repeats
@click.option("--seed", type=int, default=0, show_default=True, help="Seeds the order of the cases in each repeat.")
@click.option("--limit", type=int, metavar="N", help="Only the first N cases.")
@click.option("--concurrency", type=int, metavar="C", help="Calls of the program at once.")
@options.spend_cap
@click.option("--optimization-allowed", is_flag=True, help="Record that an optimizer reads these scores.")
@click.option("--against", metavar="ID|FILE|baseline", help="Gate on an evaluation, a bundle or the set baseline.")
@options.vary
@options.shared_cases
@options.max_drop
@click.option("--junit", type=options.NEW_FILE, help="Write the gate's checks as JUnit XML.")
@click.option("--summary", type=options.NEW_FILE, help="Write a summary in Markdown.")
@options.as_json
def evaluate(
    against: str | None,
    vary: str | None,
    shared_cases: bool,
    max_drop: float | None,
    junit: Path | None,
    summary: Path | None,
    as_json: bool,
    **asked: Any,
) -> None:
    """Run PROGRAM on a dataset and judge its outputs.

    With no gauge or metric named, every free gauge for the program judges, and so do the baseline's.
    Exits 1 if a bar is missed or incomplete, on a regression, or if work stops early.
    """
    if against is None and (vary or shared_cases or max_drop is not None):
        raise click.UsageError("--max-drop, --vary and --shared-cases need --against.")
    open_store()
    from evalsite.cli import presenting, working
    from runs.actions.evaluations import start
    from runs.actions.plans import EvaluationRequest, plan
    from runs.comparisons import ci_gate
    from runs.results.evaluations import show

    request, baseline = EvaluationRequest(**asked), None
    allowed = {"vary_model": bool(vary), "shared_cases": shared_cases}
    gated = against is not None or junit or summary
    if gated:
        from evalsite.cli import verdicts
    try:
        ci_gate.require_max_drop(max_drop)
        working.synced()
        if against is not None:
            baseline = named_evaluation(against, request.dataset, request.split)
            request = ci_gate.with_gauges_of(baseline, request)
        planned = plan(request)
        if baseline:
            ci_gate.require_same_experiment(baseline, request, planned, **allowed)
        working.announce(planned.estimate(), request.spend_cap)
        evaluation = start(request, attended=True)
    except Refused as refusal:
        if gated:
            verdicts.write_reports(str(refusal), junit, summary)
        raise
    working.work_on(evaluation)
    if not gated:
        working.conclude(evaluation, as_json)
    gate = ci_gate.ci_gate(evaluation, baseline, max_drop=max_drop, **allowed)
    verdicts.write_reports(gate, junit, summary)
    if as_json:
        print_json(
            show(evaluation) | {"gate": gate.to_json(), "comparison": gate.comparison and gate.comparison.to_json()}
        )
        for check in gate.failures:
            say(check.text)
    else:
        presenting.print_evaluation(evaluation)
        verdicts.print_gate(gate)
    sys.exit(gate.exit_code)


@click.command()
@click.argument("id")
@options.spend_cap
@options.as_json
def resume(id: str, spend_cap: float | None, as_json: bool) -> None:
    """Go on with an evaluation that stopped. No finished case runs again."""
    open_store()
    from evalsite.cli import working
    from runs.actions import evaluations
    from runs.results.evaluations import find_evaluation

    evaluation = find_evaluation(id)
    working.synced()
    evaluations.resume(evaluation, spend_cap=spend_cap, attended=True)
    working.announce_rest(evaluation)
    working.work_on(evaluation)
    working.conclude(evaluation, as_json)


@click.command()
@click.argument("id")
@options.spend_cap
@options.as_json
def retry(id: str, spend_cap: float | None, as_json: bool) -> None:
    """Attempt an evaluation's program errors and judge errors again."""
    open_store()
    from evalsite.cli import working
    from runs.actions.evaluations import outdated_warning, retry_errors
    from runs.results.evaluations import find_evaluation

    evaluation = find_evaluation(id)
    working.synced()
    if warning := outdated_warning(evaluation):
        say(f"Warning: {warning}")
    count = retry_errors(evaluation, spend_cap=spend_cap, attended=True)
    say(f"Attempting {count:,} of {evaluation.total:,} runs again.")
    working.announce_rest(evaluation)
    working.work_on(evaluation)
    working.conclude(evaluation, as_json)


@click.command()
@click.argument("id")
@options.gauges
@options.metrics
@options.spend_cap
@options.as_json
def rescore(id: str, gauges: tuple[str, ...], metrics: tuple[str, ...], spend_cap: float | None, as_json: bool) -> None:
    """Judge an evaluation's stored outputs again, as a new evaluation. The program is not called."""
    open_store()
    from evalsite.cli import working
    from runs.actions import evaluations
    from runs.actions.plans import plan_rescore
    from runs.results.evaluations import find_evaluation

    source = find_evaluation(id)
    working.synced()
    working.announce(plan_rescore(source, gauges=gauges, metrics=metrics).estimate(), spend_cap)
    evaluation = evaluations.rescore(source, gauges=gauges, metrics=metrics, spend_cap=spend_cap, attended=True)
    working.work_on(evaluation)
    working.conclude(evaluation, as_json)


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
    open_store()
    from evalsite.cli import working
    from gauges.gauge_versions import find_gauge, metric_gauge
    from runs.actions.evaluations import score_runs
    from runs.actions.plans import plan_scoring
    from runs.results.runs import find_run
    from runs.results.scopes import RunScope

    working.synced()
    scope = RunScope(RunScope.of_program(program).program_versions, live=provenance == "live" if provenance else None)
    judge = metric_gauge(gauge) if "@" in gauge else find_gauge(gauge)
    planned = plan_scoring(judge, run_ids=[find_run(run).pk for run in runs] or None, scope=scope)
    working.announce(planned.estimate(), spend_cap)
    scoring = score_runs(planned, spend_cap=spend_cap, attended=True)
    working.work_on(scoring)
    working.conclude(scoring, as_json)
