"""`evaluate` in a real notebook kernel. docs/testing.md says how to run it."""

import json
import os
import subprocess

import pytest

from tests.support.paths import ROOT
from tests.support.recipes import files_in

PYTHON = os.environ.get("EVALSITE_NOTEBOOK_PYTHON")
CELLS = {
    "tickets": files_in("python.md")["tickets.py"],
    "example": 'from evalsite import evaluate\ndone = evaluate(classify, cases, check="equals", bar=0.9)\ndone',
    "frame": 'print(done.to_pandas()[["input.text", "output", "equals.score"]].to_csv(index=False))',
    "bars": "done.assert_bars()",
    "changed": """
URGENT += ("log in",)
better = evaluate(classify, cases, check="equals", bar=0.9)
better.assert_bars()
print(better.raw["program_version"], better.raw["dataset"] == done.raw["dataset"], better.raw["notes"])
""",
    "async": """
import asyncio, evalsite, sys

async def ask(text):
    await asyncio.sleep(0.01)
    return classify(text), asyncio.get_running_loop() is mine

mine = asyncio.get_running_loop()
beside = evaluate(ask, cases, concurrency=4)
within = await evalsite.evaluate_async(lambda text: ask(text), cases)
print(beside.rows()[0]["output"], within.rows()[0]["output"], "gauges" in sys.modules)
""",
    "interrupted": """
import time
calls = []

def slow(text):
    calls.append(text)
    if len(calls) == 3:
        print("interrupt me", flush=True)
        time.sleep(60)
    return classify(text)

evaluate(slow, cases, check="equals")
""",
    "resumed": 'print(evaluate(slow, resume=5).gauges["equals"].passes, len(calls))',
}


@pytest.mark.skipif(not PYTHON, reason="EVALSITE_NOTEBOOK_PYTHON is not set")
def test_the_example_runs_in_a_kernel_which_is_interrupted_and_goes_on(cli):
    ran = subprocess.run(
        [PYTHON, "-P", ROOT / "tests/support/notebook.py"],
        input=json.dumps(list(CELLS.values())),
        cwd=cli.path,
        env=cli.env | {"PYTHONPATH": str(ROOT)},
        stdout=subprocess.PIPE,
        text=True,
        check=True,
    )
    gave = dict(zip(CELLS, json.loads(ran.stdout), strict=True))
    errors = {name: cell["error"] for name, cell in gave.items() if cell["error"]}
    assert errors == {"bars": "AssertionError", "interrupted": "KeyboardInterrupt"}, gave
    assert "3 of 4 passed" in gave["example"]["text/plain"]
    assert "Nobody can log in" in gave["example"]["text/html"]
    assert "Nobody can log in,low,0.0" in gave["frame"]["printed"]
    assert "mean at least 0.9 is missed at 0.75" in gave["bars"]["traceback"]
    assert "2 True []" in gave["changed"]["printed"]
    assert "['high', False] ['high', True] False" in gave["async"]["printed"]
    assert "evaluate(program, resume=5)" in gave["interrupted"]["traceback"]
    assert "4 5" in gave["resumed"]["printed"]
    sources = cli.query("SELECT content FROM gauges_blob")
    assert any(b"def classify(text):" in bytes(content) for (content,) in sources)
