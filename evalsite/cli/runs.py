"""The commands that make and list live runs."""

import sys
from pathlib import Path

import click
from click.core import ParameterSource

from evalsite.cli import open_workspace, options
from evalsite.cli.output.terminal import print_json, tell
from gauges.core.jsontext import JSON, loads
from gauges.core.wording import counted

GROUPS_LISTED = 100


def _parsed(context: click.Context, option: click.Parameter, text: str | None) -> JSON:
    try:
        return None if text is None else loads(sys.stdin.read() if text == "-" else text)
    except ValueError as fault:
        raise click.BadParameter(f"""it is not JSON ({fault}). Write it like '{{"text": "…"}}'.""") from None


@click.command()
@click.argument("program")
@click.option("--input", required=True, metavar="JSON", callback=_parsed, help="An object, or - to read it from stdin.")
@click.option("--scenario", metavar="KEY", help="The key by which labels are looked up.")
@click.option("--reference", metavar="JSON", callback=_parsed, help="For the gauges that need one.")
@options.as_json
def run(program: str, input: JSON, scenario: str | None, reference: JSON, as_json: bool) -> None:
    """Run PROGRAM once, as a live run that its free gauges score."""
    open_workspace()
    from evalsite.cli.output.runs import print_run
    from runs.actions.runs import run_live
    from runs.results.runs import latest_verdicts, whole_run

    made = whole_run(run_live(program=program, input=input, scenario=scenario, reference=reference))
    if as_json:
        print_json(made)
    else:
        print_run(made, {name: found.passed for name, found in latest_verdicts(made.id).items()})


@click.command()
@click.argument("file", type=options.FILE)
@options.as_json
def ingest(file: Path, as_json: bool) -> None:
    """Store the live runs in FILE, and score them. A run whose id is known is left out."""
    open_workspace()
    from runs.actions.retention import past_retention
    from runs.actions.runs import import_runs

    sent = import_runs(file)
    known = sum(sent.duplicate)
    if as_json:
        print_json({"ids": sent.ids, "stored": sent.stored, "duplicates": known})
    else:
        tell(
            f"Stored and scored {counted(sent.stored, 'run')}." + (f" {known:,} had been sent before." if known else "")
        )
        if old := past_retention(sorted(set(sent.ids))):
            tell(f"Warning: [retention] is due to expire or remove {old:,} of them, since it counts from their start.")


def _prepare_search() -> None:
    from runs.actions.searching import update_index

    update_index(lambda runs: click.echo(f"Adding {counted(runs, 'run')} to the text index.", err=True))


@click.command("runs")
@options.only_program
@options.where
@options.since
@options.until
@click.option(
    "--limit",
    type=click.IntRange(1, 10_000),
    default=20,
    show_default=True,
    help=f"How many to list. Without it, {GROUPS_LISTED} groups are.",
)
@click.option("--search", default="", metavar="TEXT", help="Only those that hold this text.")
@click.option("--tool", default="", metavar="NAME", help="Only those that called this tool.")
@click.option("--failed-step", is_flag=True, help="Only those in which a step, or that tool, failed.")
@click.option(
    "--result",
    type=click.Choice(["passed", "failed", "scored", "error", "program_error", "judge_error", "skipped", "unjudged"]),
    help="Only those with this result, by any gauge or by --gauge.",
)
@click.option("--group-by", metavar="PATH", help="A table of groups, by a field such as meta.region, model or day.")
@click.option("--gauge", default="", metavar="NAME", help="The one gauge to read the groups or --result by.")
@click.option(
    "--sort",
    type=click.Choice(["worst", "best", "name", "size", "errors"]),
    help="The order of the groups: worst first.",
)
@options.as_json
def list_runs(
    program: str | None,
    where: tuple[tuple[str, str], ...],
    since: float | None,
    until: float | None,
    limit: int,
    search: str,
    tool: str,
    failed_step: bool,
    result: str | None,
    group_by: str | None,
    gauge: str,
    sort: str | None,
    as_json: bool,
) -> None:
    """List the latest live runs, or read them group by group."""
    if group_by and (search or tool or failed_step):
        flag = "--search" if search else "--tool" if tool else "--failed-step"
        raise click.UsageError(f"{flag} does not go with --group-by.")
    if group_by and result:
        raise click.UsageError("--result does not go with --group-by, whose table counts the passes and errors.")
    if not group_by and (sort or (gauge and not result)):
        raise click.UsageError("--sort needs --group-by." if sort else "--gauge needs --group-by or --result.")
    open_workspace()
    from evalsite.cli.output.runs import explain_no_runs, print_live_groups, print_runs
    from runs.results.live_groups import LiveGroups
    from runs.results.pins import list_pins
    from runs.results.run_search import RunFilter, latest_live_runs, search_runs
    from runs.results.scopes import RunScope

    scope = RunScope.of(program, provenance="live", since=since, until=until, where=where)
    if group_by:
        is_given = click.get_current_context().get_parameter_source("limit") != ParameterSource.DEFAULT
        groups = LiveGroups(scope, group_by, gauge, sort or "worst").details(0, limit if is_given else GROUPS_LISTED)
        (print_json if as_json else print_live_groups)(groups)
        if not (groups.total or as_json):
            explain_no_runs(scope)
        return
    if search:
        _prepare_search()
    if search or where or result or since is not None or until is not None:
        found = search_runs(RunFilter(scope, gauge, result or "", search, tool=tool, failed_step=failed_step), limit)
    else:
        found = latest_live_runs(program, limit, tool=tool, failed_step=failed_step)
    if as_json:
        print_json(found.entries()[:limit])
    else:
        print_runs(found.rows()[:limit], {pin.run: pin.name for pin in list_pins()})
        if not len(found.id_array):
            explain_no_runs(scope)
