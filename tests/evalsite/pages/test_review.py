import re

from gauges.gauge_versions import find_gauge
from gauges.models import Gauge
from tests.support.gauge_pages import HOSTILE, equals_gauge, live_runs, words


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
