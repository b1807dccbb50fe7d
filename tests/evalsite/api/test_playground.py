"""Playgrounds through the API, with the workers' part done here. Each call to the model costs one cent."""

import os
import tomllib

import pytest
from django.utils import timezone

from runs.actions.evaluations import cancel
from runs.models import Evaluation, Lease, Observation, Run, Try, TryResult
from runs.work import leases
from runs.work.foreground import attend
from runs.work.tries import work_on_tries
from tests.support.evaluating import evaluate, in_threads, provider, queue, set_up, write_cases
from tests.support.model_server import Answer, ModelServer
from tests.support.pages import HOSTILE, send, words
from tests.support.playground import MENDED, Play, set_up_shouting, shout
from tests.support.services import until


@pytest.fixture
def model():
    with ModelServer(shout) as server:
        yield server


def is_odd(case):
    return int(case["key"][1:]) % 2 == 1


def moves(details, since):
    return [case[since]["gauges"]["correct"] for case in details["cases"]]


def test_tries_are_marked_paid_for_once_and_in_no_reading(workspace, api, model):
    set_up_shouting(workspace, model)
    source = evaluate("shout")
    play = Play(api, evaluation=source.pk)
    assert list(map(is_odd, play.opened["cases"])) == [True] * 4 + [False] * 2
    assert [case["now"]["gauges"]["correct"]["passed"] for case in play.opened["cases"]] == [False] * 4 + [True] * 2
    assert Play(api, evaluation=source.pk).path == play.path
    model.requests.clear()

    play.post("run", draft={"prompt": MENDED}, number=0)
    first = play.run(0, prompt=MENDED)
    assert moves(first, "since_start") == ["fixed"] * 4 + ["same"] * 2
    assert [case["since_last"]["output"] for case in first["cases"]] == [True] * 4 + [False] * 2
    assert tomllib.loads(first["toml"]) == {"programs": {"shout": {"model": "mock/small", "prompt": MENDED}}}
    second = play.run(prompt="whisper {{ input.text }}")
    assert moves(second, "since_last") == ["broke"] * 6
    assert moves(second, "since_start") == ["same"] * 4 + ["broke"] * 2
    assert play.run(prompt=MENDED)["shown"]["number"] == 1
    assert len(model.requests) == 12

    play.post("cases", pick="failing")
    assert moves(play.run(1), "since_start")[-1] == "fixed"
    assert len(model.requests) == 13
    play.post("terms", paid=["tone"])
    assert [case["now"]["gauges"]["tone"]["passed"] for case in play.run(1)["cases"]] == [True] * 7
    assert [request.text[:11] for request in model.requests[13:]] == ["Is it fine?"] * 7
    play.post("terms", paid=[])
    assert [play.run(1, afresh=True)["shown"]["number"] for _ in range(2)] == [3, 3]
    assert api.get(play.path)["spent"] == pytest.approx(0.27)
    assert (Run.objects.count(), Observation.objects.count(), Evaluation.objects.count()) == (30, 30, 1)


def test_the_verdict_leaves_out_every_case_that_was_seen(workspace, api, client, model):
    set_up_shouting(workspace, model)
    source = evaluate("shout", repeats=2)
    play = Play(api, evaluation=source.pk)
    assert "still the original" in str(play.post("confirmations", 409))
    assert client.delete(f"/api/v1/{play.path}/cases/{play.opened['cases'][0]['id']}").json()["seen"] == 6
    play.run(prompt=MENDED)
    assert "evalsite.toml" in str(play.post("confirmations", 422, name="shout"))
    assert "takes at least 6" in str(play.post("confirmations", 422, sample=5))
    cost = play.post("confirmations/estimate", repeats=2)
    assert (cost["name"], cost["unseen"], cost["baseline"], cost["estimate"]["calls"]) == ("shout-draft", 24, None, 120)
    assert f"Evaluation {source.pk} picked" in cost["notes"][0]
    api.get("programs/shout-draft", 404)

    in_threads(*[lambda: play.post("confirmations", repeats=2)] * 2)
    verdict = play.confirm(repeats=2)
    assert (verdict["number"], Evaluation.objects.count(), len(model.requests)) == (1, 3, 60 + 5 + 120)
    # 15 of 30 cases are odd. Four of those and two others were seen.
    unseen, seen = verdict["gauges"]["correct"], verdict["on_seen"]["correct"]
    assert (verdict["summary"], unseen["wins"], unseen["ties"]) == ("Improvement on correct.", 11, 13)
    assert seen == {"baseline_mean": pytest.approx(2 / 6), "candidate_mean": 1, "wins": 4, "losses": 0, "ties": 2}
    assert verdict["warnings"] == []
    assert "6 of 30 cases were tuned on" in api.get(f"evaluations/{verdict['candidate']['id']}")["warnings"][0]

    play.run(prompt=f"Now {MENDED}")
    again = play.confirm(repeats=2)
    assert again["baseline"]["id"] == verdict["baseline"]["id"]
    assert "1 other draft" in again["warnings"][0]
    # A playground on the saved draft still knows what the first one saw.
    later = Play(api, program="shout-draft")
    later.run(prompt=f"Then {MENDED}")
    keys = {case["key"] for each in (play, later) for case in each.opened["cases"]}
    assert later.post("confirmations/estimate")["seen"] == len(keys) > 6

    assert client.delete(f"/api/v1/evaluations/{source.pk}?confirm={source.pk}").status_code == 204
    assert client.get(play.page).status_code == 200
    assert client.delete(f"/api/v1/{play.path}").status_code == 204
    api.get(play.path, 404)


def test_a_cap_an_outage_and_a_stop_leave_a_try_to_go_on_with(workspace, api, model):
    set_up_shouting(workspace, model, concurrency=1)
    play = Play(api, program="shout")
    play.post("terms", spend_cap=0.02)
    paused = play.run()
    assert (paused["shown"]["status"], len(model.requests)) == ("paused", 2)
    assert "cap of $0.020 is reached" in paused["shown"]["reason"]
    assert "Raise it" in str(play.post("run", 422))
    play.post("terms", spend_cap=1)
    model.reply = Answer("No such key", status=401)
    assert "No such key" in play.run()["shown"]["reason"]
    model.reply = Answer("Too long", status=400)
    assert sum("Too long" in (case["now"]["error"] or "") for case in play.run()["cases"]) == 4
    model.reply, model.requests = shout, []
    play.post("run")
    play.post("stop")
    work_on_tries()
    assert not model.requests
    assert [case["now"]["error"] for case in play.run()["cases"]] == [None] * 6
    assert len(model.requests) == 4
    # With no stored run, the unchanged prompt's first try is the start.
    assert all(case["since_start"] for case in play.run(prompt=MENDED)["cases"])
    for draft, said in [
        ({"model": "elsewhere/small"}, "elsewhere"),
        ({"model": "mock/large"}, "has no price"),
        ({"prompt": "{{ input.txt }}"}, "They have input.text"),
        ({"prompt": "{{ reference.answer }}"}, "sees only its input"),
        ({"prompt": None}, "Write a prompt"),
    ]:
        assert said in str(play.post("run", 422, number=1, draft=draft))


def test_a_dead_workers_try_goes_on_from_its_stored_results(workspace, api, model):
    set_up_shouting(workspace, model)
    play = Play(api, program="shout")
    model.reply = lambda request: Answer(shout(request), delay=60 * (2 < request.number <= 6))
    play.post("run")
    stored = TryResult.objects.exclude(outcome=None)
    work_on_tries(*[lambda: len(model.requests) == 6 and stored.count() == 2] * 2)
    # As a killed process leaves it: held by a lease whose process is another by now.
    lease = Lease.objects.create(host=leases.this_host(), pid=os.getpid(), born=-100, renewed_at=timezone.now())
    Try.objects.filter(number=1).update(lease=lease, status="running")
    work_on_tries()
    assert len(model.requests) == 6
    leases.sweep()
    work_on_tries()
    assert (api.get(play.path)["shown"]["status"], len(model.requests)) == ("finished", 6 + 4)


def test_a_try_goes_before_an_evaluation_within_the_providers_concurrency(workspace, api, model):
    set_up_shouting(workspace, model, cases=200, concurrency=1)
    model.reply = lambda request: Answer(shout(request), delay=0.02)
    play, long = Play(api, program="shout"), queue("shout")

    def interrupt():
        until(lambda: model.requests)
        play.run(prompt=MENDED)
        cancel(Evaluation.objects.get(pk=long.pk))

    in_threads(lambda: attend(long), interrupt)
    drafts = [request.number for request in model.requests if "always" in request.text]
    assert (drafts[-1] - drafts[0], len(drafts), model.peak) == (5, 6, 1)
    assert drafts[-1] < 200


def test_a_prompt_is_held_against_a_program_that_is_none(workspace, api, client, model):
    set_up_shouting(workspace, model, gauges="gauge correct {\n for upper\n judge via metric exact@v1\n}")
    source = evaluate("upper")
    play = Play(api, evaluation=source.pk)
    assert play.opened["draft"] == {"model": "mock/small", "prompt": "text: {{ input.text }}"}
    assert "upper is not a prompt" in words(client.get(play.page))
    tried = play.run()
    assert moves(tried, "since_start") == ["broke" if is_odd(case) else "same" for case in tried["cases"]]
    verdict = play.confirm(repeats=1)
    assert (verdict["baseline"]["id"], verdict["summary"]) == (source.pk, "Regression on correct.")

    (live,) = send({"input": {"text": f"{HOSTILE} w1"}, "output": HOSTILE}, program="elsewhere")
    play = Play(api, run=live.pk)
    assert [(case["key"], case["now"]["output"]) for case in play.run()["cases"]] == [(f"run {live.pk}", "w1")]
    assert b"<script>alert" not in client.get(play.page).content
    assert "cannot be run here" in words(client.get(f"{play.page}save/"))
    assert play.post("save")["name"] == "elsewhere-draft"


def test_the_editor_keeps_conversations_tools_and_the_drafts_of_two_tabs(workspace, api, client, model):
    agent = '[programs.agent]\nmodel = "mock/small"\nmessages = "input.text"\ntools = [{ name = "book" }]\ntop_p = 1\n'
    set_up(workspace, toml=agent + provider(model.url), gauges="")
    write_cases(workspace, 2, text=lambda i: [{"role": "user", "content": f"Book room {i}"}])
    call = {"id": "1", "type": "function", "function": {"name": "book", "arguments": '{"room": 7}'}}
    message = {"role": "assistant", "content": None, "tool_calls": [call]}
    model.reply = Answer(
        body={"choices": [{"message": message}], "usage": {"prompt_tokens": 1, "completion_tokens": 1}}
    )
    play = Play(api, program="agent")
    typed = client.get(play.page).context["form"].initial | {"spend_cap": "$0,5"}

    def act(do, shown, **changes):
        sent = typed | changes | {"do": do, "held": shown.fingerprint}
        answer = client.post(f"{play.page}?try={shown.number}", sent, headers={"HX-Request": "true"})
        return answer.context["playground"].shown, words(answer)

    start = client.get(play.page).context["playground"].shown
    assert act("keep", start)[0].number == 0
    both, said = act("run", start, temperature="warm", extra='{"half": "\\ud83d"}')
    assert "temperature" in said
    assert client.get(play.page).context["form"].initial["temperature"] == "warm"
    one, other = (act("keep", both, system=f"Be {how}.\r\n")[0] for how in ("brief", "kind"))
    assert [api.get(play.path, number=each.number)["draft"]["system"] for each in (one, other)] == [
        "Be brief.\n",
        "Be kind.\n",
    ]
    act("run", other, system="Be kind.", temperature="0,5", max_tokens="9")
    work_on_tries()
    sent = model.requests[0].body
    assert (sent["temperature"], sent["max_tokens"], sent["tools"][0]["function"]["name"]) == (0.5, 9, "book")
    assert [turn["role"] for turn in sent["messages"]] == ["system", "user"]
    call["id"] = "2"
    assert [case["since_last"]["output"] for case in play.run(afresh=True)["cases"]] == [False, False]
    assert "room" in words(client.get(play.page)).partition("Output")[2].partition("book")[2]
