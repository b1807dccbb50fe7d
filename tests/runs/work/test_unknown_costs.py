"""The cap is worth 20 calls of a cent each, and the server bills every call that reaches it."""

import threading
import time
from dataclasses import replace

import pytest

from gauges.core.providers import retries
from gauges.core.record import Record
from gauges.gauge_versions import find_gauge
from runs.actions.runs import run_live
from runs.actions.trials import try_gauge
from runs.models import Lease
from runs.work.foreground import attend
from tests.support.callers import CALLERS, PROMPT, evaluate_with, good
from tests.support.evaluating import TONE, evaluate, in_threads, provider, queue, set_up
from tests.support.model_server import ModelServer
from tests.support.pages import words

FAULTS = {
    "late": {"delay": 30},
    "cut off without usage": {"finish_reason": "length", "usage": None},
    "unreadable without usage": {"content": "Hm.", "usage": None},
    "dropped": {"drop": True},
}


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr(retries, "FIRST_WAIT", 0.01)
    with ModelServer(good) as running:
        yield running


@pytest.mark.parametrize("caller", CALLERS)
@pytest.mark.parametrize("fault", FAULTS)
def test_calls_of_unknown_cost_count_against_the_cap(workspace, server, caller, fault):
    """After the first two, every other call has the fault."""

    def is_faulty(request):
        return request.number > 2 and request.number % 2

    server.reply = lambda request: good(request, **FAULTS[fault] if is_faulty(request) else {})
    evaluation = evaluate_with(caller, workspace, server, cases=200, cap=0.2, timeout=1 if fault == "late" else 20)
    assert evaluation.status == "paused" and "spend cap of $0.20 is reached" in evaluation.reason
    assert 2 < len(server.requests) <= 20 + 2
    unknown = sum(map(bool, map(is_faulty, server.requests)))
    assert (evaluation.unknown_calls, evaluation.spent) == (
        unknown,
        pytest.approx((len(server.requests) - unknown) / 100),
    )


@pytest.mark.parametrize("caller", CALLERS)
@pytest.mark.parametrize("fault", FAULTS)
def test_with_nothing_to_estimate_from_it_pauses(workspace, server, caller, fault):
    server.reply = lambda request: good(request, **FAULTS[fault])
    evaluation = evaluate_with(caller, workspace, server, cap=0.2, retries=0, timeout=0.3 if fault == "late" else 20)
    assert evaluation.status == "paused" and "the spend cap cannot be kept" in evaluation.reason
    assert evaluation.unknown_calls == len(server.requests) <= 2


def test_a_limit_on_tokens_is_something_to_estimate_from(workspace, server):
    server.reply = lambda request: good(request, usage=None)
    price = "{ input = 0.0, output = 100.0 }"
    set_up(workspace, cases=60, toml=PROMPT + "max_tokens = 100\n" + provider(server.url, price=price, concurrency=1))
    evaluation = evaluate("prompt", spend_cap=0.195)
    assert (evaluation.status, len(server.requests), evaluation.assumed_spend) == ("paused", 20, pytest.approx(0.2))


def test_a_program_that_names_no_model_and_always_raises_after_its_call_pauses(workspace, server):
    call = f'openai.OpenAI(base_url="{server.url}", api_key="none").chat.completions.create'
    program = f'import openai\ndef run(text):\n    {call}(model="small", messages=[{{"content": text}}])\n    1 / 0\n'
    set_up(workspace, cases=30, program=program, toml=provider(server.url))
    assert (evaluate(spend_cap=0.2).status, len(server.requests)) == ("paused", 1)


def test_a_program_that_raises_after_the_sdks_reply_pays_for_that_reply(workspace, server):
    server.reply = lambda request: good(request, finish_reason="length")
    evaluation = evaluate_with("python", workspace, server, cases=60, cap=0.195, concurrency=1)
    assert (evaluation.status, len(server.requests), evaluation.unknown_calls) == ("paused", 20, 0)


def test_a_program_whose_calls_the_cap_cannot_see_is_warned_of(workspace):
    set_up(workspace, program="def run(text):\n    return text\ndef unused():\n    import openai\n")
    (warning,) = evaluate(spend_cap=1).warnings
    assert "the spend cap does not count its calls" in warning and evaluate().warnings == []


@pytest.mark.parametrize("caller", CALLERS)
def test_counts_of_zero_are_no_counts(workspace, server, caller):
    server.reply = lambda request: good(request, usage={"prompt_tokens": 0, "completion_tokens": 0})
    assert evaluate_with(caller, workspace, server, cap=0.2).status == "paused" and len(server.requests) <= 2


def test_the_total_says_what_it_leaves_out_everywhere(workspace, server, command, client):
    server.reply = lambda request: good(request, **FAULTS["unreadable without usage"] if request.number > 13 else {})
    id = evaluate_with("judge", workspace, server, cases=21).pk
    total = "at least $0.13; 8 calls of unknown cost"
    for page in ("/evaluations/", f"/evaluations/{id}/", "/gauges/tone/"):
        assert total in words(client.get(page)), page
    assert total in client.get(f"/evaluations/{id}/export/?format=html").getvalue().decode()
    command("export", id, "--format", "bundle", "-o", "it.bundle"), command("delete", id, "--yes")
    command("baseline", "it.bundle")
    (listed,) = command.json("list")
    assert (listed["spend"]["judges"], listed["spend"]["unknown_calls"]) == (pytest.approx(0.13), 8)
    assert total in command("list").stdout and total in command("show", listed["id"]).stdout


@pytest.mark.parametrize("way", ["command", "page", "api"])
def test_a_resume_can_remove_the_cap(workspace, server, command, client, way):
    server.reply = lambda request: good(request, usage=None)
    evaluation = evaluate_with("judge", workspace, server, cases=12)
    id = evaluation.pk
    if way == "command":
        assert f"evalsite resume {id} --no-spend-cap" in command("resume", id, code=1).stderr
        assert "not both" in command("resume", id, "--no-spend-cap", "--spend-cap", 1, code=2).stderr
        command("resume", id, "--no-spend-cap")
    elif way == "page":
        assert "Resume without a cap" in words(client.get(f"/evaluations/{id}/"))
        client.post(f"/evaluations/{id}/resume/", {"spend_cap": "100", "remove_cap": "yes"})
    else:
        client.post(f"/api/v1/evaluations/{id}/resume", {"remove_cap": True}, "application/json")
    evaluation.refresh_from_db()
    assert (attend(evaluation).status, evaluation.spend_cap, len(server.requests)) == ("finished", None, 12)


@pytest.mark.parametrize("concurrency", [1, 3])
def test_try_it_and_run_once_take_their_turn_beside_an_evaluation(workspace, server, command, concurrency):
    server.reply = lambda request: good(request, delay=0.05)
    set_up(workspace, cases=60 * concurrency, toml=PROMPT + provider(server.url, concurrency=concurrency), gauges=TONE)
    evaluation, singles = queue("prompt"), []
    busy = threading.Event()

    def single(call):
        while not server.requests:
            time.sleep(0.01)
        singles.append((call().spend, busy.is_set()))

    in_threads(
        lambda: (busy.set(), attend(evaluation), busy.clear()),
        lambda: single(lambda: run_live(program="prompt", input={"text": "w999"})),
        lambda: single(lambda: try_gauge(replace(find_gauge("tone").spec, name="draft"), Record(output="W998"))),
    )
    assert singles == [(pytest.approx(0.01), True)] * 2
    assert (server.peak, Lease.objects.count()) == (concurrency, 0)
    assert "it cost $0.010" in command("run", "prompt", "--input", '{"text": "w1"}').stdout
