"""The commands that start a workspace and load its files."""

import os
import sys
from dataclasses import asdict
from pathlib import Path

import click

from evalsite.cli import REFUSED, open_workspace, options
from evalsite.cli.output.terminal import print_json, tell
from evalsite.console import say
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
    open_workspace()
    from runs.results.evaluations import last_evaluation_id

    following = last_evaluation_id() + 1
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
    open_workspace()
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
