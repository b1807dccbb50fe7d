"""What follows "Save and evaluate": a pause at the cap, and the draft's way back into evalsite.toml."""

import re

import pytest

from runs.actions.plans import EvaluationRequest, plan
from runs.models import Evaluation, Playground
from runs.work.foreground import attend
from tests.support.evaluating import edit, evaluate
from tests.support.model_server import ModelServer
from tests.support.pages import words
from tests.support.playground import MENDED, Play, set_up_shouting, shout


@pytest.fixture
def model():
    with ModelServer(shout) as server:
        yield server


@pytest.fixture
def play(workspace, api, model):
    """Confirming takes 24 calls of one cent each."""
    set_up_shouting(workspace, model, cases=12, concurrency=1)
    play = Play(api, program="shout")
    play.post("draft", draft={"prompt": MENDED})
    return play


def states():
    return list(Evaluation.objects.order_by("id").values_list("status", "spend_cap"))


def test_saving_again_prices_what_is_left_and_resumes_under_the_new_cap(play, client, model):
    paused = play.confirm(repeats=1, spend_cap=0.05)
    made = len(model.requests)
    assert 5 <= made < 12
    asked = {"name": "shout-draft", "repeats": 1}
    left = play.post("confirmations/estimate", spend_cap=3, **asked)
    assert (left["estimate"]["calls"], left["resumes"]) == (
        24 - made,
        [paused["baseline"]["id"], paused["candidate"]["id"]],
    )
    assert (left["estimate"]["usd"], left["spent"]) == pytest.approx(((24 - made) / 100, made / 100), rel=0.1)
    # 0.22 is more than what is left, but not with what was spent.
    for cap, said in (("", "That cap is used up"), ("0.22", "will probably pause"), ("3", f"Calls left {24 - made}")):
        shown = client.post(f"{play.page}save/", asked | {"spend_cap": cap}, headers={"HX-Request": "true"})
        assert said in words(shown)

    assert play.post("confirmations", spend_cap=0.05, **asked)["number"] == 1
    assert "of its cap of $0.05" in str(play.post("confirmations", 422, **asked))
    assert states() == [("paused", 0.05)] * 2
    verdict = play.confirm(spend_cap=3, **asked)
    assert (verdict["number"], states(), len(model.requests)) == (1, [("finished", 3)] * 2, 24)


def test_another_draft_does_not_wait_on_a_paused_original(play):
    play.confirm(repeats=1, spend_cap=0.05)
    play.post("draft", draft={"prompt": f"Now {MENDED}"})
    assert play.post("confirmations/estimate", repeats=1)["estimate"]["calls"] == 24
    assert play.confirm(repeats=1, spend_cap=3)["summary"]
    assert states() == [("paused", 0.05)] * 2 + [("finished", 3)] * 2


def test_the_verdicts_page_resumes_both(play, client):
    play.confirm(repeats=1, spend_cap=0.05)
    page = re.search(r'href="([^"]+)">Verdict 1', client.get(play.page).content.decode())[1]
    assert words(client.get(page)).count("Total spend cap") == 1
    assert client.post(page, {"side": "The draft", "spend_cap": "3"})["Location"] == page
    attend(Evaluation.objects.earliest("id"))
    assert states() == [("finished", 3)] * 2
    said = words(client.get(page))
    assert ("Resume" in said, "Evaluate shout" in said, "the page of shout-draft" in said) == (False, True, True)


def test_a_pasted_draft_is_priced_by_its_copy_and_the_old_standing_is_marked(play, workspace, client):
    def marks():
        pages = ("/", "/programs/shout/", "/gauges/", "/gauges/correct/")
        return ["earlier version now at v2" in words(client.get(page)) for page in pages]

    play.confirm(repeats=1)
    assert not any(marks())
    edit(workspace, "evalsite.toml", '"""\nShout: {{ input.text }}\n"""', f'"{MENDED}"')
    (charge,) = plan(EvaluationRequest("shout", "cases")).estimate().charges
    assert ("12 earlier calls" in charge.basis, charge.usd) == (True, pytest.approx(0.12, rel=0.1))
    assert marks() == [True] * 4
    evaluate("shout")
    assert not any(marks())


def test_a_stale_tab_runs_on_the_terms_that_it_shows(play, client):
    def terms():
        return Playground.objects.values_list("paid", "spend_cap").get()

    shown = client.get(play.page).context["form"].initial | {"spend_cap": "1.0"}
    play.post("terms", paid=["tone"], spend_cap=50)
    client.post(play.page, shown | {"do": "keep"})
    assert terms() == (["tone"], 50)
    assert "of a cap of $1.00" in words(client.post(play.page, shown | {"do": "run"}))
    assert terms() == ([], 1)
