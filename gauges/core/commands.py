"""Commands: their arguments, the allow-list, and the executable that a name means."""

import functools
import json
import os
import shlex
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path

from gauges.core.errors import Action, Advice, Refused

VERSION_MANAGERS = ("pyenv", "asdf", "mise", "nodenv", "rbenv")


class NotAllowed(Refused):
    """`line` is the line of evalsite.toml that would allow the command, beside what is allowed already."""

    def __init__(self, command: str, line: str) -> None:
        advice = Advice(
            Action.EDIT_CONFIG, "To allow it, put this atop evalsite.toml, in place of any exec_allow line", lines=line
        )
        super().__init__(f"The command `{command}` is not allowed.", advice=[advice])
        self.line = line


def split(command: str) -> list[str]:
    """Quotes and backslashes work as in a shell. Nothing else does: `;`, `|`, `$` and `*` are plain text."""
    if "\0" in command:
        raise Refused("A command cannot hold a NUL character.")
    try:
        arguments = shlex.split(command)
    except ValueError as fault:
        raise Refused(f"The command `{command}` is badly quoted: {str(fault).lower()}.") from None
    if not arguments or not arguments[0]:
        raise Refused("The command is empty.")
    return arguments


def is_allowed(command: str, allow: Sequence[str]) -> bool:
    arguments = split(command)
    return any(_allows(entry.strip(), arguments) for entry in allow)


def require_allowed(command: str, allow: Sequence[str]) -> None:
    if is_allowed(command, allow):
        return
    # A final * is quoted, or the suggested entry would allow more than this command.
    entry = shlex.join(split(command)) if command.strip().endswith("*") else command.strip()
    raise NotAllowed(command, f"exec_allow = {json.dumps([*allow, entry], ensure_ascii=False)}")


def _allows(entry: str, arguments: list[str]) -> bool:
    if not entry:
        return False
    expected = split(entry)
    if not entry.endswith("*"):
        return arguments == expected
    *whole, last = expected
    start = last.removesuffix("*")
    if arguments[: len(whole)] != whole:
        return False
    if not start:
        return True
    argument = arguments[len(whole)] if len(arguments) > len(whole) else ""
    # `judges/*` must not reach `judges/../elsewhere`.
    return argument.startswith(start) and argument.split("/").count("..") == start.split("/").count("..")


def resolve_executable(name: str, workspace: Path) -> str:
    """The absolute path that `name` has in a shell in the workspace. Symlinks stay: they make a virtual environment."""
    found = shutil.which(workspace / os.path.expanduser(name) if "/" in name else name)
    if found is None:
        problem = "is not an executable file" if "/" in name else "is not on the PATH"
        raise Refused(f"`{name}` {problem}.")
    path = Path(os.path.abspath(found))
    manager = path.parent.parent.name.lstrip(".")
    if path.parent.name == "shims" and manager in VERSION_MANAGERS:
        return _behind_shim(path, manager, workspace, frozenset(os.environ.items()))
    return str(path)


@functools.lru_cache(maxsize=32)
def _behind_shim(shim: Path, manager: str, workspace: Path, environment: frozenset[tuple[str, str]]) -> str:
    program = shutil.which(shim.parent.parent / "bin" / manager) or shutil.which(manager)
    if program is None:
        return str(shim)
    answer = subprocess.run(
        [program, "which", shim.name],
        cwd=workspace,
        env=dict(environment),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        check=False,
    )
    if answer.returncode:
        raise Refused(f"{manager} has no `{shim.name}` for this workspace: {answer.stderr.strip()}")
    return answer.stdout.strip()
