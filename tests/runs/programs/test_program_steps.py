import json
from pathlib import Path

import pytest

from gauges.core.config import Config
from gauges.core.usage import Usage
from tests.support.programs import run

PRICED = Config(
    exec_allow=["python3 *"],
    providers={"p": {"base_url": "http://127.0.0.1:1/v1", "prices": {"m": {"input": 1, "output": 4}}}},
)
AGENT = """
import os, time
from evalsite.client import Client

client = Client("http://127.0.0.1:1", "unused")

@client.step(kind="tool")
def book(seat):
    if seat == "crash":
        os._exit(3)
    if seat == "taken":
        raise LookupError("No such seat")
    time.sleep(0.01)
    return {"booked": seat}

@client.record(program="agent")
def run(seat):
    with client.step("plan", kind="model", model="m") as step:
        step.usage = {"prompt_tokens": 10, "completion_tokens": 5}
    with client.step("act"):
        book(seat)
    return {"queued": not client.flush(0)}
"""
ADDING = """
import json, os

def run(lines):
    with open(os.environ["EVALSITE_STEPS"], "a") as steps:
        steps.write(lines)
    return os.environ["EVALSITE_STEPS"]
"""
AS_COMMAND = "import json, sys\nprint(json.dumps(run(**json.load(sys.stdin))))\n"


def call(workspace, source, inputs, kind="python", **options):
    (workspace / "app.py").write_text(source + AS_COMMAND * (kind == "exec"))
    declared = {"python": "app:run"} if kind == "python" else {"exec": "python3 ./app.py"}
    return run(workspace, inputs, PRICED, provider="p", **declared, **options)


def tree(outcome):
    names = {step["id"]: step["name"] for step in outcome.steps}
    return [(names.get(step["parent"]), step["kind"], step["name"], step["error"]) for step in outcome.steps]


def test_the_clients_steps_stay_with_their_case_through_errors_and_crashes(tmp_path):
    seats = ["1A", "taken", "crash", "2B", "3C"]
    outcomes = call(tmp_path, AGENT, [{"seat": seat} for seat in seats], concurrency=2)
    good, raised, crashed, *_ = outcomes

    assert [outcome.steps[-1]["input"] for outcome in outcomes] == [{"seat": seat} for seat in seats]
    assert tree(good) == [(None, "model", "plan", None), (None, "other", "act", None), ("act", "tool", "book", None)]
    assert good.steps[2]["output"] == {"booked": "1A"} and good.steps[2]["latency_ms"] >= 10
    assert (good.model, good.usage, good.spend) == ("m", Usage(10, 5), pytest.approx(30e-6))
    assert good.output == {"queued": False}, "An evaluation's run is not also a live run."
    assert "No such seat" in raised.error and raised.steps[2]["error"] == "LookupError: No such seat"
    assert "status 3" in crashed.error and crashed.steps[2]["error"] == "The run ended before this step did."
    assert crashed.usage is None and crashed.costs == [pytest.approx(30e-6), None]


def test_the_envelope_has_a_key_for_steps_and_an_object_with_steps_stays_an_output(tmp_path):
    steps = [{"kind": "tool", "name": "book", "input": {"seat": "1A"}}]
    plain = {"output": "Booked.", "steps": steps}
    returned = [plain, {"output": "Booked.", "evalsite.steps": steps}, {"output": 1, "evalsite.steps": [{"nme": "x"}]}]
    kept, stated, bad = call(tmp_path, "def run(value):\n    return value\n", [{"value": each} for each in returned])

    assert (kept.output, kept.steps) == (plain, None)
    assert (stated.output, tree(stated)) == ("Booked.", [(None, "tool", "book", None)])
    assert "steps.0.nme: a step has only id, parent" in bad.error


@pytest.mark.parametrize("kind", ["python", "exec"])
def test_any_program_can_add_lines_to_its_file_of_steps(tmp_path, kind):
    lines = '{"id": "a", "name": "plan"}\r\n\n{"parent": "a", "kind": "tool", "name": "böök", "error": "Full"}'
    texts = [lines, "", '{"name": "a"}\nnot JSON\n', '{"name": "a"}\n' * 10_001]
    stated, silent, broken, long = outcomes = call(tmp_path, ADDING, [{"lines": text} for text in texts], kind)

    assert tree(stated) == [(None, "other", "plan", None), ("plan", "tool", "böök", "Full")]
    assert (silent.error, silent.steps) == (None, None)
    assert "line 2 of EVALSITE_STEPS is not one JSON value" in broken.error
    assert "10,001 entries, and a run has at most 10,000 steps" in long.error
    assert not any(Path(outcome.output).exists() for outcome in outcomes)


def test_the_steps_tokens_are_the_runs_only_if_every_call_is_counted_once(tmp_path):
    def model(id, tokens=None, **more):
        usage = tokens and {"input_tokens": tokens, "output_tokens": 1}
        return {"id": id, "kind": "model", "name": id, "model": "m", "usage": usage} | more

    cases = [
        ([model("a", 10), model("b", 20)], {}, Usage(30, 2)),
        ([model("a", 10), model("b", 10, parent="a")], {}, Usage(10, 1)),
        (
            [model("a", 10), {"id": "t", "parent": "a", "kind": "tool", "name": "t"}, model("b", 5, parent="t")],
            {},
            Usage(15, 2),
        ),
        ([model("a", error="429"), model("b", 20)], {}, Usage(20, 1)),
        ([model("a"), model("b", 20)], {}, None),
        ([model("a", 10)], {"usage": {"input_tokens": 7, "output_tokens": 7}}, Usage(7, 7)),
    ]
    inputs = [{"value": {"output": 1, "evalsite.steps": steps} | more} for steps, more, _ in cases]
    outcomes = call(tmp_path, "def run(value):\n    return value\n", inputs)
    assert [outcome.usage for outcome in outcomes] == [usage for *_, usage in cases]


def test_a_key_in_a_step_is_hidden(tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", key := "sk-made-up-0123456789abcdef")
    [outcome] = call(tmp_path, ADDING, [{"lines": json.dumps({"name": "call", "input": f"Bearer {key}"})}])
    assert outcome.steps[0]["input"].startswith("Bearer ") and key not in outcome.steps[0]["input"]
