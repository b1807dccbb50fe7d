import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from gauges.core.errors import Action
from gauges.core.metrics import matching
from runs.actions.evaluations import score_runs
from runs.actions.plans import plan_scoring
from runs.actions.sync import require_sync
from runs.comparisons.ranks import Ranking
from runs.models import Evaluation, Program, Run
from runs.results.lineup import Lineup
from tests.support.evaluating import CORRECT, DATASET, UPPER, evaluate, provider, queue, set_up, write_cases
from tests.support.evaluation_pages import fetch, rows, words, work_off
from tests.support.model_server import ModelServer

HTMX = {"HX-Request": "true"}
TONE = 'gauge tone {\n judge via prompt "Kind? {{ output }}"\n model "mock/small"\n}\n'


@pytest.fixture
def paid(workspace):
    with ModelServer({"ok": True, "score": 1, "reason": "fine"}) as server:
        set_up(workspace, cases=6, toml=provider(server.url, concurrency=1), gauges=CORRECT + TONE)
        yield server


def act(client, evaluation, action, **data):
    return client.post(f"/evaluations/{evaluation.pk}/{action}/", data, headers=HTMX)


def test_a_link_from_another_site_syncs_nothing(client, workspace):
    workspace.write("evalsite.toml", '[programs.old]\nrecorded = "meta.old"\n')
    client.get("/new/evaluation/", headers={"Sec-Fetch-Site": "cross-site"})
    assert not Program.objects.exists()
    client.get("/new/evaluation/", headers={"Sec-Fetch-Site": "same-origin"})
    assert Program.objects.exists()


def test_cancel_then_resume(client, workspace):
    set_up(workspace)
    evaluation = queue()
    act(client, evaluation, "cancel")
    assert "Cancelled at 0 of 4 runs" in words(fetch(client, f"/evaluations/{evaluation.pk}/"))
    act(client, evaluation, "resume")
    assert work_off().status == "finished"


def test_a_paused_evaluation_shows_the_judges_spend_and_resumes_only_under_a_higher_cap(client, paid):
    evaluation = evaluate(gauges=["tone"], spend_cap=0.02)
    text = words(fetch(client, f"/evaluations/{evaluation.pk}/"))
    assert "so these readings are incomplete" in text
    assert "judges $0.020" in text

    assert "Give a higher total" in act(client, evaluation, "resume", spend_cap="0.02").text
    assert "is not a number" in act(client, evaluation, "resume", spend_cap="lots").text
    act(client, evaluation, "resume", spend_cap="$0,5")
    assert (work_off().status, len(paid.requests)) == ("finished", 6)


def test_an_unfinished_repeat_has_no_mean(client, paid):
    evaluation = evaluate(gauges=["tone"], repeats=2, spend_cap=0.075)
    assert "finished repeat: 1.00, –" in words(fetch(client, f"/evaluations/{evaluation.pk}/"))


def test_retry_attempts_the_errors_again(client, workspace):
    set_up(
        workspace, program="import os\ndef run(text):\n    assert os.path.exists('fixed')\n    return text.upper()\n"
    )
    evaluation = evaluate()
    assert "Retry errors" in fetch(client, f"/evaluations/{evaluation.pk}/")
    workspace.write("fixed", "")
    act(client, evaluation, "retry")
    assert work_off().summary["correct"]["passes"] == 4
    assert "Retry errors" not in fetch(client, f"/evaluations/{evaluation.pk}/")


@pytest.mark.parametrize(("judge", "offered"), [("print('{\"ok\": true}')", False), ("print('no JSON')", True)])
def test_no_retry_is_offered_for_a_blank_or_missing_reference(client, workspace, judge, offered):
    derived = 'gauge derived {\n judge via exec "python3 ./judge.py"\n inputs correct\n}\n'
    set_up(workspace, gauges=CORRECT + derived)
    workspace.write("judge.py", judge)
    write_cases(workspace, 3, answer=lambda i: f"W{i}" if i else " ")
    workspace.write("cases.jsonl", (workspace.path / "cases.jsonl").read_text().replace(', "answer": "W1"', ""))
    both = evaluate(), evaluate()
    assert both[0].summary["correct"]["judge_errors"] == 2
    assert ("Retry errors" in fetch(client, f"/evaluations/{both[0].pk}/")) == offered
    advice = Ranking(Lineup(both), "derived", shared_cases=False).advice()
    assert [each.action for each in advice] == [Action.RETRY] * offered


def test_a_pattern_that_ran_out_of_time_may_be_retried(client, workspace, monkeypatch):
    monkeypatch.setattr(matching, "REGEX_TIMEOUT", 0)
    metric = '[metrics.slow.v1]\ngate = [{ check = "regex", pattern = "W" }]\n'
    set_up(workspace, cases=1, toml=metric, gauges="gauge slow { judge via metric slow@v1 }")
    assert "Retry errors" in fetch(client, f"/evaluations/{evaluate().pk}/")


def test_rescoring_shows_its_cost_first_needs_a_cap_and_makes_no_run(client, paid):
    path = f"/evaluations/{evaluate().pk}/rescore/"
    assert "6 calls to mock/small" in words(fetch(client, path, gauges="tone"))
    assert "Set a spend cap" in client.post(path, {"gauges": "tone"}).text
    assert not paid.requests

    client.post(path, {"gauges": "tone", "spend_cap": "1"})
    assert (work_off().summary["tone"]["n"], Run.objects.count()) == (6, 6)


def test_a_scoring_has_a_page_with_its_reading_and_its_gauge(client, paid):
    evaluate()
    score_runs(plan_scoring("tone"), spend_cap=0.02)
    html = fetch(client, f"/evaluations/{work_off().pk}/")
    assert "2 of 6 scored" in words(html)
    assert 'href="/gauges/tone/"' in html
    assert "Resume" in html
    assert len(rows(fetch(client, "/evaluations/", shelf="scorings"), "evaluation")) == 1


def test_the_list_filters_marks_the_baseline_and_hides_the_archived(client, workspace):
    assert "No evaluations yet" in fetch(client, "/evaluations/")
    set_up(workspace, toml='[programs.echo]\nrecorded = "input.text"\n')
    first, second = evaluate("echo"), evaluate("echo")
    waiting = queue()
    act(client, second, "baseline")

    def listed(**query):
        return rows(fetch(client, "/evaluations/", **query), "evaluation")

    assert ["baseline" in row for row in listed()] == [False, True, False]
    assert [row.split()[0] for row in listed(status="queued")] == [f"#{waiting.pk}"]
    assert len(listed(program="echo")) == 2
    assert f"?baseline={second.pk}&amp;candidate={first.pk}" in fetch(client, f"/evaluations/{first.pk}/")

    act(client, first, "archive")
    assert (len(listed()), len(listed(shelf="archived"))) == (2, 1)
    act(client, first, "archive", restore="")
    assert len(listed()) == 3


def test_only_a_confirmed_delete_removes_and_its_bundle_brings_it_back(client, workspace):
    set_up(workspace)
    evaluation = evaluate()
    exported = {
        format: b"".join(client.get(f"/evaluations/{evaluation.pk}/export/", {"format": format}).streaming_content)
        for format in ("csv", "bundle")
    }
    assert len(exported["csv"].splitlines()) == 5

    assert "removes the 4 runs" in act(client, evaluation, "delete").text
    assert Run.objects.count() == 4
    act(client, evaluation, "delete", confirmed="")
    assert not (Evaluation.objects.exists() or Run.objects.exists())

    assert client.post("/evaluations/import/", {"file": SimpleUploadedFile("x.bundle", b"no")}).status_code == 400
    back = client.post("/evaluations/import/", {"file": SimpleUploadedFile("x.bundle", exported["bundle"])})
    assert len(rows(fetch(client, back.url), "case")) == 4


def new_form(client, **query):
    return client.get("/new/evaluation/", query).context["form"]


def test_the_form_proposes_free_gauges_and_three_repeats_where_a_model_may_be_called(client, paid, workspace):
    workspace.write(
        "evalsite.toml",
        (workspace.path / "evalsite.toml").read_text()
        + '[programs.ask]\nprompt = "{{ input.text }}"\nmodel = "mock/small"\n',
    )
    form = new_form(client, program="ask")
    assert (form["gauges"].value(), form["repeats"].value()) == (["correct"], "3")

    switched = {"was_program": "ask", "program": "upper", "dataset": "cases", "gauges": "tone", "seed": "7"}
    form = new_form(client, **switched, repeats="3")
    assert (form["gauges"].value(), form["repeats"].value(), form["seed"].value()) == (["tone"], "1", "7")
    assert new_form(client, **switched | {"gauges": "correct"})["gauges"].value() == ["correct"]
    assert new_form(client, **switched, repeats="5")["repeats"].value() == "5"


def test_a_paid_start_shows_its_calls_needs_a_cap_and_keeps_what_was_typed(client, paid):
    typed = {"program": "upper", "dataset": "cases", "gauges": "tone", "repeats": "2", "limit": "5"}
    assert "Paid calls up to 10" in words(fetch(client, "/new/evaluation/", **typed))
    refused = client.post("/new/evaluation/", typed)
    assert "Set a spend cap" in refused.text
    assert 'name="limit" value="5"' in refused.text
    assert "whole number" in client.post("/new/evaluation/", typed | {"repeats": "1.5", "spend_cap": "1"}).text
    assert not Evaluation.objects.exists()

    client.post("/new/evaluation/", typed | {"spend_cap": "0,5"})
    started = Evaluation.objects.get()
    assert (started.total, started.spend_cap) == (10, 0.5)
    again = words(fetch(client, "/new/evaluation/", **{"from": started.pk}))
    assert "eval upper --dataset cases --gauge tone --repeats 2 --limit 5 --spend-cap 0.5" in again


def test_a_check_error_is_shown_and_nothing_starts(client, workspace):
    assert "Import a dataset" in fetch(client, "/new/evaluation/")
    set_up(workspace)
    require_sync()
    workspace.write("all.gauges", "gauge broken {")
    assert "all.gauges:1" in client.post("/new/evaluation/", {"program": "upper", "dataset": "cases"}).text
    assert not Evaluation.objects.exists()


def test_with_no_gauge_the_form_links_to_declaring_one_for_these_cases(client, workspace):
    set_up(workspace, gauges="")
    workspace.write("evalsite.toml", DATASET + UPPER)
    require_sync()
    page = fetch(client, "/new/evaluation/", program="upper", dataset="cases", split="")
    assert 'href="/new/gauge/?dataset=cases&amp;program=upper"' in page
