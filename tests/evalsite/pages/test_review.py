import re

from playwright.sync_api import expect

from gauges.gauge_versions import find_gauge
from gauges.models import Gauge
from tests.support.commands import jsonl
from tests.support.evaluating import CORRECT, evaluate, set_up
from tests.support.gauge_pages import HOSTILE, equals_gauge, live_runs, words
from tests.support.stack import Stack


def label(client, run, answer, query="", **fields):
    return client.post(f"/review/{query}", {"run": run, "answer": answer, "gauge": "review"} | fields, follow=True)


def test_the_first_label_declares_the_gauge(client):
    assert "No runs to review" in words(client.get("/review/"))
    (run,) = live_runs("yes")
    client.get("/review/")
    assert not Gauge.objects.filter(name="review").exists()
    assert "Every run here has a label" in words(label(client, run, "pass"))
    assert find_gauge("review").version.observations.get().ok is True


def test_the_page_is_the_same_whatever_the_judge_said(client):
    """Two judges that disagree on every run give the same runs in the same order, on equal pages."""
    equals_gauge("first"), equals_gauge("other", reference="meta.answer")
    live_runs(*["yes", "no"] * 3, meta={"answer": "no"})

    def seen(judge):
        page = client.get(f"/review/?with={judge}").content.decode()
        return re.sub(r'first|other| selected|"\w{64}"', "", page)

    assert seen("first") == seen("other")
    assert "expected" not in seen("first")


def test_the_verdict_and_the_running_agreement_follow_the_answer(client):
    equals_gauge()
    right, wrong, waiting = live_runs("yes", "no", "maybe")
    label(client, right, "pass", "?with=right")
    page = label(client, wrong, "pass", "?with=right")
    assert page.context["run"].pk == waiting
    assert 'expected "yes", got "no"' in words(page)
    assert "Agreement with right 1 of 2" in words(page)
    assert 'got "maybe"' not in words(client.get(f"/review/?with=right&after={waiting}"))


def test_back_retraces_the_labels_and_a_change_keeps_its_history(client):
    first, second, _ = live_runs("a", HOSTILE, "c")
    label(client, second, "pass", note=HOSTILE + "\0")
    assert label(client, first, "unsure").context["back"] == first
    assert client.get(f"/review/?run={first}").context["back"] == second
    assert label(client, second, "fail").context["done"] == 2
    page = client.get(f"/review/?run={second}")
    assert [each.ok for each in page.context["answered"].labels] == [False, True]
    assert b"<script>alert" not in page.content


def test_the_queue_follows_the_filter_and_leaves_failed_runs_out(client):
    live_runs("a", "b")
    live_runs(None, program="rival", status="failed")
    (wanted,) = live_runs("c", program="rival")
    page = client.get("/review/?program=rival").context
    assert (page["run"].pk, page["queue"].total) == (wanted, 1)


def test_a_judged_gauge_takes_no_labels(client):
    equals_gauge()
    assert "takes no labels" in words(label(client, live_runs("yes")[0], "fail", gauge="right"))


def test_agreement_gives_kappa_and_the_matrix_with_disagreements_first(client):
    equals_gauge(), equals_gauge("loose", check="contains")
    ids = live_runs(*["yes"] * 4, *["no"] * 4, "yes!", HOSTILE + "yes")
    page = client.get("/agreement/?a=right&b=loose")
    # Chance agreement is 0.4 × 0.6 + 0.6 × 0.4 = 0.48, so kappa is (0.8 − 0.48) / 0.52.
    assert "agree on 8 of 10 runs" in words(page)
    assert "kappa 0.62" in words(page)
    assert vars(page.context["paired"].agreement.confusion) == {
        "both_pass": 4,
        "only_a": 0,
        "only_b": 2,
        "both_fail": 4,
    }
    assert {row.id for row in page.context["page"][:2]} == set(ids[-2:])
    assert b"<script>alert" not in page.content
    assert "agrees with itself" in words(client.get("/agreement/?a=right&b=right"))


def test_a_ledger_gauge_can_stand_on_either_side(client):
    label(client, live_runs("yes", latency_ms=40)[0], "pass")
    for query in ("a=review&b=std.latency", "a=std.latency&b=review"):
        assert "agree on 1 of 1 run" in words(client.get(f"/agreement/?{query}&threshold=50"))


def test_agreement_keeps_to_the_chosen_evaluation(client, workspace, command):
    set_up(workspace, cases=2)
    first, second = evaluate(), evaluate()
    for evaluation, answer in ((first, "pass"), (second, "fail")):
        for run in evaluation.slots.values_list("run", flat=True):
            label(client, run, answer)
    assert "Agreement with correct 2 of 4" in words(client.get("/review/?with=correct"))
    assert "Agreement with correct 0 of 2" in words(client.get(f"/review/?with=correct&evaluation={second.pk}"))
    query = f"?a=review&b=correct&evaluation={first.pk}"
    assert "agree on 2 of 2 runs" in words(client.get(f"/agreement/{query}"))
    assert client.get(f"/api/v1/agreement{query}").json()["n"] == 2
    assert command.json("agreement", "review", "--with", "correct", "--evaluation", second.pk)["agreed"] == 0


def test_a_false_reference_is_shown_and_a_long_output_leads_to_its_whole(client):
    (run,) = live_runs("word " * 5000, reference=False)
    page = client.get("/review/")
    assert re.search(r"Reference ?false", words(page))
    assert f'<a href="/runs/{run}/parts/output/">Open all of it' in page.text


def test_signing_in_and_reviewing_by_keyboard_lose_nothing(cli, page):
    set_up(cli, gauges=CORRECT + CORRECT.replace("correct", "picky") + "gauge review {\n judge via review\n}\n")
    cli.write("live.jsonl", jsonl([{"program": "upper", "output": "A", "reference": {"answer": "A"}}] * 3))
    cli("ingest", "live.jsonl")
    with Stack(cli) as stack:
        page.goto(f"{stack.url}/review/?with=picky&program=upper")
        for token in ("mistyped", stack.token):
            page.get_by_label("Token").fill(token)
            page.get_by_role("button", name="Sign in").click()
        expect(page).to_have_url(f"{stack.url}/review/?with=picky&program=upper")
        assert all("401" in problem for problem in page.problems)
        page.problems.clear()

        page.wait_for_load_state()
        against, note = page.get_by_label("Against"), page.get_by_label("Note")
        note.fill("too short")
        against.focus()
        against.select_option("correct")
        agreement = page.get_by_role("link", name="Agreement")
        expect(agreement).to_have_attribute("href", "/agreement/?a=review&b=correct&program=upper")
        page.keyboard.press("p")
        expect(page.locator("#last")).to_contain_text("too short")
        expect(against).to_have_value("correct")

        note.fill("half a thought")
        note.press("Enter")
        page.keyboard.press("b")
        expect(note).to_have_value("too short")
        note.fill("too short, but right")
        note.press("Enter")
        expect(page.locator("#answered dd").first).to_contain_text(re.compile("pass.*too short, but right", re.S))
        page.wait_for_load_state()
        page.keyboard.press("j")
        expect(note).to_have_value("half a thought")
