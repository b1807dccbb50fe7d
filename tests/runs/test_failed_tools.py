"""One rule says whether a tool has failed, wherever its step comes from."""

import json

import pytest

from evalsite.client import Client
from gauges.core.config import Config, ProgramConfig
from gauges.core.metrics.calls import made_calls
from gauges.core.stated_steps import read_steps
from gauges.core.steps import conversation_steps
from gauges.core.traces.steps import steps_of
from runs.evidence.bundle_format import BundledRun
from runs.programs.contract import Outcome
from runs.programs.envelope import to_outcome
from runs.programs.step_file import Trail, give_steps
from runs.results.beside import runs_beside
from tests.support.pages import listed_runs, send
from tests.support.spans import span, tool
from tests.support.stand_in import stand_in

RESULTS = [({"error": "not found"}, "not found"), ("Error: db down", "Error: db down"), ({"error": None}, None)]


def stated(result, cleared=False, kind="tool"):
    return {"kind": kind, "name": "find", "output": result, "error": False if cleared else None}


@pytest.mark.parametrize("cleared", [False, True])
@pytest.mark.parametrize(("result", "error"), RESULTS)
def test_a_result_fails_its_step_from_every_source_unless_it_is_cleared(result, error, cleared):
    step, program, filed = stated(result, cleared), ProgramConfig(python="a:b"), Outcome()
    give_steps(filed, Trail([step]), program, Config())
    answer = {"role": "tool", "content": result} | ({"is_error": False} if cleared else {})
    said = tool("find", {}) | {"gen_ai.tool.call.result": result if isinstance(result, str) else json.dumps(result)}
    own = said | ({"evalsite.error": False} if cleared else {})
    found = [
        filed.steps[0],
        to_outcome({"output": 1, "evalsite.steps": [step]}, program, Config()).steps[0],
        conversation_steps([{"role": "assistant", "tool_calls": [{"name": "find"}]}, answer])[1],
        steps_of([span("a", None, own)])[0],
        steps_of([span("a", None, said), span("b", "a", own)])[0],
    ]
    assert [each["error"] for each in found] + [made_calls([step])[0].error] == [None if cleared else error] * 6


def test_the_clients_tools_fail_by_their_results_and_other_steps_do_not():
    with stand_in(lambda _: (201, {})) as server:
        client = Client(server.url, "secret")

        def find(cleared):
            if cleared:
                client.current_step.error = False
            return {"error": "not found"}

        calls = [("tool", False), ("tool", True), ("other", False)]
        client.record("desk")(lambda: [client.step(kind=kind)(find)(cleared) for kind, cleared in calls])()
        assert client.flush()
    assert [step["error"] for step in read_steps(server.requests[0].json[0]["steps"])] == ["not found", None, None]


def test_a_live_run_is_found_by_a_result_that_failed_and_a_cleared_one_stays_so(client, workspace):
    failed, fine = send(*({"steps": [stated("Error: db down", cleared)]} for cleared in (False, True)))
    assert listed_runs(client.get("/runs/?step=failed")) == [failed.pk]
    assert runs_beside(failed, fine).parting.reason == "error"
    blank = dict.fromkeys(BundledRun.model_fields) | {"error": "", "log": "", "facts": [], "observations": {}}
    bundled = {"repeat": 1, "failed": False, "eligible": True, "started": 1.0, "stated_steps": fine.stated_steps}
    assert BundledRun(**blank | bundled).stated_steps[0]["error"] is None
