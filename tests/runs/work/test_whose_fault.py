"""Servers that fail as the vendors' do. What the server counted is the truth."""

import asyncio
import time
from collections import Counter

import pytest

from gauges.core.providers import retries
from gauges.core.providers.bill import Bill, Refusal
from runs.actions import evaluations
from runs.comparisons.comparison import compare_evaluations
from runs.models import Evaluation, Run
from runs.work.doubts import Doubts
from runs.work.foreground import attend
from tests.support.callers import CALLERS, PROMPT, case_of, erred_cases, evaluate_with, good
from tests.support.evaluating import VERDICT, evaluate, in_threads, provider, queue, reading, set_up
from tests.support.model_server import Answer, ModelServer
from tests.support.pages import words

BAD_KEY = [{"error": {"code": 400, "message": "API key not valid. Please pass a valid API key."}}]
OUTAGES = {
    "bad key": lambda request: Answer(status=400, body=BAD_KEY),
    "no credit": lambda request: Answer("Your credit balance is too low to access the API.", status=400),
    "retired": lambda request: Answer("The model `small` has been decommissioned.", status=400),
    "reworded": lambda request: Answer(f"Kontingent erschöpft (req_{request.number}f)", status=400),
    "quoting": lambda request: Answer(f"Suspended, so no {'abcdefghijk'[request.number % 11] * 3}.", status=400),
    "forbidden": lambda request: Answer("Not in this region.", status=403),
    "crashing": lambda request: Answer("Internal error", status=500),
}
ONE_INPUT = {
    "flagged": Answer("Your input was flagged.", status=403),
    "too large": Answer("That is more than the limit on tokens per minute.", status=429),
    "crashing": Answer("Internal error", status=500),
    "quoting": Answer("Cannot answer: I lost my API key", status=400),
}


@pytest.fixture(autouse=True)
def short_minutes(monkeypatch):
    monkeypatch.setattr(retries, "FIRST_WAIT", 0.01)
    monkeypatch.setattr(retries, "QUOTA_WINDOW", 0.6)


@pytest.fixture
def server():
    with ModelServer(good) as running:
        yield running


def resumed(evaluation):
    evaluations.resume(evaluation, attended=True)
    return attend(evaluation)


def with_callers(faults, *, others):
    """A prompt program meets every fault. A judge, which has the same client, and a Python program meet some."""
    return [(caller, fault) for caller in CALLERS for fault in faults if caller == "prompt" or fault in others]


@pytest.mark.parametrize(("caller", "outage"), with_callers(OUTAGES, others=["bad key", "reworded", "crashing"]))
def test_the_same_refusal_of_several_inputs_pauses_and_stores_no_error(workspace, server, caller, outage):
    """It begins with the ninth call, while others that will succeed are in flight."""
    server.reply = lambda request: good(request, delay=0.02) if request.number < 9 else OUTAGES[outage](request)
    evaluation = evaluate_with(caller, workspace, server)
    assert (evaluation.status, evaluation.done, erred_cases()) == ("paused", 8, [])
    assert "in a row" in evaluation.reason and len(set(map(case_of, server.requests))) <= 8 + 5 + 2
    before, server.reply = len(server.requests), good
    assert (resumed(evaluation).status, erred_cases(), len(server.requests) - before) == ("finished", [], 22)
    assert evaluation.spent == pytest.approx(0.30)


@pytest.mark.parametrize("cases", [1, 3, 30])
def test_a_bad_key_pauses_every_resume_however_few_the_cases(workspace, server, cases):
    server.reply = OUTAGES["bad key"]
    evaluation = evaluate_with("prompt", workspace, server, cases=cases)
    assert "API key not valid" in evaluation.reason
    assert (resumed(evaluation).status, Run.objects.count()) == ("paused", 0)


def test_a_key_that_the_sdk_lacks_pauses_and_a_programs_own_bug_does_not(workspace, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    client = 'openai.OpenAI(base_url="http://127.0.0.1:1/v1")'
    set_up(workspace, cases=12, program=f"import openai\ndef run(text):\n    {client}\n")
    assert (evaluate().status, Run.objects.count()) == ("paused", 0)
    workspace.write("program.py", "import socket\ndef run(text):\n    raise ValueError('a bug')\n")
    assert reading(evaluate()).program_errors == 12


@pytest.mark.parametrize(("caller", "fault"), with_callers(ONE_INPUT, others=["too large", "quoting"]))
def test_an_input_that_is_always_refused_is_an_error_for_that_case(workspace, server, caller, fault):
    server.reply = lambda request: ONE_INPUT[fault] if case_of(request) == 7 else good(request, delay=0.01)
    evaluation = evaluate_with(caller, workspace, server)
    assert (evaluation.status, erred_cases()) == ("finished", [7])
    assert {count for case, count in Counter(map(case_of, server.requests)).items() if case != 7} == {1}


@pytest.mark.parametrize("fault", ["flagged", "too large", "crashing"])
@pytest.mark.parametrize("place", [1, 6])
def test_so_it_is_as_the_first_or_the_last_of_calls_made_one_by_one(workspace, server, fault, place):
    def reply(request):
        order = list(dict.fromkeys(map(case_of, server.requests)))
        return ONE_INPUT[fault] if order.index(case_of(request)) == place - 1 else good(request)

    server.reply = reply
    evaluation = evaluate_with("prompt", workspace, server, cases=6, concurrency=1)
    assert (evaluation.status, len(erred_cases())) == ("finished", 1)


@pytest.mark.parametrize("caller", ["prompt", "judge"])
def test_many_bad_inputs_do_not_pause_for_good_and_neither_does_their_retry(workspace, server, caller):
    server.reply = lambda request: Answer("Too long.", status=400) if case_of(request) % 3 else good(request)
    evaluation = evaluate_with(caller, workspace, server, cases=150, concurrency=1)
    assert resumed(resumed(evaluation)).status == "finished"
    assert erred_cases() == [case for case in range(150) if case % 3]
    assert evaluations.retry_errors(evaluation, attended=True) == 100
    assert attend(evaluation).status == "finished"


@pytest.mark.parametrize("caller", ["prompt", "judge"])
def test_bad_inputs_among_calls_that_are_all_in_flight_at_once_are_errors(workspace, server, caller):
    server.reply = lambda request: good(request, delay=0.3, status=200 if case_of(request) % 4 else 400)
    evaluation = evaluate_with(caller, workspace, server, concurrency=64)
    assert (evaluation.status, erred_cases()) == ("finished", list(range(0, 30, 4)))
    assert len(server.requests) <= 30 + 2 and evaluation.spent == pytest.approx((len(server.requests) - 8) / 100)


@pytest.mark.parametrize(("caller", "outage"), [("prompt", "no credit"), ("judge", "reworded"), ("prompt", "crashing")])
@pytest.mark.parametrize("left", [1, 4])
def test_an_outage_on_the_last_cases_pauses_every_resume_until_it_ends(workspace, server, caller, outage, left):
    server.reply = lambda request: good(request) if request.number <= 12 - left else OUTAGES[outage](request)
    evaluation = evaluate_with(caller, workspace, server, cases=12, concurrency=1)
    assert (evaluation.status, resumed(evaluation).status, erred_cases()) == ("paused", "paused", [])
    server.reply = good
    assert (resumed(evaluation).status, erred_cases()) == ("finished", [])


def test_an_outage_at_the_end_of_a_repeat_pauses_several_drains(workspace, server):
    server.reply = lambda request: good(request) if request.number < 6 else OUTAGES["crashing"](request)
    set_up(workspace, cases=6, toml=PROMPT + provider(server.url))
    evaluation = queue("prompt", repeats=3)
    in_threads(*[lambda: attend(Evaluation.objects.get(pk=evaluation.pk))] * 2)
    assert (Evaluation.objects.get().status, Run.objects.count(), erred_cases()) == ("paused", 5, [])


@pytest.mark.parametrize("caller", CALLERS)
def test_a_rate_limit_that_turns_into_a_spent_quota_leaves_no_error(workspace, server, caller):
    def reply(request):
        return good(request) if request.number < 30 and request.number % 3 == 1 else Answer("Quota.", status=429)

    server.reply = reply
    assert (evaluate_with(caller, workspace, server, concurrency=4).status, erred_cases()) == ("paused", [])


@pytest.mark.parametrize("fault", ["KeyError('api_key')", "ConnectionResetError()", "TimeoutError()"])
@pytest.mark.parametrize("cap", [None, 1])
def test_what_a_program_without_a_model_raises_is_its_own_error(workspace, fault, cap):
    set_up(workspace, cases=8, program=f"def run(text):\n    raise {fault}\n")
    assert reading(evaluate(spend_cap=cap)).program_errors == 8


def test_a_program_that_outlasts_its_own_timeout_on_a_hung_server_pauses(workspace, server):
    server.reply = lambda request: good(request, delay=30)
    call = f"urllib.request.urlopen({server.url + '/chat/completions'!r}, b'{{}}')"
    program = f"import urllib.request\ndef run(text):\n    {call}\n"
    set_up(workspace, cases=8, program=program, toml='model = "mock/small"\ntimeout = 0.2\n' + provider(server.url))
    assert (evaluate().status, erred_cases()) == ("paused", [])


@pytest.mark.parametrize("caller", CALLERS)
def test_a_short_outage_that_outlasts_the_retries_leaves_no_error(workspace, server, caller):
    server.reply = lambda request: Answer("Oops", status=500) if 5 <= request.number < 9 else good(request)
    evaluation = evaluate_with(caller, workspace, server, concurrency=1)
    assert (evaluation.status, erred_cases(), len(server.requests)) == ("finished", [], 34)


@pytest.mark.parametrize("caller", ["prompt", "judge"])
def test_one_input_that_always_gets_503_is_an_error_after_a_resume(workspace, server, caller):
    server.reply = lambda request: good(request, status=503 if case_of(request) == 7 else 200)
    evaluation = evaluate_with(caller, workspace, server, cases=12)
    assert (evaluation.status, resumed(evaluation).status, erred_cases()) == ("paused", "finished", [7])


def test_credit_that_is_back_a_moment_later_leaves_no_error(workspace, server):
    server.reply = lambda request: OUTAGES["no credit"](request) if 5 <= request.number < 8 else good(request)
    assert (evaluate_with("prompt", workspace, server).status, erred_cases()) == ("finished", [])


@pytest.mark.parametrize("caller", CALLERS)
def test_errors_or_nothing_at_all_sent_with_status_200_pause(workspace, server, caller):
    void = Answer(body={"error": {"code": 502}}) if caller == "python" else Answer("", usage=None)
    server.reply = lambda request: good(request) if request.number < 5 else void
    assert (evaluate_with(caller, workspace, server).status, erred_cases()) == ("paused", [])


@pytest.mark.parametrize(
    ("caller", "reason"), with_callers(["error", "insufficient_system_resource"], others=["error"])
)
def test_a_reply_that_broke_off_is_tried_again_and_then_pauses(workspace, server, caller, reason):
    server.reply = lambda request: good(request, finish_reason=reason if request.number == 3 else "stop")
    evaluation = evaluate_with(caller, workspace, server, cases=6)
    assert (evaluation.status, len(server.requests), evaluation.spent) == ("finished", 7, pytest.approx(0.07))
    server.reply = lambda request: good(request, finish_reason=reason if case_of(request) == 2 else "stop")
    evaluation = evaluate_with(caller, workspace, server, cases=6)
    assert (evaluation.status, erred_cases()) == ("paused", []) and reason in evaluation.reason
    assert (resumed(evaluation).status, erred_cases()) == ("finished", [2])


def test_a_probe_that_got_through_pauses_nothing_though_its_input_is_refused_again_at_once():
    async def reasons():
        found = []
        doubts = Doubts(1, lambda reason, inputs: found.append(reason))
        cut, answered = Bill(refusal=Refusal("cut", "It broke off.")), Bill(answered=True)
        first = doubts.note(cut, time.monotonic(), 2, "cut", failed_with=None, again=False)
        doubts.begin_probe()
        doubts.note(answered, time.monotonic(), None, "", failed_with=None, again=False)
        assert await first == "again"
        doubts.note(cut, time.monotonic(), 2, "cut", failed_with=None, again=True)
        doubts.conclude(was_probed=True)
        return found

    assert asyncio.run(reasons()) == []


@pytest.mark.parametrize("caller", CALLERS)
def test_a_quota_without_retry_after_is_waited_out(workspace, server, caller):
    granted = []

    def reply(request):
        if sum(request.at - at < 0.4 for at in granted) >= 10:
            return Answer("Quota exceeded.", status=429)
        granted.append(request.at)
        return good(request)

    server.reply = reply
    evaluation = evaluate_with(caller, workspace, server)
    assert (evaluation.status, erred_cases(), len(granted), evaluation.unknown_calls) == ("finished", [], 30, 0)
    assert len(server.requests) > 30


@pytest.mark.parametrize("caller", CALLERS)
def test_a_quota_that_never_opens_again_pauses(workspace, server, caller):
    server.reply = lambda request: good(request) if request.number < 5 else Answer("Daily quota.", status=429)
    evaluation = evaluate_with(caller, workspace, server)
    assert (evaluation.status, evaluation.done, erred_cases()) == ("paused", 4, [])


@pytest.mark.parametrize("caller", CALLERS)
def test_requests_per_minute_spreads_the_calls(workspace, server, caller):
    began = time.monotonic()
    evaluate_with(caller, workspace, server, cases=8, more="requests_per_minute = 600\n")
    assert all(request.at - began >= 0.1 * place for place, request in enumerate(server.requests))
    assert server.requests[-1].at - server.requests[2].at > 0.3


@pytest.mark.parametrize("caller", CALLERS)
def test_a_server_that_hangs_pauses(workspace, server, caller):
    server.reply = lambda request: good(request, delay=30)
    evaluation = evaluate_with(caller, workspace, server, timeout=0.2, cap=None if caller != "judge" else 100)
    assert (evaluation.status, erred_cases()) == ("paused", [])


@pytest.mark.parametrize("shape", ["%s</think>\n\n%s", "[THINK]%s[/THINK]%s", "<think>%s</think>%s", "field"])
def test_thinking_is_kept_apart_from_the_output_and_shown_on_the_run(workspace, server, client, shape):
    thought = 'Perhaps {"ok": false, "score": 0, "reason": "no"}. Hm.'

    def reply(request):
        answer = good(request).payload("small")
        message = answer["choices"][0]["message"]
        message |= {"reasoning": thought} if shape == "field" else {"content": shape % (thought, message["content"])}
        return Answer(body=answer)

    server.reply = reply
    assert reading(evaluate_with("judge", workspace, server, cases=2), "tone").passes == 2
    assert reading(evaluate_with("prompt", workspace, server, cases=2), "exact@v1").passes == 2
    run = Run.objects.latest("id")
    assert client.get(f"/api/v1/runs/{run.pk}").json()["thinking"] == thought
    assert "Hm." in words(client.get(f"/runs/{run.pk}/"))


@pytest.mark.parametrize("text", ["Close it with `</think>`.", '{"tag": "a </think> b"}', "Use <think> and </think>."])
def test_an_answer_about_the_tag_is_left_whole(workspace, server, text):
    server.reply = text
    evaluate_with("prompt", workspace, server, cases=1)
    assert (Run.objects.get().output, Run.objects.get().thinking) == (text, None)


@pytest.mark.parametrize(
    ("caller", "subject"), [("prompt", "the program"), ("python", "the program"), ("judge", "gauge tone")]
)
def test_a_comparison_warns_when_another_model_answered(workspace, server, caller, subject):
    sides = []
    for served in ("small-0501", "small-0501", "tiny-0901"):
        server.reply = lambda request, served=served: good(request, model=served)
        sides.append(evaluate_with(caller, workspace, server, cases=2))
    assert compare_evaluations(*sides[:2]).warnings == []
    (warning,) = compare_evaluations(*sides[1:]).warnings
    assert f"{subject} as small-0501 in the baseline and as tiny-0901 in the candidate" in warning


@pytest.mark.parametrize(("tokens", "warned"), [(2048, True), (7000, False)])
def test_a_prompt_that_the_server_cut_is_warned_of(workspace, server, command, tokens, warned):
    evaluate_with("prompt", workspace, server, cases=1)
    workspace.write("cases.jsonl", '{"id": "long", "answer": "", "text": "%s"}' % ("some words " * 3000))
    server.reply = Answer(VERDICT, usage={"prompt_tokens": tokens, "completion_tokens": 5})
    for program, who in (("prompt", "Program prompt"), ("upper", "Gauge tone")):
        printed = command("eval", program, "--dataset", "cases", "--gauge", "tone", "--spend-cap", 100).stdout
        assert (f"{who}: The server counted 2,048 tokens" in printed) == warned


def test_a_verdict_with_a_bad_escape_is_called_that(workspace, server):
    server.reply = r'{"reason": "it\'s \(fine\)", "ok": true, "score": 1}'
    evaluate_with("judge", workspace, server, cases=1)
    assert r"malformed (Invalid \escape)" in Run.objects.get().observations.get().reason
