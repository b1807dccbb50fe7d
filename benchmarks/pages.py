"""Pages and their API twins in the large workspace: while runs arrive, as a new server's first, and their memory."""

import itertools
import json
import shutil
import time

import psutil

from benchmarks.large import SENT, indexed_workspace, live_run
from benchmarks.measuring import Bench, Caller, Rows, require, running, timed_command, wait_for
from tests.support.stack import Cli, Stack

REQUESTS, EMPTY_GAUGES = 20, 300
# With the model.
META_FIELDS = 4
FILLED_FROM = 100_000
RARE, RARE_GAUGE = "rare.gauges", "gauge rare_{} {{\n  for waiting\n  judge via metric exact@v1\n}}\n"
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
    "/runs/?q=batch{n}x",
    "/runs/{n}00/",
    "/agreement/?a=exact&b=holds",
    "/alerts/1/",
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
LABELS, PERSON = 200, "gauge person {\n  judge via review\n}\n"
BESIDE_LABELS = (
    "/",
    "/gauges/exact/",
    "/review/?gauge=person&with=exact&program=app&provenance=live",
    "/agreement/?a=exact&b=person&program=app",
)


class Traffic:
    """More runs like the workspace's, each a second after the last. It knows how many of them all are right."""

    def __init__(self, cli: Cli, live_runs: int) -> None:
        self.cli, self.runs = cli, cli.query("SELECT count(*) FROM runs_run WHERE case_id IS NULL")[0][0]
        self._numbers = itertools.count(earlier := self.runs - live_runs)
        (self._last,) = cli.query("SELECT started FROM runs_run WHERE live ORDER BY id DESC LIMIT 1")[0]
        self.right = live_runs // SENT * _right_among(SENT) + _right_among(earlier)

    def ask(self, caller: Caller, path: str) -> float:
        """The milliseconds of a request, before which a run arrives and is scored."""
        self._last += 1
        caller.send("/api/v1/runs", run := live_run(next(self._numbers), self._last))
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
    cli = indexed_workspace(bench)
    (cli.path / RARE).unlink(missing_ok=True)
    traffic = Traffic(cli, bench.live_runs)
    if not _is_cached(cli):
        # A workspace that was just built gets its cache as any other does.
        list(_without_a_cache(cli))
    for path in FIRSTS:
        with running(cli) as stack:
            yield f"`{path}`, a new server's first", f"{_timed(Caller(stack), path.format(n=1)):,.0f} ms"
    with running(cli) as stack:
        caller = Caller(stack)
        wait_for(cli, "SELECT count(*) FROM runs_alert")
        for path in FIRSTS + OTHERS:
            yield f"`{path}`", traffic.measure(caller, path)
        yield "the web process after those", _memory(_web(stack))
        worker = _child(stack, "evalsite.celery", "live")
        yield "the live worker, which checks for alerts", _memory(worker)
        small = _evaluate_a_few(cli)
        traffic.ask(caller, "/")
        timed_command(cli, "delete", small, "--yes")
        yield "`/` after a small delete", f"{_timed(caller, '/'):,.0f} ms"
        traffic.check(stack)
        cli.write(RARE, PERSON)
        _give_labels(cli, caller)
        for path in BESIDE_LABELS:
            yield f"`{path}`, with {LABELS} labels", traffic.measure(caller, path)
        cli.write(RARE, "".join(map(RARE_GAUGE.format, range(EMPTY_GAUGES))))
        small = _evaluate_a_few(cli)
        yield f"`/` with {EMPTY_GAUGES} more gauges, of 10 observations each", traffic.measure(caller, "/")
        yield "the web process with those", _memory(_web(stack))
    timed_command(cli, "delete", small, "--yes")
    (cli.path / RARE).unlink()
    yield from _without_a_cache(cli)


def _without_a_cache(cli: Cli) -> Rows:
    """As after a restore or an upgrade."""
    shutil.rmtree(cli.path / ".evalsite" / "cache", ignore_errors=True)
    with running(cli) as stack:
        began = time.perf_counter()
        yield "`/` at once, without a cache folder", f"{_timed(Caller(stack), '/'):,.0f} ms"
        yield "the web process after that", _memory(_web(stack))
        while not _is_cached(cli):
            require(time.perf_counter() - began < 600, "no worker filled the cache")
            time.sleep(0.2)
        yield "until a worker has filled the cache, meta fields too", f"{time.perf_counter() - began:,.0f} s"


def _is_cached(cli: Cli) -> bool:
    """A worker writes the files of the meta fields last, and none for a small workspace."""
    is_small = cli.query("SELECT max(id) FROM runs_observation")[0][0] < FILLED_FROM
    return is_small or len(list(cli.path.glob(".evalsite/cache/meta-*"))) >= META_FIELDS


def _give_labels(cli: Cli, caller: Caller) -> None:
    """In Review's order. A kept workspace has them already."""
    cli("sync")
    asked = "/api/v1/review/next?gauge=person&judge=exact&program=app&provenance=live"
    while (next_up := json.loads(caller.send(asked)))["labelled"] < LABELS:
        caller.send(f"/api/v1/runs/{next_up['run']}/labels", {"gauge": "person", "ok": next_up["run"] % 10 < 7})


def _evaluate_a_few(cli: Cli) -> int:
    cli(*SMALL_EVALUATION)
    return int(cli.query("SELECT max(id) FROM runs_evaluation")[0][0])


def _right_among(count: int) -> int:
    return sum(_is_right(live_run(number, 0)) for number in range(count))


def _is_right(run: dict) -> bool:
    return bool(run.get("output") == run["reference"]["expected"])


def _timed(caller: Caller, path: str) -> float:
    began = time.perf_counter()
    caller.send(path)
    return 1000 * (time.perf_counter() - began)


def _child(stack: Stack, *words: str) -> psutil.Process:
    (found,) = (each for each in psutil.Process(stack.process.pid).children() if {*words} <= {*each.cmdline()})
    return found


def _web(stack: Stack) -> psutil.Process:
    return _child(stack, "evalsite.up.web")


def _memory(process: psutil.Process) -> str:
    """RSS has the pages of mapped files that it has touched, which the system can take back at any time."""
    with open(f"/proc/{process.pid}/status") as status:
        mib = {line.split(":")[0]: int(line.split()[1]) / 1024 for line in status if line.endswith("kB\n")}
    return f"RSS {mib['VmRSS']:,.0f} MiB, {mib['RssAnon']:,.0f} without files; RSS at its peak {mib['VmHWM']:,.0f}"
