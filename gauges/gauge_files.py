"""Finding the gauges that a workspace declares in files."""

import os
from collections.abc import Iterator
from pathlib import Path

from gauges.core.errors import Refused
from gauges.core.language import Declared, parse
from gauges.core.sourcefiles import read
from gauges.core.typed import decode

FOREIGN_FOLDERS = ("node_modules", "__pycache__", "site-packages")


def gauge_files(workspace: Path) -> list[str]:
    """The *.gauges files, leaving out hidden folders, installed packages and other workspaces within this one."""
    found = []
    for folder, inner, names in os.walk(workspace):
        if Path(folder) != workspace and {"evalsite.toml", "pyvenv.cfg", ".evalsite"} & {*names, *inner}:
            inner.clear()
            continue
        inner[:] = [name for name in inner if not name.startswith(".") and name not in FOREIGN_FOLDERS]
        found += [Path(folder, name) for name in names if name.endswith(".gauges") and not name.startswith(".")]
    return sorted(path.relative_to(workspace).as_posix() for path in found)


def declared_in_files(workspace: Path) -> Iterator[tuple[str, Declared]]:
    places: dict[str, str] = {}
    for file in gauge_files(workspace):
        for declared in parse(decode(read(workspace, file), file), file):
            name, place = declared.spec.name, f"{file}:{declared.line}"
            if name in places:
                raise Refused(f"{place}: gauge {name} is declared at {places[name]} already. Rename one of them.")
            places[name] = place
            yield file, declared
