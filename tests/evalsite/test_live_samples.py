"""`score --sample`: random, counted in standings, and safe to repeat."""

import json
from collections import Counter
from datetime import UTC, datetime

import numpy as np
import pytest
from scipy.stats import chisquare

from gauges.gauge_versions import find_gauge
from gauges.models import GaugeVersion
from runs.actions import sampling
from runs.actions.sampling import score_sample
from runs.models import Evaluation, Observation
from runs.results.draws import sample_order
from runs.results.live_groups import LiveGroups
from runs.results.scopes import EVERYTHING
from runs.results.standings import Standings
from runs.results.tilt import DAY, by_day, runs_by_day, tilt_of
from runs.work.foreground import attend
from tests.support.evaluating import provider
from tests.support.gauge_pages import words
from tests.support.model_server import ModelServer
from tests.support.traffic import by_word, draw, pick, traffic

TONE = 'gauge tone {\n judge via prompt "Fine? {{ output }}"\n model "mock/small"\n expect P(ok) at least 0.9\n}\n'


@pytest.fixture
def judge(command):
    """Each call costs a cent."""
    with ModelServer(by_word) as server:
        command.write("evalsite.toml", provider(server.url, concurrency=2))
        command.write("all.gauges", TONE)
        command("sync")
        GaugeVersion.objects.update(created_at=datetime(2026, 1, 1, tzinfo=UTC))
        yield server


def sample(command, size, *flags, cap=5, code=0):
    return command.json("score", "tone", "--sample", size, "--spend-cap", cap, *flags, code=code)


def judged():
    return set(Observation.objects.values_list("run", flat=True))


def standing():
    return Standings().of(find_gauge("tone"))[0]


def order(size):
    """The runs that a sample would send, in its order."""
    return sampling.plan_sample(find_gauge("tone"), size, EVERYTHING).judging.run_ids


def test_every_run_and_every_pair_of_neighbours_is_as_likely_to_be_drawn():
    drawn = np.array([np.argsort(sample_order(np.arange(1, 41), seed))[:10] for seed in range(2000)])
    assert chisquare(np.bincount(drawn.ravel())).pvalue > 0.01
    neighbours = (np.diff(np.sort(drawn)) == 1).sum(axis=1).mean()
    assert neighbours == pytest.approx(39 * 10 / 40 * 9 / 39, abs=0.08)


def test_a_sample_keeps_to_its_period_counts_in_the_standing_and_is_never_paid_twice(command, judge):
    old, recent = traffic([f"old {n}" for n in range(30)], hours_ago=30), traffic([f"bad {n}" for n in range(30)])
    first = sample(command, 8, "--since", "24h")
    assert (first["total"], first["notes"]) == (8, ["A random sample of 8 of 30 live runs."])
    assert judged() < set(recent) and judged() not in (set(recent[:8]), set(recent[-8:]))
    assert (standing().reading.n, standing().reading.bar.state) == (8, "missed")
    assert sample(command, 8, "--since", "24h")["id"] is None
    draw(14, since="48h")
    assert judged() & set(old)
    assert set(Counter(request.text for request in judge.requests).values()) == {1}


def test_an_empty_period_is_no_error_and_bad_requests_are(command, judge):
    assert "no live run" in command("score", "tone", "--sample", 5, "--since", "1h", "--spend-cap", 1).stdout
    refusals = {
        "which is paid": [5],
        "must be from 1": [0, "--spend-cap", 1],
        "not both": [5, "--run", 1],
        "from live runs": [5, "--provenance", "regen"],
        "ends before": [5, "--since", "1h", "--until", "2h"],
    }
    for text, flags in refusals.items():
        assert text in command("score", "tone", "--sample", *flags, code=2).stderr
    assert not Evaluation.objects.exists()


def test_a_cap_leaves_the_start_of_the_order_whatever_is_free_and_one_paused_scoring(command, judge):
    traffic([None if n % 3 == 0 else f"fine {n}" for n in range(30)])
    drawn = order(20)
    # A picked run counts once the work has come to it, and no sooner.
    pick(drawn[1:2])
    for stopped in (lambda: draw(20, cap=0.03).pk, lambda: sample(command, 20, cap=0.03, code=1)["id"]):
        paused = stopped()
        assert judged() == set(drawn[: len(judged())])
        assert standing().reading.n == len(judged())
    assert Evaluation.objects.get(status="paused").pk == paused
    reached = len(judged())
    pick(drawn[-2:])
    draw(20, cap=0)
    assert standing().reading.n == reached
    draw(20)
    assert standing().reading.n == 20
    assert max(Counter(request.text for request in judge.requests).values()) == 1


def test_requests_at_the_same_moment_share_the_work(judge, monkeypatch):
    traffic([f"fine {n}" for n in range(20)])
    tone, score_runs, rivals = find_gauge("tone"), sampling.score_runs, []

    def overtaken(*given, **options):
        monkeypatch.setattr(sampling, "score_runs", score_runs)
        rivals.append(score_sample(tone, 2, EVERYTHING, spend_cap=1, attended=True))
        return score_runs(*given, **options)

    monkeypatch.setattr(sampling, "score_runs", overtaken)
    assert draw(4).notes[0].endswith("2 left to a scoring that is at work.")
    attend(rivals[0])
    assert (len(judged()), len(judge.requests)) == (4, 4)


def test_a_command_takes_over_from_a_sample_that_nobody_works_on(command, client, judge):
    traffic([f"fine {n}" for n in range(20)])
    body = json.dumps({"sample": 5, "since": "24h", "spend_cap": 1})
    assert client.post("/api/v1/gauges/tone/score/plan", body, "application/json").json()["runs"] == 5
    queued, again = (client.post("/api/v1/gauges/tone/score", body, "application/json") for _ in range(2))
    assert (queued.status_code, again.status_code, again.json()["id"]) == (201, 200, None)
    assert sample(command, 5)["total"] == len(judge.requests) == 5
    assert Evaluation.objects.get(pk=queued.json()["id"]).status == "cancelled"


def test_a_sample_raises_an_alert_and_picked_runs_do_not(command, judge):
    ids = traffic(["bad"] * 16)
    pick(ids[:8])
    assert command.json("alerts") == []
    draw(8)
    assert [(each["gauge"], each["state"]) for each in command.json("alerts", code=1)] == [("tone", "open")]


def test_judge_errors_are_not_paid_for_again(command, judge):
    traffic(["odd"])
    assert "evalsite retry" in command("score", "tone", "--sample", 5, "--spend-cap", 1, code=1).stdout
    calls = len(judge.requests)
    assert (sample(command, 5)["id"], len(judge.requests)) == (None, calls)


def test_no_retry_is_offered_for_a_path_that_the_runs_lack(command, judge):
    command.write("all.gauges", TONE.replace("{{ output }}", "{{ output }} {{ meta.absent }}"))
    traffic(["fine"])
    printed = command("score", "tone", "--sample", 5, "--spend-cap", 1, code=1).stdout
    assert "names nothing on this run" in printed and "evalsite retry" not in printed


def test_the_page_draws_the_same_sample_and_refuses_what_it_cannot_read(client, judge):
    traffic(["old"] * 5, hours_ago=30), traffic(["fine"] * 9)
    url = "/gauges/tone/score/?sample=4&since=24h"
    assert "A random sample of 4 of 9 live runs" in words(client.get(url))
    assert "which is paid" in words(client.post(url))
    assert "whole number" in words(client.post("/gauges/tone/score/?draw=random&since=24h", {"spend_cap": 1}))
    assert client.post("/gauges/tone/score/?sample=4&since=yesterday", {"spend_cap": 1}).status_code != 302
    client.post(url, {"spend_cap": 1})
    assert Evaluation.objects.get().total == 4
    assert "Nothing to score" in words(client.post(url, {"spend_cap": 2}, follow=True))


def test_a_standing_says_when_a_quiet_day_outweighs_a_busy_one(command, client, judge):
    traffic(["fine"] * 6, hours_ago=49), traffic(["bad"] * 54)
    draw(6, until="24h"), draw(6, since="24h")
    said = "from 11.1% to 100%. Weighted by each day's traffic, P(ok) is 0.10, not 0.50."
    assert said in client.get("/api/v1/gauges").json()["tone"]["standings"][0]["tilt"]
    assert said in command("gauges").stdout and said in words(client.get("/gauges/tone/"))
    assert said in LiveGroups(EVERYTHING, "model").notes[-1]


def test_an_even_sample_has_no_tilt_and_days_without_one_are_named():
    random = np.random.default_rng(0)
    started = random.uniform(0, 7 * DAY, 7000)
    values = (started < 3 * DAY) * 1.0
    assert tilt_of([runs_by_day(started)], [by_day(started[:300], values[:300])], "the mean") is None
    started = np.repeat(np.arange(4.0) * DAY, 100)
    assert (
        tilt_of([runs_by_day(started)], [by_day(started[-30:], np.ones(30))], "")
        == "Nothing was judged on 3 days with 75% of the runs."
    )
