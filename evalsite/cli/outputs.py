"""The command that adds a file of ids and outputs to a dataset."""

import shlex
from pathlib import Path

import click

from evalsite.cli import open_workspace, options
from evalsite.cli.datasets import layout_options, repeat_options
from evalsite.cli.output.terminal import print_json, tell
from gauges.core.tables.layout import stated_layout


@click.command("outputs")
@click.argument("file", type=options.FILE)
@click.option("--dataset", required=True, metavar="NAME", help="The dataset whose cases the outputs answer.")
@click.option("--program", metavar="NAME", help="The program's name. Without it, the file's or the column's.")
@click.option("--id", metavar="FIELD", help="The field with each case's id. With \"\", rows are in the cases' order.")
@click.option(
    "--output", "fields", metavar="[PROGRAM=]FIELD", multiple=True, help="A field that holds outputs. Repeatable."
)
@click.option("--check", is_flag=True, help="Say what would match, and store nothing.")
@repeat_options
@layout_options
@options.as_json
def add_outputs(
    file: Path,
    dataset: str,
    program: str | None,
    id: str | None,
    fields: tuple[str, ...],
    check: bool,
    repeat: str | None,
    fact: list[str] | None,
    rows: str | None,
    columns: tuple[str, ...],
    encoding: str | None,
    where: tuple[str, ...],
    as_json: bool,
) -> None:
    """Add the outputs in FILE to a dataset, as a recorded program.

    The dataset gets no new version. Several fields make several programs, unless they are given the same one.
    """
    open_workspace()
    from runs.actions.outputs import Outputs, reading
    from runs.results.datasets import find_version

    layout = reading(stated_layout(rows, columns, encoding, where), [id, repeat], fields, fact)
    outputs = Outputs(file, file.name, find_version(dataset), layout)
    plan = outputs.plan_stated(id=id, outputs=fields, program=program, repeat=repeat, facts=fact)
    added = plan.report if check else outputs.add(plan)
    if as_json:
        print_json(added)
        return
    for line in [*added.sentences, *(f"Warning: {text}" for text in added.warnings)]:
        tell(line)
    for each in () if check else added.programs:
        split = f" --split {shlex.quote(each.split)}" if each.split else ""
        tell(f"To evaluate it: evalsite eval {each.name} --dataset {dataset}{split}")
