"""Measuring and removing a folder that a sandboxed process has filled, however deep or locked it is."""

import contextlib
import itertools
import os
import stat
from collections.abc import Iterator
from pathlib import Path

MOST_OPEN_FOLDERS = 200


class TooTangled(Exception):
    """Walking on would hold too many folders open."""


def remove(folder: Path) -> None:
    """Each inner folder is first moved to the top, so neither paths nor the stack grow with the depth."""
    names = (folder / str(number) for number in itertools.count())
    pending = [folder]
    while pending:
        current = pending.pop()
        with contextlib.suppress(OSError):
            for entry in list(os.scandir(current)):
                if entry.is_dir(follow_symlinks=False):
                    os.chmod(entry.path, 0o700)
                    pending.append(Path(entry.path).rename(next(names)))
                else:
                    os.unlink(entry.path)
            if current != folder:
                current.rmdir()
    with contextlib.suppress(OSError):
        folder.rmdir()


def contents(folder: Path) -> Iterator[os.stat_result]:
    """All that lies beneath it, on Linux. The process may be changing it meanwhile, so no link is ever followed."""
    # Each open folder, with the inner ones that are still to be seen.
    levels = [(os.open(folder.parent, os.O_PATH), [folder.name])]
    try:
        while levels:
            parent, names = levels[-1]
            opened = _open(names.pop(), parent) if names else None
            if not names:
                os.close(levels.pop()[0])
            if opened is None:
                continue
            inner: list[str] = []
            levels.append((opened, inner))
            if len(levels) > MOST_OPEN_FOLDERS:
                raise TooTangled
            with contextlib.suppress(OSError), os.scandir(opened) as entries:
                for entry in entries:
                    with contextlib.suppress(OSError):
                        found = entry.stat(follow_symlinks=False)
                        if stat.S_ISDIR(found.st_mode):
                            inner.append(entry.name)
                        yield found
    finally:
        for descriptor, _ in levels:
            os.close(descriptor)


def _open(name: str, parent: int) -> int | None:
    """None if it has gone. A folder that cannot be listed is made so that it can."""
    with contextlib.suppress(OSError):
        handle = os.open(name, os.O_PATH | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=parent)
        try:
            if (mode := stat.S_IMODE(os.fstat(handle).st_mode)) & 0o500 != 0o500:
                os.chmod(f"/proc/self/fd/{handle}", mode | 0o500)
            return os.open(".", os.O_RDONLY, dir_fd=handle)
        finally:
            os.close(handle)
    return None
