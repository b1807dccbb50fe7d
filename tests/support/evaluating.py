"""Small workspaces, evaluated in the test's own process."""

import json
import threading

from django.db import connection

from runs.actions.evaluations import start
from runs.actions.plans import EvaluationRequest
from runs.actions.sync import require_sync
from runs.results.evaluation_results import EvaluationResults
from runs.work.foreground import attend

DATASET = '[datasets.cases]\nfile = "cases.jsonl"\ninput = ["text"]\nreference = ["answer"]\n'
UPPER = '[programs.upper]\npython = "program:run"\n'
EXACT = """
[metrics.exact.v1]
candidate = "output"
reference = "reference.answer"
weights = { exact_match = 1 }
pass_at = 1
"""
CORRECT = "gauge correct {\n judge via metric exact@v1\n expect P(ok) at least 0.9\n}\n"
TONE = 'gauge tone {\n judge via prompt "Is it fine? {{ output }}"\n model "mock/small"\n}\n'
VERDICT = {"ok": True, "score": 1.0, "reason": "fine"}
EXEC_JUDGE = """import json, sys
record = json.load(sys.stdin)
print(json.dumps({"ok": record["output"] == record["reference"].get("answer")}))
"""


def write_cases(workspace, count, **fields):
    """Case c<i> has the text "w<i>" and the answer "W<i>". Each further field is a function of i."""
    rows = (
        {"id": f"c{i}", "text": f"w{i}", "answer": f"W{i}"} | {name: value(i) for name, value in fields.items()}
        for i in range(count)
    )
    workspace.write("cases.jsonl", "".join(json.dumps(row) + "\n" for row in rows))


def set_up(workspace, *, cases=4, program="def run(text):\n    return text.upper()\n", toml="", gauges=CORRECT):
    write_cases(workspace, cases)
    workspace.write("program.py", program)
    workspace.write("judge.py", EXEC_JUDGE)
    workspace.write("evalsite.toml", 'exec_allow = ["python3 *"]\n' + DATASET + EXACT + UPPER + toml)
    workspace.write("all.gauges", gauges)


def provider(server, *, concurrency=4, price="{ input = 1000.0, output = 0.0 }", retries=0):
    """At this price a call of the mock's usual 10 input tokens costs one cent."""
    prices = f"prices.small = {price}\n" if price else ""
    return f'\n[providers.mock]\nbase_url = "{server}"\nconcurrency = {concurrency}\nretries = {retries}\n{prices}'


def queue(program="upper", **options):
    require_sync()
    return start(EvaluationRequest(program, "cases", **options), attended=True)


def evaluate(program="upper", **options):
    return attend(queue(program, **options))


def reading(evaluation, gauge="correct"):
    evaluation.refresh_from_db()
    return EvaluationResults(evaluation).reading(gauge)


def in_threads(*actions):
    def act(action):
        try:
            action()
        finally:
            connection.close()

    threads = [threading.Thread(target=act, args=[action]) for action in actions]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()


def edit(workspace, path, old, new):
    text = (workspace.path / path).read_text()
    assert old in text
    workspace.write(path, text.replace(old, new))
