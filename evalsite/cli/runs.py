"""The commands that make and list live runs."""

import sys
from pathlib import Path

import click

from evalsite.cli import open_workspace, options
from evalsite.cli.output.terminal import print_json, tell
from gauges.core.jsontext import JSON, loads
from gauges.core.wording import counted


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
    from runs.results.runs import whole_run

    made = whole_run(run_live(program=program, input=input, scenario=scenario, reference=reference))
    (print_json if as_json else print_run)(made)


@click.command()
@click.argument("file", type=options.FILE)
@options.as_json
def ingest(file: Path, as_json: bool) -> None:
    """Store the live runs in FILE, and score them. A run whose id is known is left out."""
    open_workspace()
    from runs.actions.runs import import_runs

    sent = import_runs(file)
    known = sum(sent.duplicate)
    if as_json:
        print_json({"ids": sent.ids, "stored": sent.stored, "duplicates": known})
    else:
        tell(
            f"Stored and scored {counted(sent.stored, 'run')}." + (f" {known:,} had been sent before." if known else "")
        )


@click.command("runs")
@options.only_program
@click.option("--limit", type=click.IntRange(1, 10_000), default=20, show_default=True, help="How many to list.")
@click.option("--tool", default="", metavar="NAME", help="Only those that called this tool.")
@click.option("--failed-step", is_flag=True, help="Only those in which a step, or that tool, failed.")
@options.as_json
def list_runs(program: str | None, limit: int, tool: str, failed_step: bool, as_json: bool) -> None:
    """List the latest live runs."""
    open_workspace()
    from evalsite.cli.output.runs import print_runs
    from runs.results.pins import list_pins
    from runs.results.run_search import latest_live_runs

    found = latest_live_runs(program, limit, tool=tool, failed_step=failed_step)
    if as_json:
        print_json(list(found.entries()))
    else:
        print_runs(list(found.rows()), {pin.run: pin.name for pin in list_pins()})
