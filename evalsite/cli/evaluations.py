"""The commands that run, read, export and put away evaluations."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from evalsite.cli import open_workspace, options
from evalsite.cli.advice import as_command
from evalsite.cli.output.terminal import print_json
from evalsite.console import printable, say
from gauges.core.errors import Refused
from gauges.core.jsontext import fields_of

if TYPE_CHECKING:
    from runs.results.evaluation_results import CaseKind


def _if_given(context: click.Context, option: click.Parameter, value: int) -> int | None:
    return None if context.get_parameter_source("repeats") is ParameterSource.DEFAULT else value


def _by_name(checks: tuple[str, ...]) -> dict[str, str]:
    named: dict[str, str] = {}
    for text in checks:
        name, _, check = text.partition("=") if "=" in text else (text, "", text)
        if named.setdefault(name, check) != check:
            raise click.UsageError(f"--check gives the name {name} to both {named[name]} and {check}.")
    return named


def _bar(text: str | None) -> float | str | None:
    try:
        return None if text is None else float(text)
    except ValueError:
        return text


@click.command("eval")
@click.argument("programs", metavar="PROGRAM...", nargs=-1, required=True)
@click.option("--dataset", required=True, metavar="NAME", help="The dataset, at its current version.")
@click.option(
    "--model",
    "models",
    metavar="PROVIDER/MODEL",
    multiple=True,
    help="Run each prompt program on this model in place of its own. Repeatable.",
)
@options.split
@options.gauges
@options.metrics
@click.option(
    "--check",
    "checks",
    metavar="[NAME=]CHECK",
    multiple=True,
    help="A common check to judge by, such as equals, contains, number or label. Repeatable.",
)
@click.option("--reference", metavar="FIELD", help="The field that --check expects, if the reference has several.")
@click.option("--output", metavar="FIELD", help="The field of the output that --check judges.")
@click.option(
    "--bar",
    metavar="BAR",
    help='The bar of --check, for this evaluation alone: a least mean, or such as "macro_f1 at least 0.8".',
)
@click.option(
    "--repeats",
    type=int,
    default=1,
    callback=_if_given,
    help="Passes over the cases. Without it, 1, or all that a recorded program holds.",
)
@click.option("--seed", type=int, default=0, show_default=True, help="Seeds the sample, and the order of the cases.")
@click.option("--sample", type=int, metavar="N", help="Only N cases drawn by the seed, the same for every program.")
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
    programs: tuple[str, ...],
    models: tuple[str, ...],
    checks: tuple[str, ...],
    reference: str | None,
    output: str | None,
    bar: str | None,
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

    With no gauge, metric or check named, every free gauge that fits judges, and so do the baseline's.
    Exits 1 if a bar is missed or incomplete, on a regression, or if work stops early.

    Several programs or models make a set of variants, which run together and are ranked.
    That exits 1 if no variant meets all its bars, or if work stops early.
    """
    if against is None and (vary or shared_cases or max_drop is not None):
        raise click.UsageError("--max-drop, --vary and --shared-cases need --against.")
    if not checks and (reference, output, bar) != (None, None, None):
        raise click.UsageError("--reference, --output and --bar need --check. A gauge declares its own.")
    models = tuple(name for text in models for name in [each for each in text.split(",") if each.strip()] or [text])
    is_gated = against is not None or junit or summary
    if is_gated and (len(set(programs)) > 1 or len(set(models)) > 1):
        raise click.UsageError("--against, --junit and --summary gate one variant. Name one program and one model.")
    open_workspace()
    from evalsite.cli.output.evaluations import explain_stop
    from evalsite.cli.output.progress import finish, progress_line
    from runs.actions.check_gauges import Checks, checks_for_command
    from runs.actions.plans import EvaluationRequest
    from runs.actions.sets import SetRequest, start_set
    from runs.comparisons.ci_gate import CiRules

    request = EvaluationRequest(programs[0], model=next(iter(models), None), **asked)
    wanted = Checks(_by_name(checks), reference, output, _bar(bar))
    if not is_gated:
        whole = SetRequest(request, programs, models, checks_for_command(wanted, request.dataset))
        finish(start_set(whole, attended=True)[0], as_json)
    from evalsite.cli.output.comparisons import print_gate, write_gate, write_refusal
    from runs.actions.ci_gate import evaluate_for_gate

    try:
        rules = CiRules(bool(vary), shared_cases, max_drop, "--max-drop")
        baseline = None if against is None else options.id_or_file(against)
        with progress_line() as progress:
            gate = evaluate_for_gate(request, baseline, rules, progress, checks_for_command(wanted, request.dataset))
    except Refused as refusal:
        write_refusal(refusal, junit, summary)
        raise
    explain_stop(gate.results.evaluation)
    write_gate(gate, junit, summary)
    print_gate(gate, as_json)
    sys.exit(gate.exit_code)


@click.command()
@click.argument("id")
@options.spend_cap
@click.option("--no-spend-cap", is_flag=True, help="Remove its cap, and go on whatever that costs.")
@options.as_json
def resume(id: str, spend_cap: float | None, no_spend_cap: bool, as_json: bool) -> None:
    """Go on with an evaluation that stopped, and with its set. No finished case runs again."""
    open_workspace()
    from evalsite.cli.output.progress import finish
    from runs.actions import evaluations
    from runs.results.evaluations import find_evaluation

    evaluations.resume(evaluation := find_evaluation(id), spend_cap=spend_cap, remove_cap=no_spend_cap, attended=True)
    finish(evaluation, as_json)


@click.command()
@click.argument("id")
@options.spend_cap
@options.as_json
def retry(id: str, spend_cap: float | None, as_json: bool) -> None:
    """Attempt an evaluation's program errors and judge errors again."""
    open_workspace()
    from evalsite.cli.output.progress import finish
    from runs.actions.evaluations import outdated_warning, retry_errors
    from runs.results.evaluations import find_evaluation

    count = retry_errors(evaluation := find_evaluation(id), spend_cap=spend_cap, attended=True)
    if outdated := outdated_warning(evaluation):
        say(f"Warning: {outdated[0]} {as_command(outdated[1])}")
    say(f"Attempting {count:,} of {evaluation.total:,} runs again.")
    finish(evaluation, as_json)


@click.command()
@click.argument("id")
@options.gauges
@options.metrics
@click.option("--new-edition", is_flag=True, help="Judge by edition 2 of the metrics that it warns about.")
@options.spend_cap
@options.as_json
def rescore(
    id: str,
    gauges: tuple[str, ...],
    metrics: tuple[str, ...],
    new_edition: bool,
    spend_cap: float | None,
    as_json: bool,
) -> None:
    """Judge an evaluation's stored outputs again, as a new evaluation. The program is not called."""
    if new_edition and (gauges or metrics):
        raise click.UsageError("--new-edition chooses the gauges itself, so leave out --gauge and --metric.")
    open_workspace()
    from evalsite.cli.output.progress import finish
    from runs.actions import editions, evaluations
    from runs.results.evaluations import find_evaluation

    source = find_evaluation(id)
    if new_edition:
        rescored = editions.rescore_in_new_edition(source, spend_cap=spend_cap, attended=True)
    else:
        rescored = evaluations.rescore(source, gauges=gauges, metrics=metrics, spend_cap=spend_cap, attended=True)
    finish(rescored, as_json)


@click.command("list")
@click.option("--archived", is_flag=True, help="List the archived ones instead.")
@options.as_json
def list_evaluations(archived: bool, as_json: bool) -> None:
    """List the evaluations, newest first."""
    open_workspace()
    from evalsite.cli.output.evaluation_list import print_evaluations
    from runs.actions.workspace import recover_work
    from runs.results import evaluations

    recover_work()
    listed, baselines = evaluations.list_evaluations("archived" if archived else "current"), evaluations.baseline_ids()
    if as_json:
        print_json(
            [fields_of(evaluations.evaluation_entry(each)) | {"baseline": each.pk in baselines} for each in listed]
        )
    else:
        print_evaluations(list(listed), baselines)


@click.command()
@click.argument("id")
@click.option(
    "--group-by", metavar="PATH", help="A field of the cases such as meta.category, output.FIELD or gauge.NAME."
)
@click.option("--only", type=click.Choice(["failed", "errors", "flaky"]), help="List these cases, each with one run.")
@click.option("--gauge", metavar="NAME", help="The gauge that --only and the order of the groups go by.")
@options.as_json
def show(id: str, group_by: str | None, only: "CaseKind | None", gauge: str | None, as_json: bool) -> None:
    """Show an evaluation's readings.

    Without --gauge, errors count from every gauge, and the rest goes by the evaluation's lead gauge.
    """
    open_workspace()
    from evalsite.cli.output.cases import print_cases
    from evalsite.cli.output.evaluations import explain_stop, print_evaluation
    from runs.actions.workspace import recover_work
    from runs.results.evaluation_results import EvaluationResults
    from runs.results.evaluations import find_evaluation

    recover_work()
    results = EvaluationResults(find_evaluation(id))
    case_ids = list(results.case_ids(only, gauge)) if only else []
    if as_json:
        print_json(fields_of(results.details(group_by, gauge)) | ({"case_ids": case_ids} if only else {}))
        return
    print_evaluation(results, group_by, gauge)
    if only:
        print_cases(results, only, gauge)
    explain_stop(results.evaluation)


@click.command()
@click.argument("id")
@options.as_json
def cancel(id: str, as_json: bool) -> None:
    """Stop an evaluation, and its set. What has finished is kept."""
    open_workspace()
    from evalsite.cli.output.evaluations import explain_stop
    from runs.actions import evaluations
    from runs.results.evaluations import evaluation_entry, find_evaluation

    evaluations.cancel(evaluation := find_evaluation(id))
    explain_stop(evaluation)
    if as_json:
        print_json(evaluation_entry(evaluation))


@click.command()
@click.argument("id", required=False)
@click.option("--dataset", metavar="NAME", help="Export this dataset's cases instead, as jsonl or csv.")
@click.option(
    "--format",
    type=click.Choice(["jsonl", "csv", "html", "bundle"]),
    default="jsonl",
    show_default=True,
    help="A bundle is a whole evaluation, for --against.",
)
@click.option("--group-by", metavar="PATH", help="Add a table of groups to the HTML report.")
@click.option("--gauge", metavar="NAME", help="The gauge that the HTML report's order and failed cases go by.")
@click.option("--output", "-o", type=options.NEW_FILE, help="Write to this file, not to stdout.")
def export(
    id: str | None, dataset: str | None, format: str, group_by: str | None, gauge: str | None, output: Path | None
) -> None:
    """Write out an evaluation's runs, a report or a bundle, or a dataset's cases."""
    if (id is None) == (dataset is None):
        raise click.UsageError("Give either an evaluation's ID or --dataset NAME.")
    if (group_by or gauge) and format != "html":
        raise click.UsageError(f"{'--group-by' if group_by else '--gauge'} needs --format html.")
    open_workspace()
    from evalsite.cli.output.evaluations import warn_of_unfiled
    from runs.reports.exports import export_dataset, export_evaluation
    from runs.results.datasets import find_version
    from runs.results.evaluations import find_evaluation

    if id is None:
        exported = export_dataset(find_version(dataset or ""), format)
    else:
        exported = export_evaluation(evaluation := find_evaluation(id), format, group_by=group_by, gauge=gauge)
        if evaluation.done < evaluation.total:
            say(f"Warning: only {evaluation.done:,} of its {evaluation.total:,} runs are done.")
        elif format == "bundle":
            warn_of_unfiled(evaluation)
    on_terminal = output is None and sys.stdout.isatty()
    with click.open_file(output or "-", "wb") as file:
        for chunk in exported.chunks:
            file.write(printable(chunk.decode().replace("\r\n", "\n")).encode() if on_terminal else chunk)


@click.command()
@click.argument("id")
@click.option("--undo", is_flag=True, help="Bring it back.")
@options.as_json
def archive(id: str, undo: bool, as_json: bool) -> None:
    """Hide an evaluation from lists. Its evidence stays."""
    open_workspace()
    from runs.actions.evaluations import set_archived
    from runs.results.evaluations import evaluation_entry, find_evaluation

    set_archived(evaluation := find_evaluation(id), not undo)
    say(f"{evaluation.called} is {'listed again' if undo else 'archived'}.")
    if as_json:
        print_json(fields_of(evaluation_entry(evaluation)) | {"archived": evaluation.archived})


@click.command()
@click.argument("id")
@click.option("--yes", is_flag=True, help="Do not ask.")
@options.as_json
def delete(id: str, yes: bool, as_json: bool) -> None:
    """Remove an evaluation and the runs that it made, for good."""
    open_workspace()
    from runs.actions.deleting import delete_evaluation
    from runs.reports.wording import title
    from runs.results.evaluations import baseline_ids, find_evaluation

    evaluation = find_evaluation(id)
    number, role = evaluation.pk, " It is a baseline." if evaluation.pk in baseline_ids() else ""
    if not yes:
        click.echo(printable(f"{title(evaluation)}.{role} Delete it for good? [y/N] "), nl=False, err=True)
        if sys.stdin.readline().strip().lower() not in ("y", "yes"):
            raise Refused("Nothing was deleted. Answer y, or add --yes.")
    delete_evaluation(evaluation)
    say(f"Evaluation {number} is deleted.")
    if as_json:
        print_json({"deleted": number})
