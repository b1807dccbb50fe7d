"""The same work in other tools, each in the environment that install.sh made for it."""

import json
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from benchmarks.measuring import Bench, Timed, require, timed
from benchmarks.workloads import CONCURRENCY

HERE = Path(__file__).parent
SCRIPTS = {"DSPy": "dspy", "pydantic-evals": "pydantic"}
OFFLINE = {
    "LITELLM_LOCAL_MODEL_COST_MAP": "true",
    "PROMPTFOO_DISABLE_TELEMETRY": "1",
    "PROMPTFOO_DISABLE_UPDATE": "1",
    "PROMPTFOO_DISABLE_SHARING": "1",
    "PROMPTFOO_DISABLE_REMOTE_GENERATION": "1",
}
RECALL = """const wanted = new Set(context.vars.expected.split(' ')), found = new Set(output.split(' '));
return [...wanted].filter((word) => found.has(word)).length / wanted.size;"""


def evaluations(bench: Bench, cases: Path, count: int, model_url: str = "") -> Iterator[tuple[str, Timed]]:
    """With a model's URL: one call and one scorer for each case. Without: an instant program and three scorers."""
    if bench.peers is None:
        return
    for name, folder in SCRIPTS.items():
        command = [bench.peers / folder / "bin/python", HERE / f"with_{folder}.py", cases, model_url, CONCURRENCY]
        # DSPy's time varies ninefold from run to run, so a peer is taken at its best.
        yield name, min((_script(bench, command, count) for _ in range(bench.rounds)), key=lambda run: run.seconds)
    yield "promptfoo (one run)", _promptfoo(bench, bench.folder("promptfoo"), cases, count, model_url)


def viewers(bench: Bench) -> Iterator[tuple[str, list[str], Path, dict[str, str]]]:
    """Each command takes its port last."""
    if bench.peers is None:
        return
    home = bench.folder("viewers")
    env = _environment(bench.peers, home)
    yield "promptfoo view", [_promptfoo_path(bench.peers), "view", "--no", "--port"], home, env
    yield "inspect view", [str(bench.peers / "inspect/bin/inspect"), "view", "--host", "127.0.0.1", "--port"], home, env


def _environment(peers: Path, home: Path) -> dict[str, str]:
    return OFFLINE | {"HOME": str(home), "LANG": "C.UTF-8", "PATH": f"{peers / 'node/bin'}{os.pathsep}{os.defpath}"}


def _promptfoo_path(peers: Path) -> str:
    return str(peers / "promptfoo/node_modules/.bin/promptfoo")


def _script(bench: Bench, command: list[object], count: int) -> Timed:
    assert bench.peers
    home = bench.folder("peer")
    result = timed(command, home, _environment(bench.peers, home))
    require(json.loads(result.stdout.splitlines()[-1]) == [count, 0.5], f"{command} printed {result.stdout[-200:]}")
    return result


def _promptfoo(bench: Bench, home: Path, cases: Path, count: int, model_url: str) -> Timed:
    assert bench.peers
    config: dict[str, object] = {"tests": [{"vars": json.loads(line)} for line in cases.read_text().splitlines()]}
    checks = [{"type": "equals", "value": "{{expected}}"}]
    command = [
        _promptfoo_path(bench.peers),
        "eval",
        "-c",
        "config.json",
        "--no-cache",
        "--no-table",
        "--no-progress-bar",
    ]
    if model_url:
        provider = {"id": "openai:chat:echo", "config": {"apiBaseUrl": model_url, "apiKey": "unused"}}
        # promptfoo takes a one-line prompt with a slash in it for the name of a file.
        config |= {"prompts": ["Repeat:\n<q>{{text}}</q>"], "providers": [provider]}
        command += ["--max-concurrency", str(CONCURRENCY)]
    else:
        config |= {"prompts": ["{{text}}"], "providers": ["echo"]}
        checks += [{"type": "contains", "value": "{{expected}}"}, {"type": "javascript", "value": RECALL}]
    (home / "config.json").write_text(json.dumps(config | {"defaultTest": {"assert": checks}}))
    result = timed(command, home, _environment(bench.peers, home), keep_output=False)
    with closing(sqlite3.connect(home / ".promptfoo/promptfoo.db")) as store:
        stored = store.execute("SELECT count(*), avg(success) FROM eval_results").fetchone()
    require(stored == (count, 0.5), f"promptfoo stored {stored}")
    return result
