"""Filtering and grouping 2,000,000 live runs by their meta, in which each has a request id of its own."""

import json
import sqlite3
import time
from contextlib import closing
from statistics import median

import psutil

from benchmarks.measuring import Bench, Caller, Rows, require, running, timed_command
from tests.support.stack import Cli

SENT, COPIES, REQUESTS = 10_000, 200, 3
CONFIG = '[metrics.same.v1]\nreference = "reference.answer"\nweights = { exact_match = 1 }\npass_at = 1\n'
PATHS = (
    "/runs/",
    "/runs/?meta.region=r1",
    "/runs/?group=meta.region",
    "/runs/?group=day",
    "/runs/?group=meta.region&since=2025-03-27",
    "/runs/?meta.request=0-7",
    "/runs/?group=meta.request",
)


def live_run(number: int) -> dict[str, object]:
    """One in ten is wrong, and all of those are in the region r0."""
    meta = {"region": f"r{number % 10}", "user": f"u{number % 997}", "request": f"0-{number}"}
    about = {"program": "app", "input": "word " * 40, "started_at": f"2025-03-{1 + number % 28:02}T12:00Z"}
    return about | {"meta": meta, "reference": {"answer": "A"}, "output": "A" if number % 10 else "B"}


def many_live_runs(bench: Bench) -> Rows:
    cli = bench.workspace("groups")
    cli.write("evalsite.toml", CONFIG)
    cli.write("all.gauges", "gauge right { judge via metric same@v1 expect P(ok) at least 0.8 }")
    cli.write("runs.jsonl", "".join(json.dumps(live_run(number)) + "\n" for number in range(SENT)))
    timed_command(cli, "ingest", "runs.jsonl")
    _multiply(cli)
    with running(cli, workers=1) as stack:
        caller = Caller(stack)
        for path in PATHS:
            times = []
            for _ in range(1 + REQUESTS):
                began = time.perf_counter()
                caller.send(path)
                times.append(1000 * (time.perf_counter() - began))
            yield f"`{path}`, {SENT * COPIES:,} runs", f"first {times[0]:,.0f} ms, then {median(times[1:]):,.0f}"
        worst = stack.api("groups?group_by=region&gauge=right")["groups"][0]
        require((worst["value"], worst["failed"]["right"]) == ("r0", SENT * COPIES // 10), "r0 has not failed alone")
        largest = max(each.memory_info().rss for each in psutil.Process(stack.process.pid).children(recursive=True))
        yield "the largest process", f"{largest / 2**20:,.0f} MiB"


def _multiply(cli: Cli) -> None:
    """Copies rows in the store, since sending so many runs would take most of the time."""
    changed = {name: f"{name} + :copy * {SENT}" for name in ("id", "run_id", "unit")}
    changed |= {name: f"""replace({name}, '"0-', '"' || :copy || '-')""" for name in ("given", "copy")}
    with closing(sqlite3.connect(cli.path / ".evalsite" / "evalsite.sqlite3")) as store, store:
        for table in ("runs_run", "runs_runmeta", "runs_observation"):
            columns = [changed.get(name, name) for _, name, *_ in store.execute(f"PRAGMA table_info({table})")]
            sql = f"INSERT INTO {table} SELECT {', '.join(columns)} FROM {table} WHERE id <= {SENT}"
            store.executemany(sql, ({"copy": copy} for copy in range(1, COPIES)))
        store.execute(f"UPDATE runs_counter SET value = {SENT * COPIES} WHERE name IN ('run', 'observation')")
