"""One worker against three, on PostgreSQL and Redis, for a program that waits."""

import subprocess
from contextlib import ExitStack

from benchmarks import workloads
from benchmarks.measuring import Bench, Rows, running, through_workers
from tests.support.services import Postgres, Redis

CASES, WARM_UP_CASES = 300, 30


def three_workers(bench: Bench) -> Rows:
    with ExitStack() as services:
        postgres, redis = Postgres(), Redis()
        services.callback(postgres.stop)
        services.callback(redis.stop)
        one, three = (_evaluate(bench, postgres.new_database(), redis.url, workers) for workers in (1, 3))
    yield f"{CASES} cases of 100 ms", f"one worker {one:.1f} s, three {three:.1f} s: {one / three:.2f}× as fast"


def _evaluate(bench: Bench, database: str, broker: str, workers: int) -> float:
    cli = bench.workspace("workers")
    cli.env |= {"EVALSITE_DATABASE_URL": database, "EVALSITE_BROKER_URL": broker}
    workloads.prepare(cli, CASES, workloads.METRIC_GAUGES)
    with ExitStack() as processes:
        for _ in range(workers):
            worker = processes.enter_context(cli.start("worker", stderr=subprocess.DEVNULL))
            processes.callback(worker.terminate)
        # Each `evalsite worker` also brings one for live runs.
        with running(cli, "--workers", "0", workers=2 * workers) as stack:
            request = {"program": "waiting", "dataset": "cases"}
            # Processes that have only just started are still loading, and seven of them share the cores.
            through_workers(stack, request | {"limit": WARM_UP_CASES})
            return through_workers(stack, request)
