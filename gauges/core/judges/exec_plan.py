"""How this machine runs a frozen exec judge: its interpreter, its environment and the paths that it may read."""

import contextlib
import os
import posixpath
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from gauges.core.config import SandboxConfig
from gauges.core.errors import Refused
from gauges.core.judges import exec_preload
from gauges.core.judges.contract import Frozen
from gauges.core.sandbox import interpreters, probe
from gauges.core.sandbox.access import around, system_paths
from gauges.core.sandbox.interpreters import Interpreter
from gauges.core.sandbox.launch import UNSANDBOXED

_ENVIRONMENT = {
    "LANG": "C.UTF-8",
    "USER": "judge",
    "TZ": "UTC",
    "PYTHONUTF8": "1",
    "PYTHONDONTWRITEBYTECODE": "1",
    # The order of a set is then the same in every process, forked or not.
    "PYTHONHASHSEED": "0",
    # Cases already fill the cores, and thread pools do not survive a fork.
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
}


@dataclass(frozen=True)
class Plan:
    """`script` is the position in `arguments` of the script to fork, if there is one."""

    sandbox: str
    arguments: list[str]
    files: Mapping[str, bytes]
    readable: tuple[Path, ...]
    environment: dict[str, str]
    streaming: bool
    timeout: float
    memory_mb: int
    script: int | None
    preload: list[str]


def make_plan(frozen: Frozen, timeout: float, config: SandboxConfig, workspace: Path) -> Plan:
    sandbox = probe.detect(config).require()
    if sandbox == UNSANDBOXED and frozen.from_page:
        raise Refused("A script typed on a page runs only in a sandbox, and none works here. Save it in the workspace.")
    arguments, streaming = list(frozen.definition["arguments"]), frozen.definition["streaming"]
    script = None
    if "/" in arguments[0] and (own := posixpath.normpath(arguments[0])) in frozen.files:
        needed = _called_by(arguments, frozen.files, workspace)
        if shebang := re.match(rb"#!\s*(\S+)", frozen.files[own]):
            needed.append(interpreters.find(os.fsdecode(shebang[1]), workspace))
    else:
        main = interpreters.find(arguments[0], workspace)
        arguments[0] = main.executable
        needed = [main] if main.can_fork else [*_called_by(arguments, frozen.files, workspace), main]
        if main.can_fork and config.fork and not streaming:
            script = exec_preload.script_position(arguments, frozen.files)

    folders = [os.path.dirname(each.executable) for each in needed]
    environment = _ENVIRONMENT | {"PATH": ":".join(dict.fromkeys([*folders, "/usr/local/bin", "/usr/bin", "/bin"]))}
    if user_base := next((each.user_base for each in needed if each.user_base), None):
        environment["PYTHONUSERBASE"] = user_base
    if streaming:
        environment["PYTHONUNBUFFERED"] = "1"
    return Plan(
        sandbox=sandbox,
        arguments=arguments,
        files=frozen.files,
        readable=tuple(around(workspace, [*system_paths(), *(path for each in needed for path in each.paths)])),
        environment=environment,
        streaming=streaming,
        timeout=timeout,
        memory_mb=config.memory_mb,
        script=script,
        preload=exec_preload.statements(arguments[script], frozen.files) if script else [],
    )


def _called_by(arguments: list[str], files: Mapping[str, bytes], workspace: Path) -> list[Interpreter]:
    """A shell script's `python3` or `node` is the user's too, which may live outside the system's folders."""
    texts = [os.fsencode(" ".join(arguments[1:])), *(content[: 2**16] for content in files.values())]
    found = []
    for name in ("python3", "python", "node"):
        if any(re.search(rf"\b{name}\b".encode(), text) for text in texts):
            # The word may be only a word.
            with contextlib.suppress(Refused):
                found.append(interpreters.find(name, workspace))
    return found
