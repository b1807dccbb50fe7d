"""Alerts when runs are deleted, when the program fails, and when a check does."""

import pytest

from gauges.core.decision import Judgment, Status
from gauges.database import writing
from runs.actions.alerts import acknowledge, check_now
from runs.evidence.append import new_epoch
from runs.models import Run, Slot
from runs.results import watched
from runs.results.watch_findings import Findings
from tests.runs.live.test_alerts import (
    DE,
    GAUGE,
    METRIC,
    REGIONS,
    at,
    declare,
    events,
    judge,
    run,
    runs,
    send,
    states,
    store,
)
from tests.support.pages import listed_runs, words

LATENCY = "gauge std.latency {\n  expect p90 at most 800\n}\n"


@pytest.fixture(autouse=True)
def ready(workspace):
    workspace.write("evalsite.toml", METRIC)
    declare(workspace, GAUGE + LATENCY)


def delete(first, last):
    """The runs of these minutes."""
    with writing():
        Run.objects.filter(started__range=(at(first).timestamp(), at(last).timestamp())).delete()
        new_epoch()


def acknowledged_fall():
    send(runs(0, 100) + runs(100, 200, ["de"]))
    return acknowledge(check_now()[:1][0].id)


@pytest.mark.parametrize("minutes", [(300, 350), (0, 120), (0, 400)])
def test_a_recovered_alert_stands_when_runs_go_and_the_next_fall_is_another(minutes):
    acknowledged_fall()
    send(runs(200, 590))
    (before,) = check_now()
    assert before.state == "recovered" and before.acknowledged_at
    delete(*minutes)
    assert (list(check_now()), events()) == ([before], ["opened", "recovered"])
    send(runs(590, 700, ["de"]))
    check_now()
    new, old = check_now()
    assert (new.state, new.segment, new.since, old) == ("open", DE, at(590), before)
    assert events() == ["opened", "recovered", "opened"]


def test_an_acknowledged_alert_follows_the_runs_that_are_left_and_ends_with_them_in_silence():
    alert = acknowledged_fall()
    send(runs(200, 300, ["de"]))
    check_now()
    delete(0, 199)
    assert states() == [(alert.id, DE, "acknowledged")]
    delete(0, 280)
    assert [each.closed_because for each in check_now()] == ["its runs were deleted"]
    assert events() == ["opened"]


def outage():
    ids = store([run(n, latency_ms=5) | ({"error": "down", "output": None} if n > 40 else {}) for n in range(100)])
    Slot.objects.filter(run__in=ids).delete()
    return ids


def test_program_errors_that_no_bar_counts_raise_an_alert(client):
    outage()
    (alert,) = client.post("/api/v1/alerts/check").json()["items"]
    assert (alert["concern"], alert["gauge"], alert["state"]) == ("program_errors", None, "open")
    assert alert["text"].endswith("the program has failed on 59 of 59 runs")
    (item,) = client.get("/api/v1/attention").json()
    assert (item["kind"], item["alert"]) == ("program_error", alert["id"])
    page = client.get(f"/alerts/{alert['id']}/")
    assert "Errors of app" in words(page) and "59 runs of the 59" in words(page)
    assert listed_runs(client.get("/runs/" + page.context["failing_query"]))
    store([run(n, latency_ms=5) for n in range(100, 300)])
    assert [each.state for each in check_now()] == ["recovered"]


def test_an_open_alert_needs_attention_before_a_missed_bar(client):
    outage()
    send([run(n, False, program="other") for n in range(8)])
    check_now()
    assert [item["kind"] for item in client.get("/api/v1/attention").json()] == ["program_error", "missed"]


@pytest.mark.parametrize("every", [1, 4])
def test_an_outage_that_a_bar_counts_is_one_alert_even_on_a_sample(every):
    sample = outage()[41::every]
    judge(sample, [Judgment(Status.PROGRAM_ERROR, 0.0, False)] * len(sample))
    check_now()
    assert [(each.gauge, each.concern) for each in check_now()] == [("right", "bar")]


@pytest.mark.parametrize("part", [watched.GaugeBar, Findings])
def test_a_fault_in_one_bar_leaves_its_alert_and_hides_no_other(monkeypatch, part):
    alert, start = acknowledged_fall(), part.__init__

    def faulty(self, about, *more):
        if getattr(about, "gauge", about).name == "right":
            raise ZeroDivisionError
        start(self, about, *more)

    monkeypatch.setattr(part, "__init__", faulty)
    store([run(n, latency_ms=3000) for n in range(200, 200 + 6 * len(REGIONS))])
    slow, old = check_now()
    assert (slow.gauge, slow.state, slow.movement, old) == ("std.latency", "open", "rose", alert)
