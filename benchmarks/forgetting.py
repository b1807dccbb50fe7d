"""Forgetting one user, and then retention, under `evalsite up` while live runs arrive."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

from benchmarks.deleting import keep_sending, store_mib
from benchmarks.groups import CONFIG
from benchmarks.measuring import Bench, Caller, Rows, require, running, timed_command

RUNS, USERS = 30_000, 100


def live_run(number: int) -> dict[str, object]:
    started = datetime.now(UTC) - timedelta(days=100 if number % 2 else 10)
    user = f"user-{number // 2 % USERS}-"
    said = {"input": user + "word " * 600, "reference": {"answer": "A"}, "output": "A"}
    return said | {"program": "app", "meta": {"user": user}, "started_at": started.isoformat()}


def forget_and_expire(bench: Bench) -> Rows:
    cli = bench.workspace("forget")
    cli.write("evalsite.toml", CONFIG)
    cli.write("all.gauges", "gauge right { judge via metric same@v1 }")
    log = cli.write("runs.jsonl", "".join(json.dumps(live_run(number)) + "\n" for number in range(RUNS)))
    timed_command(cli, "ingest", "runs.jsonl")
    log.unlink()
    left = RUNS - RUNS // USERS
    with running(cli, workers=1) as stack, ThreadPoolExecutor(1) as threads:
        for work, rules, command in (
            (f"forgetting {RUNS // USERS} of {RUNS:,} runs", "", ("forget", "--where", "meta.user=user-7-", "--yes")),
            (f"removing {left // 2:,} runs", "runs_days = 90", ("expire",)),
            (f"dropping the content of {left // 2:,} runs", "content_days = 7", ("expire",)),
        ):
            cli.write("evalsite.toml", f"{CONFIG}[retention]\n{rules}\n")
            size, done = store_mib(cli), threading.Event()
            sending = threads.submit(keep_sending, Caller(stack), done)
            try:
                took = timed_command(cli, *command)
            finally:
                done.set()
            yield f"{work}, {size:,.0f} MiB", f"{took}; the slowest run sent meanwhile {max(sending.result()):.2f} s"
            files = (file for file in cli.path.rglob("*") if file.is_file())
            require(not any(b"user-7-" in file.read_bytes() for file in files), "the user's text is still stored")
    require(cli.query("SELECT count(*) FROM runs_expiry") == [(left // 2,)], "not all content has expired")
