"""From the overview to an alert, its runs and its pins."""

import json
import re
from datetime import UTC, datetime, timedelta
from html import unescape

import pytest
from django.urls import reverse

from gauges.core.decision import judge_error
from gauges.database import writing
from gauges.gauge_versions import find_gauge
from runs.actions.alerts import check_now
from runs.actions.sync import require_sync
from runs.evidence.append import NewObservation, append_observations
from runs.evidence.expiry import expire
from runs.models import DatasetVersion, Pin
from tests.support.evaluating import CORRECT, edit, set_up
from tests.support.pages import listed_runs, send, words

START = datetime.now(UTC).replace(hour=0, minute=0, second=0, microsecond=0) - timedelta(days=4)
DE = "<b>de</b>"


def traffic(hours, *, wrong=lambda hour, region: False, program="upper", **more):
    """In each hour, one run of each of three regions. Returns the ids of the wrong ones."""
    runs = [
        {
            "started_at": START + timedelta(hours=hour, minutes=10 * place + 5),
            "input": {"text": f"{region} {hour}"},
            "output": "B" if wrong(hour, region) else "A",
            "reference": {"answer": "A"},
            "meta": {"region": region},
        }
        | {key: value(hour) for key, value in more.items()}
        for hour in hours
        for place, region in enumerate((DE, "fr", "us"))
    ]
    return [run.pk for run in send(*runs, program=program) if run.output == "B"]


def in_de_from_40(hour, region):
    return region == DE and hour >= 40


@pytest.fixture
def declared(workspace):
    set_up(workspace)
    require_sync()


@pytest.fixture
def failures(declared):
    """Region de fails from hour 40 to 59. Failures elsewhere, earlier and in another program are not the alert's."""
    traffic(range(40), wrong=lambda hour, region: (hour, region) == (3, DE))
    traffic(range(50, 52), wrong=lambda hour, region: (hour, region) == (50, DE), program="other")
    traffic([45.5], wrong=lambda hour, region: False)
    return sorted(traffic(range(40, 60), wrong=in_de_from_40))


def the_alert():
    (alert,) = check_now()
    return f"/alerts/{alert.id}/"


def link(response, text):
    return unescape(re.search(rf'href="([^"]*)"[^>]*>{text}', response.text)[1])


def figure(response):
    return json.loads(unescape(re.search('data-chart="(.*?)"', response.text)[1]))


def shown_runs(response):
    return [int(id) for id in re.findall(r'id="run-(\d+)"', response.text)]


def attention(client):
    found = client.get("/api/v1/attention").json()
    return [(each["kind"], each["alert"], each["segment"]) for each in found if each["program"] == "upper"]


def test_an_alert_takes_the_place_of_the_missed_bar_and_leads_to_exactly_its_runs(client, failures):
    assert attention(client) == [("missed", None, None)]
    seen = re.search('"X-Seen": "(.*?)"', client.get("/").text)[1]
    (alert,) = check_now()
    assert attention(client) == [("missed", alert.id, {"path": "meta.region", "value": DE})]

    overview = client.get("/", headers={"X-Seen": seen})
    assert f"region {DE} is at 0.0" in words(overview) and 'class="fall"' in overview.text
    page = client.get(link(overview, "upper, live"))
    assert shown_runs(page) == failures[::-1]
    assert listed_runs(client.get(link(page, "20 runs"))) == failures[::-1]
    assert len(listed_runs(client.get(link(page, "the 21 in that time")))) == 21
    for response in (overview, page, client.get("/alerts/"), client.get("/gauges/correct/?program=upper")):
        assert DE in words(response) and DE not in response.text


def test_the_charts_mark_the_fall_and_set_the_segment_against_the_rest(client, failures):
    chart = figure(client.get(the_alert()))
    rest, fallen, bar = chart["data"]
    assert (set(rest["y"]), fallen["y"][-1], bar["y"]) == ({1}, 0, [0.9, 0.9])
    assert (rest["name"], fallen["name"]) == ("the rest", "region &lt;b&gt;de&lt;/b&gt;")
    began = f"{START + timedelta(hours=40):%Y-%m-%d %H}:05:00"
    assert [band["x0"] for band in chart["layout"]["shapes"]] == [began]

    (band,) = figure(client.get("/gauges/correct/?program=upper"))["layout"]["shapes"]
    assert band["x0"] <= began < band["x1"]
    before = f"/gauges/correct/?program=upper&until={START + timedelta(hours=30):%Y-%m-%dT%H:%MZ}"
    for unmarked in ("/gauges/correct/?program=other", before):
        assert figure(client.get(unmarked))["layout"]["shapes"] == []


def test_an_acknowledged_alert_needs_no_attention_and_still_recovers(client, failures):
    page = the_alert()
    for _ in range(2):
        assert "Acknowledged. It has left" in words(client.post(page + "acknowledge/", follow=True))
    assert attention(client) == [] and ", acknowledged" in words(client.get("/"))
    assert "No alert is open" in words(client.get("/alerts/?state=open"))

    traffic(60 + step / 20 for step in range(300))
    assert the_alert() == page and "it has recovered" in words(client.get("/alerts/?state=recovered"))
    assert "nothing to acknowledge: it is recovered" in words(client.post(page + "acknowledge/", follow=True))
    assert shown_runs(client.get(page)) == failures[::-1]


def test_an_alert_keeps_its_runs_when_its_gauge_has_changed(client, workspace, failures):
    page = the_alert()
    workspace.write("all.gauges", CORRECT.replace("metric exact@v1", 'exec "python3 ./judge.py"'))
    require_sync()
    response = client.get(page)
    assert shown_runs(response) == failures[::-1]
    assert "before it changed" in words(response) and "result=failed" not in response.text


def test_the_failures_are_pinned_once_in_one_version(client, command, failures):
    page = the_alert()
    client.post(f"/runs/{failures[1]}/pin/", {"name": "mine"})

    def pin(**body):
        return client.post(f"/api/v1{page}pin", body, content_type="application/json")

    names = [f"alert-{page.split('/')[2]}-run-{id}" for id in (failures[0], failures[2])]
    assert pin(limit=3).json() == {"pinned": names, "already": 1, "without_input": 0, "left": 17, "expired": 0}
    assert command.json("pin-failures", page.split("/")[2], "--limit", 3) == {
        "pinned": [],
        "already": 3,
        "without_input": 0,
        "left": 17,
        "expired": 0,
    }
    assert "The limit is from 1 to 500" in pin(limit=501).text
    assert "Added 17 cases" in words(client.post(page + "pin/", follow=True))
    assert "Nothing new was pinned. 20 failures had a pin already." in words(client.post(page + "pin/", follow=True))
    assert sorted(Pin.objects.values_list("run", flat=True)) == failures
    versions = DatasetVersion.objects.filter(dataset__name="pinned").order_by("id")
    assert [version.size for version in versions] == [1, 3, 20]


def test_retries_give_one_case_and_a_run_without_input_none(client, declared):
    def fail(hours, **more):
        traffic(hours, wrong=lambda hour, region: True, **more)

    fail(range(10), scenario=lambda hour: f"s{hour}")
    fail([10], input=lambda hour: None)
    shown = words(client.post(the_alert() + "pin/", follow=True))
    assert "Added 10 cases to the dataset pinned. 3 failures had no input" in shown
    assert sorted(Pin.objects.values_list("run__scenario", flat=True)) == [f"s{hour}" for hour in range(10)]


def test_a_bar_on_latency_shows_the_slow_runs_of_one_model(client, workspace, declared):
    edit(workspace, "all.gauges", CORRECT, "gauge std.latency {\n expect p90 at most 500\n}\n")
    require_sync()
    traffic(range(40), latency_ms=lambda hour: 100, model=lambda hour: "quick")
    traffic(range(30, 40), latency_ms=lambda hour: 900 if hour >= 35 else 100, model=lambda hour: "a&b")
    response = client.get(the_alert())
    assert "model a&b against the rest" in words(response)
    assert len(shown_runs(response)) == 15 and figure(response)["data"][1]["y"][-1] == 900
    assert listed_runs(client.get(link(response, "15 runs"))) == shown_runs(response)


def test_a_bar_that_the_rest_misses_too_keeps_its_own_line(client, declared):
    traffic(range(60), wrong=lambda hour, region: in_de_from_40(hour, region) or (region, hour % 4) == ("fr", 3))
    (alert,) = check_now()
    assert attention(client) == [("missed", alert.id, {"path": "meta.region", "value": DE}), ("missed", None, None)]


def test_judge_errors_have_one_line_and_nothing_to_pin(client, declared):
    traffic(range(10))
    version, later = find_gauge("correct").version.pk, traffic(range(10, 20), wrong=lambda hour, region: True)
    with writing():
        append_observations([NewObservation(id, version, 2, judge_error("no answer")) for id in later])
    page = the_alert()
    assert [(kind, bool(alert)) for kind, alert, _ in attention(client)] == [("judge_error", True)]
    response = client.get(page)
    assert figure(response)["data"][0]["y"][-1] == 1 and "Pin the failures" not in words(response)
    assert listed_runs(client.get(link(response, "30 runs")))[:25] == shown_runs(response)
    assert "errors of the judge" in client.post(f"/api/v1{page}pin", "", content_type="application/json").text


def test_without_alerts_the_list_says_how_to_get_them(client):
    assert "A gauge with a bar is watched" in words(client.get("/alerts/"))
    assert client.get("/alerts/7/").status_code == client.post("/alerts/7/pin/").status_code == 404


def test_the_list_tells_the_watched_bars_from_the_others(client, workspace, declared):
    workspace.write("more.gauges", CORRECT.replace("correct", "steady").replace("P(ok)", "pass^4"))
    require_sync()
    traffic(range(2))
    unwatched, watched = words(client.get("/alerts/")).partition("Not watched")[2].split("Watched")
    assert "steady on upper: pass^4 at least 0.9 cannot be watched:" in unwatched and "correct" not in unwatched
    assert watched.count("correct upper P(ok) at least 0.9 6") == 1 and "steady" not in watched


def test_pins_lead_on_to_settle_and_expired_failures_offer_none(declared, client):
    wrong = traffic(range(60), wrong=in_de_from_40)
    page = f"/alerts/{check_now()[:1][0].id}/"
    assert "Four steps" not in words(client.get("/"))
    with writing():
        expire(wrong[:15], ())
    shown = words(client.post(page + "pin/", follow=True))
    assert "Added 5 cases to the dataset pinned. The content of 15 failures has expired under [retention]." in shown
    assert "Try a fix on the pins" in shown
    assert "?settle=1" in client.get(reverse("pins")).content.decode()
    Pin.with_retired.all().delete()
    with writing():
        expire(wrong, ())
    shown = words(client.get(page))
    assert "The content of 20 of them has expired" in shown and "Pin the failures" not in shown


def test_an_alerts_gauge_keeps_its_place_among_more_than_twelve_though_its_bar_is_met(client, workspace):
    bars = {f"g{n:02}": 0.1 for n in range(12)} | {"last": 0.8}
    declared = (
        f"gauge {name} {{ judge via metric exact@v1 expect P(ok) at least {at} }}\n" for name, at in bars.items()
    )
    set_up(workspace, gauges="".join(declared))
    require_sync()
    traffic(range(55), wrong=in_de_from_40)
    check_now()
    page = client.get("/")
    assert re.findall(r'class="plain" href="/gauges/(\w+)/', page.text) == [*list(bars)[:11], "last"]
    assert "missed" not in words(page)
