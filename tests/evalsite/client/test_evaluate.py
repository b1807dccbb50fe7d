from dataclasses import asdict

import pytest

from evalsite.client import Client, ClientError
from gauges.core.gauge import Bar
from gauges.core.stats.comparison import compare
from gauges.core.stats.reading import read
from tests.support.model_server import refusing_url
from tests.support.samples import sample
from tests.support.stand_in import stand_in


def reading(rows):
    return read(sample(rows), version="v", bar=Bar("P", "at least", 0.9, "ok")).to_json()


def shown(status="finished", rows=(True,) * 11):
    gauges = {"correct": reading(rows), "std.latency": read(sample([4.0]), version="v").to_json()}
    groups = [{"value": "login", "cases": len(rows), "gauges": gauges}]
    return {"id": 4, "status": status, "cases": len(rows), "repeats": 1, "gauges": gauges, "groups": groups}


def test_evaluate_starts_and_polls_until_the_work_is_over():
    statuses = iter(["queued", "running", "finished"])
    with stand_in(lambda _: (200, shown(next(statuses)))) as server:
        found = Client(server.url, "t").evaluate("triage", "tickets", split="dev", gauges="correct", repeats=3)
    calls = [(request.method, request.path) for request in server.requests]
    assert calls == [("POST", "/api/v1/evaluations"), *[("GET", "/api/v1/evaluations/4")] * 2]
    assert server.requests[0].json == {
        "program": "triage",
        "dataset": "tickets",
        "split": "dev",
        "gauges": ["correct"],
        "metrics": [],
        "repeats": 3,
        "seed": 0,
        "limit": None,
        "spend_cap": None,
        "optimization_allowed": False,
    }
    correct = found.gauges["correct"]
    assert (correct.passes, correct.interval) == (11, (pytest.approx(0.741, abs=1e-3), 1))
    assert (correct.by_provenance["regen"].n, correct.bar.raw["more_needed"]) == (11, 24)


@pytest.mark.parametrize(
    ("status", "rows", "hold", "established"),
    [
        ("finished", [True] * 35, True, True),
        ("finished", [True] * 11, True, False),
        ("finished", [True, False], False, False),
        ("finished", [True, "judge_error"], False, False),
        ("paused", [True] * 35, False, False),
    ],
)
def test_bars_hold_only_on_a_finished_evaluation_that_clears_them(status, rows, hold, established):
    with stand_in(lambda _: (200, shown(status, rows))) as server:
        found = Client(server.url, "t").wait(4)
    assert (found.bars_hold, found.bars_established, list(found.bars)) == (hold, established, ["correct"])


def test_waiting_has_a_time_limit():
    with stand_in(lambda _: (200, shown("queued"))) as server, pytest.raises(TimeoutError, match="still queued"):
        Client(server.url, "t").wait(4, timeout=0.02)


def test_groups_gauges_and_comparisons_are_read():
    difference = asdict(compare(sample([False] * 9), sample([True] * 9)).figures())
    answers = {
        "/base/api/v1/evaluations/4?group_by=meta.a+%26+b": shown(),
        "/base/api/v1/gauges?program=triage": {"correct": reading([True, False])},
        "/base/api/v1/compare?baseline=3&candidate=4": {"comparable": True, "gauges": {"correct": difference}},
    }
    with stand_in(lambda request: (200, answers[request.path])) as server:
        client = Client(f"{server.url}/base/", "t")
        assert client.read(4, group_by="meta.a & b").groups[0].gauges["correct"].n == 11
        assert client.gauges("triage")["correct"].bar.state == "missed"
        assert client.compare(3, 4).gauges["correct"].verdict == "improvement"


def test_errors_name_their_cause():
    with stand_in(lambda _: (422, {"error": "No such dataset.", "field": "dataset"})) as server:
        with pytest.raises(ClientError, match="No such dataset") as refusal:
            Client(server.url, "t").start("triage", "nothing")
        assert (refusal.value.status, refusal.value.field) == (422, "dataset")
        server.answer = lambda _: (502, b"<html>")
        with pytest.raises(ClientError, match="HTTP 502"):
            Client(server.url, "t").gauges()
    with refusing_url() as url, pytest.raises(ClientError, match="evalsite up"):
        Client(url, "t").gauges()
    with pytest.raises(ValueError, match="http://"):
        Client("no scheme")


def test_the_address_and_token_come_from_the_environment_or_the_workspace(tmp_path, monkeypatch):
    with stand_in(lambda _: (200, {})) as server:
        monkeypatch.setenv("EVALSITE_URL", server.url)
        monkeypatch.setenv("HOME", str(tmp_path.parent))
        monkeypatch.setenv("EVALSITE_WORKSPACE", f"~/{tmp_path.name}")
        monkeypatch.delenv("EVALSITE_TOKEN", raising=False)
        early = Client()
        (tmp_path / ".evalsite").mkdir()
        (tmp_path / ".evalsite/token").write_text("from-file\n")
        early.gauges()
        monkeypatch.setenv("EVALSITE_TOKEN", "from-env")
        Client().gauges()
    assert [request.headers["Authorization"] for request in server.requests] == ["Bearer from-file", "Bearer from-env"]
