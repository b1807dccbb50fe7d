"""Work that judges an evaluation's runs anew is named on it, and its page, list and comparisons stay in step."""

import re

import pytest
from django.utils import timezone

from gauges.core.errors import Refused
from runs.actions.bundles import import_bundle
from runs.actions.deleting import delete_evaluation
from runs.actions.evaluations import rescore, retry_errors, score_runs
from runs.actions.plans import plan_scoring
from runs.actions.review import label_run, review_gauge
from runs.models import Run
from runs.work import status
from runs.work.foreground import attend
from tests.support.evaluating import TONE, evaluate, provider, set_up
from tests.support.evaluation_pages import fetch, words
from tests.support.model_server import Answer, ModelServer

GOOD, BAD = ({"ok": ok, "score": float(ok), "reason": ""} for ok in (True, False))
GARBLED = Answer("no verdict here")
PAID = {"spend_cap": 1, "attended": True}


@pytest.fixture
def judged(workspace):
    """Starts an evaluation of four cases: the judge passes one and errs on three, and then gives these answers."""
    servers = []

    def start(*later):
        servers.append(server := ModelServer([GOOD, *[GARBLED] * 3, *later]).__enter__())
        set_up(workspace, toml=provider(server.url, concurrency=1), gauges=TONE)
        return evaluate(gauges=["tone"], spend_cap=1)

    yield start
    for server in servers:
        server.__exit__(None, None, None)


def details(client, evaluation):
    return client.get(f"/api/v1/evaluations/{evaluation.pk}").json()


def changes(client, evaluation):
    """Also holds the stored readings against those that are computed."""
    shown = details(client, evaluation)
    evaluation.refresh_from_db()
    assert evaluation.summary == shown["gauges"]
    return [(each["cause"], each["by"], each["runs"], each["before"]["mean"]) for each in shown["amendments"]]


def test_a_rescore_that_mends_judge_errors_is_named_on_the_source_everywhere(client, command, judged):
    first = judged(BAD)
    began = timezone.now()
    second = attend(rescore(first, gauges=["tone"], **PAID))

    assert (changes(client, first), changes(client, second)) == ([("rescore", second.pk, 3, 1)], [])
    assert details(client, first)["amendments"][0]["at"] >= f"{began:%Y-%m-%dT%H:%M:%S}"
    compared = command.json("compare", first.pk, second.pk)["gauges"]["tone"]
    assert compared["baseline_mean"] == first.summary["tone"]["mean"] == 0.25
    said = rf"Rescore #?{second.pk} changed tone on .*\d\d:\d\d.* It judged 3 of these runs anew\. Until then tone had"
    report = command("export", first.pk, "--format", "html").stdout
    for text in (fetch(client, f"/evaluations/{first.pk}/"), command("show", first.pk).stdout, report):
        assert re.search(said + r" a mean of 1.0+, with 1 of 4 scored and 3 judge errors", words(text))
    assert words(fetch(client, "/evaluations/")).count("amended") == 1

    delete_evaluation(second)
    assert changes(client, first) == [("rescore", None, 3, 1)]
    assert "Rescore (deleted) changed tone" in words(fetch(client, f"/evaluations/{first.pk}/"))
    delete_evaluation(first)


def test_retries_and_scorings_are_named_on_all_that_share_the_runs_and_errors_made_again_are_not(client, judged):
    first = judged(*[GARBLED] * 3, BAD, GARBLED, GARBLED, BAD, GARBLED, GOOD)
    second = attend(rescore(first, gauges=["tone"], **PAID))
    assert changes(client, first) == []

    for evaluation in (second, first):
        retry_errors(evaluation, attended=True)
        attend(evaluation)
    scoring = attend(score_runs(plan_scoring("tone"), **PAID))
    by_scoring = ("scoring", scoring.pk, 1, pytest.approx(1 / 3))
    assert changes(client, first) == [("rescore", second.pk, 1, 1), by_scoring]
    assert changes(client, second) == [("evaluation", first.pk, 1, 0.5), by_scoring]
    assert first.summary["tone"]["mean"] == second.summary["tone"]["mean"] == 0.5


def test_the_list_agrees_with_the_page_before_the_rescore_has_stored_its_readings(client, judged, monkeypatch):
    first = judged(BAD)
    monkeypatch.setattr(status, "summarise_amended", lambda: None)
    attend(rescore(first, gauges=["tone"], **PAID))
    assert words(fetch(client, "/evaluations/")).count("tone 0.25") == 2


def test_a_bundle_that_brings_the_missing_scores_is_named_too(client, command, judged):
    first = judged(BAD)
    erring = command("export", first.pk, "--format", "bundle").stdout
    second = attend(rescore(first, gauges=["tone"], **PAID))
    mended = command("export", second.pk, "--format", "bundle").stdout
    for evaluation in (second, first):
        delete_evaluation(evaluation)

    old, new = (import_bundle(command.write(f"{n}.bundle", text)) for n, text in enumerate((erring, mended)))
    assert (changes(client, old), changes(client, new)) == ([("bundle", new.pk, 3, 1)], [])


def test_review_labels_are_in_no_evaluations_readings(client, judged):
    first = judged()
    before = details(client, first)
    label_run(review_gauge("review"), Run.objects.earliest("id"), ok=False)
    assert details(client, first) == before
    with pytest.raises(Refused, match="labels from people"):
        rescore(first, gauges=["review"], attended=True)
