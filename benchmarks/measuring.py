"""Timing whole processes, and the workspaces that they run in."""

import http.client
import io
import json
import os
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from tests.support.stack import EVALSITE, Cli, Stack

Rows = Iterator[tuple[str, str]]


@dataclass(frozen=True)
class Timed:
    """`mib` is the peak resident memory of the largest process."""

    seconds: float
    mib: float = 0
    stdout: str = ""

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s" + (f", {self.mib:.0f} MiB" if self.mib else "")


@dataclass(frozen=True)
class Bench:
    scratch: Path
    peers: Path | None
    rounds: int
    live_runs: int
    beside: Path | None = None

    def folder(self, label: str) -> Path:
        self.scratch.mkdir(parents=True, exist_ok=True)
        return Path(tempfile.mkdtemp(prefix=f"{label}-", dir=self.scratch)).resolve()

    def workspace(self, label: str, executable: Path | str = EVALSITE) -> Cli:
        cli = Cli(self.folder(label), executable=executable)
        # An installed package has its bytecode, as the peers do.
        cli.env.pop("PYTHONDONTWRITEBYTECODE", None)
        return cli

    def typical(self, run: Callable[[], Timed]) -> Timed:
        runs = sorted((run() for _ in range(self.rounds)), key=lambda timed: timed.seconds)
        return runs[len(runs) // 2]

    def median(self, measure: Callable[[], float]) -> float:
        return median(measure() for _ in range(self.rounds))


def timed(command: Sequence[object], cwd: Path, env: Mapping[str, str], *, keep_output: bool = True) -> Timed:
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as errors:
        began = time.perf_counter()
        arguments = list(map(str, command))
        child = subprocess.Popen(arguments, cwd=cwd, env=env, stdin=subprocess.DEVNULL, stdout=out, stderr=errors)
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - began
        child.returncode = os.waitstatus_to_exitcode(status)
        out.seek(0)
        errors.seek(0)
        # promptfoo exits with 100 when some cases fail, as half of ours do.
        if child.returncode not in (0, 100):
            raise SystemExit(f"{arguments} exited with {child.returncode}:\n{errors.read()[-2000:]}")
        return Timed(seconds, usage.ru_maxrss / 1024, out.read() if keep_output else "")


def timed_command(cli: Cli, *arguments: object, keep_output: bool = True) -> Timed:
    return timed([cli.executable, *arguments], cli.path, cli.env, keep_output=keep_output)


class Caller:
    """One kept-alive connection to a stack."""

    def __init__(self, stack: Stack) -> None:
        self.connection = http.client.HTTPConnection("127.0.0.1", stack.port, timeout=300)
        self.headers = {"Authorization": f"Bearer {stack.token}", "Content-Type": "application/json"}

    def send(self, path: str, body: object = None) -> bytes:
        content = None if body is None else json.dumps(body).encode()
        self.connection.request("GET" if body is None else "POST", path, content, self.headers)
        response = self.connection.getresponse()
        answer = response.read()
        if response.status >= 300:
            raise SystemExit(f"{path} answered {response.status}: {answer[:500]!r}")
        return answer


def wait_for(cli: Cli, question: str, every: float = 0.02, limit: float = 600) -> None:
    """Ask the store rather than the server, so that watching costs the work next to nothing."""
    deadline = time.monotonic() + limit
    while not cli.query(question)[0][0]:
        if time.monotonic() > deadline:
            raise SystemExit(f"After {limit} s, this is still false: {question}")
        time.sleep(every)


@contextmanager
def running(cli: Cli, *arguments: str, workers: int = 2) -> Iterator[Stack]:
    """`evalsite up`, once its workers have started."""
    stack = Stack(cli, *arguments)
    try:
        wait_for(cli, f"SELECT count(*) >= {workers} FROM runs_worker")
        time.sleep(1)
        yield stack
    finally:
        with redirect_stdout(io.StringIO()):
            stack.stop()


def through_workers(stack: Stack, request: Mapping[str, object]) -> float:
    """Seconds from asking the server to start an evaluation, by the function that the page calls, to its end."""
    began = time.perf_counter()
    id = stack.api("evaluations", request)["id"]
    wait_for(stack.cli, f"SELECT status = 'finished' FROM runs_evaluation WHERE id = {id}", every=0.05)
    return time.perf_counter() - began


def pace() -> float:
    """The milliseconds of CPU that a fixed loop takes. On shared cores that changes from minute to minute."""
    began = time.thread_time()
    sum(number * number for number in range(300_000))
    return 1000 * (time.thread_time() - began)


def require(condition: bool, problem: str) -> None:
    """A time counts only if the work was done, and done right."""
    if not condition:
        raise SystemExit(f"The benchmark is void: {problem}")
