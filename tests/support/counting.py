"""A small workspace whose program is slow enough to interrupt, and writes down each call."""

import json
from collections import Counter

PROGRAM = """
import os, pathlib, time

def double(n):
    with open("calls.log", "a") as log:
        print(n, file=log)
    while n == 13 and pathlib.Path("hold").exists():
        time.sleep(0.02)
    time.sleep({pause})
    return 2 * n + (n % 4 == 0)
"""
JUDGE = """
import json, sys
record = json.load(sys.stdin)
print(json.dumps({"ok": record["output"] == 2 * record["input"]["n"]}))
"""
CONFIG = """
exec_allow = ["python3 *"]

[datasets.numbers]
file = "numbers.jsonl"

[programs.double]
python = "double:double"
model = "none"
"""


def write_workspace(workspace, *, cases, pause=0.0):
    """The program is wrong on every fourth case. It stays in case 13 for as long as a file `hold` exists."""
    workspace.write("evalsite.toml", CONFIG)
    workspace.write("double.py", PROGRAM.format(pause=pause))
    workspace.write("judge.py", JUDGE)
    workspace.write("right.gauges", 'gauge right {\n  judge via exec "python3 judge.py"\n}\n')
    rows = (json.dumps({"id": str(n), "input": {"n": n}}) + "\n" for n in range(cases))
    workspace.write("numbers.jsonl", "".join(rows))


def calls(workspace):
    """How often the program was called on each number."""
    log = workspace.path / "calls.log"
    return Counter(map(int, log.read_text().split())) if log.exists() else Counter()
