"""The data migrations, each on rows as format 1 left them."""

from importlib import import_module
from types import SimpleNamespace

from django.apps import apps
from django.db import connection

from gauges.database import writing
from runs.evidence.append import new_epoch
from runs.models import Evaluation, Observation, Pick
from runs.results.summaries import summary_of
from tests.support.evaluating import CORRECT, evaluate, set_up
from tests.support.pages import send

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
