"""Seatbelt, the sandbox of macOS."""

import os

from gauges.core.sandbox.access import Access, Process, Spawn

_PROGRAM = "/usr/bin/sandbox-exec"
_PROFILE = """(version 1)
(deny default)
(allow process-fork process-exec file-read-metadata)
(allow signal process-info* (target same-sandbox))
(allow sysctl-read (sysctl-name-prefix "hw.") (sysctl-name-prefix "machdep.cpu.") (sysctl-name-prefix "kern.os")
  (sysctl-name "kern.hostname" "kern.version" "kern.argmax" "kern.maxfilesperproc" "kern.usrstack64"))
(allow file-read* (literal "/" "/dev/zero" "/dev/random" "/dev/urandom"))
(allow file-read* file-write-data (literal "/dev/null") (subpath "/dev/fd"))
(allow file-read* file-write* file-map-executable (subpath (param "WRITABLE")))
"""


def obstacle() -> str | None:
    return None if os.path.exists(_PROGRAM) else "it needs macOS"


def start(arguments: list[str], access: Access, spawn: Spawn) -> Process:
    # Paths go in as parameters, so none can be read as part of the profile.
    readable = {f"READABLE_{number}": path.resolve() for number, path in enumerate(access.readable)}
    rules = "".join(f'(allow file-read* file-map-executable (subpath (param "{name}")))\n' for name in readable)
    parameters = [f"-D{name}={path}" for name, path in {"WRITABLE": access.writable, **readable}.items()]
    return spawn([_PROGRAM, "-p", _PROFILE + rules, *parameters, *arguments])
