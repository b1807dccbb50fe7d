"""No caller has to remember to sync."""

import pytest

from gauges.core.errors import Refused
from runs.actions import evaluations, pins, plans
from runs.actions.audits import audit_subject
from runs.actions.ci_gate import evaluate_for_gate
from runs.actions.comparisons import align
from runs.actions.runs import import_runs, run_live, send_runs
from runs.comparisons.ci_gate import CiRules
from runs.live.live_run import LiveRun
from runs.work.foreground import attend
from tests.support.evaluating import edit, evaluate, reading, set_up

REQUEST = plans.EvaluationRequest("upper", "cases")
ACTIONS = {
    "start": lambda done, folder: evaluations.start(REQUEST),
    "plan": lambda done, folder: plans.plan(REQUEST),
    "gate": lambda done, folder: evaluate_for_gate(REQUEST, None, CiRules()),
    "resume": lambda done, folder: evaluations.resume(done),
    "retry": lambda done, folder: evaluations.retry_errors(done),
    "rescore": lambda done, folder: evaluations.rescore(done),
    "align": lambda done, folder: align(done, done, None),
    "score": lambda done, folder: plans.plan_scoring("correct"),
    "suppose": lambda done, folder: pins.suppose("first", program="upper"),
    "settle": lambda done, folder: pins.start_settling("correct", program="upper"),
    "run": lambda done, folder: run_live(program="upper", input={"text": "a"}),
    "ingest": lambda done, folder: import_runs(folder / "cases.jsonl"),
    "audit": lambda done, folder: audit_subject("correct", dataset="cases"),
}


def test_whatever_runs_a_program_or_a_judge_is_refused_by_a_check_error(workspace):
    set_up(workspace)
    done = evaluate()
    pins.pin(run_live(program="upper", input={"text": "a"}), "first")
    edit(workspace, "all.gauges", "exact@v1", "exact@v9")
    for name, action in ACTIONS.items():
        with pytest.raises(Refused, match="no metric version exact@v9"):
            action(done, workspace.path)
            pytest.fail(f"{name} went on")
    assert send_runs([LiveRun(program="upper")]).stored == 1


def test_an_evaluation_runs_the_files_as_they_are(workspace):
    set_up(workspace)
    edit(workspace, "program.py", "text.upper()", "text")
    assert reading(attend(evaluations.start(REQUEST, attended=True))).mean == 0


def test_a_scoring_may_name_a_program_that_its_own_sync_brings(client, workspace):
    set_up(workspace)
    evaluate()
    set_up(workspace, toml='[programs.fresh]\nrecorded = "input.text"\n')
    assert (
        client.post("/api/v1/gauges/correct/score/plan", {"program": "fresh"}, "application/json").json()["runs"] == 0
    )


def test_what_only_looks_stores_nothing(client, workspace):
    set_up(workspace)
    evaluate()
    assert client.post("/api/v1/gauges/exact@v1/score/plan", {}, "application/json").status_code == 404
    edit(workspace, "all.gauges", "gauge correct", "gauge renamed")
    assert "What each probe earned" in client.post("/audit/report/", {"subject": "exact@v1", "dataset": "cases"}).text
    assert [name for name in client.get("/api/v1/gauges").json() if not name.startswith("std.")] == ["correct"]
