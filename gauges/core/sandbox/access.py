"""What a sandboxed process may read and write."""

import glob
import os
import subprocess
import sys
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

Process: TypeAlias = "subprocess.Popen[bytes]"
Spawn: TypeAlias = Callable[..., Process]

# The interpreter behind evalsite's own virtual environment, for scripts that need only the standard library.
OWN_PYTHON = (os.path.realpath(getattr(sys, "_base_executable", sys.executable)), "-I", "-S")

_SYSTEM = (
    "/usr /bin /sbin /lib /lib32 /lib64 /nix/store /home/linuxbrew/.linuxbrew/Cellar /home/linuxbrew/.linuxbrew/opt "
    "/home/linuxbrew/.linuxbrew/lib /etc/alternatives /etc/ld.so.cache /etc/localtime /etc/mime.types "
    "/etc/ssl/openssl.cnf /etc/python3* /etc/java* /sys/devices/system/cpu"
)
_MACOS = (
    "/usr /bin /sbin /System/Library /System/Cryptexes /System/Volumes/Preboot/Cryptexes /Library/Apple "
    "/Library/Frameworks /Library/Developer/CommandLineTools /opt/homebrew/Cellar /opt/homebrew/opt /opt/homebrew/lib "
    "/opt/homebrew/etc/openssl* /opt/local/lib /nix/store /private/var/db/timezone /private/var/select"
)
# Never a whole prefix: that may be a home folder.
_PREFIX_PARTS = ("bin", "lib", "lib64", "libexec", "share/zoneinfo", "pyvenv.cfg")


@dataclass(frozen=True)
class Access:
    readable: tuple[Path, ...]
    writable: Path


def installation(prefix: str | Path) -> list[Path]:
    """The parts of an installed interpreter that running it needs."""
    return [Path(prefix, part) for part in _PREFIX_PARTS]


def system_paths() -> list[Path]:
    patterns = (_MACOS if sys.platform == "darwin" else _SYSTEM).split()
    found = [Path(path) for pattern in patterns for path in glob.glob(pattern)]
    return [*found, Path(OWN_PYTHON[0]), *installation(sys.base_prefix)]


def around(workspace: Path, paths: Iterable[Path]) -> Iterator[Path]:
    """The paths that exist, with the workspace cut out of any that holds it, as /usr holds /usr/src/app."""
    for path in paths:
        real = Path(os.path.realpath(path))
        if not workspace.is_relative_to(real):
            if os.path.exists(real):
                yield path
        elif real != workspace:
            # A link is left out here, since it could lead anywhere, the workspace included.
            yield from around(workspace, (child for child in real.iterdir() if not child.is_symlink()))
