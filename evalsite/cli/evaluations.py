"""The commands that read, export and put away evaluations."""

import sys
from pathlib import Path

import click

from evalsite.cli import options
from evalsite.cli.printing import print_json, print_table
from evalsite.console import printable, say
from evalsite.store import open_store


@click.command("list")
@click.option("--archived", is_flag=True, help="List the archived ones instead.")
@options.as_json
def list_evaluations(archived: bool, as_json: bool) -> None:
    """List the evaluations, newest first."""
    open_store()
    from runs.models import Baseline
    from runs.reports import wording
    from runs.results.evaluations import all_evaluations, brief, leading_readings, listed_evaluations
    from runs.work.leases import sweep

    sweep()
    evaluations = list(all_evaluations().filter(archived=True) if archived else listed_evaluations())
    baselines = set(Baseline.objects.values_list("evaluation", flat=True))
    entries = [brief(evaluation) | {"baseline": evaluation.pk in baselines} for evaluation in evaluations]
    if as_json:
        print_json(entries)
        return
    if not entries:
        say("There are none. `evalsite eval PROGRAM --dataset NAME` runs one.")
    rows = []
    for evaluation, entry in zip(evaluations, entries, strict=True):
        first = [
            ", ".join([f"{name} {wording.mean_text(name, reading)}", *wording.shortfalls(reading)])
            for name, reading in leading_readings(evaluation)
            if not evaluation.is_open
        ][:1]
        rows.append(
            [
                evaluation.pk,
                evaluation.status,
                f"{entry['program']} v{entry['program_version']}" if entry["program"] else "",
                f"{entry['dataset']} v{entry['dataset_version']}" if entry["dataset"] else "",
                evaluation.split or "",
                f"{evaluation.done:,}/{evaluation.total:,}",
                f"{evaluation.created_at.astimezone():%Y-%m-%d %H:%M}",
                "".join(first),
                "baseline" if entry["baseline"] else "",
            ]
        )
    print_table(("id", "status", "program", "dataset", "split", "runs", "started", "first gauge", ""), rows)


@click.command()
@click.argument("id")
@click.option("--group-by", metavar="PATH", help="A field of the cases, such as meta.category.")
@options.as_json
def show(id: str, group_by: str | None, as_json: bool) -> None:
    """Show an evaluation's readings."""
    open_store()
    from evalsite.cli import presenting, working
    from runs.results import evaluations as results
    from runs.work.leases import sweep

    sweep()
    evaluation = results.find_evaluation(id)
    if as_json:
        print_json(results.show(evaluation, group_by))
    else:
        presenting.print_evaluation(evaluation, group_by)
        working.explain_stop(evaluation)


@click.command()
@click.argument("id")
@options.as_json
def cancel(id: str, as_json: bool) -> None:
    """Stop an evaluation. What has finished is kept."""
    open_store()
    from evalsite.cli.working import explain_stop
    from runs.actions import evaluations as actions
    from runs.results.evaluations import brief, find_evaluation

    actions.cancel(evaluation := find_evaluation(id))
    explain_stop(evaluation)
    if as_json:
        print_json(brief(evaluation))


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
@click.option("--output", "-o", type=options.NEW_FILE, help="Write to this file, not to stdout.")
def export(id: str | None, dataset: str | None, format: str, group_by: str | None, output: Path | None) -> None:
    """Write out an evaluation's runs, a report or a bundle, or a dataset's cases."""
    if (id is None) == (dataset is None):
        raise click.UsageError("Give either an evaluation's ID or --dataset NAME.")
    if group_by and format != "html":
        raise click.UsageError("--group-by needs --format html.")
    open_store()
    from runs.datasets.cases import find_version
    from runs.reports.exports import export_dataset, export_evaluation
    from runs.results.evaluations import find_evaluation

    if id is None:
        exported = export_dataset(find_version(dataset or ""), format)
    else:
        exported = export_evaluation(evaluation := find_evaluation(id), format, group_by=group_by)
        if evaluation.done < evaluation.total:
            say(f"Warning: only {evaluation.done:,} of its {evaluation.total:,} runs are done.")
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
    open_store()
    from runs.actions.evaluations import set_archived
    from runs.results.evaluations import brief, find_evaluation

    set_archived(evaluation := find_evaluation(id), not undo)
    say(f"Evaluation {evaluation.pk} is {'listed again' if undo else 'archived'}.")
    if as_json:
        print_json(brief(evaluation) | {"archived": evaluation.archived})


@click.command()
@click.argument("id")
@click.option("--yes", is_flag=True, help="Do not ask.")
@options.as_json
def delete(id: str, yes: bool, as_json: bool) -> None:
    """Remove an evaluation and the runs that it made, for good."""
    open_store()
    from gauges.core.errors import Refused
    from runs.actions.evaluations import delete_evaluation
    from runs.reports.wording import title
    from runs.results.evaluations import find_evaluation
    from runs.work.leases import sweep

    sweep()
    evaluation = find_evaluation(id)
    number, role = evaluation.pk, " It is a baseline." if evaluation.baseline_of.exists() else ""
    if not yes:
        click.echo(printable(f"{title(evaluation)}.{role} Delete it for good? [y/N] "), nl=False, err=True)
        if sys.stdin.readline().strip().lower() not in ("y", "yes"):
            raise Refused("Nothing was deleted. Answer y, or add --yes.")
    delete_evaluation(evaluation)
    say(f"Evaluation {number} is deleted.")
    if as_json:
        print_json({"deleted": number})
