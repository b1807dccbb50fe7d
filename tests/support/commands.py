"""The `evalsite` command inside this process, on the `workspace` fixture; and a small quiz to run it on."""

import json
import subprocess
import sys
from pathlib import Path

from click.testing import CliRunner

from evalsite.cli import cli

QUIZ = """
exec_allow = ["python3 *"]

[datasets.quiz]
file = "quiz.jsonl"

[programs.good]
recorded = "meta.good"

[programs.poor]
recorded = "meta.poor"

[metrics.same.v1]
reference = "reference.answer"
weights = { exact_match = 1 }
pass_at = 1
"""


class Command:
    """Called as the `cli` fixture is."""

    def __init__(self, workspace, monkeypatch):
        self.path, self.write = workspace.path, workspace.write
        monkeypatch.chdir(self.path)
        monkeypatch.setenv("DJANGO_SETTINGS_MODULE", "tests.settings")

    def __call__(self, *arguments, code=0, input=None):
        done = CliRunner().invoke(cli, list(map(str, arguments)), input=input, catch_exceptions=False)
        assert code in (None, done.exit_code), f"exit {done.exit_code}\n{done.output}"
        assert "evalsite failed with" not in done.stderr, done.stderr
        return done

    def tool(self, name, *arguments, code=0):
        """Any other program of this environment, such as python."""
        done = subprocess.run([Path(sys.executable).with_name(name), *arguments], capture_output=True, text=True)
        assert done.returncode == code, done.stderr
        return done

    def json(self, *arguments, code=0):
        return json.loads(self(*arguments, "--json", code=code).stdout)

    def evaluate(self, program, *flags, code=0):
        """The id of a new evaluation on the quiz."""
        return self.json("eval", program, "--dataset", "quiz", *flags, code=code)["id"]


def jsonl(rows):
    return "".join(f"{json.dumps(row)}\n" for row in rows)


def quiz_cases(cases=11, wrong=5):
    """`good` has every answer, and `poor` misses the first few."""
    return [
        {"id": f"q{n}", "split": "dev" if n % 2 else "test", "question": f"{n} + {n}", "answer": str(2 * n)}
        | {"good": str(2 * n), "poor": "no idea" if n <= wrong else str(2 * n)}
        for n in range(1, cases + 1)
    ]


def write_quiz(workspace, *, cases=11, wrong=5, bar="", more=""):
    workspace.write("evalsite.toml", QUIZ + more)
    workspace.write("quiz.jsonl", jsonl(quiz_cases(cases, wrong)))
    workspace.write("quiz.gauges", f"gauge right {{\n  judge via metric same@v1\n  {bar}\n}}\n")


def provider(server, price=0.0):
    return f"""
[providers.mock]
base_url = "{server.url}"
concurrency = 1
prices.small = {{ input = {price}, output = 0.0 }}
"""
