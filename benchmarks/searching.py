"""Text search in the large workspace: the index's size and build rate, and rare, common and absent texts."""

import json
import time
from urllib.parse import urlencode

from benchmarks.large import SENT, large_workspace
from benchmarks.measuring import Bench, Caller, Rows, require, running, timed_command
from tests.support.stack import Cli

REQUESTS = 20
# {n} is another number in each request. The first batches are the oldest.
SEARCHES = {
    "one old run": {"q": "batch{n}x-1234"},
    "a word of 2,000 old runs": {"q": "batch{n}x"},
    "a word of one run in 150": {"q": "w40{n:02}"},
    "a word of every live run": {"q": "batch"},
    "a word of none": {"q": "refund{n}"},
    "the name of a key in every run": {"q": "expected"},
    "common words that no run has in this order": {"q": "w40{n:02} w41{n:02} w42{n:02}"},
    "a rare phrase whose every trigram is common": {"q": "w40 w41"},
    "one common character": {"q": "w"},
    "two characters of none": {"q": "退款"},
    "a common word among failures": {"q": "batch", "gauge": "exact", "result": "failed"},
    "a rare word in one program and region": {"q": "batch{n}x", "program": "helpdesk", "meta.region": "r3"},
    "a common word of one user": {"q": "batch", "meta.user": "u{n}"},
}
IN_AN_EVALUATION = {"a rare word": "w40{n:02}", "a word of half the cases": "missing", "a word of none": "refund{n}"}


def text_search(bench: Bench) -> Rows:
    cli = large_workspace(bench, bench.live_runs)
    yield from _index(cli)
    with running(cli) as stack:
        caller = Caller(stack)
        for text, total in (("batch1x-1234", 1), ("batch1x", SENT), ("退款", 0)):
            found = json.loads(caller.send(f"/api/v1/runs?{urlencode({'search': text})}"))
            require((found["total"], found["unsearched"]) == (total, 0), f"{text} found {found['total']:,} runs")
        for name, query in SEARCHES.items():
            yield f"Runs: {name}", _timed(caller, "/runs/", query)
        for name, text in IN_AN_EVALUATION.items():
            yield f"an evaluation: {name}", _timed(caller, "/evaluations/1/", {"q": text})


def _index(cli: Cli) -> Rows:
    cli("list", code=0)
    runs, indexed = (cli.query(f"SELECT count(*) FROM runs_{table}")[0][0] for table in ("run", "searchtext"))
    if runs > indexed:
        took = timed_command(cli, "runs", "--search", "refund")
        yield f"indexing {runs - indexed:,} runs", f"{took}; {(runs - indexed) / took.seconds:,.0f} runs/s"
    texts = cli.query("SELECT sum(length(text)) FROM runs_searchtext")[0][0]
    trigrams = cli.query("SELECT sum(length(block)) FROM search_trigrams_data")[0][0]
    yield f"{runs:,} runs' index", f"{texts / 2**20:,.0f} MiB of texts and {trigrams / 2**20:,.0f} MiB of trigrams"


def _timed(caller: Caller, path: str, query: dict[str, str]) -> str:
    """A live run arrives before every request, and the capitals differ, so that no answer comes from memory."""
    times = []
    for n in range(1, 2 + REQUESTS):
        caller.send("/api/v1/runs", {"program": "app", "output": "a", "reference": {"expected": "a"}})
        time.sleep(0.15)
        filled = {name: value.format(n=n) for name, value in query.items()}
        filled["q"] = "".join(letter.upper() if n >> at & 1 else letter for at, letter in enumerate(filled["q"]))
        began = time.perf_counter()
        caller.send(f"{path}?{urlencode(filled)}")
        times.append(1000 * (time.perf_counter() - began))
    later = sorted(times[1:])
    p50, p95 = later[REQUESTS // 2], later[round(0.95 * REQUESTS) - 1]
    return f"first {times[0]:.0f} ms, then median {p50:.0f}, p95 {p95:.0f}"
