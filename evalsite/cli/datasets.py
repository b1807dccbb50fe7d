"""The command that imports a dataset."""

import shlex
from collections.abc import Callable
from pathlib import Path

import click

from evalsite.cli import open_workspace, options
from evalsite.cli.output.terminal import print_json, tell
from evalsite.console import say
from gauges.core.errors import Refused
from gauges.core.tables.layout import stated_layout


def field_list(context: click.Context, option: click.Parameter, given: tuple[str, ...]) -> list[str] | None:
    return [field.strip() for text in given for field in text.split(",") if field.strip()] if given else None


def layout_options(command: Callable[..., None]) -> Callable[..., None]:
    rows = click.option("--rows", metavar="PATH", help="Where nested rows are, such as data.paragraphs.qas.")
    columns = click.option("--columns", metavar="NAME,…", multiple=True, help="The columns of a file with no header.")
    encoding = click.option("--encoding", metavar="NAME", help="That of a text file, such as windows-1252.")
    where = click.option("--where", metavar="FIELD=VALUE", multiple=True, help="Only such rows. Repeatable.")
    return rows(columns(encoding(where(command))))


def repeat_options(command: Callable[..., None]) -> Callable[..., None]:
    repeat = click.option(
        "--repeat", metavar="FIELD", help="The field that tells a case's repeats apart, such as trial."
    )
    fact = click.option(
        "--fact",
        metavar="FIELD,…",
        multiple=True,
        callback=field_list,
        help="Each repeat's facts. Without it, the fields that differ between repeats.",
    )
    return repeat(fact(command))


@click.command("import")
@click.argument("file", type=options.FILE)
@click.option("--name", required=True, metavar="NAME", help="The dataset's name.")
@click.option("--id", metavar="FIELD", help="The field with each case's id. Without one, the row's number.")
@click.option("--split", metavar="FIELD", help="The field with each case's split.")
@click.option("--input", metavar="FIELD,…", multiple=True, callback=field_list, help="What a program sees.")
@click.option("--reference", metavar="FIELD,…", multiple=True, callback=field_list, help="What only judges see.")
@click.option(
    "--output", metavar="[PROGRAM=]FIELD", multiple=True, help="Outputs that become a recorded program. Repeatable."
)
@repeat_options
@layout_options
@options.as_json
def import_dataset(
    file: Path,
    name: str,
    id: str | None,
    split: str | None,
    input: list[str] | None,
    reference: list[str] | None,
    output: tuple[str, ...],
    repeat: str | None,
    fact: list[str] | None,
    rows: str | None,
    columns: tuple[str, ...],
    encoding: str | None,
    where: tuple[str, ...],
    as_json: bool,
) -> None:
    """Make a dataset version from FILE.

    Fields with usual names are recognised, and those that are left become meta. A field within an object goes by
    its path, such as info.task.actions.
    """
    open_workspace()
    from gauges.core.tables.survey import Stated, Survey
    from runs.actions.datasets import choose_stated, import_with_outputs, program_replaying
    from runs.actions.resemblance import holds_only_outputs

    stated = Stated(id, split, input, reference, output, repeat, fact)
    layout = stated.reading(stated_layout(rows, columns, encoding, where))
    if input is None and (problem := holds_only_outputs(file, file.name, name, layout)):
        adding = f"evalsite outputs {shlex.quote(str(file))} --dataset {name}"
        raise Refused(f"{problem} To add them as a program: {adding}\nTo import it as cases, add --input FIELD,…")
    mapping, outputs, doubts = choose_stated(Survey.of(file, file.name, layout), stated)
    imported = import_with_outputs(
        file, name=name, mapping=mapping, file_name=file.name, outputs=outputs, layout=layout, doubts=doubts
    )
    version = imported.version
    for warning in imported.warnings:
        say(f"Warning: {warning}")
    if as_json:
        stored = {"version": version.number, "fingerprint": version.fingerprint, "created": imported.created}
        notes = {"previous_version": imported.previous_number, "warnings": imported.warnings}
        cases = {"cases": version.size, "splits": version.splits, "mapping": mapping, "programs": list(outputs)}
        print_json({"name": name, **stored, **notes, **cases, "repeats": imported.repeats, "facts": imported.facts})
        return
    tell(imported.sentence)
    tell(mapping.describe())
    if version.splits:
        tell("splits: " + ", ".join(f"{split} ({count:,})" for split, count in version.splits.items()))
    for note in imported.notes:
        tell(note)
    folded = {field: program for program, field in outputs.items() if mapping.repeat}
    for field in mapping.output:
        if program := folded.get(field) or program_replaying(field):
            tell(f"To evaluate the outputs in {field}: evalsite eval {program} --dataset {name}")
        else:
            declared = f'recorded = "meta.{field}"'
            tell(f"To evaluate the outputs in {field}, declare a program in evalsite.toml with {declared}.")
