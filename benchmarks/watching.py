"""What watching 5 gauges in 50 segments costs: while runs pour in, and while nothing happens.

The workspace to compare with has the same gauges without bars, so it scores the same runs and watches none.
"""

import time
from dataclasses import dataclass
from statistics import median

from benchmarks import workloads
from benchmarks.live import TO_A_REQUEST, cpu_seconds
from benchmarks.measuring import Bench, Caller, Rows, require, running, wait_for
from tests.support.stack import Cli

RUNS, GAUGES = 100_000, 5
# The last check comes within the first of these.
SETTLE_SECONDS, IDLE_SECONDS = 45, 30
REGIONS, PLANS, MODELS = 40, 7, 3
ALL_SCORED = "SELECT count(*) = 0 FROM runs_slot WHERE evaluation_id IS NULL AND NOT done"
ALERTS = "SELECT count(*) FROM runs_alert WHERE state = 'open' AND value = '{}'"


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu: float
    idle: float | None = None
    delay: float | None = None


def watched_ingest(bench: Bench) -> Rows:
    # The two take turns, so that a machine whose speed drifts favours neither.
    rounds = [[_cost(bench, bars, whole=not round) for bars in (False, True)] for round in range(bench.rounds)]
    without, watched = ([pair[side] for pair in rounds] for side in (0, 1))
    for measure, part in (("seconds", "seconds"), ("seconds of CPU", "cpu")):
        plain, more = (median(getattr(cost, part) for cost in costs) for costs in (without, watched))
        result = f"{plain:.1f} unwatched, {more:.1f} watched: {more / plain - 1:+.1%}"
        yield f"{RUNS:,} runs stored and scored, {measure}", result
    yield "idle afterwards", f"{without[0].idle:.1%} of a core unwatched, {watched[0].idle:.1%} with open alerts"
    yield "from a fall's runs to its alerts", f"{watched[0].delay:.1f} s"


def _cost(bench: Bench, bars: bool, *, whole: bool) -> Cost:
    cli = bench.workspace("watch")
    bar = "  expect mean at least 0.9\n" * bars
    workloads.declare(cli, "".join(f"gauge g{n} {{\n  judge via metric exact@v1\n{bar}}}\n" for n in range(GAUGES)))
    with running(cli) as stack:
        caller, pid = Caller(stack), stack.process.pid
        began, cpu = time.perf_counter(), cpu_seconds(pid)
        for at in range(0, RUNS, TO_A_REQUEST):
            caller.send("/api/v1/runs", [_run(number) for number in range(at, at + TO_A_REQUEST)])
        wait_for(cli, ALL_SCORED, every=0.2, limit=3600)
        seconds, cpu = time.perf_counter() - began, cpu_seconds(pid) - cpu
        require(cli.query("SELECT count(*) FROM runs_observation")[0][0] == GAUGES * RUNS, "some runs have no score")
        if not whole:
            return Cost(seconds, cpu)
        delay = _delay(cli, caller) if bars else None
        time.sleep(SETTLE_SECONDS)
        before = cpu_seconds(pid)
        time.sleep(IDLE_SECONDS)
        return Cost(seconds, cpu, (cpu_seconds(pid) - before) / IDLE_SECONDS, delay)


def _delay(cli: Cli, caller: Caller) -> float:
    """A second region falls."""
    began = time.perf_counter()
    caller.send("/api/v1/runs", [_run(number, fallen=1) for number in range(RUNS, RUNS + 20 * REGIONS)])
    wait_for(cli, f"SELECT ({ALERTS.format('r1')}) = {GAUGES}", every=0.2, limit=120)
    require(cli.query("SELECT count(*) FROM runs_alert")[0][0] == 2 * GAUGES, "two falls gave other alerts too")
    return time.perf_counter() - began


def _run(number: int, fallen: int = 0) -> dict[str, object]:
    """One in 29 is wrong, and from a quarter of the way on all those of one region."""
    region = number % REGIONS
    is_wrong = number % 29 == 0 or (region in (0, fallen) and number >= RUNS // 4)
    given = {"input": {"text": f"question {number}"}, "reference": {"expected": "right"}}
    segments = {"model": f"m{number % MODELS}", "meta": {"region": f"r{region}", "plan": f"p{number % PLANS}"}}
    return given | segments | {"id": f"run-{number}", "program": "app", "output": "wrong" if is_wrong else "right"}
