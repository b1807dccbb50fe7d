"""Ranking 8 variants of 10,000 cases."""

import json
import random
import time
from statistics import median

from benchmarks.measuring import Bench, Caller, Rows, require, running, timed_command

VARIANTS, CASES, REQUESTS = 8, 10_000, 10
# The server goes on loading libraries for a moment after it has started.
STARTING_SECONDS = 5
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
                caller = Caller(stack)
                time.sleep(STARTING_SECONDS)
                first, *rest = (_milliseconds(caller, path) for _ in range(1 + REQUESTS))
            firsts.append(first)
            later += rest
        yield f"`{path}`", f"a new server's first request {median(firsts):.0f} ms, then median {median(later):.0f}"


def _milliseconds(caller: Caller, path: str) -> float:
    began = time.perf_counter()
    caller.send(path)
    return 1000 * (time.perf_counter() - began)
