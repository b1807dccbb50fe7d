"""Live runs over HTTP: how fast they are stored, how soon a lone one is scored, and what a long trace costs."""

import random
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from statistics import median
from typing import NamedTuple

import psutil

from benchmarks import workloads
from benchmarks.measuring import Bench, Caller, Rows, require, running, wait_for
from tests.support.stack import EVALSITE, Cli, Stack

TO_A_REQUEST, PAIRS, LONE_RUNS, LONG_EVALUATION = 100, 5, 20, 30_000
SPANS_TO_A_REQUEST, TRACE_LENGTHS = 10, (500, 5_000)
# A round's runs are as many as take a few seconds to score.
SCORERS = (
    ("an exec judge", workloads.EXEC_GAUGE, "judged", 3_000),
    ("3 metrics", workloads.METRIC_GAUGES, "exact", 5_000),
)


class Round(NamedTuple):
    """Seconds from the first request, and the web process's CPU time until the last answer."""

    stored: float
    scored: float
    web_cpu: float


def live_runs(bench: Bench) -> Rows:
    """With `--beside`, two servers take turns."""
    for name, gauges, gauge, count in SCORERS:
        with ExitStack() as cleanup:
            stacks = []
            for executable in filter(None, (EVALSITE, bench.beside)):
                workloads.declare(cli := bench.workspace("live", executable), gauges)
                stacks.append(cleanup.enter_context(running(cli)))
            for stack in stacks:
                _send_and_score(stack, range(count // 5), gauge)
            batches = (range(n * count, (n + 1) * count) for n in range(1, PAIRS + 1))
            pairs = [list(_in_turn(stacks, numbers, gauge)) for numbers in batches]
        for who, rounds in zip(("evalsite", "the other"), zip(*pairs, strict=True), strict=False):
            stored, scored, cpu = map(median, zip(*rounds, strict=True))
            yield (
                f"{who}: {count:,} runs, {TO_A_REQUEST} to a request, scored by {name}",
                f"{count / stored:,.0f} stored a second; all scored after {scored:.1f} s; "
                f"{cpu / count * 1e6:.0f} µs of the web process's CPU each",
            )
        for measure in Round._fields if bench.beside else ():
            ratios = sorted(getattr(theirs, measure) / getattr(ours, measure) for ours, theirs in pairs)
            yield (
                f"the other's time over evalsite's, {name}: {measure.replace('_cpu', ' CPU')}",
                f"{median(ratios):.2f}× ({ratios[0]:.2f} to {ratios[-1]:.2f})",
            )


def _in_turn(stacks: list[Stack], numbers: range, gauge: str) -> Iterator[Round]:
    for stack in stacks:
        with _suspended(other for other in stacks if other is not stack):
            yield _send_and_score(stack, numbers, gauge)


@contextmanager
def _suspended(stacks: Iterable[Stack]) -> Iterator[None]:
    """What a server puts off, such as indexing texts, must not be done in the other's time."""
    with ExitStack() as resume:
        for stack in stacks:
            for process in psutil.Process(stack.process.pid).children(recursive=True):
                with suppress(psutil.NoSuchProcess):
                    process.suspend()
                    resume.callback(process.resume)
        yield


def _send_and_score(stack: Stack, numbers: range, gauge: str) -> Round:
    cli, caller, web = stack.cli, Caller(stack), stack.child("up.web")
    batches = [list(map(_run, numbers[at : at + TO_A_REQUEST])) for at in range(0, len(numbers), TO_A_REQUEST)]
    last = cli.query("SELECT coalesce(max(id), 0) FROM runs_run")[0][0]
    began, cpu = time.perf_counter(), cpu_seconds(web.pid)
    for batch in batches:
        caller.send("/api/v1/runs", batch)
    stored, cpu = time.perf_counter() - began, cpu_seconds(web.pid) - cpu
    count = cli.query(f"SELECT count(*) FROM runs_run WHERE id > {last}")[0][0]
    require(count == len(numbers), f"{count} of {len(numbers)} live runs are stored")
    wait_for(cli, "SELECT NOT EXISTS (SELECT 1 FROM runs_slot)", every=0.05, limit=120)
    scored = time.perf_counter() - began
    version = f"SELECT current_id FROM gauges_gauge WHERE name = '{gauge}'"
    judged = f"FROM runs_observation WHERE run_id > {last} AND status = 0 AND gauge_version_id = ({version})"
    reading = cli.query(f"SELECT count(DISTINCT run_id), sum(score) {judged}")[0]
    require(reading == (count, count // 2), f"of {count} live runs, {reading[0]} are scored and add up to {reading[1]}")
    return Round(stored, scored, cpu)


def lone_runs(bench: Bench) -> Rows:
    cli = workloads.prepare(bench.workspace("lone"), LONG_EVALUATION, workloads.EXEC_GAUGE)
    with running(cli) as stack:
        caller = Caller(stack)
        # `up` enters its workers as alive before they have loaded. Their own heartbeats come later.
        [(entered,)] = cli.query("SELECT max(seen_at) FROM runs_worker")
        wait_for(cli, f"SELECT min(seen_at) > '{entered}' FROM runs_worker")
        time.sleep(1)
        yield "a lone run's exec reading", _lone_runs(cli, caller)
        id = stack.api("evaluations", {"program": "instant", "dataset": "cases"})["id"]
        wait_for(cli, f"SELECT done > 0 FROM runs_evaluation WHERE id = {id}")
        during = _lone_runs(cli, caller)
        require(stack.api(f"evaluations/{id}")["status"] == "running", "the long evaluation ended too soon")
        yield "the same, during an evaluation on both cores", during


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
        number = random.randrange(10**12)
        began = time.perf_counter()
        caller.send("/api/v1/runs", _run(number))
        run = f"SELECT id FROM runs_run WHERE external_id = 'run-{number}'"
        wait_for(cli, f"SELECT count(*) FROM runs_observation WHERE status = 0 AND run_id = ({run})", limit=60)
        waits.append(time.perf_counter() - began)
    waits.sort()
    return f"median {waits[len(waits) // 2]:.2f} s, slowest of {LONE_RUNS} {waits[-1]:.2f} s"
