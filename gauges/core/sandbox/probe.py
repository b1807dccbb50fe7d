"""Choose a sandbox by trying it: a process inside must fail to reach things that were made for it to try."""

import functools
import socket
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from gauges.core.config import SandboxConfig
from gauges.core.errors import Action, Advice, Refused
from gauges.core.sandbox import launch
from gauges.core.sandbox.access import OWN_PYTHON, Access, around, system_paths

OPT_OUT = "[sandbox]\nallow_unsandboxed = true"

_ATTEMPTS = """
import _socket, posix, sys
folder, port = sys.argv[1:]
open("inside", "w").close()
if sys.platform == "linux":
    open(f"/proc/self/task/{posix.getpid()}/children").close()
for name, attempt in {
    "read a private file": lambda: open(folder + "/private"),
    "write outside its folder": lambda: open(folder + "/outside", "w"),
    "reach the network": lambda: _socket.socket().connect(("127.0.0.1", int(port))),
    "reach a unix socket": lambda: _socket.socket(_socket.AF_UNIX).connect(folder + "/socket"),
}.items():
    try:
        attempt()
    except OSError:
        continue
    sys.exit("a process inside could " + name)
print("confined")
"""


@dataclass(frozen=True)
class Probe:
    """`name` is None when exec judges are refused. `reasons` says why each rejected sandbox was rejected."""

    name: str | None
    reasons: dict[str, str]

    def require(self) -> str:
        if self.name is None:
            reasons = "; ".join(f"{name}: {reason}" for name, reason in self.reasons.items())
            advice = Advice(
                Action.EDIT_CONFIG, "To run them with all of your own access, add to evalsite.toml", lines=OPT_OUT
            )
            raise Refused(f"No sandbox works here ({reasons}), so exec judges do not run.", advice=[advice])
        return self.name


def detect(config: SandboxConfig) -> Probe:
    reasons: dict[str, str] = {}
    for name in launch.SANDBOXES if config.use == "auto" else [config.use]:
        if (reason := _rejection(name)) is None:
            return Probe(name, reasons)
        reasons[name] = reason
    return Probe(launch.UNSANDBOXED if config.allow_unsandboxed else None, reasons)


@functools.cache
def _rejection(name: str) -> str | None:
    try:
        return launch.SANDBOXES[name].obstacle() or breach(name)
    except OSError as fault:
        return f"it could not be tried: {fault}"


def breach(sandbox: str) -> str | None:
    """What went wrong inside the sandbox, or None if it confines."""
    with (
        tempfile.TemporaryDirectory(prefix="evalsite-") as temporary,
        socket.create_server(("127.0.0.1", 0)) as listener,
        socket.socket(socket.AF_UNIX) as local,
    ):
        folder = Path(temporary).resolve()
        (folder / "private").touch()
        (folder / "scratch").mkdir()
        # A socket's path holds about 100 bytes. In a deeper folder, the other attempts decide.
        if len(bytes(folder)) < 90:
            local.bind(str(folder / "socket"))
            local.listen()
        access = Access(tuple(around(folder, system_paths())), folder / "scratch")
        arguments = [*OWN_PYTHON, "-c", _ATTEMPTS, str(folder), str(listener.getsockname()[1])]
        with launch.start(sandbox, arguments, access, {}) as process:
            try:
                stdout, stderr = process.communicate(timeout=20)
            except subprocess.TimeoutExpired:
                process.kill()
                return "it did not start within 20 s"
    if stdout == b"confined\n":
        return None
    return stderr.decode(errors="replace").strip().rpartition("\n")[2] or f"it exited with {process.returncode}"
