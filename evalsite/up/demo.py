"""Putting the demo's files into a workspace."""

import os
from pathlib import Path

from django.conf import settings

from gauges.core.errors import Refused

FOLDER = Path(__file__).resolve().parents[1] / "demo"
TOUR = "tour.toml"


def install() -> None:
    """Only the first time: after that the files are the user's, to edit or delete."""
    from gauges.gauge_files import gauge_files

    if (installed := settings.STATE / "demo-installed").exists():
        return
    files = {file.name: file.read_bytes() for file in FOLDER.iterdir() if file.is_file() and file.name != TOUR}
    present = {name for name in files if os.path.lexists(settings.WORKSPACE / name)}
    theirs = {name for name in present if not _holds(settings.WORKSPACE / name, files[name])} - {"README.md"}
    if theirs := sorted(theirs | (set(gauge_files(settings.WORKSPACE)) - set(files))):
        raise Refused(
            f"The demo needs an empty workspace, and {settings.WORKSPACE} has {', '.join(theirs[:3])}. "
            "Run `evalsite up --demo` in a new folder, or leave out --demo."
        )
    for name in files.keys() - present:
        (settings.WORKSPACE / name).write_bytes(files[name])
    installed.touch()


def _holds(path: Path, content: bytes) -> bool:
    return path.is_file() and path.stat().st_size == len(content) and path.read_bytes() == content
