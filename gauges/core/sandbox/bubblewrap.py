"""bubblewrap: new namespaces, in which only the allowed paths exist."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from gauges.core.sandbox import seccomp
from gauges.core.sandbox.access import Access, Process, Spawn


def obstacle() -> str | None:
    return None if shutil.which("bwrap") else "bwrap is not on the PATH"


def start(arguments: list[str], access: Access, spawn: Spawn) -> Process:
    # As process 1, the command takes no signal from its descendants, and they all end with it.
    options = ["--unshare-all", "--as-pid-1", "--die-with-parent", "--new-session", "--cap-drop", "ALL"]
    scratch = str(access.writable)
    options += ["--proc", "/proc", "--dev", "/dev", *_mounts(access.readable)]
    options += ["--bind", scratch, scratch, "--bind", scratch, "/dev/shm", "--chdir", scratch]
    options += ["--remount-ro", "/proc", "--remount-ro", "/dev", "--remount-ro", "/"]
    with tempfile.TemporaryFile() as rules:
        if (machine := os.uname().machine) in seccomp.MACHINES:
            os.pwrite(rules.fileno(), seccomp.program(machine, spared=(), guard_metadata=False), 0)
            options += ["--seccomp", str(rules.fileno())]
        return spawn([shutil.which("bwrap"), *options, "--", *arguments], pass_fds=[rules.fileno()])


def _mounts(paths: tuple[Path, ...]) -> Iterator[str]:
    """Bind each real path, and make again the links that lead to it: interpreters find their library through them."""
    bound: list[Path] = []
    for real in sorted({path.resolve() for path in paths}):
        if not bound or not real.is_relative_to(bound[-1]):
            bound.append(real)
            yield from ("--ro-bind", str(real), str(real))
    for link in sorted({link for path in paths for link in _links(path)}):
        if not any(link.is_relative_to(folder) for folder in bound):
            yield from ("--symlink", os.readlink(link), str(link))


def _links(path: Path) -> Iterator[Path]:
    for step in (path, *path.parents):
        if step.is_symlink():
            link = step.parent.resolve() / step.name
            yield link
            yield from _links(link.parent / os.readlink(link))
