import pytest

from gauges.core.errors import Refused
from runs.actions import evaluations
from runs.actions.evaluations import rescore, score_runs
from runs.actions.plans import EvaluationRequest, plan, plan_scoring
from runs.actions.sync import require_sync
from runs.live.ingest import ingest
from runs.live.live_run import LiveRun
from runs.models import Evaluation, Observation, Run
from runs.results.evaluation_results import evaluation_details
from runs.results.gauges import gauge_readings
from runs.work.foreground import attend, score_now
from tests.support.evaluating import (
    CORRECT,
    TONE,
    VERDICT,
    evaluate,
    in_threads,
    provider,
    queue,
    reading,
    set_up,
    write_cases,
)
from tests.support.model_server import Answer, ModelServer, refusing_url

PROMPT = '[programs.model]\nprompt = "{{ input.text }}"\nmodel = "mock/small"\n'


@pytest.fixture
def server():
    def reply(request):
        return Answer(VERDICT if "response_format" in request.body else request.text.upper(), delay=0.02)

    with ModelServer(reply) as running:
        yield running


def test_an_evaluation_pauses_at_its_cap_and_resumes_with_no_case_paid_twice(workspace, server):
    set_up(workspace, cases=40, toml=PROMPT + provider(server.url, concurrency=4))
    evaluation = evaluate("model", spend_cap=0.1)
    assert (evaluation.status, reading(evaluation).bar.state) == ("paused", "incomplete")
    assert "spend cap" in evaluation.reason
    assert 10 <= len(server.requests) <= 10 + 4
    assert evaluation.spent == pytest.approx(len(server.requests) * 0.01)
    with pytest.raises(Refused, match="higher"):
        evaluations.resume(evaluation, attended=True)
    evaluations.resume(evaluation, spend_cap=1, attended=True)
    assert reading(attend(evaluation)).passes == 40
    assert sorted(request.text for request in server.requests) == sorted(f"w{i}" for i in range(40))


def test_the_cap_covers_judges_whose_spend_is_shown_apart(workspace, server):
    set_up(workspace, cases=20, toml=PROMPT + provider(server.url, concurrency=2), gauges=TONE)
    evaluation = evaluate("model", gauges=["tone"], spend_cap=0.15)
    assert evaluation.status == "paused"
    assert 15 <= len(server.requests) <= 15 + 2
    evaluations.resume(evaluation, spend_cap=1, attended=True)
    attend(evaluation)
    assert len(server.requests) == 40
    assert (evaluation.program_spend, evaluation.judge_spend) == (pytest.approx(0.2), pytest.approx(0.2))
    assert reading(evaluation, "std.spend").mean == pytest.approx(0.01)
    assert "judge its own outputs" in evaluation.warnings[0]


def test_the_cap_and_the_providers_concurrency_hold_across_drains(workspace, server):
    server.reply = Answer("W", delay=0.1)
    set_up(workspace, cases=120, toml=PROMPT + provider(server.url, concurrency=4))
    evaluation = queue("model", spend_cap=0.5)
    in_threads(*[lambda: attend(Evaluation.objects.get(pk=evaluation.pk))] * 3)
    assert server.peak == 4
    assert 50 <= len(server.requests) <= 50 + 4
    assert Run.objects.count() == len(server.requests)


def test_a_paid_judge_needs_a_cap_unless_its_price_is_zero(workspace, server):
    set_up(workspace, toml=provider(server.url), gauges=TONE)
    with pytest.raises(Refused, match=r"which is paid\. Set a spend cap"):
        queue(gauges=["tone"])
    set_up(workspace, toml=provider(server.url, price="{ input = 0, output = 0 }"), gauges=TONE)
    assert reading(evaluate(gauges=["tone"]), "tone").n == 4


def test_a_model_with_no_price_is_refused_under_a_cap_and_has_no_spend_without(workspace, server):
    set_up(workspace, toml=PROMPT + provider(server.url, price=None))
    with pytest.raises(Refused, match="mock/small, which has no price"):
        queue("model", spend_cap=5)
    evaluation = evaluate("model")
    assert [reading(evaluation, name).n for name in ("std.spend", "std.cache_hit", "std.tokens")] == [0, 0, 4]
    assert evaluation_details(evaluation).spend.program is None


def test_an_unpriced_model_that_shows_only_at_run_time_pauses_a_capped_evaluation(workspace):
    envelope = {"output": "A", "model": "big", "usage": {"input_tokens": 1, "output_tokens": 1}}
    set_up(workspace, cases=20, program=f"def run(text):\n    return {envelope}\n")
    evaluation = evaluate(spend_cap=1)
    assert (evaluation.status, Run.objects.count()) == ("paused", 1)
    assert "big, which has no price" in evaluation.reason


def test_the_estimate_counts_program_and_judge_calls(workspace, server):
    set_up(workspace, cases=5, toml=PROMPT + provider(server.url), gauges=TONE)
    evaluate("model", gauges=["tone"], spend_cap=1)
    estimate = plan(EvaluationRequest("model", "cases", gauges=["tone"], repeats=3)).estimate()
    assert (estimate.calls, estimate.usd, estimate.needs_cap) == (30, pytest.approx(0.30), True)


@pytest.mark.parametrize("status", [401, 429])
def test_a_provider_that_always_refuses_pauses_rather_than_scores_zeros(workspace, server, monkeypatch, status):
    monkeypatch.setenv("MOCK_API_KEY", "sk-very-secret-123456")
    working, server.reply = server.reply, Answer("bad key sk-very-secret-123456", status=status)
    set_up(workspace, toml=PROMPT + provider(server.url) + 'api_key_env = "MOCK_API_KEY"\n')
    evaluation = evaluate("model")
    assert (evaluation.status, Run.objects.count()) == ("paused", 0)
    assert str(status) in evaluation.reason
    assert "sk-very-secret" not in evaluation.reason
    server.reply = working
    evaluations.resume(evaluation, attended=True)
    assert reading(attend(evaluation)).passes == 4


def test_a_refused_connection_inside_a_python_program_pauses(workspace):
    with refusing_url() as url:
        opener = "urllib.request.build_opener(urllib.request.ProxyHandler({}))"
        set_up(workspace, program=f"import urllib.request\ndef run(text):\n    {opener}.open({url!r})\n")
        evaluation = evaluate()
    assert (evaluation.status, Run.objects.count()) == ("paused", 0)


def test_live_runs_reach_no_paid_gauge_until_someone_sends_them(workspace, server):
    toml = """
[judges.Tone]
params = { reply = "string" }
returns = { ok = "bool" }
prompt = "{{ reply }}"
model = "mock/small"
[metrics.exact.v2]
extends = "v1"
semantic = { model = "mock/small", constraints = "reference.constraints", cap = 0.3 }
"""
    gauges = (
        f"{CORRECT}{TONE}"
        "gauge typed {\n judge via coerce Tone(output)\n}\n"
        "gauge v2 {\n judge via metric exact@v2\n}\n"
        'gauge derived {\n judge via exec "python3 judge.py"\n inputs tone\n}\n'
        'gauge twice {\n judge via exec "python3 judge.py"\n inputs derived\n}\n'
    )
    set_up(workspace, toml=toml + provider(server.url), gauges=gauges)
    require_sync()
    reference = {"answer": "A", "constraints": ["keeps it"]}
    ids = ingest([LiveRun(program="app", output="A", reference=reference) for _ in range(100)]).ids
    score_now(ids[0], ids[-1])
    assert server.requests == []
    assert gauge_readings()["correct"].live == Observation.objects.count() == 100

    chosen = plan_scoring("derived", run_ids=ids[:3])
    with pytest.raises(Refused, match="spend cap"):
        score_runs(chosen, attended=True)
    attend(score_runs(chosen, spend_cap=1, attended=True))
    assert len(server.requests) == gauge_readings()["derived"].live == 3


def test_the_cap_holds_a_program_that_names_its_priced_model_only_at_run_time(workspace, server):
    envelope = {"output": "A", "model": "mock/small", "usage": {"input_tokens": 10, "output_tokens": 1}}
    set_up(workspace, cases=40, toml=provider(server.url), program=f"def run(text):\n    return {envelope}\n")
    evaluation = evaluate(spend_cap=0.045)
    assert (evaluation.status, Run.objects.count()) == ("paused", 5)


@pytest.mark.parametrize("model", ["mock/small", "unpriced"])
def test_what_recorded_outputs_once_cost_is_not_spent_again(workspace, server, model):
    set_up(workspace, toml='[programs.old]\nrecorded = "meta.old"\n' + provider(server.url), gauges=TONE)
    usage = {"input_tokens": 1000, "output_tokens": 1}
    write_cases(workspace, 4, old=lambda i: {"output": "A", "model": model, "usage": usage})
    evaluation = evaluate("old", gauges=["tone"], spend_cap=0.1)
    assert (evaluation.status, evaluation.spent) == ("finished", pytest.approx(0.04))


def test_a_paid_judge_is_not_sent_to_runs_that_wait_for_it_already(workspace, server):
    set_up(workspace, toml=provider(server.url), gauges=TONE)
    source = evaluate()
    first = rescore(source, gauges=["tone"], spend_cap=1, attended=True)
    with pytest.raises(Refused, match=f"{first.pk} .* twice"):
        score_runs(plan_scoring("tone"), spend_cap=1, attended=True)
    assert Evaluation.objects.count() == 2
    evaluations.cancel(first)
    second = rescore(source, gauges=["tone"], spend_cap=1, attended=True)
    with pytest.raises(Refused, match="twice"):
        evaluations.resume(first, attended=True)
    attend(second)
    evaluations.resume(first, attended=True)
    assert reading(attend(first), "tone").n == len(server.requests) == 4
