"""Twelve sums. The program `good` gets them all right, and `poor` only the four easy ones."""

import json

CONFIG = """
exec_allow = ["python3 *"]

[datasets.quiz]
file = "quiz.jsonl"
input = ["n"]
reference = ["answer"]

[programs.good]
recorded = "meta.good"

[programs.poor]
recorded = "meta.poor"

[programs.double]
python = "double:double"
model = "none"

[metrics.exact.v1]
candidate = "output"
reference = "reference.answer"
weights = { exact_match = 1 }
pass_at = 1
"""
GAUGES = "gauge right {\n  judge via metric exact@v1\n  expect P(ok) at least 0.7\n}\n"
PROGRAM = """
import pathlib

def double(n):
    if n == 3 and pathlib.Path("broken").exists():
        raise ValueError("three")
    return str(2 * n)
"""


def write_quiz(workspace, more=""):
    rows = [
        {"id": f"q{n}", "n": n, "answer": str(2 * n), "level": "easy" if n < 4 else "hard"}
        | {"good": str(2 * n), "poor": str(2 * n) if n < 4 else "no idea"}
        for n in range(12)
    ]
    workspace.write("quiz.jsonl", "".join(json.dumps(row) + "\n" for row in rows))
    workspace.write("evalsite.toml", CONFIG + more)
    workspace.write("quiz.gauges", GAUGES)
    workspace.write("double.py", PROGRAM)


def provider(url):
    """A call of 10 input and 5 output tokens costs two cents."""
    return f'\n[providers.mock]\nbase_url = "{url}"\nretries = 0\nprices.small = {{ input = 1000, output = 2000 }}\n'


def live(n, output=None, **more):
    run = {"program": "double", "scenario": f"s{n}", "input": {"n": n}, "reference": {"answer": str(2 * n)}}
    return run | {"output": str(2 * n) if output is None else output} | more
