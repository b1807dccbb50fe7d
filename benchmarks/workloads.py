"""The generated cases and the workspace that every benchmark uses. Exactly half of the cases match."""

import json
import random
from pathlib import Path

from tests.support.stack import Cli

CONCURRENCY, CALL_SECONDS = 64, 0.1
METRICS = {"exact": "exact_match", "holds": "contains", "recall": "overlap"}
PROGRAM = """import time


def instant(text):
    return text


def waiting(text):
    time.sleep(0.1)
    return text
"""
JUDGE = """import json
import sys

record = json.load(sys.stdin)
json.dump({"ok": record["output"] == record["reference"]["expected"]}, sys.stdout)
"""
STREAMING_JUDGE = """import json
import sys

for line in sys.stdin:
    record = json.loads(line)
    print(json.dumps({"ok": record["output"] == record["reference"]["expected"]}), flush=True)
"""
EXEC_GAUGE = 'gauge judged {\n  judge via exec "python3 judge.py"\n}\n'
STREAMING_GAUGE = 'gauge streamed {\n  judge via exec "python3 streaming.py" streaming\n}\n'
METRIC_GAUGES = "".join(f"gauge {name} {{\n  judge via metric {name}@v1\n}}\n" for name in METRICS)


def case(number: int) -> dict[str, str]:
    words = [f"w{word}" for word in random.Random(number).choices(range(5000), k=20)]
    expected = words if number % 2 else [*words[:15], "missing"]
    return {"text": " ".join(words), "expected": " ".join(expected), "topic": f"topic-{number % 23}"}


def write_cases(folder: Path, count: int) -> Path:
    path = folder / "cases.jsonl"
    with path.open("w") as file:
        file.writelines(json.dumps(case(number)) + "\n" for number in range(count))
    return path


def declare(cli: Cli, gauges: str, model_url: str | None = None) -> None:
    toml = ['exec_allow = ["python3 *"]']
    for name in ("instant", "waiting"):
        toml += [f"[programs.{name}]", f'python = "program:{name}"']
    for name, check in METRICS.items():
        toml += [f"[metrics.{name}.v1]", 'candidate = "output"', 'reference = "reference.expected"']
        toml += [f"weights = {{ {check} = 1 }}"]
    if model_url:
        toml += ["[providers.mock]", f'base_url = "{model_url}"', f"concurrency = {CONCURRENCY}"]
        toml += ["[programs.model]", 'prompt = "<q>{{ input.text }}</q>"', 'model = "mock/echo"']
    files = {"program.py": PROGRAM, "judge.py": JUDGE, "streaming.py": STREAMING_JUDGE, "all.gauges": gauges}
    for path, content in (files | {"evalsite.toml": "\n".join(toml)}).items():
        cli.write(path, content)
    cli("sync", code=0)


IMPORT = ("import", "cases.jsonl", "--name", "cases", "--input", "text", "--reference", "expected")


def prepare(cli: Cli, cases: int, gauges: str, model_url: str | None = None) -> Cli:
    declare(cli, gauges, model_url)
    write_cases(cli.path, cases)
    cli(*IMPORT, code=0)
    return cli
