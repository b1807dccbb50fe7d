"""Live runs over HTTP: how fast they are stored, how soon a lone one is scored, and what a long trace costs."""

import random
import time

import psutil

from benchmarks import workloads
from benchmarks.measuring import Bench, Caller, Rows, require, running, wait_for
from tests.support.stack import Cli

RUNS, TO_A_REQUEST, LONE_RUNS, LONG_EVALUATION = 20_000, 100, 20, 30_000
SPANS_TO_A_REQUEST, TRACE_LENGTHS = 10, (500, 5_000)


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


def long_traces(bench: Bench) -> Rows:
    cli = workloads.prepare(bench.workspace("traces"), 1, workloads.EXEC_GAUGE)
    with running(cli) as stack:
        caller = Caller(stack)
        _send_trace(cli, caller, "f" * 32, [0, 1])
        for place in ("first", "last"):
            for length in TRACE_LENGTHS:
                numbers = list(range(length)) if place == "first" else [*range(1, length), 0]
                rows, cpu = cli.query("SELECT count(*) FROM runs_run")[0][0], cpu_seconds(stack.process.pid)
                sent, whole = _send_trace(cli, caller, f"{random.getrandbits(128):032x}", numbers)
                cpu = cpu_seconds(stack.process.pid) - cpu
                rows = cli.query("SELECT count(*) FROM runs_run")[0][0] - rows
                yield (
                    f"{length:,} spans, {SPANS_TO_A_REQUEST} to a request, root {place}",
                    f"{cpu:.2f} s of CPU; sent in {sent:.2f} s, whole after {whole:.2f} s; run rows: {rows}",
                )


def _send_trace(cli: Cli, caller: Caller, trace: str, numbers: list[int]) -> tuple[float, float]:
    """The seconds until all is sent, and until the run has every call's token."""
    began = time.perf_counter()
    for at in range(0, len(numbers), SPANS_TO_A_REQUEST):
        spans = [_span(trace, number) for number in numbers[at : at + SPANS_TO_A_REQUEST]]
        caller.send("/v1/traces", {"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]})
    sent = time.perf_counter() - began
    whole = f"external_id = '{trace}' AND input_tokens = {len(numbers) - 1}"
    wait_for(cli, f"SELECT count(*) FROM runs_run WHERE {whole}")
    return sent, time.perf_counter() - began


def _span(trace: str, number: int) -> dict[str, object]:
    """Span 0 is the root, and the others are model calls."""
    call = {"gen_ai.operation.name": "chat", "gen_ai.usage.input_tokens": "1", "output.value": f"step {number}"}
    stated = call if number else {"evalsite.program": "agent"}
    return {
        "traceId": trace,
        "spanId": f"{number + 1:016x}",
        "parentSpanId": f"{1:016x}" if number else "",
        "startTimeUnixNano": str(10**18 + 10**6 * number),
        "endTimeUnixNano": str(10**18 + 10**6 * (number + 1)),
        "attributes": [{"key": key, "value": {"stringValue": value}} for key, value in stated.items()],
    }


def cpu_seconds(pid: int) -> float:
    """Of a process and its living descendants."""
    process = psutil.Process(pid)
    return sum(sum(each.cpu_times()[:2]) for each in [process, *process.children(recursive=True)])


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
