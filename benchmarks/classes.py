"""A confusion matrix of 77 classes on 100,000 cases, with mistakes spread over nearly every cell."""

import json
import random
import time
from statistics import median

from benchmarks.measuring import Bench, Caller, Rows, require, running, timed_command

CASES, CLASSES, REQUESTS = 100_000, 77, 10
CONFIG = """
[programs.guess]
recorded = "meta.guess"
[metrics.intent.v1]
edition = 2
reference = "reference.intent"
weights = { label = 1 }
pass_at = 1
"""
# {n} is another number in each request.
PATHS = (
    "/evaluations/1/",
    "/evaluations/1/?classes=matrix",
    "/evaluations/1/?classes=matrix&expected=intent_{n}&label=intent_{n}",
    "/api/v1/evaluations/1",
)


def case(number: int) -> dict[str, str]:
    """Four in five are right."""
    right = number % CLASSES
    guess = right if number % 5 else (right + random.Random(number).randrange(1, CLASSES)) % CLASSES
    return {"text": f"query {number}", "intent": f"intent_{right}", "guess": f"intent_{guess}"}


def confusion_matrix(bench: Bench) -> Rows:
    cli = bench.workspace("classes")
    cli.write("evalsite.toml", CONFIG)
    cli.write("all.gauges", "gauge intent { judge via metric intent@v1 expect macro_f1 at least 0.7 }")
    cli.write("cases.jsonl", "".join(json.dumps(case(number)) + "\n" for number in range(CASES)))
    timed_command(cli, "import", "cases.jsonl", "--name", "cases", "--input", "text", "--reference", "intent")
    done = json.loads(timed_command(cli, "eval", "guess", "--dataset", "cases", "--json").stdout)
    matrix = done["gauges"]["intent"]["classes"]["confusion"]
    require(sum(row[name] for name, row in matrix.items()) == CASES * 4 // 5, "the diagonal is not four fifths")
    with running(cli) as stack:
        caller = Caller(stack)
        for path in PATHS:
            times = []
            for number in range(1 + REQUESTS):
                began = time.perf_counter()
                size = len(caller.send(path.format(n=number)))
                times.append(1000 * (time.perf_counter() - began))
            later = f"median {median(times[1:]):.0f}, slowest {max(times[1:]):.0f}"
            yield f"`{path}`", f"first {times[0]:.0f} ms, then {later}; {size / 1000:.0f} kB"
