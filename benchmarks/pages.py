"""Every page and table action on a workspace with a million observations and 100,000-case evaluations."""

import time

from benchmarks import workloads
from benchmarks.measuring import Bench, Caller, Rows, require, running, timed_command

CASES, REQUESTS = 100_000, 20
GAUGES = workloads.METRIC_GAUGES + "".join(f"gauge more_{n} {{ judge via metric recall@v1 }}\n" for n in (1, 2))
# {n} is another number in each request.
PATHS = (
    "/",
    "/evaluations/",
    "/new/evaluation/?program=instant&dataset=cases",
    "/evaluations/1/",
    "/evaluations/1/?gauge=recall&sort=best&open={n}",
    "/evaluations/1/?group=input.text&page={n}",
    "/evaluations/1/?group=-&show=failed&page={n}0",
    "/evaluations/1/?q=w{n}07",
    "/compare/?baseline=1&candidate=2&page={n}",
    "/runs/?page={n}",
    "/runs/?gauge=exact&result=failed",
    "/runs/?q=w{n}07",
    "/runs/{n}00/?evaluation=1",
    "/gauges/",
    "/gauges/recall/",
    "/agreement/?a=exact&b=recall",
    "/review/",
    "/datasets/cases/?page={n}",
    "/programs/instant/",
    "/metrics/recall/",
)


def large_workspace(bench: Bench) -> Rows:
    cli = workloads.prepare(bench.workspace("pages"), CASES, GAUGES)
    for _ in range(2):
        timed_command(cli, "eval", "instant", "--dataset", "cases", "--json")
    require(
        cli.query("SELECT count(*) FROM runs_observation")[0][0] == 1_000_000, "there are not a million observations"
    )
    with running(cli) as stack:
        yield from measure_pages(Caller(stack))


def measure_pages(caller: Caller) -> Rows:
    """A live run arrives before every request, so that no reading of a whole gauge is answered from memory."""
    for path in PATHS:
        times = []
        for number in range(1, 2 + REQUESTS):
            caller.send("/api/v1/runs", {"program": "app", "output": "a", "reference": {"expected": "a"}})
            time.sleep(0.15)
            began = time.perf_counter()
            size = len(caller.send(path.format(n=number)))
            times.append(1000 * (time.perf_counter() - began))
        later = sorted(times[1:])
        p50, p95 = later[REQUESTS // 2], later[round(0.95 * REQUESTS) - 1]
        yield f"`{path}`", f"first {times[0]:.0f} ms, then median {p50:.0f}, p95 {p95:.0f}; {size / 1000:.0f} kB"
