"""The commands that fill a workspace."""

import os
import sys
from dataclasses import asdict
from pathlib import Path

import click

from evalsite.cli import REFUSED, options
from evalsite.cli.printing import print_json, tell
from evalsite.console import say
from evalsite.store import open_store
from gauges.core.errors import Refused

STARTER = Path(__file__).resolve().parents[1] / "starter"
NEXT_STEPS = (
    "evalsite eval triage --dataset tickets",
    "evalsite show 1 --group-by category",
    """evalsite run triage --input '{"ticket": "Checkout is down"}'""",
    "evalsite gauges",
    "evalsite up",
)


@click.command()
@options.as_json
def init(as_json: bool) -> None:
    """Write a starter workspace: a program, some cases and a gauge. Nothing is overwritten."""
    from django.conf import settings

    os.environ["DJANGO_SETTINGS_MODULE"] = "evalsite.settings"
    folder = settings.WORKSPACE
    files = {file.name: file.read_bytes() for file in sorted(STARTER.iterdir()) if file.is_file()}
    present = [name for name in files if os.path.lexists(folder / name)]
    if theirs := [
        name for name in present if not (folder / name).is_file() or (folder / name).read_bytes() != files[name]
    ]:
        raise Refused(f"{folder} has its own {', '.join(theirs)}, so nothing was written. Run `init` in a new folder.")
    folder.mkdir(parents=True, exist_ok=True)
    written = [name for name in files if name not in present]
    for name in written:
        with (folder / name).open("xb") as file:
            file.write(files[name])
    open_store()
    from runs.models import Evaluation

    following = (Evaluation.objects.order_by("-id").values_list("id", flat=True).first() or 0) + 1
    steps = [step.replace("show 1", f"show {following}") for step in NEXT_STEPS]
    if as_json:
        print_json({"written": written, "next": steps})
        return
    tell(f"Wrote {', '.join(written)}." if written else "The starter's files are here already.")
    tell()
    tell("Next:", bold=True)
    for step in steps:
        tell(f"  {step}")


@click.command()
@click.option("--check", is_flag=True, help="Only check them, and store nothing.")
@options.as_json
def sync(check: bool, as_json: bool) -> None:
    """Load evalsite.toml and the *.gauges files."""
    open_store()
    from runs.actions import sync as actions

    report = actions.sync(check)
    for label, texts in (("Warning", report.warnings), ("Error", report.errors)):
        for text in texts:
            say(f"{label}: {text}")
    if as_json:
        print_json({"ok": not report.errors} | asdict(report))
    elif report.changes or not report.errors:
        for line in report.changes or ["The declarations are in order." if check else "Nothing has changed."]:
            tell(line)
    sys.exit(REFUSED if report.errors else 0)


def _fields(context: click.Context, option: click.Parameter, given: tuple[str, ...]) -> list[str] | None:
    return [field.strip() for text in given for field in text.split(",") if field.strip()] if given else None


@click.command("import")
@click.argument("file", type=options.FILE)
@click.option("--name", required=True, metavar="NAME", help="The dataset's name.")
@click.option("--id", metavar="FIELD", help="The field with each case's id. Without one, the row's number.")
@click.option("--split", metavar="FIELD", help="The field with each case's split.")
@click.option("--input", metavar="FIELD,…", multiple=True, callback=_fields, help="What a program sees.")
@click.option("--reference", metavar="FIELD,…", multiple=True, callback=_fields, help="What only judges see.")
@options.as_json
def import_dataset(
    file: Path,
    name: str,
    id: str | None,
    split: str | None,
    input: list[str] | None,
    reference: list[str] | None,
    as_json: bool,
) -> None:
    """Make a dataset version from FILE.

    Fields with usual names are recognised, and those that are left become meta.
    """
    open_store()
    from runs.actions.datasets import program_replaying
    from runs.datasets.importing import import_file, mapping_for

    mapping = mapping_for(file, id=id, split=split, input=input, reference=reference)
    imported = import_file(file, name=name, mapping=mapping)
    version = imported.version
    if as_json:
        stored = {"version": version.number, "fingerprint": version.fingerprint, "created": imported.created}
        print_json(
            {"name": name} | stored | {"cases": version.size, "splits": version.splits, "mapping": asdict(mapping)}
        )
        return
    tell(imported.sentence)
    tell(mapping.describe())
    if version.splits:
        tell("splits: " + ", ".join(f"{split} ({count:,})" for split, count in version.splits.items()))
    for field in mapping.output:
        if program := program_replaying(field):
            tell(f"To evaluate the outputs in {field}: evalsite eval {program} --dataset {name}")
        else:
            declared = f'recorded = "meta.{field}"'
            tell(f"To evaluate the outputs in {field}, declare a program in evalsite.toml with {declared}.")
