"""Ranking 8 variants of 10,000 cases."""

import json
import random
import time
from collections.abc import Sequence
from statistics import median

import psutil

from benchmarks.measuring import Bench, Caller, Rows, require, running, timed_command

VARIANTS, CASES, REQUESTS = 8, 10_000, 10
QUIET_SECONDS, QUIET_PERCENT = 2, 1
METRIC = '[metrics.same.v1]\nreference = "reference.answer"\nweights = { exact_match = 1 }\npass_at = 1\n'
IDS = ",".join(str(id) for id in range(1, VARIANTS + 1))
PATHS = (f"/api/v1/rank?ids={IDS}", f"/rank/?ids={IDS}")


def case(number: int) -> dict[str, str]:
    """Each variant is right a little more often than the one before it."""
    draw = random.Random(number).random
    outputs = {f"v{n}": "yes" if draw() < 0.6 + 0.01 * n else "no" for n in range(VARIANTS)}
    return {"text": f"query {number}", "answer": "yes"} | outputs


def eight_variants(bench: Bench) -> Rows:
    cli, cases = bench.workspace("rank"), [case(number) for number in range(CASES)]
    cli.write("evalsite.toml", METRIC + "".join(f'[programs.v{n}]\nrecorded = "meta.v{n}"\n' for n in range(VARIANTS)))
    cli.write("all.gauges", "gauge right { judge via metric same@v1 }")
    cli.write("cases.jsonl", "".join(json.dumps(each) + "\n" for each in cases))
    timed_command(cli, "import", "cases.jsonl", "--name", "cases", "--input", "text", "--reference", "answer")
    for n in range(VARIANTS):
        timed_command(cli, "eval", f"v{n}", "--dataset", "cases", "--json")
    rights = sorted((sum(each[f"v{n}"] == "yes" for each in cases) for n in range(VARIANTS)), reverse=True)
    done = bench.typical(lambda: timed_command(cli, "rank", IDS, "--json"))
    require([round(row["mean"] * CASES) for row in json.loads(done.stdout)["rows"]] == rights, "the means are wrong")
    yield "`evalsite rank`, the whole process", str(done)
    for path in PATHS:
        firsts, later = [], []
        for _ in range(bench.rounds):
            with running(cli) as stack:
                caller, server = Caller(stack), stack.child("up.web")
                # The server goes on loading libraries for a moment after it has started.
                while server.cpu_percent(QUIET_SECONDS) > QUIET_PERCENT:
                    pass
                first, *rest = (_request(caller, server, path) for _ in range(1 + REQUESTS))
            firsts.append(first)
            later += rest
        yield f"`{path}`", f"a new server's first request {_medians(firsts)}, then {_medians(later)}"


def _request(caller: Caller, server: psutil.Process, path: str) -> tuple[float, float]:
    """Seconds on the clock, and of the server's CPU."""
    began, used = time.perf_counter(), sum(server.cpu_times()[:2])
    caller.send(path)
    return time.perf_counter() - began, sum(server.cpu_times()[:2]) - used


def _medians(requests: Sequence[tuple[float, float]]) -> str:
    clock, cpu = (1000 * median(each) for each in zip(*requests, strict=True))
    return f"{clock:.0f} ms ({cpu:.0f} of CPU)"
