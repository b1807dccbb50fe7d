"""The processes of one pass of a program: their environment, their logs and their end."""

import asyncio
import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Awaitable, Sequence
from contextlib import suppress
from typing import IO, Any

from gauges.core.errors import Unavailable
from gauges.core.providers.secrets import Secrets
from runs.programs import watchdog
from runs.programs.contract import Launch

LOG_CHARACTERS = 8000
LOG_CUT = "[earlier output cut]\n"
# More is read than is kept, so that a key is hidden before the cut can split it.
LOG_BYTES = 8 * LOG_CHARACTERS
# On the resource of a program's spans. They are its run's steps, so the server makes no live run of them.
SPAN_MARK = "evalsite.in_run"
_WITHHELD = ("EVALSITE_TOKEN", "EVALSITE_DATABASE_URL", "EVALSITE_BROKER_URL")


class Processes:
    """Each leads a process group away from the terminal, so Ctrl-C reaches evalsite alone."""

    def __init__(self, launch: Launch) -> None:
        self._workspace = launch.workspace
        withheld = {*_WITHHELD, *launch.config.own_secrets}
        self._environment = {name: value for name, value in os.environ.items() if name not in withheld}
        self._environment |= {"EVALSITE_SEED": str(launch.seed), "EVALSITE_REPEAT": str(launch.repeat)}
        if self._environment.get("DJANGO_SETTINGS_MODULE", "").startswith("evalsite."):
            del self._environment["DJANGO_SETTINGS_MODULE"]
        attributes = [os.environ.get("OTEL_RESOURCE_ATTRIBUTES", "").strip(" ,"), f"{SPAN_MARK}=true"]
        self._environment["OTEL_RESOURCE_ATTRIBUTES"] = ",".join(filter(None, attributes))
        self._live: set[int] = set()
        self._watchdog: subprocess.Popen[bytes] | None = None

    async def start(
        self, command: Sequence[str], variables: dict[str, str], **streams: Any
    ) -> asyncio.subprocess.Process:
        try:
            if self._watchdog is None:
                self._watchdog = subprocess.Popen(
                    [sys.executable, "-P", watchdog.__file__],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.DEVNULL,
                    bufsize=0,
                    start_new_session=True,
                )
            process = await asyncio.create_subprocess_exec(
                *command, cwd=self._workspace, env=self._environment | variables, start_new_session=True, **streams
            )
        except OSError as fault:
            raise Unavailable(f"{command[0]} cannot be started: {fault.strerror}.") from None
        self.adopt(process.pid)
        return process

    def adopt(self, pid: int) -> None:
        self._live.add(pid)
        self._tell(f"+{pid}\n")

    def end(self, pid: int, *, running: bool) -> None:
        """End a process and what it started. Only one that is still running has descendants to look for."""
        if pid in self._live:
            watchdog.kill([pid], watchdog.descendants([pid]) if running else ())
            self._live.remove(pid)
            self._tell(f"-{pid}\n")

    async def close(self, farewell: Awaitable[object] | None = None) -> None:
        """End them all, after `farewell` has let them leave by themselves."""
        family = watchdog.descendants(self._live)
        try:
            if farewell is not None:
                await farewell
        finally:
            watchdog.kill(self._live, family)
            self._live.clear()
            if self._watchdog is not None:
                self._watchdog.kill()
                self._watchdog.communicate()
                self._watchdog = None

    def _tell(self, line: str) -> None:
        if self._watchdog and self._watchdog.stdin:
            with suppress(BrokenPipeError):
                self._watchdog.stdin.write(line.encode())


class Log:
    """What a process prints. A file, unlike a pipe, never makes it wait and outlasts its crash."""

    def __init__(self) -> None:
        self.file: IO[bytes] = tempfile.TemporaryFile("a+b", buffering=0)  # noqa: SIM115

    def tail(self) -> str:
        size = os.fstat(self.file.fileno()).st_size
        return os.pread(self.file.fileno(), LOG_BYTES, max(0, size - LOG_BYTES)).decode(errors="replace")

    def trim(self) -> None:
        """Keep a program that prints without end from filling the disk."""
        if os.fstat(self.file.fileno()).st_size > 100 * LOG_BYTES:
            tail = self.tail()
            self.file.truncate(0)
            self.file.write(tail.encode())


def present_log(text: str, secrets: Secrets) -> str:
    text = secrets.hide(text)
    return text if len(text) <= LOG_CHARACTERS else LOG_CUT + text[-LOG_CHARACTERS:]


def describe_exit(status: int | None) -> str:
    if status is None:
        return "ended"
    return f"exited with status {status}" if status >= 0 else f"was killed ({signal.strsignal(-status)})"


def timed_out(seconds: float) -> str:
    return f"The program timed out after {seconds:g} s."
