"""What `[redact]` adds to storing live runs."""

import json
import random

from benchmarks.measuring import Bench, Rows, require

RUNS, TO_A_REQUEST = 3_000, 100
KINDS = '[redact]\nkinds = ["email", "card", "phone"]\n'
RULES = {"off": "# off", "three kinds": KINDS, "and two patterns": KINDS + r"patterns = ['ACCT-\d+', '\bsk_\w{20}']"}
STORE = """
import json, time
from evalsite.store import open_store
open_store()
from runs.live.ingest import ingest
from runs.live.live_run import LiveRun
first, *batches = json.load(open("runs.json"))
ingest([LiveRun(**run) for run in first])
began = time.process_time()
for batch in batches:
    ingest([LiveRun(**run) for run in batch])
print(time.process_time() - began)
"""


def masked_ingest(bench: Bench) -> Rows:
    cli = bench.workspace("redact")
    for label, personal in (("nothing to mask", False), ("an email, a card and a phone in each", True)):
        runs = [_run(number, personal=personal) for number in range(RUNS + TO_A_REQUEST)]
        cli.write("runs.json", json.dumps([runs[at : at + TO_A_REQUEST] for at in range(0, len(runs), TO_A_REQUEST)]))
        for name, rules in RULES.items():
            cli.write("evalsite.toml", rules)
            seconds = bench.median(lambda: float(cli.tool("python", "-c", STORE, code=0).stdout))
            ((last,),) = cli.query("SELECT given FROM runs_run ORDER BY id DESC LIMIT 1")
            require(("[email:" in last) == (personal and name != "off"), f"the last run's input is {last}")
            yield f"{label}, {name}", f"{seconds / RUNS * 1000:.2f} ms of CPU a run"


def _run(number: int, *, personal: bool) -> dict[str, object]:
    """Of about 1 kB, with a date, an order id and a step."""
    draw = random.Random(number)
    words = ["refund", "the", "order", "has", "not", "arrived", "please", "check", "my", "account", "thanks"]
    asked = f"On 2026-03-14 I made order {draw.randrange(10**9)}. {' '.join(draw.choices(words, k=60))}"
    if personal:
        asked += f" I am u{number}@example.com, +1 415 555 {number % 10_000:04}, card 4111 1111 1111 1111."
    return {
        "program": "app",
        "input": {"text": asked},
        "output": " ".join(draw.choices(words, k=80)),
        "meta": {"user": f"u{number}", "region": "de"},
        "steps": [{"kind": "tool", "name": "look_up", "input": {"order": number}, "output": {"state": "sent"}}],
    }
