"""The example in docs/optimizers.md, with real GEPA and a mock. EVALSITE_DSPY_PYTHON names a Python that has DSPy."""

import json
import os
import subprocess
import sys

from tests.support.evaluating import edit, set_up, write_cases
from tests.support.model_server import ModelServer
from tests.support.needs import missing
from tests.support.paths import ROOT
from tests.support.recipes import BLOCK, DOCS

PYTHON = os.environ.get("EVALSITE_DSPY_PYTHON")
BRIEF = """import json, sys
answer = json.load(sys.stdin)["output"]["answer"]
print(json.dumps({"ok": len(answer) < 9, "reason": f"It has {len(answer)} characters." * (len(answer) >= 9)}))
"""
GAUGES = 'gauge correct {\n judge via metric exact@v1\n}\ngauge brief {\n judge via exec "python3 brief.py"\n}\n'
BEFORE = """
import sys, dspy
url, sys.executable = sys.argv[1:]  # That Python has evalsite's requirements.
server = {"api_base": url, "api_key": "none", "num_retries": 0, "cache": False, "model_type": "chat"}
dspy.configure(lm=dspy.LM("openai/small", **server), adapter=dspy.JSONAdapter())
program, teacher, budget = dspy.Predict("text -> answer"), dspy.LM("openai/teacher", **server), 9
"""
AFTER = """
blank = dspy.Example(text="w1", answer=" ").with_inputs("text")
print("caught", dspy.Evaluate(devset=[blank], metric=score)(program).score, len(score.errors))

from evalsite import evaluate
from evalsite.client import ClientError
from evalsite.evaluating.source import describe

class Tuned(dspy.Module):
    def __init__(self, **settings):
        self.predict = dspy.Predict("text -> answer", **settings)
        self.predict.load("tuned.json")

    def forward(self, text):
        return self.predict(text=text)

first = describe(module := Tuned())
print("passes", evaluate(module, "cases", split="train", check="equals").gauges["equals"].passes)
assert describe(module) == first == describe(Tuned()) != describe(Tuned(temperature=0.5)) and not first["unseen"]
with dspy.context(lm=teacher):
    assert describe(module) != first
with dspy.context(lm=teacher.copy(cache=True)):
    try:
        evaluate(module, "cases", repeats=2)
    except ClientError as refusal:
        print(refusal)
"""


def reply(request):
    if request.body["model"] == "teacher":
        return {"new_instruction": "SHOUT it."}
    word = next(f"w{n}" for n in range(3) if f"w{n}" in request.text)
    if "SHOUT" in request.body["messages"][0]["content"]:
        return {"answer": word.upper()}
    return {"answer": "Let me think about it" if word == "w0" else "no"}


def test_gepa_is_given_the_reasons_and_its_cases_are_remembered(cli):
    if not PYTHON:
        missing("EVALSITE_DSPY_PYTHON does not name a Python that has DSPy")
    set_up(cli, gauges=GAUGES, program="def run(text):\n    return {'answer': text.upper()}\n")
    edit(cli, "evalsite.toml", 'candidate = "output"', 'candidate = "output.answer"')
    write_cases(cli, 5, split=lambda n: "train" if n < 3 else "test")
    cli.write("brief.py", BRIEF)
    example = BLOCK.search((DOCS / "optimizers.md").read_text())[3]
    script = cli.write("tune.py", BEFORE + example + AFTER)
    env = cli.env | {"PYTHONPATH": str(ROOT), "LITELLM_LOCAL_MODEL_COST_MAP": "true", "DSPY_CACHEDIR": ".cache"}
    with ModelServer(reply) as server:
        arguments = [PYTHON, script, server.url, sys.executable]
        done = subprocess.run(arguments, cwd=cli.path, env=env, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    reflection = next(request.text for request in server.requests if request.body["model"] == "teacher")
    assert "It failed brief, so it scores 0. It has 21 characters." in reflection
    assert "It scores 0 on correct. exact_match: expected" in reflection
    assert "SHOUT it." in (cli.path / "tuned.json").read_text()
    assert "caught 0.0 1" in done.stdout
    assert "passes 3" in done.stdout and "DSPy's cache is on" in done.stdout

    edit(cli, "evalsite.toml", 'python = "program:run"', 'python = "program:run"\nfiles = ["tuned.json"]')
    (warning,) = json.loads(cli("eval", "upper", "--dataset", "cases", "--json").stdout)["warnings"]
    assert warning.startswith("3 of 5 cases were given to an optimizer") and "Split test (2 cases) is clean" in warning
