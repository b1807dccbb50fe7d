"""The large workspace: two evaluations, and live runs of two programs under five gauges with bars.

The evaluations and the first live runs are made by the real commands. Those runs are then copied in the store, with
their scores, since sending millions would take most of an hour. Each copy has texts, times and meta of its own.
"""

import json
import random
import shutil
import sqlite3
import time
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path
from subprocess import DEVNULL

from benchmarks import workloads
from benchmarks.measuring import Bench, require, timed_command
from tests.support.stack import Cli

LIVE_RUNS, SENT, DAYS = 2_000_000, 2000, 10
RUNS_TO_A_CASE = 20
PROGRAMS = ("app", "app", "app", "helpdesk")
GAUGES = {
    "exact": ("same", "P(ok) at least 0.4"),
    "holds": ("holds", "mean at least 0.7"),
    "recall": ("recall", "mean at least 0.8"),
    "more_1": ("recall", "p10 at least 0.3"),
    "more_2": ("recall", "mean at least 0.99"),
}
SAME = '\n[metrics.same.v1]\nreference = "reference.expected"\nweights = { exact_match = 1 }\npass_at = 1\n'
# Every text and request id of a sent run holds this word. The nth copy has `batchNx` in its place.
MARK = "batch0x"
BUILT = "built"


def live_run(number: int, started: float) -> dict[str, object]:
    """One in five is wrong, and more in the region r0. One in 100 fails, and one in 20 repeats a scenario."""
    draw = random.Random(number)
    question, answer = ([f"w{word}" for word in draw.choices(range(5000), k=size)] for size in (12, 20))
    is_wrong = draw.random() < (0.3 if number % 10 == 0 else 0.19)
    output = answer[: draw.randrange(4, 20)] if is_wrong else answer
    run = {
        "program": draw.choice(PROGRAMS),
        "input": {"text": " ".join([*question, MARK])},
        "reference": {"expected": " ".join([MARK, *answer])},
        "meta": {"region": f"r{number % 10}", "user": f"u{number % 997}", "request": f"{MARK}-{number}"},
        "model": f"m{number % 3}",
        "started_at": datetime.fromtimestamp(started, UTC).isoformat(),
        "latency_ms": draw.lognormvariate(6, 0.5),
        "usage": {"prompt_tokens": draw.randrange(100, 900), "completion_tokens": len(output)},
        "scenario": f"s{number % 200}" if number % 20 == 7 else None,
    }
    ending = {"status": "failed", "error": "timeout"} if number % 100 == 3 else {"output": " ".join([MARK, *output])}
    return run | ending


def large_workspace(bench: Bench, live_runs: int = LIVE_RUNS) -> Cli:
    """A copy to work on, whose text index a worker has yet to fill."""
    cli = bench.workspace("large")
    shutil.copytree(_kept(bench, live_runs, indexed=False), cli.path, dirs_exist_ok=True)
    return cli


def indexed_workspace(bench: Bench) -> Cli:
    """It is used in place, so it has the runs that were sent to it before."""
    cli = Cli(_kept(bench, bench.live_runs, indexed=True))
    cli.env.pop("PYTHONDONTWRITEBYTECODE", None)
    return cli


def _kept(bench: Bench, live_runs: int, *, indexed: bool) -> Path:
    """It stays in the folder of `--keep`, and is built only if it is not there."""
    folder = bench.scratch.resolve() / f"large-{live_runs}{'-indexed' * indexed}"
    if not (folder / BUILT).exists():
        shutil.rmtree(folder, ignore_errors=True)
        build(folder, live_runs)
        if indexed:
            timed_command(Cli(folder), "runs", "--search", "refund")
        shutil.rmtree(folder / ".evalsite" / "cache", ignore_errors=True)
        (folder / BUILT).touch()
    return folder


def build(folder: Path, live_runs: int) -> None:
    """`live_runs` is a multiple of SENT."""
    folder.mkdir(parents=True)
    bars = "".join(
        f"gauge {name} {{\n  judge via metric {metric}@v1\n  expect {bar}\n}}\n"
        for name, (metric, bar) in GAUGES.items()
    )
    cli = workloads.prepare(Cli(folder), cases := live_runs // RUNS_TO_A_CASE, "")
    cli.write("evalsite.toml", (folder / "evalsite.toml").read_text() + SAME)
    cli.write("all.gauges", bars)
    for _ in range(2):
        # It exits with 1, since a bar is missed. The observations are counted below.
        cli.start("eval", "instant", "--dataset", "cases", "--json", stdout=DEVNULL, stderr=DEVNULL).wait()
    apart = DAYS * 86_400 / live_runs
    began = time.time() - DAYS * 86_400
    cli.write("runs.jsonl", "".join(json.dumps(live_run(n, began + n * apart)) + "\n" for n in range(SENT)))
    timed_command(cli, "ingest", "runs.jsonl")
    _multiply(cli, live_runs // SENT, apart * SENT)
    stored = cli.query("SELECT count(*) FROM runs_observation")[0][0]
    require(stored == len(GAUGES) * (live_runs + 2 * cases), f"there are {stored:,} observations")


def _multiply(cli: Cli, copies: int, seconds: float) -> None:
    """Each copy starts `seconds` after the one before."""
    with closing(sqlite3.connect(cli.path / ".evalsite" / "evalsite.sqlite3", isolation_level=None)) as store:
        store.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA cache_size = -200000; BEGIN")
        (first,) = store.execute("SELECT min(id) FROM runs_run WHERE live").fetchone()
        run = {name: f"{name} + :copy * {SENT}" for name in ("id", "run_id")}
        texts = ("given", "output", "excerpt", "copy")
        run |= {name: f"replace({name}, '{MARK}', 'batch' || :copy || 'x')" for name in texts}
        run |= {
            "started": f"started + :copy * {seconds}",
            "latency_ms": "latency_ms + (id * :copy * 7919 % 100003) / 1000.0",
            "unit": f"CASE WHEN scenario IS NULL THEN random() & {2**52 - 1} ELSE unit END",
        }
        observation = {"id": f"id + :copy * {SENT * len(GAUGES)}", "run_id": run["run_id"]}
        for table, key, changed in (
            ("runs_run", "id", run),
            ("runs_runmeta", "id", run),
            ("runs_observation", "run_id", observation),
        ):
            store.execute(f"CREATE TEMP TABLE sent AS SELECT * FROM {table} WHERE {key} >= {first} ORDER BY id")
            names = [name for _, name, *_ in store.execute(f"PRAGMA table_info({table})")]
            values = ", ".join(changed.get(name, f'"{name}"') for name in names)
            sql = f"INSERT INTO {table} SELECT {values} FROM sent"
            store.executemany(sql, ({"copy": copy} for copy in range(1, copies)))
            store.execute("DROP TABLE sent")
        for name in ("run", "observation"):
            store.execute(f"UPDATE runs_counter SET value = (SELECT max(id) FROM runs_{name}) WHERE name = '{name}'")
        store.execute("COMMIT")
        store.execute("PRAGMA journal_mode = WAL")
