"""W1 to W3: whole evaluations, by the command and through the workers, beside the peers."""

import json
import subprocess
import sys
import time
from functools import partial

from benchmarks import peers, workloads
from benchmarks.echo_server import echo_server, take_window
from benchmarks.measuring import Bench, Rows, Timed, require, running, through_workers, timed_command
from tests.support.stack import Cli

W1_CASES, W2_CASES, W3_CASES, STREAMED_CASES = 10_000, 2_000, 2_000, 20_000
PLAIN_CASES = 200


def instant_program(bench: Bench) -> Rows:
    cli = workloads.prepare(bench.workspace("w1"), W1_CASES, workloads.METRIC_GAUGES)
    ours = bench.typical(lambda: _evaluate(cli, "instant", "exact", W1_CASES))
    yield "evalsite eval", str(ours)
    yield _from_a_page(bench, cli, "instant", ours)
    yield from peers.interpreters(bench)
    for name, theirs in peers.evaluations(bench, cli.path / "cases.jsonl", W1_CASES):
        # Every run adds to the store, so a later peer would otherwise meet a fuller one.
        fresh = workloads.prepare(bench.workspace("w1"), W1_CASES, workloads.METRIC_GAUGES)
        yield from peers.compare(name, partial(_evaluate, fresh, "instant", "exact", W1_CASES), theirs)


def model_calls(bench: Bench) -> Rows:
    with echo_server() as url:
        cli = workloads.prepare(bench.workspace("w2"), W2_CASES, "gauge exact { judge via metric exact@v1 }", url)
        windows = []

        def counted(run: peers.Timer) -> Timed:
            timed = run()
            calls, seconds = take_window(url)
            require(calls == W2_CASES, f"the model was called {calls} times")
            windows.append(seconds)
            return timed

        evaluate = partial(counted, partial(_evaluate, cli, "model", "exact", W2_CASES))
        ours = bench.typical(evaluate)
        window = sorted(windows)[len(windows) // 2]
        ideal = -(-W2_CASES // workloads.CONCURRENCY) * workloads.CALL_SECONDS
        yield "evalsite eval", str(ours)
        yield "first request to last reply", f"{window:.2f} s ({ideal / window:.0%} of the ideal {ideal:.1f} s)"
        yield _from_a_page(bench, cli, "model", ours)
        take_window(url)  # The workers' calls are not the next run's.
        for name, theirs in peers.evaluations(bench, cli.path / "cases.jsonl", W2_CASES, url):
            yield from peers.compare(name, evaluate, partial(counted, theirs))


def exec_judge(bench: Bench) -> Rows:
    cli = workloads.prepare(bench.workspace("w3"), W3_CASES, workloads.EXEC_GAUGE)
    yield "a plain process per case", f"timed on {PLAIN_CASES} cases, and scaled to {W3_CASES:,}"
    evaluate = partial(_evaluate, cli, "instant", "judged", W3_CASES)
    ours = yield from peers.compare("a plain process per case", evaluate, partial(_process_per_case, cli))
    yield "evalsite eval", f"{ours} ({W3_CASES / ours.seconds:,.0f} cases/s)"
    yield _from_a_page(bench, cli, "instant", ours)
    for cases in (W3_CASES, STREAMED_CASES):
        yield _streaming(bench, cases)


def _streaming(bench: Bench, cases: int) -> tuple[str, str]:
    cli = workloads.prepare(bench.workspace("w3-streaming"), cases, workloads.STREAMING_GAUGE)
    timed = bench.typical(lambda: _evaluate(cli, "instant", "streamed", cases))
    return f"a streaming judge, {cases:,} cases", f"{timed} ({cases / timed.seconds:,.0f} cases/s)"


def _evaluate(cli: Cli, program: str, gauge: str, cases: int) -> Timed:
    timed = timed_command(cli, "eval", program, "--dataset", "cases", "--json")
    reading = json.loads(timed.stdout)["gauges"][gauge]
    require((reading["n"], reading["mean"]) == (cases, 0.5), f"{gauge} read {reading}")
    return timed


def _from_a_page(bench: Bench, cli: Cli, program: str, command: Timed) -> tuple[str, str]:
    with running(cli) as stack:
        seconds = bench.median(lambda: through_workers(stack, {"program": program, "dataset": "cases"}))
    return "through the server and Celery", f"{seconds:.2f} s (allowed: {1.25 * command.seconds + 1:.2f} s)"


def _process_per_case(cli: Cli) -> Timed:
    """One after another, with no sandbox and nothing stored."""
    records = [{"output": case["text"], "reference": case} for case in map(workloads.case, range(PLAIN_CASES))]
    judge = partial(subprocess.run, [sys.executable, "judge.py"], cwd=cli.path, capture_output=True, text=True)
    began = time.perf_counter()
    passes = sum(json.loads(judge(input=json.dumps(record)).stdout)["ok"] for record in records)
    seconds = time.perf_counter() - began
    require(passes == PLAIN_CASES // 2, f"the plain judge passed {passes}")
    return Timed(seconds * W3_CASES / PLAIN_CASES)
