"""Child processes that are restarted when they die, and never outlive their parent."""

import math
import signal
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from types import FrameType
from typing import Self

from evalsite.console import say

# The shell leaves a watcher on our pipe, then becomes the command. When the pipe closes, which even kill -9 of this
# process does, the watcher ends the child's whole process group. It is the same for Redis as for our own children.
WATCHED = ["/bin/sh", "-c", 'exec 3<&0 </dev/null; (read _ <&3; kill -s KILL 0) & exec "$@" 3<&-', "evalsite"]
GRACE = 5.0
STEADY = 10.0
LONGEST_PAUSE = 15.0


def python_module(module: str, *arguments: object) -> list[str]:
    """-P keeps the workspace, with whatever modules the user has there, off the child's sys.path."""
    return [sys.executable, "-P", "-m", module, *map(str, arguments)]


@dataclass
class Child:
    """A `gentle` child is asked to stop, and any other is killed after those. One that runs `once` is not restarted."""

    title: str
    command: list[str]
    env: Mapping[str, str] | None = None
    descriptors: Sequence[int] = ()
    gentle: bool = True
    once: bool = False
    process: subprocess.Popen[bytes] | None = field(default=None, init=False)
    started: float = field(default=0, init=False)
    due: float = field(default=0, init=False)
    pause: float = field(default=0, init=False)

    def start(self) -> None:
        # In a session of its own, Ctrl-C reaches only the supervisor, which then stops everything in order.
        self.process = subprocess.Popen(
            [*WATCHED, *self.command],
            stdin=subprocess.PIPE,
            stdout=sys.stderr,
            env=self.env,
            pass_fds=self.descriptors,
            start_new_session=True,
        )
        self.started = time.monotonic()

    def tend(self) -> None:
        now = time.monotonic()
        if self.process and (code := self.process.poll()) is not None:
            self.end()
            if self.once:
                self.due = math.inf
                return
            self.pause = 0 if now - self.started > STEADY else min(2 * self.pause + 0.25, LONGEST_PAUSE)
            self.due = now + self.pause
            say(f"{self.title} ended ({f'signal {-code}' if code < 0 else f'exit {code}'}) and is started again.")
        if self.process is None and now >= self.due:
            self.start()

    def end(self) -> None:
        if self.process and self.process.stdin:
            self.process.stdin.close()
            self.process.kill()
            self.process.wait()
        self.process = None


class Supervisor:
    def __init__(self) -> None:
        self.children: list[Child] = []
        self.signals = 0

    def __enter__(self) -> Self:
        signal.signal(signal.SIGINT, self._count)
        signal.signal(signal.SIGTERM, self._count)
        if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # as under nohup
            signal.signal(signal.SIGHUP, self._count)
        return self

    def add(self, child: Child, *, after: float = 0) -> None:
        child.due = time.monotonic() + after
        child.tend()
        self.children.append(child)

    def run(self) -> None:
        """Until a signal comes."""
        while not self.signals:
            for child in self.children:
                child.tend()
            time.sleep(0.2)

    def __exit__(self, *exception: object) -> None:
        """Workers get a moment to store what they have finished. A second signal cuts that short."""
        running = [child.process for child in self.children if child.process and child.gentle]
        for process in running:
            process.terminate()
        deadline = time.monotonic() + GRACE
        while self.signals < 2 and time.monotonic() < deadline and any(process.poll() is None for process in running):
            time.sleep(0.02)
        for child in self.children:
            child.end()

    def _count(self, number: int, frame: FrameType | None) -> None:
        self.signals += 1
