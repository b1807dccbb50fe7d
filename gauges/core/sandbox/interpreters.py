"""The installed programs that a command needs, and the paths that they read."""

import ast
import functools
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

from gauges.core.commands import resolve_executable
from gauges.core.errors import Refused
from gauges.core.sandbox.access import installation
from gauges.core.sourcefiles import is_python

_QUESTION = """
import site, sys
try:
    import _ctypes
    can_fork = sys.version_info >= (3, 9) and sys.implementation.name == "cpython"
except ImportError:
    can_fork = False
user = (site.USER_BASE, site.USER_SITE) if site.ENABLE_USER_SITE else ("", "")
print(ascii((sys.executable, sys.prefix, sys.base_prefix, user, can_fork)))
"""


@dataclass(frozen=True)
class Interpreter:
    """`user_base` is where `pip install --user` puts this Python's packages."""

    executable: str
    paths: tuple[Path, ...]
    user_base: str = ""
    can_fork: bool = False


def find(name: str, workspace: Path) -> Interpreter:
    executable = resolve_executable(name, workspace)
    if is_python(executable):
        return _ask_python(executable)
    real = Path(executable).resolve()
    beside = installation(real.parent.parent) if real.parent.name == "bin" else []
    # An installed command, such as pytest, may be a script for the Python beside it.
    if (python := real.with_name("python3")).exists() and real.parent.with_name("pyvenv.cfg").exists():
        beside += _ask_python(str(python)).paths
    return Interpreter(executable, (Path(executable), *beside))


@functools.cache
def _ask_python(executable: str) -> Interpreter:
    question = [executable, "-E", "-c", _QUESTION]
    try:
        answer = subprocess.run(question, cwd="/", input="", capture_output=True, text=True, timeout=30, check=True)
        real, prefix, base, (user_base, user_site), can_fork = ast.literal_eval(answer.stdout.splitlines()[-1])
    except (OSError, subprocess.SubprocessError, ValueError, SyntaxError, IndexError) as fault:
        raise Refused(f"{executable} does not start as Python 3: {getattr(fault, 'stderr', None) or fault}") from None
    paths = (Path(real), *installation(prefix), *installation(base))
    if os.path.isdir(user_site):
        return Interpreter(real, (*paths, Path(user_site)), user_base, can_fork)
    return Interpreter(real, paths, can_fork=can_fork)
