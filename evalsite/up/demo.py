"""Putting the demo's files into a workspace. Run as a module, it takes the demo's tour there."""

import os
from pathlib import Path

from django.conf import settings

from evalsite.console import say
from evalsite.store import open_store
from gauges.core.errors import Refused, Unavailable

FOLDER = Path(__file__).resolve().parents[1] / "demo"
TOUR, MONTH = "tour.toml", "month.toml"
# Files in .evalsite/ that say how far the demo has come.
INSTALLED, TOURED, GENERATED = "demo-installed", "demo-toured", "demo-generated"


def install() -> None:
    """Only the first time: after that the files are the user's, to edit or delete."""
    from gauges.gauge_files import gauge_files

    if is_done(INSTALLED):
        return
    copied = (file for file in FOLDER.iterdir() if file.is_file() and file.name not in (TOUR, MONTH))
    files = {file.name: file.read_bytes() for file in copied}
    present = {name for name in files if os.path.lexists(settings.WORKSPACE / name)}
    theirs = {name for name in present if not _holds(settings.WORKSPACE / name, files[name])} - {"README.md"}
    theirs |= set(gauge_files(settings.WORKSPACE)) - set(files)
    if theirs:
        raise Refused(
            f"The demo needs an empty workspace, and {settings.WORKSPACE} has {', '.join(sorted(theirs)[:3])}. "
            "Run `evalsite up --demo` in a new folder, or leave out --demo."
        )
    for name in files.keys() - present:
        (settings.WORKSPACE / name).write_bytes(files[name])
    (settings.STATE / INSTALLED).touch()


def is_done(*stages: str) -> bool:
    return all((settings.STATE / stage).exists() for stage in stages)


def _holds(path: Path, content: bytes) -> bool:
    return path.is_file() and path.stat().st_size == len(content) and path.read_bytes() == content


if __name__ == "__main__":
    open_store()
    from evalsite.up.tour import run_tour

    try:
        run_tour()
    except (Refused, Unavailable) as refusal:
        say(f"The demo stopped, and goes on at the next start. {refusal}")
