"""Deleting a large evaluation under `evalsite up`, while live runs arrive and another evaluation works."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from benchmarks import workloads
from benchmarks.measuring import Bench, Caller, Rows, require, running, timed_command, wait_for
from tests.support.stack import Cli

CASES, REPEATS, OTHER_CASES = 10_000, 50, 300
RUNS = CASES * REPEATS


def large_delete(bench: Bench) -> Rows:
    cli = workloads.prepare(bench.workspace("delete"), CASES, workloads.METRIC_GAUGES)
    cli("eval", "instant", "--dataset", "cases", code=0)
    _repeat_in_store(cli)
    full, done = store_mib(cli), threading.Event()
    with running(cli) as stack, ThreadPoolExecutor(2) as threads:
        other = stack.api("evaluations", {"program": "waiting", "dataset": "cases", "limit": OTHER_CASES})["id"]
        sending, watching = threads.submit(keep_sending, Caller(stack), done), threads.submit(_largest, cli, done)
        try:
            deleted = timed_command(cli, "delete", 1, "--yes")
        finally:
            done.set()
        waits, left = sorted(sending.result()), store_mib(cli)
        wait_for(cli, f"SELECT status NOT IN ('queued', 'running') FROM runs_evaluation WHERE id = {other}")
        require(stack.api(f"evaluations/{other}")["status"] == "finished", "the other evaluation did not finish")
    stored = cli.query("SELECT count(*) FROM runs_run")[0][0]
    require(stored == OTHER_CASES + len(waits), f"{stored} runs are left")
    yield f"{RUNS:,} runs with {len(workloads.METRICS)} observations each", str(deleted)
    yield f"{len(waits)} live runs meanwhile", f"median {waits[len(waits) // 2]:.2f} s, slowest {waits[-1]:.2f} s"
    sizes = f"{full:,.0f} MiB before, {watching.result():,.0f} at most, {left:,.0f} after"
    yield "the store's files", sizes


def _repeat_in_store(cli: Cli) -> None:
    """Copy the one repeat that was run, which is many times as quick as running the others."""
    repeats = f"WITH RECURSIVE more (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM more WHERE n < {REPEATS - 1})"
    shifts = {"runs_run": {"id": CASES}, "runs_slot": {"id": CASES, "run_id": CASES, "repeat": 1}}
    shifts["runs_observation"] = {"id": CASES * len(workloads.METRICS), "run_id": CASES}
    for table, shift in shifts.items():
        names = [name for (name,) in cli.query(f"SELECT name FROM pragma_table_info('{table}')")]
        values = ", ".join(f'"{name}" + n * {shift[name]}' if name in shift else f'"{name}"' for name in names)
        cli.query(f"{repeats} INSERT INTO {table} SELECT {values} FROM more CROSS JOIN {table}")
    cli.query(f"UPDATE runs_counter SET value = value * {REPEATS} WHERE name IN ('run', 'observation')")
    cli.query(f"UPDATE runs_evaluation SET repeats = {REPEATS}, total = {RUNS}, done = {RUNS}")
    require(cli.query("SELECT count(*) FROM runs_slot") == [(RUNS,)], "the evaluation was not copied")


def keep_sending(caller: Caller, done: threading.Event) -> list[float]:
    """Any answer but a success ends the benchmark."""
    waits = []
    while not done.wait(0.2):
        began = time.perf_counter()
        caller.send("/api/v1/runs", {"program": "app", "input": "a", "output": "a", "reference": {"expected": "a"}})
        waits.append(time.perf_counter() - began)
    return waits


def _largest(cli: Cli, done: threading.Event) -> float:
    largest = 0.0
    while not done.wait(0.1):
        with suppress(FileNotFoundError):
            largest = max(largest, store_mib(cli))
    return largest


def store_mib(cli: Cli) -> float:
    return sum(file.stat().st_size for file in cli.path.glob(".evalsite/evalsite.sqlite3*")) / 2**20
