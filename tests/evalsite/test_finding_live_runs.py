"""Finding and grouping live runs where one gauge judges them all, and another a sample."""

import re
from html import unescape

import pytest

from runs.results.live_groups import LiveGroups
from runs.results.scopes import RunScope
from tests.support.evaluating import provider
from tests.support.gauge_pages import words
from tests.support.model_server import ModelServer
from tests.support.traffic import by_word, draw, traffic

METRIC = '[metrics.kind.v1]\ngate = [{ check = "regex", pattern = "good" }]\npass_at = 1\n'
GAUGES = """
gauge tone { judge via prompt "{{ output }}" model "mock/small" expect P(ok) at least 0.5 }
gauge wording { judge via metric kind@v1 expect P(ok) at least 0.5 }
"""


@pytest.fixture(autouse=True)
def stored(command):
    with ModelServer(by_word) as server:
        command.write("evalsite.toml", METRIC + provider(server.url))
        command.write("all.gauges", GAUGES)
        command("sync")
        traffic(["good"] * 7 + ["bad", None], meta={"region": "de"})
        yield


def test_groups_go_by_the_gauge_that_judged_the_runs_with_the_field():
    draw(2)
    assert LiveGroups(RunScope(), "region").focus == "wording"
    draw(9)
    traffic(["good"], meta={"tenant": "t"})
    assert [LiveGroups(RunScope(), path).focus for path in ("region", "tenant")] == ["tone", "wording"]


def test_the_command_filters_by_result_and_says_why_nothing_matches(command):
    assert [run["id"] for run in command.json("runs", "--result", "failed")] == [9, 8]
    assert len(command.json("runs", "--result", "passed", "--gauge", "wording")) == 7
    for flags, said in {
        "--where regoin=de": 'None has the field meta.regoin. They have "meta.region".',
        "--where region=DE --group-by day": "None has meta.region=DE.",
        "--where result=failed": "Did you mean --result?",
        "--until 2d": "No match among 9 live runs.",
    }.items():
        assert said in command("runs", *flags.split()).stderr
    assert "only = compares" in command("runs", "--where", "region!=de", code=2).stderr


def test_the_overview_offers_a_sample_for_a_model_judge_and_a_paused_one_is_called_a_scoring(command, client):
    draw(2)
    link = re.search(r'href="([^"]+)">Score a larger sample', client.get("/").text)[1]
    assert "Live runs to draw" in (page := words(client.get(unescape(link))))
    assert "tone has 7 runs to judge" in page
    assert re.search(r"Scoring \d+ is paused", command("score", "tone", "--spend-cap", "0.0000001", code=1).stderr)
