"""Start a command in a sandbox that is given by name."""

from collections.abc import Mapping, Sequence
from subprocess import PIPE, Popen

from gauges.core.sandbox import bubblewrap, landlock, seatbelt
from gauges.core.sandbox.access import Access, Process

# In order of preference.
SANDBOXES = {"bubblewrap": bubblewrap, "landlock": landlock, "seatbelt": seatbelt}
UNSANDBOXED = "unsandboxed"


def start(sandbox: str, arguments: list[str], access: Access, environment: Mapping[str, str]) -> Process:
    """The process has three pipes, and a session of its own, so that it cannot reach the terminal."""

    def spawn(command: list[str], pass_fds: Sequence[int] = ()) -> Process:
        return Popen(
            command,
            stdin=PIPE,
            stdout=PIPE,
            stderr=PIPE,
            cwd=access.writable,
            env=environment,
            pass_fds=pass_fds,
            start_new_session=True,
        )

    return spawn(arguments) if sandbox == UNSANDBOXED else SANDBOXES[sandbox].start(arguments, access, spawn)
