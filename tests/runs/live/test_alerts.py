import re
import time
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from evalsite.client import Client
from gauges.core.decision import Judgment, Status, judge_error
from gauges.database import writing
from gauges.gauge_versions import find_gauge
from runs.actions.alerts import Rounds, acknowledge, check_now
from runs.actions.sync import require_sync
from runs.evidence.append import NewObservation, append_observations, new_epoch
from runs.live.ingest import ingest
from runs.live.live_run import LiveRun
from runs.models import Alert, AlertEvent, Pick, Run
from runs.results.alert_runs import AlertRuns
from runs.results.alerts import Segment, list_alerts
from runs.results.watcher import Watcher
from tests.support.commands import jsonl
from tests.support.services import until
from tests.support.stack import Stack

START = datetime.now(UTC).replace(second=0, microsecond=0) - timedelta(days=40)
REGIONS = ("de", "fr", "uk", "us", "jp")
METRIC = '[metrics.same.v1]\nreference = "reference.answer"\nweights = { exact_match = 1 }\npass_at = 1\n'
GAUGE = "gauge right {\n  judge via metric same@v1\n  expect P(ok) at least 0.8\n}\n"
DE = Segment("meta.region", "de")


def at(minute):
    return START + timedelta(minutes=minute)


def run(minute, ok=True, **more):
    given = {"output": "A" if ok else "B", "reference": {"answer": "A"}, "meta": {"region": REGIONS[minute % 5]}}
    return {"program": "app", "started_at": at(minute).isoformat(), "model": "m1"} | given | more


def runs(start, end, failing=()):
    """One a minute, from five regions in turn."""
    return [run(minute, REGIONS[minute % 5] not in failing) for minute in range(start, end)]


def store(rows):
    return ingest([LiveRun(**row) for row in rows]).ids


def judge(ids, judgments, attempt=1):
    version = find_gauge("right").version.pk
    with writing():
        append_observations([NewObservation(id, version, attempt, it) for id, it in zip(ids, judgments, strict=True)])


def verdict(ok):
    return Judgment(Status.SCORED, float(ok), ok)


def send(rows):
    judge(ids := store(rows), [verdict(row["output"] == "A") for row in rows])
    return ids


def states():
    return [(alert.id, alert.segment, alert.state) for alert in check_now()]


def events():
    return list(AlertEvent.objects.order_by("id").values_list("kind", flat=True))


@pytest.fixture
def ready(workspace):
    workspace.write("evalsite.toml", METRIC)
    declare(workspace, GAUGE)
    return workspace


def declare(workspace, gauges):
    workspace.write("all.gauges", gauges)
    require_sync()


@pytest.fixture
def fallen(ready):
    """The id of an open alert: all of de has failed since minute 100."""
    send(runs(0, 100) + runs(100, 200, ["de"]))
    (alert,) = check_now()
    return alert.id


def test_the_command_says_where_and_since_when_and_exits_1_until_it_is_acknowledged(ready, command):
    declare(ready, GAUGE + "gauge std.latency {\n  expect mean at most 800\n}\n")
    assert "Nothing is watched yet" in command("alerts").stdout
    ready.write("runs.jsonl", jsonl(runs(0, 100) + runs(100, 200, ["de"])))
    command("ingest", "runs.jsonl")
    (alert,) = command.json("alerts", code=1)
    assert (alert["gauge"], alert["program"], alert["state"]) == ("right", "app", "open")
    assert alert["segment"] == {"path": "meta.region", "value": "de"}
    # A failure adds ln 4.2, so the eleventh passes ln 5,000,000.
    assert [datetime.fromisoformat(alert[key]) for key in ("since", "detected_at")] == [at(100), at(150)]
    assert (alert["reading"]["n"], alert["reading"]["mean"], alert["rest"]["n"]) == (20, 0, 80)
    since = f"{at(100).day} {at(100):%b %H:%M}"
    figures = "0.000 (0.000 to 0.161), below 0.8; the rest is at 1.00"
    assert alert["text"] == f"since about {since}, region de is at {figures}"
    shown = command("alerts", code=1).stdout
    assert f"right on app: {alert['text']}" in shown
    assert "std.latency on app: mean at most 800 cannot be watched: its scores have no bounds" in shown
    assert command.json("alerts", "--state", "recovered") == []
    command("acknowledge", alert["id"])
    assert [(each["id"], each["state"]) for each in command.json("alerts")] == [(alert["id"], "acknowledged")]
    assert "There is no alert 99999" in command("acknowledge", 99999, code=2).stderr


def test_an_acknowledged_alert_follows_its_runs_and_recovers_and_the_next_fall_is_another(fallen):
    acknowledge(fallen)
    send(runs(200, 250, ["de"]))
    assert states() == [(fallen, DE, "acknowledged")]
    send(runs(250, 640))
    (alert,) = check_now()
    # A pass adds ln 1.2, so it takes 76 of de's.
    assert (alert.state, alert.until, alert.recovered_at, alert.reading.n) == ("recovered", at(250), at(625), 30)
    assert acknowledge(fallen).state == "recovered"
    send(runs(640, 740, ["de"]))
    new, old = check_now()
    assert (new.state, new.since, old.id, old.state) == ("open", at(640), fallen, "recovered")
    assert events() == ["opened", "recovered", "opened"]


def test_a_fall_that_was_over_when_its_history_arrived_is_recovered_even_under_a_new_bar(ready):
    send((runs(0, 50) + runs(50, 80, REGIONS) + runs(80, 300))[::-1])
    (alert,) = check_now()
    assert (alert.segment, alert.state, alert.since, alert.until) == (None, "recovered", at(50), at(80))
    declare(ready, GAUGE.replace("0.8", "0.85"))
    assert (states(), events()) == ([(alert.id, None, "recovered")], ["recovered"])


def test_late_runs_and_late_judgments_count_where_they_started(ready):
    worker = Rounds()
    send(runs(0, 100) + runs(130, 150))
    late = store(runs(100, 130, REGIONS))
    worker.check()
    assert len(list_alerts()) == 0
    judge(late[15:], [verdict(False)] * 15)
    worker.check()
    (first,) = list_alerts()
    judge(late[:15], [verdict(False)] * 15)
    worker.check()
    (alert,) = list_alerts()
    assert (first.since, alert.id, alert.since, alert.detected_at) == (at(115), first.id, at(100), at(109))
    judge(late, [verdict(True)] * 30, attempt=2)
    worker.check()
    assert [(each.state, each.closed_because) for each in list_alerts()] == [
        ("closed", "the runs no longer show a fall")
    ]
    assert events() == ["opened", "closed"]


def test_retries_picked_ineligible_and_misdated_runs_raise_no_alert(ready):
    send(runs(0, 50) + [run(minute, False, scenario="stuck") for minute in range(50, 100)])
    send([run(minute, False, eligible=False) for minute in range(100, 130)] + runs(90_000, 90_030, REGIONS))
    version = find_gauge("right").version
    Pick.objects.bulk_create(Pick(run_id=id, gauge_version=version) for id in send(runs(130, 160, REGIONS)))
    assert states() == []
    Pick.objects.all().delete()
    assert [alert.state for alert in check_now()] == ["open"]


def test_quick_failures_wait_for_the_slow_passes_that_started_with_them(ready, monkeypatch):
    def traffic(start, end, has_arrived, failing=lambda n: n % 11 == 0):
        """Two runs a second, of which a pass takes 100 s."""
        starts = {n: (START + timedelta(seconds=n / 2)).isoformat() for n in range(start, end) if has_arrived(n)}
        return [run(n, not failing(n), started_at=s, latency_ms=5 if failing(n) else 1e5) for n, s in starts.items()]

    def check_at(second):
        monkeypatch.setattr("runs.results.watch_traffic.time", SimpleNamespace(time=lambda: START.timestamp() + second))
        worker.check()
        return [alert.state for alert in list_alerts()]

    worker = Rounds()
    send(traffic(0, 600, lambda n: n <= 400 or n % 11 == 0))
    assert check_at(300) == []
    send(traffic(401, 600, lambda n: n % 11) + traffic(600, 630, lambda n: True, failing=lambda n: True))
    assert (check_at(400), check_at(415)) == ([], ["open"])


def test_an_alert_is_not_taken_back_when_its_runs_would_have_to_wait(ready, monkeypatch):
    send([run(0, latency_ms=6e5)] + [run(19, False, latency_ms=6e5) for _ in range(15)])
    for minute in (19.5, 25, 35):
        monkeypatch.setattr("runs.results.watch_traffic.time", SimpleNamespace(time=at(minute).timestamp))
        check_now()
    assert events() == ["opened"]


def test_a_model_does_not_answer_for_another_that_ran_the_same_scenarios(ready):
    pairs = [(minute, model) for minute in range(60) for model in ("m1", "m2")]
    send([run(minute, model == "m1", model=model, scenario=f"s{minute}") for minute, model in pairs])
    assert [alert.segment for alert in check_now()] == [Segment("model", "m2")]


def test_the_command_warns_that_runs_which_all_share_a_scenario_count_as_few(ready, command):
    send([run(minute, False, scenario="chat") for minute in range(120)])
    assert "But 120 runs of app count as 2, so a fall shows late or never" in command("alerts").stdout


def test_a_fall_among_runs_with_one_start_has_its_failures(ready):
    send([run(0, not 100 <= number < 130) for number in range(300)])
    (alert,) = check_now()
    assert (alert.state, alert.reading.n, len(AlertRuns(alert).failures())) == ("recovered", 30, 30)


def test_only_a_runs_latest_attempt_counts_and_deleted_runs_do_not(ready):
    send(runs(0, 50))
    failed = send(runs(50, 80, REGIONS))
    (alert,) = check_now()
    for old, new in zip(failed[:10], store(runs(50, 60)), strict=True):
        Run.objects.filter(id=new).update(replaces=old)
    assert [(each.id, each.since, each.reading.n) for each in check_now()] == [(alert.id, at(60), 20)]
    with writing():
        Run.objects.filter(id__in=failed[10:25]).delete()
        new_epoch()
    assert (states(), events()) == ([(alert.id, None, "closed")], ["opened"])


def test_many_judge_errors_are_a_concern_of_their_own(ready, client):
    send(runs(0, 50))
    judge(store(runs(50, 80)), [judge_error("no answer")] * 30)
    (alert,) = client.post("/api/v1/alerts/check").json()["items"]
    assert (alert["concern"], alert["segment"]) == ("judge_errors", None)
    assert alert["text"].endswith("the judge has failed on 30 of 30 runs")


def test_a_percentile_bar_on_latency_names_the_slow_model_of_the_right_program(ready, client):
    declare(ready, "gauge std.latency {\n  expect p90 at most 800\n}\n")
    slow = [run(minute, model="m2", latency_ms=2000) for minute in range(100, 200, 5)]
    store(slow + [run(n, latency_ms=300, program=name) for n in range(200) if n % 5 for name in ("app", "other")])
    assert client.get("/api/v1/alerts").json()["items"] == []
    (alert,) = client.post("/api/v1/alerts/check?program=app").json()["items"]
    assert re.search(r"p90 of model m2 is at 2,000 ms.*, above 800 ms; the rest is at 300 ms$", alert["text"])
    assert client.get("/api/v1/alerts?program=other").json()["total"] == 0
    assert client.post(f"/api/v1/alerts/{alert['id']}/acknowledge").json()["state"] == "acknowledged"
    assert client.get(f"/api/v1/alerts/{alert['id']}").json()["segment"] == {"path": "model", "value": "m2"}
    bars = client.get("/api/v1/alerts/bars").json()["items"]
    assert [(each["program"], each["runs"], each["reason"]) for each in bars] == [
        ("app", 180, None),
        ("other", 160, None),
    ]


def test_by_names_a_field_of_many_values_and_its_alert_outlives_that(ready):
    tenants = [(minute, 0 if minute % 20 == 0 else minute) for minute in range(400)]
    send([run(minute, bool(tenant), meta={"tenant": tenant}) for minute, tenant in tenants])
    assert states() == []
    ready.write("evalsite.toml", METRIC + '[watch]\nby = ["tenant"]\n')
    (found,) = states()
    assert found[1:] == (Segment("meta.tenant", "0"), "open")
    ready.write("evalsite.toml", METRIC)
    assert (states(), events()) == ([found], ["opened"])


def test_an_alert_on_the_whole_program_keeps_its_id_when_further_runs_name_the_segment(ready):
    send(runs(0, 100) + [run(minute, False) for minute in range(100, 160, 5)])
    ((id, segment, _),) = states()
    send(runs(160, 260, ["de"]))
    assert (segment, states(), events()) == (None, [(id, DE, "open")], ["opened"])


@pytest.mark.parametrize(
    ("gauges", "why", "new"),
    [
        (GAUGE.replace("0.8", "0.7"), "the bar is now P(ok) at least 0.7", 1),
        (GAUGE.replace("expect", "timeout 5\n  expect"), "the gauge has a new version", 0),
        (GAUGE.replace("right", "other"), "the gauge was archived", 0),
    ],
)
def test_an_alert_is_closed_when_its_gauge_changes_and_opens_again_when_that_is_undone(ready, fallen, gauges, why, new):
    declare(ready, gauges)
    *others, old = sorted(check_now(), key=lambda alert: -alert.id)
    assert (old.state, old.closed_because, [each.state for each in others]) == ("closed", why, ["open"] * new)
    declare(ready, GAUGE)
    assert [found for found in states() if found[2] == "open"] == [(fallen, DE, "open")]


def test_a_segment_without_runs_is_closed_and_stays_so_unless_it_fails_again(fallen):
    week = 8 * 24 * 60
    send(runs(week + 1, week + 5))
    assert [alert.closed_because for alert in check_now()] == ["the segment had no runs for 7 days"]
    send(runs(week + 5, week + 30))
    assert states() == [(fallen, DE, "closed")]
    send(runs(week + 30, week + 130, ["de"]))
    assert (states(), events()) == ([(fallen, DE, "open")], ["opened", "closed", "opened"])


def test_a_check_that_another_overtakes_stores_no_second_alert(ready, monkeypatch):
    send(runs(0, 30, REGIONS))
    changes = Watcher.changes

    def overtaken(self, by):
        found = changes(self, by)
        monkeypatch.setattr(Watcher, "changes", changes)
        acknowledge(check_now()[:1][0].id)
        return found

    monkeypatch.setattr(Watcher, "changes", overtaken)
    assert [alert.state for alert in check_now()] == ["acknowledged"]
    assert (Alert.objects.count(), events()) == (1, ["opened"])


def test_a_worker_reads_no_runs_when_idle_and_goes_on_under_a_broken_config(ready, fallen):
    worker = Rounds()
    with CaptureQueriesContext(connection) as first:
        worker.check()
    assert not any(query["sql"].startswith(("UPDATE", "INSERT")) for query in first)
    with CaptureQueriesContext(connection) as idle:
        worker.check()
    assert not any("runs_run" in query["sql"] or "runs_alert" in query["sql"] for query in idle)
    ready.write("evalsite.toml", "[watch")
    send(runs(200, 250, ["de"]))
    worker.check()
    assert [alert.reading.n for alert in list_alerts()] == [30]


def test_under_up_an_alert_needs_attention_unasked_until_the_client_acknowledges_it(cli):
    cli.write("evalsite.toml", METRIC)
    cli.write("all.gauges", GAUGE)
    with Stack(cli) as stack:
        stack.api("runs", runs(0, 100) + runs(100, 200, ["de"]))
        until(lambda: time.sleep(0.5) or "region de is at" in str(stack.api("attention")))
        client = Client(f"http://127.0.0.1:{stack.port}", stack.token)
        (alert,) = client.alerts("app", state="open")
        assert (alert.segment, alert.since, alert.reading.mean) == (vars(DE), at(100), 0)
        assert client.acknowledge(alert.id).state == "acknowledged"
        assert "region de is at" not in str(stack.api("attention"))
