import re
from datetime import UTC, datetime
from html import unescape

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from gauges.core.gauge import Bar, GaugeSpec, ViaExec, ViaLabels, ViaPrompt
from gauges.gauge_versions import find_gauge
from gauges.metric_versions import note_defect
from runs.actions.gauges import declare_gauge
from runs.actions.pins import pin
from runs.models import Evaluation, Run
from runs.work.foreground import attend
from tests.support.evaluating import provider, set_up
from tests.support.gauge_pages import HOSTILE, equals_gauge, live_runs, model_config, words
from tests.support.model_server import ModelServer

CHANCE = Bar("P", "at least", 0.9, "ok")


def on_day(day, hour=12, minute=0):
    return datetime(2024, 3, day, hour, minute, tzinfo=UTC)


def test_the_list_shows_kind_cost_reading_bar_and_defects(client):
    assert "No gauges yet" in words(client.get("/gauges/"))
    note_defect(equals_gauge(bar=CHANCE).version, "It misses synonyms.")
    live_runs("yes", "yes", "yes", "no")
    shown = words(client.get("/gauges/"))
    assert "right v1 1 known defect P(ok) at least 0.9 metric free" in shown
    assert "botlive 0.75 missed 0.30 to 0.95" in shown


def test_the_worst_runs_come_first_and_stay_text(client):
    equals_gauge()
    _, wrong, _ = live_runs("yes", HOSTILE, "yes", scenario=HOSTILE)
    page = client.get("/gauges/right/")
    assert page.context["worst"][0].id == wrong
    assert page.context["distribution_figure"] is None, "two bars say no more than the mean"
    assert b"<script>alert" not in page.content


def test_days_without_runs_are_gaps_and_the_bar_is_drawn(client):
    equals_gauge(bar=CHANCE)
    live_runs("yes", "no", started_at=on_day(1))
    live_runs("yes", started_at=on_day(21))
    live, bar = client.get("/gauges/right/").context["history_figure"]["data"]
    assert live["y"].tolist() == pytest.approx([0.5, *[float("nan")] * 19, 1], nan_ok=True)
    assert bar["y"] == [0.9, 0.9]


def test_a_percentile_bar_is_drawn_across_that_percentile(client):
    declare_gauge(GaugeSpec("std.latency", None, Bar("p90", "at most", 800)))
    for latency in (100, 1100):
        live_runs("yes", latency_ms=latency, started_at=on_day(1))
    assert client.get("/gauges/std.latency/").context["history_figure"]["data"][0]["y"].tolist() == [1000]


def test_chart_and_filter_agree_on_the_day_in_los_angeles(client):
    client.cookies["evalsite-zone"] = "America/Los_Angeles"
    equals_gauge()
    live_runs("yes", started_at=on_day(2, 0, 30))
    live_runs("no", started_at=on_day(25))
    assert client.get("/gauges/right/").context["history_figure"]["data"][0]["x"][0] == "2024-03-01 00:00:00"
    assert client.get("/gauges/right/?since=2024-03-01&until=2024-03-01").context["reading"].mean == 1
    assert "No data" in words(client.get("/gauges/right/?since=2024-03-02&until=2024-03-02"))


def test_programs_are_read_apart(client):
    equals_gauge()
    live_runs("yes", "yes")
    live_runs("no", program="rival")
    rows = client.get("/gauges/right/").context["by_program"]
    assert [(row.version.program.name, row.sides[0].mean) for row in rows] == [("bot", 1), ("rival", 0)]
    assert client.get("/gauges/right/?program=rival").context["reading"].n == 1


def test_versions_keep_their_readings_and_show_what_changed(client):
    equals_gauge()
    live_runs("yes, yes")
    equals_gauge(check="contains")
    live_runs("yes, yes")
    page = client.get("/gauges/right/?tab=versions")
    assert [row.runs for row in page.context["page"]] == [1, 1]
    assert '- "exact_match": {' in words(page)
    assert '+ "contains": {' in words(page)
    assert client.get("/gauges/right/?version=1").context["reading"].mean == 0


def test_a_bars_state_is_only_beside_a_standing_and_the_charts_are_of_one_program(client):
    declare_gauge(GaugeSpec("std.latency", None, Bar("p90", "at most", 800)))
    live_runs(*["yes"] * 4, latency_ms=5000, program="slow")
    for latency in (100, 200, 200, 1100):
        live_runs("yes", latency_ms=latency)
    page = client.get("/gauges/std.latency/")
    # The p90 of 100, 200, 200 and 1,100 is 830, and their mean is 400.
    assert re.findall(r"([\d,]+) ms (missed|met|established)\b", words(page)) == [
        ("830", "missed"),
        ("5,000", "missed"),
    ]
    assert "bot over time" in words(page)
    assert sum(page.context["distribution_figure"]["data"][0]["y"]) == 4
    assert re.findall(r"([\d,]+) ms (missed|met)\b", words(client.get("/programs/bot/"))) == [("830", "missed")]


def test_each_version_shows_its_own_defects_and_only_the_bar_in_force(client):
    note_defect(equals_gauge(bar=CHANCE).version, "Too strict.")
    live_runs("no")
    note_defect(equals_gauge(check="contains", bar=Bar("P", "at least", 0.8, "ok")).version, "Too lax.")
    equals_gauge(check="contains", bar=Bar("P", "at least", 0.7, "ok"))
    assert re.findall(r"at least [\d.]+\d", words(client.get("/gauges/right/?tab=versions"))) == ["at least 0.7"]
    old = words(client.get("/gauges/right/?version=1"))
    assert "Too strict." in old and "Too lax." not in old and "missed" not in old
    assert client.get("/gauges/right/?version=3").status_code == 404


def test_a_typed_script_is_offered_for_git_and_diffed(client, workspace):
    workspace.write("evalsite.toml", 'exec_allow = ["python3 *"]')
    for script in (b"limit = 1\n", b"limit = 2\n"):
        declare_gauge(GaugeSpec("typed", ViaExec("python3 ./typed.py")), {"typed.py": script})
    assert "- limit = 1+ limit = 2" in words(client.get("/gauges/typed/?tab=versions"))
    workspace.write("evalsite.toml", "")
    shown = words(client.get("/gauges/typed/?tab=declaration"))
    assert "limit = 2" in shown
    assert 'exec_allow = ["python3 ./typed.py"]' in shown


def test_a_bar_that_never_failed_is_sent_to_a_test_suite(client):
    equals_gauge(bar=CHANCE)
    live_runs(*["yes"] * 100)
    assert "test suite" in words(client.get("/gauges/right/"))
    live_runs("no")
    assert "test suite" not in words(client.get("/gauges/right/"))


def test_a_labels_gauge_says_why_it_gives_no_verdict(client):
    declare_gauge(GaugeSpec("truth", ViaLabels("truth.json")), {"truth.json": b'{"T-1": {"ok": true}}'})
    assert "ignores the output" in words(client.get("/gauges/truth/"))


def test_a_paid_gauge_shows_its_calls_and_needs_a_cap(client, workspace):
    with ModelServer({"ok": True}) as server:
        workspace.write("evalsite.toml", model_config(server))
        declare_gauge(GaugeSpec("tone", ViaPrompt("Kind? {{ output }}", "mock/judge")))
        first, second, _ = live_runs("a", "b", "c")
        assert "Only models judge bot" in words(client.get("/gauges/tone/"))
        assert 'does not list "judge"' in words(client.post("/gauges/tone/provider/"))
        assert 'does not list "judge"' in client.post("/api/v1/providers/mock/check").json()["problem"]
        assert client.post("/api/v1/providers/mock/check?model=small").json() == {"problem": None}
        server.models = ["judge"]
        assert "mock answers, and lists judge" in words(client.post("/gauges/tone/provider/"))
        chosen = f"/gauges/tone/score/?run={first}&run={second}"
        assert "Paid calls up to 2" in words(client.get(chosen)).replace("callsup", "calls up")
        assert "Set a spend cap" in words(client.post(chosen, {}))
        started = client.post(chosen, {"spend_cap": "0,5"})
        assert not server.requests
    scoring = Evaluation.objects.get()
    assert (started.url, scoring.total, scoring.spend_cap) == (f"/evaluations/{scoring.pk}/", 2, 0.5)
    equals_gauge()
    workspace.write("evalsite.toml", "")
    shown = words(client.get("/gauges/tone/"))
    assert "Only models" not in shown
    assert "[providers.mock]" in shown
    assert "has no provider" in words(client.post("/gauges/tone/provider/"))


def test_only_unjudged_runs_are_scored(client):
    live_runs("yes", "no")
    equals_gauge()
    live_runs("yes")
    client.post("/gauges/right/score/")
    assert Evaluation.objects.get().total == 2


def test_settling_starts_on_the_pinned_cases(client, workspace):
    workspace.write("evalsite.toml", '[programs.bot]\npython = "bot:answer"')
    workspace.write("bot.py", "def answer(question):\n    return 'yes'\n")
    equals_gauge(bar=CHANCE)
    pin(Run.objects.get(pk=live_runs("no")[0]), "first")
    started = client.post("/gauges/right/settle/", {"program": "bot", "repeats": "2"})
    evaluation = Evaluation.objects.get()
    assert started.url.startswith(f"/evaluations/{evaluation.pk}/")
    assert (evaluation.dataset_version.dataset.name, evaluation.total) == ("pinned", 2)


def test_archiving_hides_a_gauge_and_keeps_its_evidence(client):
    equals_gauge()
    live_runs("yes")
    client.post("/gauges/right/archive/")
    assert find_gauge("right").archived
    assert "Archived: right" in words(client.get("/gauges/"))
    assert client.get("/gauges/right/").context["reading"].n == 1


@pytest.mark.parametrize("url", ["/gauges/", "/gauges/right/", "/review/?with=right", "/agreement/?a=right&b=other"])
def test_more_runs_take_no_more_queries(client, url):
    equals_gauge(), equals_gauge("other", check="contains")
    counts = []
    for size in (2, 60):
        live_runs(*["yes", "yes!"] * size)
        with CaptureQueriesContext(connection) as queries:
            assert client.get(url).status_code == 200
        counts.append(len(queries))
    assert counts[1] <= counts[0]


def test_a_paid_gauges_page_starts_an_evaluation_that_it_judges(client, workspace):
    with ModelServer({"ok": True}) as server:
        set_up(workspace, cases=2, toml=provider(server.url))
    declare_gauge(GaugeSpec("tone", ViaPrompt("Kind? {{ output }}", "mock/small")))
    link = re.search(r'href="([^"]*)">Start an evaluation', client.get("/gauges/tone/?next_dataset=cases").text)
    assert client.get(unescape(link[1])).context["form"]["gauges"].value() == ["tone"]


def test_a_scoring_says_that_its_mean_counts_a_repeated_scenario_once(client):
    live_runs("yes", "yes", "yes", scenario="probe"), live_runs("no")
    equals_gauge()
    started = client.post("/gauges/right/score/")
    attend(Evaluation.objects.get())
    shown = words(client.get(started.url))
    assert re.search(r"mean per case 0\.50 .* 3 of 4 pass", shown)
