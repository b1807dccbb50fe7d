import pytest

from gauges.core.errors import Refused
from runs.evaluations import control
from runs.evaluations.deleting import delete_evaluation
from runs.evaluations.rescoring import rescore
from runs.evidence.readings import gauge_readings
from runs.models import Observation, Run
from runs.work.attending import attend
from tests.support.evaluating import evaluate, provider, reading, set_up
from tests.support.model_server import Answer, ModelServer

LOOSE = '[metrics.loose.v1]\ncandidate = "output"\nreference = "input.text"\nweights = { token_f1 = 1 }\n'


def test_rescoring_calls_no_program_and_leaves_earlier_evidence_as_it_was(workspace):
    set_up(workspace, toml=LOOSE, program="def run(text):\n    return text\n")
    first = evaluate()
    before = list(Observation.objects.values())
    workspace.write("program.py", "raise SystemExit('must not load')")
    second = attend(rescore(first, metrics=["loose@v1"], attended=True))
    assert (reading(first).mean, reading(second, "loose@v1").mean) == (0, 1)
    assert list(Observation.objects.filter(gauge_version__gauge__name="correct").values()) == before
    assert Run.objects.count() == 4
    differing = {part for part in first.protocol if first.protocol[part] != second.protocol[part]}
    assert differing == {"fingerprint", "gauges"}


def test_rescoring_under_the_same_gauge_counts_no_run_twice(workspace):
    set_up(workspace)
    second = attend(rescore(evaluate(), attended=True))
    assert reading(second).n == gauge_readings()["correct"].n == gauge_readings()["std.latency"].n == 4


def test_retrying_judge_errors_pays_only_for_those(workspace):
    verdict = {"ok": True, "score": 1.0, "reason": "fine"}
    with ModelServer([Answer("no verdict here"), verdict]) as server:
        gauges = 'gauge tone {\n judge via prompt "Fine?"\n model "mock/small"\n}\n'
        set_up(workspace, toml=provider(server.url), gauges=gauges)
        evaluation = evaluate(gauges=["tone"], spend_cap=1)
        assert reading(evaluation, "tone").judge_errors == 1
        control.retry_errors(evaluation, attended=True)
        found = reading(attend(evaluation), "tone")
    assert (found.n, found.judge_errors, len(server.requests), Observation.objects.count()) == (4, 0, 5, 5)


def test_archiving_keeps_evidence_and_deleting_removes_it(workspace):
    set_up(workspace)
    first, second = evaluate(), evaluate()
    control.set_archived(first, True)
    assert gauge_readings()["correct"].n == 8
    shared = attend(rescore(first, attended=True))
    with pytest.raises(Refused, match="rescored"):
        delete_evaluation(first)
    delete_evaluation(shared)
    assert gauge_readings()["correct"].n == 8
    delete_evaluation(first)
    assert gauge_readings()["correct"].n == Run.objects.count() == reading(second).n == 4
