"""A derived gauge is only as complete as its inputs."""

import re

import pytest

from tests.support.evaluating import VERDICT, edit, evaluate, set_up
from tests.support.model_server import ModelServer
from tests.support.pages import send, words

GAUGES = """
gauge first {
  judge via prompt "Is it fine? {{ output }}"
  model "mock/small"
}
gauge second {
  judge via exec "python3 passes.py"
  inputs first
  expect P(ok) at least 0.7
}
gauge third {
  judge via exec "python3 passes.py"
  inputs second
}
"""
PASSES = "print('{\"ok\": true}')\n"


@pytest.fixture
def server(workspace):
    """It gives no verdict on W10 to W19 until it is `mended`."""

    def verdict(request):
        return "?" if re.search(r"W1\d", request.text) and not server.mended else VERDICT

    with ModelServer(verdict) as server:
        server.mended = False
        mock = f'[providers.mock]\nbase_url = "{server.url}"\nprices.small = {{ input = 0.0, output = 0.0 }}\n'
        set_up(workspace, cases=20, toml=mock, gauges=GAUGES)
        workspace.write("passes.py", PASSES)
        yield server


def test_an_inputs_judge_errors_leave_it_incomplete_until_past_runs_are_scored(command, server):
    evaluation = evaluate(gauges=["third"])
    readings = command.json("show", evaluation.pk)["gauges"]
    assert [(readings[name]["judge_errors"], readings[name]["skipped"]) for name in ("second", "third")] == [
        (10, 0)
    ] * 2
    assert readings["second"]["bar"]["state"] == "incomplete"
    server.mended = True
    command("score", "first")
    assert command.json("score", "third")["total"] == 10
    reading = command.json("gauges")["second"]
    assert (reading["n"], reading["judge_errors"], reading["bar"]["state"]) == (20, 0, "established")


def test_a_run_that_an_input_skips_is_skipped_even_if_another_input_erred(command, workspace):
    gauges = """
    gauge broken { judge via exec "python3 broken.py" }
    gauge needs_reference { judge via metric exact@v1 }
    gauge both {
      judge via exec "python3 passes.py"
      inputs broken, needs_reference
    }"""
    set_up(workspace, gauges=gauges)
    workspace.write("broken.py", "raise SystemExit(1)"), workspace.write("passes.py", PASSES)
    command("sync")
    send({"output": "A"}, {"output": "A", "reference": {"answer": "A"}})
    reading = command.json("gauges")["both"]
    assert (reading["skipped"], reading["judge_errors"]) == (1, 1)


def test_its_page_and_the_overview_say_that_an_edited_input_left_it_without_evidence(
    client, command, workspace, server
):
    server.mended = True
    evaluation = evaluate(gauges=["second"])
    edit(workspace, "all.gauges", "Is it fine?", "Is it good?")
    command("sync")
    shown = words(client.get("/gauges/second/"))
    assert "Version 2 has no evidence yet" in shown and "its input first changed" in shown
    overview = client.get("/")
    assert words(overview).count("The gauge has changed.") == 2
    assert f"/evaluations/{evaluation.pk}/rescore/" in overview.text
