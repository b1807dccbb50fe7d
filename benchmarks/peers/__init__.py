"""The same work in other tools, each in the environment that install.sh made for it."""

import json
import os
import sqlite3
import subprocess
import sys
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from functools import partial
from pathlib import Path
from statistics import median

from benchmarks.measuring import Bench, Rows, Timed, require, timed
from benchmarks.workloads import CONCURRENCY

Timer = Callable[[], Timed]

HERE = Path(__file__).parent
PAIRS = 5
SCRIPTS = {"DSPy": "dspy", "pydantic-evals": "pydantic"}
PROMPTFOO = "promptfoo/node_modules/.bin/promptfoo"
BUILD = """import platform, sysconfig
is_tuned = "--enable-optimizations" in (sysconfig.get_config_var("CONFIG_ARGS") or "")
print(f"{platform.python_version()}, built {'with' if is_tuned else 'without'} --enable-optimizations")"""
OFFLINE = {
    "LITELLM_LOCAL_MODEL_COST_MAP": "true",
    "PROMPTFOO_DISABLE_TELEMETRY": "1",
    "PROMPTFOO_DISABLE_UPDATE": "1",
    "PROMPTFOO_DISABLE_SHARING": "1",
    "PROMPTFOO_DISABLE_REMOTE_GENERATION": "1",
}
RECALL = """const wanted = new Set(context.vars.expected.split(' ')), found = new Set(output.split(' '));
return [...wanted].filter((word) => found.has(word)).length / wanted.size;"""
LATEST_RESULTS = """SELECT count(*), avg(success) FROM eval_results
WHERE eval_id = (SELECT id FROM evals ORDER BY created_at DESC LIMIT 1)"""


def compare(name: str, ours: Timer, theirs: Timer) -> Generator[tuple[str, str], None, Timed]:
    """Warm both up, then run them in turn, so that a slow minute of the machine falls on both sides of a ratio.

    Returns evalsite's median run.
    """
    _warm_up, *pairs = [(ours(), theirs()) for _ in range(1 + PAIRS)]
    ratios = [peer.seconds / own.seconds for own, peer in pairs]
    for number, (own, peer) in enumerate(pairs, 1):
        yield f"{name}, pair {number}", f"evalsite {own}; {name} {peer}"
    yield name, f"{median(ratios):.2f}× evalsite's time ({min(ratios):.2f} to {max(ratios):.2f} in {PAIRS} pairs)"
    return sorted((own for own, _ in pairs), key=lambda own: own.seconds)[PAIRS // 2]


def interpreters(bench: Bench) -> Rows:
    """A ratio is also one between interpreters, unless they are the same build."""
    theirs = {name: python for name, folder in SCRIPTS.items() if (python := _installed(bench, f"{folder}/bin/python"))}
    for name, python in ({"evalsite": sys.executable} | theirs).items() if theirs else ():
        yield f"{name}'s Python", subprocess.check_output([python, "-c", BUILD], text=True).strip()


def evaluations(bench: Bench, cases: Path, count: int, model_url: str = "") -> Iterator[tuple[str, Timer]]:
    """With a model's URL: one call and one scorer for each case. Without: an instant program and three scorers.

    A peer keeps its home folder from run to run, as evalsite keeps its workspace, so only the first run sets it up.
    """
    for name, folder in SCRIPTS.items():
        if python := _installed(bench, f"{folder}/bin/python"):
            command = [python, HERE / f"with_{folder}.py", cases, model_url, CONCURRENCY]
            yield name, partial(_script, bench, bench.folder(folder), command, count)
    if _installed(bench, PROMPTFOO):
        yield "promptfoo", partial(_promptfoo, bench, bench.folder("promptfoo"), cases, count, model_url)


def viewers(bench: Bench) -> Iterator[tuple[str, list[str], Path, dict[str, str]]]:
    """Each command takes its port last."""
    if bench.peers is None:
        return
    home = bench.folder("viewers")
    env = _environment(bench.peers, home)
    if promptfoo := _installed(bench, PROMPTFOO):
        yield "promptfoo view", [promptfoo, "view", "--no", "--port"], home, env
    if inspect := _installed(bench, "inspect/bin/inspect"):
        yield "inspect view", [inspect, "view", "--host", "127.0.0.1", "--port"], home, env


def _installed(bench: Bench, program: str) -> str | None:
    """A peer that is not there is left out."""
    return str(bench.peers / program) if bench.peers and (bench.peers / program).exists() else None


def _environment(peers: Path, home: Path) -> dict[str, str]:
    return OFFLINE | {"HOME": str(home), "LANG": "C.UTF-8", "PATH": f"{peers / 'node/bin'}{os.pathsep}{os.defpath}"}


def _script(bench: Bench, home: Path, command: list[object], count: int) -> Timed:
    assert bench.peers
    result = timed(command, home, _environment(bench.peers, home))
    require(json.loads(result.stdout.splitlines()[-1]) == [count, 0.5], f"{command} printed {result.stdout[-200:]}")
    return result


def _promptfoo(bench: Bench, home: Path, cases: Path, count: int, model_url: str) -> Timed:
    assert bench.peers
    config: dict[str, object] = {"tests": [{"vars": json.loads(line)} for line in cases.read_text().splitlines()]}
    checks = [{"type": "equals", "value": "{{expected}}"}]
    command = [
        bench.peers / PROMPTFOO,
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
        stored = store.execute(LATEST_RESULTS).fetchone()
    require(stored == (count, 0.5), f"promptfoo stored {stored}")
    return result
