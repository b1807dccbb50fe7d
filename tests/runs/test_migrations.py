"""The data migrations, each on rows as format 1 left them."""

from hashlib import sha256
from importlib import import_module
from types import SimpleNamespace

from django.apps import apps
from django.db import connection

from gauges.database import writing
from runs.evidence.append import new_epoch
from runs.live.traces.spans import receive
from runs.models import Evaluation, Observation, Pick, Run, RunMeta, RunSession, RunSteps, RunTool
from runs.results.summaries import summary_of
from tests.support.evaluating import CORRECT, evaluate, set_up
from tests.support.pages import send
from tests.support.spans import chat, span, tool

RIGHT, WRONG = ({"input": {"text": "a"}, "output": output, "reference": {"answer": "A"}} for output in "AB")
DERIVED = """
gauge first { judge via exec "python3 first.py" }
gauge second {
  judge via exec "python3 judge.py"
  inputs first
  expect P(ok) at least 0.9
}
gauge third {
  judge via exec "python3 judge.py"
  inputs second
}
"""
FIRST = """import json, sys
print({"c0": "?", "c1": '{"skip": true}'}.get(json.load(sys.stdin)["scenario"], '{"ok": true}'))
"""


def migrate(name):
    (operation,) = import_module(f"runs.migrations.{name}").Migration.operations
    operation.code(apps, SimpleNamespace(connection=connection))


def test_supposed_and_ticked_runs_are_known_as_picked(command, workspace):
    set_up(workspace, gauges=CORRECT.replace("correct", "ambient"))
    command("sync")
    supposed, ticked, *_ = send(WRONG, WRONG, RIGHT, RIGHT)
    workspace.write("later.gauges", CORRECT)
    command("pin", supposed.pk, "--as", "one"), command("suppose", "one", "--program", "upper")
    command("score", "correct", "--run", ticked.pk, code=1)
    Pick.objects.all().delete()
    assert command.json("gauges")["correct"]["standings"][0]["reading"]["mean"] == 0
    migrate("0003_earlier_picks")
    readings = command.json("gauges")
    assert (readings["correct"]["standings"], readings["ambient"]["standings"][0]["reading"]["n"]) == ([], 4)


def test_a_short_scoring_of_all_the_runs_is_not_taken_for_picks(command, workspace):
    set_up(workspace, gauges="")
    command("sync")
    send(WRONG, RIGHT)
    workspace.write("later.gauges", CORRECT)
    command("score", "correct", code=1)
    (later,) = send(RIGHT)
    # A paid gauge would not have judged it.
    later.observations.all().delete()
    migrate("0003_earlier_picks")
    assert not Pick.objects.exists()


def test_what_was_skipped_for_an_inputs_error_becomes_an_error(command, workspace):
    set_up(workspace, gauges=DERIVED)
    workspace.write("first.py", FIRST)
    evaluation = evaluate()
    erred = "Its input first has no score: judge error. It printed no JSON."
    for name, reason in {"second": erred, "third": f"Its input second has no score: skipped. {erred}"}.items():
        stored = Observation.objects.filter(gauge_version__gauge__name=name, status=2)
        assert stored.update(status=3, reason=reason) == 1
    with writing():
        new_epoch()
    Evaluation.objects.update(summary=summary_of(evaluation))
    assert command.json("gauges")["second"]["bar"]["state"] == "met"
    migrate("0006_derived_errors")
    readings = command.json("gauges")
    assert [(readings[name]["judge_errors"], readings[name]["skipped"]) for name in ("second", "third")] == [(1, 1)] * 2
    assert readings["second"]["bar"]["state"] == "incomplete"


def test_what_the_migrations_that_call_todays_code_write(workspace):
    """0013, 0015, 0017 and 0023 import the product, so a change to it could change what an upgrade stores."""
    calls = [{"id": name, "type": "function", "function": {"name": name, "arguments": "{}"}} for name in ("a", "b")]
    output = [
        {"role": "assistant", "content": None, "tool_calls": calls},
        {"role": "tool", "tool_call_id": "a", "content": "Found"},
        {"role": "tool", "tool_call_id": "b", "content": "Error: full"},
        {"role": "assistant", "content": "It is full."},
    ]
    (talk,) = send({"input": "Book it", "output": output, "meta": {"session_id": 7}})
    receive(
        [span("root", end=9), span("ask", "root", chat(10, 1)), span("b", "root", tool("book"), 3, 4, error="Full")]
    )
    traced = Run.objects.get(external_id="t")
    for derived in (RunTool, RunSession, RunSteps, RunMeta):
        derived.objects.all().delete()
    Run.objects.filter(pk=talk.pk).update(excerpt="")

    for name in ("0013_tools_of_conversations", "0015_earlier_sessions_and_previews", "0017_steps_of_traces"):
        migrate(name)
    import_module("runs.migrations.0023_meta").copy_metas(apps, SimpleNamespace(connection=connection))

    tools = {(talk.pk, "a", False), (talk.pk, "b", True), (traced.pk, "book", True)}
    assert set(RunTool.objects.values_list("run", "name", "failed")) == tools
    assert list(RunSession.objects.values_list("run", "key")) == [(talk.pk, sha256(b'"7"').hexdigest()[:32])]
    assert list(RunMeta.objects.values_list("run", "copy")) == [(talk.pk, '{"session_id":7}')]
    assert Run.objects.get(pk=talk.pk).excerpt == "It is full."
    steps = RunSteps.objects.get().steps
    assert [(step["id"], step["parent"], step["kind"], step["error"]) for step in steps] == [
        ("root", None, "other", None),
        ("ask", "root", "model", None),
        ("b", "root", "tool", "Full"),
    ]
    assert steps[1]["usage"] == {"input_tokens": 10, "output_tokens": 1, "cached_tokens": None}
