"""A playground while things change around it: an outage, a new dataset version, a delete, another playground."""

import html
import random
import re
import tomllib

import pytest

from runs.models import TryResult
from runs.work.tries import work_on_tries
from tests.evalsite.evaluating import test_stored as from_python
from tests.support.evaluating import TONE, edit, evaluate, write_cases
from tests.support.model_server import Answer, ModelServer
from tests.support.pages import words
from tests.support.playground import MENDED, Play, set_up_shouting, shout


@pytest.fixture
def model():
    with ModelServer(shout) as server:
        yield server


def test_an_outage_is_neither_judged_nor_a_change_nor_the_start(workspace, api, client, model):
    set_up_shouting(workspace, model, cases=2)
    play = Play(api, program="shout")
    model.reply = Answer("Overloaded", status=503)
    assert [(case["now"]["no_reply"], case["now"]["gauges"]) for case in play.run()["cases"]] == [(True, {})] * 2
    said = words(client.get(play.page))
    assert ("2 cases got no reply" in said, "program error" in said) == (True, False)
    model.reply = shout
    assert [(case["last"], case["start"]) for case in play.run(prompt=MENDED)["cases"]] == [(None, None)] * 2
    model.reply = Answer("Overloaded", status=503)
    assert [case["since_last"] for case in play.run(afresh=True)["cases"]] == [None] * 2
    # A reply that cannot be read is the draft's fault.
    model.reply = shout
    unread = play.run(returns={"word": "string"})["cases"]
    assert [case["now"]["gauges"]["correct"]["outcome"] for case in unread] == ["program_error"] * 2


def test_a_seen_case_stays_seen_when_it_is_edited_or_copied(workspace, api, model):
    set_up_shouting(workspace, model, cases=14)
    play = Play(api, program="shout")
    play.run(prompt=MENDED)
    seen = [int(case["key"][1:]) for case in play.opened["cases"]]
    # Every input gains a field that the draft does not read. One seen case is reworded, and case 14 copies another.
    texts = {seen[0]: f"please, w{seen[0]}", 14: f"w{seen[1]}"}
    write_cases(workspace, 15, text=lambda i: texts.get(i, f"w{i}"), sender=lambda i: i)
    edit(workspace, "evalsite.toml", 'input = ["text"]', 'input = ["text", "sender"]')
    verdict = play.confirm(dataset="cases", repeats=1)
    assert (verdict["seen"], verdict["unseen"], verdict["gauges"]["correct"]["pairs"]) == (7, 8, 8)
    assert "7 of 15 cases were tuned on" in api.get(f"evaluations/{verdict['candidate']['id']}")["warnings"][0]
    play.post("cases", cases=[f"c{i}" for i in range(14)])
    assert "Only 0 of these 14" in str(play.post("confirmations", 422))


def test_an_evaluation_that_another_playground_picked_from_is_no_baseline(workspace, api, model):
    set_up_shouting(workspace, model, cases=20)
    first, second = evaluate("shout"), evaluate("shout")
    Play(api, evaluation=first.pk).run(prompt=f"Now {MENDED}")
    play = Play(api, evaluation=second.pk)
    play.post("draft", draft={"prompt": MENDED})
    assert play.post("confirmations/estimate", repeats=1)["baseline"] is None


def test_a_verdicts_draft_stays_and_a_deleted_evaluations_runs_go(workspace, api, client, model):
    set_up_shouting(workspace, model, cases=12)
    source = evaluate("shout")
    play = Play(api, evaluation=source.pk)
    play.post("draft", draft={"prompt": MENDED})
    verdict = play.confirm(repeats=1)
    play.post("draft", draft={"prompt": "Say {text}"})
    assert "{{ input.text }}" in api.get(play.path)["warnings"][0]
    assert api.get(play.path, number=verdict["draft"])["draft"]["prompt"] == MENDED

    for id in (source.pk, verdict["candidate"]["id"]):
        assert client.delete(f"/api/v1/evaluations/{id}?confirm={id}").status_code == 204
    left = api.get(play.path, number=0)
    assert [(case["run"], case["start"]) for case in left["cases"]] == [(None, None)] * 6
    assert (left["confirmations"], TryResult.objects.count()) == ([], 0)
    assert [case["now"]["gauges"]["correct"]["passed"] for case in play.run(1)["cases"]] == [True] * 6
    assert play.post("confirmations/estimate")["seen"] == 6


def test_a_paid_judge_that_is_unticked_leaves_a_waiting_try(workspace, api, model):
    set_up_shouting(workspace, model, cases=12, gauges=TONE)
    play = Play(api, program="shout")
    assert play.opened["offered"] == [{"name": "tone", "paid": True}]
    play.post("terms", paid=["tone"])
    play.post("run", draft={"prompt": MENDED})
    play.post("terms", paid=[])
    work_on_tries()
    assert [request.text[:5] for request in model.requests] == ["Shout"] * 6
    assert "No gauge of quality" in play.post("confirmations/estimate")["notes"][0]


def test_the_page_of_a_callable_opens_one_on_its_outputs(workspace, api, model):
    set_up_shouting(workspace, model)
    source = from_python.evaluate(from_python.sloppy, from_python.CASES, check="equals")
    opened = Play(api, program="sloppy").opened
    assert (opened["evaluation"], opened["draft"]["prompt"]) == (source.pk, "n: {{ input.n }}")


def test_odd_text_is_copied_back_as_it_is(workspace, api, client, model):
    set_up_shouting(workspace, model, cases=1)
    play, chance = Play(api, program="shout"), random.Random(0)
    parts = ['"""', "'''", '"', "\\", "\\r", "\n", "\r\n", "\t", "\x01", "\x7f", "\u2028", "é😀", "</pre>&amp;", " "]
    for _ in range(12):
        prompt, system, about = ("".join(chance.choices(parts, k=5)) + chance.choice(parts) for _ in range(3))
        draft = {"prompt": f"a{prompt}", "system": system, "extra": {about: [about]}, "returns": {"a": "string"}}
        play.post("draft", draft=draft)
        shown = re.search(r'id="toml".*?<pre>(.*?)</pre>', client.get(play.page).content.decode(), re.S)[1]
        assert tomllib.loads(html.unescape(shown)) == {"programs": {"shout": {"model": "mock/small"} | draft}}
