"""Live runs over HTTP: how fast they are stored, and how soon a lone one is scored."""

import random
import time

from benchmarks import workloads
from benchmarks.measuring import Bench, Caller, Rows, require, running, wait_for
from tests.support.stack import Cli

RUNS, TO_A_REQUEST, LONE_RUNS, LONG_EVALUATION = 20_000, 100, 20, 30_000


def live_runs(bench: Bench) -> Rows:
    cli = workloads.prepare(bench.workspace("live"), LONG_EVALUATION, workloads.EXEC_GAUGE)
    with running(cli) as stack:
        caller = Caller(stack)
        yield "a lone run's exec reading", _lone_runs(cli, caller)
        id = stack.api("evaluations", {"program": "instant", "dataset": "cases"})["id"]
        wait_for(cli, f"SELECT done > 0 FROM runs_evaluation WHERE id = {id}")
        during = _lone_runs(cli, caller)
        require(stack.api(f"evaluations/{id}")["status"] == "running", "the long evaluation ended too soon")
        yield "the same, during an evaluation on both cores", during
        stack.api(f"evaluations/{id}/cancel", {})

        batches = [[_run(number) for number in range(at, at + TO_A_REQUEST)] for at in range(0, RUNS, TO_A_REQUEST)]
        began = time.perf_counter()
        for batch in batches:
            caller.send("/api/v1/runs", batch)
        seconds = time.perf_counter() - began
        stored = cli.query("SELECT count(*) FROM runs_run WHERE external_id IS NOT NULL")[0][0]
        require(stored == RUNS + 2 * LONE_RUNS, f"{stored} live runs are stored")
        yield f"stored, {TO_A_REQUEST} to a request, while being scored", f"{RUNS / seconds:,.0f} runs/s"


def _run(number: int) -> dict[str, object]:
    case = workloads.case(number)
    usage = {"prompt_tokens": 25, "completion_tokens": 20}
    given = {"input": {"text": case["text"]}, "reference": {"expected": case["expected"]}}
    return given | {"id": f"run-{number}", "program": "app", "output": case["text"], "latency_ms": 400, "usage": usage}


def _lone_runs(cli: Cli, caller: Caller) -> str:
    waits = []
    for _ in range(LONE_RUNS):
        # A pause of random length, so that the runs do not fall in step with a polling broker.
        time.sleep(random.uniform(0.1, 0.5))
        number = random.randrange(RUNS, 10**12)
        began = time.perf_counter()
        caller.send("/api/v1/runs", _run(number))
        run = f"SELECT id FROM runs_run WHERE external_id = 'run-{number}'"
        wait_for(cli, f"SELECT count(*) FROM runs_observation WHERE status = 0 AND run_id = ({run})", limit=60)
        waits.append(time.perf_counter() - began)
    waits.sort()
    return f"median {waits[len(waits) // 2]:.2f} s, slowest of {LONE_RUNS} {waits[-1]:.2f} s"
