"""Landlock with seccomp, which needs neither root nor an install."""

import os
import sys
from pathlib import Path

from gauges.core.sandbox import seccomp
from gauges.core.sandbox.access import OWN_PYTHON, Access, Process, Spawn

_LAUNCHER = Path(__file__).with_name("landlock_launcher.py")


def obstacle() -> str | None:
    if sys.platform != "linux":
        return "it needs Linux"
    if os.uname().machine not in seccomp.MACHINES or sys.maxsize < 2**32:
        return "it needs a 64-bit Python on x86-64 or Arm"
    return None


def start(arguments: list[str], access: Access, spawn: Spawn) -> Process:
    paths = [str(path) for path in (access.writable, *access.readable)]
    return spawn([*OWN_PYTHON, str(_LAUNCHER), *paths, "--", *arguments])
