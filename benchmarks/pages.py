"""Pages and their API twins in the large workspace: while runs arrive, as a new server's first, and their memory."""

import itertools
import json
import time

import psutil

from benchmarks.large import SENT, large_workspace, live_run
from benchmarks.measuring import Bench, Caller, Rows, require, running, timed_command, wait_for
from tests.support.stack import Cli, Stack

REQUESTS, EMPTY_GAUGES = 20, 300
ALL_SCORED = "SELECT count(*) = 0 FROM runs_slot WHERE evaluation_id IS NULL AND NOT done"
SMALL_EVALUATION = ("eval", "waiting", "--dataset", "cases", "--limit", 10, "--json")
# {n} is another number in each request. Each of these is also asked of a new server.
FIRSTS = (
    "/",
    "/programs/app/",
    "/gauges/recall/",
    "/runs/?result=failed&page={n}",
    "/runs/?group=meta.region",
    "/alerts/",
    "/evaluations/1/?gauge=recall&sort=best&open={n}",
    "/compare/?baseline=1&candidate=2&page={n}",
    "/api/v1/gauges",
)
OTHERS = (
    "/programs/",
    "/gauges/",
    "/runs/?page={n}",
    "/runs/?gauge=exact&result=failed&meta.region=r1",
    "/runs/{n}00/",
    "/review/",
    "/evaluations/1/?group=input.text&page={n}",
    "/rank/?ids=1,2",
    "/new/evaluation/?program=instant&dataset=cases",
    "/api/v1/attention",
    "/api/v1/programs/app",
    "/api/v1/gauges/recall",
    "/api/v1/runs?gauge=exact&result=failed",
    "/api/v1/groups?group_by=region",
    "/api/v1/alerts/bars",
    "/api/v1/evaluations/1",
    "/api/v1/compare?baseline=1&candidate=2",
)


class Traffic:
    """More runs like the workspace's, each a second after the last. It knows how many of them all are right."""

    def __init__(self, cli: Cli, live_runs: int) -> None:
        self.cli, self._numbers = cli, itertools.count()
        (self._last,) = cli.query("SELECT started FROM runs_run ORDER BY id DESC LIMIT 1")[0]
        self.runs, self.right = live_runs, live_runs // SENT * sum(_is_right(live_run(n, 0)) for n in range(SENT))

    def ask(self, caller: Caller, path: str) -> float:
        """The milliseconds of a request, before which a run arrives and is scored."""
        number = next(self._numbers)
        caller.send("/api/v1/runs", run := live_run(number, self._last + 1 + number))
        self.runs, self.right = self.runs + 1, self.right + _is_right(run)
        wait_for(self.cli, ALL_SCORED)
        return _timed(caller, path)

    def measure(self, caller: Caller, path: str) -> str:
        first, *later = (self.ask(caller, path.format(n=n)) for n in range(1, 2 + REQUESTS))
        later.sort()
        return f"{first:,.0f} ms, then median {later[REQUESTS // 2]:,.0f}, p95 {later[round(0.95 * REQUESTS) - 1]:,.0f}"

    def check(self, stack: Stack) -> None:
        live = json.loads(Caller(stack).send("/api/v1/gauges"))["exact"]["by_provenance"]["live"]
        found, known = (live["n"], live["passes"]), (self.runs, self.right)
        require(found == known, f"exact has the runs and passes {found}, not {known}")


def many_observations(bench: Bench) -> Rows:
    cli = large_workspace(bench, bench.live_runs, indexed=True)
    traffic = Traffic(cli, bench.live_runs)
    with running(cli) as stack:
        for path in FIRSTS:
            yield f"`{path}`, in turn without a cache folder", f"{_timed(Caller(stack), path.format(n=1)):,.0f} ms"
        yield "the web process after those", _memory(stack)
    for path in FIRSTS:
        with running(cli) as stack:
            yield f"`{path}`, a new server's first", f"{_timed(Caller(stack), path.format(n=1)):,.0f} ms"
    with running(cli) as stack:
        caller = Caller(stack)
        for path in FIRSTS + OTHERS:
            yield f"`{path}`", traffic.measure(caller, path)
        yield "the web process after those", _memory(stack)
        cli(*SMALL_EVALUATION)
        traffic.ask(caller, "/")
        timed_command(cli, "delete", 3, "--yes")
        yield "`/` after a small delete", f"{_timed(caller, '/'):,.0f} ms"
        traffic.check(stack)
        _add_gauges(cli)
        yield f"`/` with {EMPTY_GAUGES} more gauges, of 10 observations each", traffic.measure(caller, "/")
        yield "the web process with those", _memory(stack)


def _add_gauges(cli: Cli) -> None:
    gauge = "gauge rare_{} {{\n  for waiting\n  judge via metric exact@v1\n}}\n"
    cli.write("rare.gauges", "".join(map(gauge.format, range(EMPTY_GAUGES))))
    cli(*SMALL_EVALUATION)


def _is_right(run: dict) -> bool:
    return bool(run.get("output") == run["reference"]["expected"])


def _timed(caller: Caller, path: str) -> float:
    began = time.perf_counter()
    caller.send(path)
    return 1000 * (time.perf_counter() - began)


def _memory(stack: Stack) -> str:
    """With the pages of mapped files that it has touched. PSS divides those among the processes that share them."""
    (web,) = (each for each in psutil.Process(stack.process.pid).children() if "evalsite.up.web" in each.cmdline())
    with open(f"/proc/{web.pid}/status") as status:
        peak = next(int(line.split()[1]) for line in status if line.startswith("VmHWM")) / 1024
    now = web.memory_full_info()
    return f"RSS {now.rss / 2**20:,.0f} MiB, PSS {now.pss / 2**20:,.0f}; RSS at its peak {peak:,.0f}"
