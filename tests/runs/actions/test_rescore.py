import pytest

from gauges.core.errors import Refused
from runs.actions import evaluations
from runs.actions.deleting import delete_evaluation
from runs.actions.evaluations import rescore, score_runs
from runs.actions.plans import plan_scoring
from runs.actions.proposals import request_like
from runs.models import Observation, Run
from runs.results.gauges import gauge_readings
from runs.work.foreground import attend
from tests.support.evaluating import TONE, VERDICT, evaluate, provider, reading, set_up
from tests.support.model_server import Answer, ModelServer

DERIVED = "gauge derived {{\n judge via metric exact@v1\n inputs {}\n}}\n"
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
    differing = {part for part in first.protocol.stored if first.protocol.stored[part] != second.protocol.stored[part]}
    assert differing == {"fingerprint", "gauges"}


def test_rescoring_under_the_same_gauge_counts_no_run_twice(workspace):
    set_up(workspace)
    second = attend(rescore(evaluate(), attended=True))
    assert reading(second).n == gauge_readings()["correct"].n == gauge_readings()["std.latency"].n == 4


def test_retrying_judge_errors_pays_only_for_those(workspace):
    with ModelServer([Answer("no verdict here"), VERDICT]) as server:
        set_up(workspace, toml=provider(server.url), gauges=TONE)
        evaluation = evaluate(gauges=["tone"], spend_cap=1)
        assert reading(evaluation, "tone").judge_errors == 1
        evaluations.retry_errors(evaluation, attended=True)
        found = reading(attend(evaluation), "tone")
    assert (found.n, found.judge_errors, len(server.requests), Observation.objects.count()) == (4, 0, 5, 5)


def test_archiving_keeps_evidence_and_deleting_removes_it(workspace):
    set_up(workspace)
    first, second = evaluate(), evaluate()
    evaluations.set_archived(first, True)
    assert gauge_readings()["correct"].n == 8
    shared = attend(rescore(first, attended=True))
    with pytest.raises(Refused, match="rescored"):
        delete_evaluation(first)
    delete_evaluation(shared)
    assert gauge_readings()["correct"].n == 8
    delete_evaluation(first)
    assert gauge_readings()["correct"].n == Run.objects.count() == reading(second).n == 4


def test_a_judge_error_that_a_scoring_mends_reaches_the_list_and_then_what_derives_from_it(workspace):
    with ModelServer([Answer("no verdict here"), VERDICT]) as server:
        set_up(workspace, toml=provider(server.url), gauges=TONE + DERIVED.format("tone"))
        evaluation = evaluate(gauges=["derived"], spend_cap=1)
        attend(score_runs(plan_scoring("tone"), spend_cap=1, attended=True))
        evaluation.refresh_from_db()
        listed = evaluation.summary["tone"]
        again = attend(rescore(evaluation, gauges=["derived"], spend_cap=1, attended=True))
    assert (listed["judge_errors"], reading(again, "derived").skipped, len(server.requests)) == (0, 0, 5)


def test_an_input_that_is_for_another_program_neither_stops_a_rescore_nor_reads_these_runs(workspace):
    other = "gauge other {\n judge via metric exact@v1\n for elsewhere\n}\n"
    set_up(workspace, gauges=other + DERIVED.format("other"))
    first = evaluate()
    assert reading(attend(rescore(first, attended=True)), "derived").n == 4
    assert request_like(first).gauges == ["derived"]
    assert gauge_readings()["other"].n == 0


def test_a_rescore_warns_of_a_model_that_judges_itself_only_while_it_does(workspace):
    with ModelServer(VERDICT) as server:
        program = '[programs.model]\nprompt = "{{ input.text }}"\nmodel = "mock/small"\n'
        set_up(workspace, cases=1, toml=program + provider(server.url), gauges=TONE)
        judged = attend(rescore(evaluate("model"), gauges=["tone"], spend_cap=1, attended=True))
    assert ["its own outputs" in warning for warning in judged.warnings] == [True]
    assert rescore(judged, metrics=["exact@v1"], attended=True).warnings == []
