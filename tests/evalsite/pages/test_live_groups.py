import html
import re
from datetime import UTC, datetime, timedelta
from urllib.parse import urlencode

import pytest

from evalsite.client import Client
from runs.actions.sync import require_sync
from tests.support.evaluating import CORRECT, evaluate, set_up
from tests.support.pages import HOSTILE, listed_runs, send, words

GROUPED = "/runs/?program=upper&group=meta.region"


def made(right, wrong, meta, at="2025-03-01T12:00Z", **more):
    about = {"reference": {"answer": "A"}, "meta": meta, "started_at": at} | more
    return [about | {"output": "A"}] * right + [about | {"output": "B"}] * wrong


@pytest.fixture
def traffic(workspace):
    """Runs 1 to 12 are from de, 13 to 20 from us, and 21 to 23 from nowhere."""
    set_up(workspace)
    require_sync()
    send(
        *made(3, 9, {"region": "de", "seats": 3}, model="small"),
        *made(7, 0, {"region": "us", "seats": "3"}, "2025-03-02T23:30Z", model="large"),
        *made(1, 0, {"region": "us", "seats": 10}, "2025-03-02T23:30Z", status="failed", error="boom"),
        *made(1, 1, {"region": None}),
        *made(1, 0, None),
    )
    return workspace


def figures(found, gauge="correct"):
    return [(group["value"], group["runs"], group["gauges"][gauge]["passes"]) for group in found["groups"]]


def link(page, id):
    return "/runs/" + html.unescape(re.search(rf'id="{id}"[^>]*href="([^"]*)"', page.content.decode())[1])


def opened(client, address, label):
    """The page with one group open, and the ids behind its link to all of its runs."""
    markup = client.get(address).content.decode()
    code = re.search(rf'id="group-(\d+)"[^\n]*</svg>{re.escape(label)}</a>', markup)[1]
    page = client.get(link(client.get(address), f"group-{code}"))
    return page, sorted(listed_runs(client.get(link(page, f"rest-{code}"))))


def test_groups_are_the_same_in_the_command_the_api_and_the_client(traffic, client, command, monkeypatch):
    found = command.json("runs", "--group-by", "region")
    assert found == client.get("/api/v1/groups?group_by=meta.region").json()
    assert figures(found) == [("de", 12, 3), (None, 3, 2), ("us", 8, 7)]
    de, _, us = (group["gauges"]["correct"] for group in found["groups"])
    # Wilson's interval for 3 of 12.
    assert de["interval"] == pytest.approx([0.0889, 0.5323], abs=1e-4) and de["bar"]["state"] == "missed"
    assert us["program_errors"] == 1 and [group["failed"]["correct"] for group in found["groups"]] == [9, 1, 1]
    assert re.search(r"de +12 +0\.25 .* missed", command("runs", "--group-by", "region").stdout)

    def grouped(path, *flags):
        return figures(command.json("runs", "--group-by", path, *flags))

    assert grouped("model", "--sort", "size") == [("small", 12, 3), ("large", 7, 7), (None, 4, 2)]
    assert grouped("seats", "--until", "2025-03-03", "--limit", 2) == [(10, 1, 0), ("3", 19, 10)]
    assert grouped("day", "--sort", "name", "--where", "seats=3") == [("2025-03-01", 12, 3), ("2025-03-02", 7, 7)]
    assert grouped("region", "--since", "24h") == []
    assert "meta.region, meta.seats" in command("runs", "--group-by", "regoin", code=2).stderr
    assert "meta.region=de" in command("runs", "--where", "de", code=2).stderr

    caller = Client("http://127.0.0.1:1")

    def answer(path, body=None, **query):
        return client.get(f"/api/v1/{path}?{urlencode({key: value for key, value in query.items() if value})}").json()

    monkeypatch.setattr(caller._transport, "request", answer)
    groups = caller.groups("upper", "region", where={"seats": 3}, since=datetime(2025, 3, 2, tzinfo=UTC))
    assert [(group.value, group.gauges["correct"].mean) for group in groups] == [("us", 1)]
    assert caller.run_ids(where={"region": None}) == [22, 21]
    assert caller.gauges(where={"model": "small"})["correct"].mean == 0.25


def test_a_reading_and_a_list_keep_to_a_field_and_a_period(traffic, client, command):
    evaluate()
    send(*made(0, 1, {"region": "de"}, (datetime.now(UTC) - timedelta(hours=2)).isoformat(), scenario="lately"))
    reading = command.json("gauges", "--where", "meta.region=de", "--until", "3h")["correct"]
    assert (reading["n"], reading["mean"], [each["provenance"] for each in reading["standings"]]) == (
        12,
        0.25,
        ["live"],
    )
    assert [run["scenario"] for run in command.json("runs", "--since", "3h")] == ["lately"]
    assert [run["id"] for run in command.json("runs", "--where", "model=large", "--limit", 2)] == [19, 18]
    assert client.get("/api/v1/runs?meta.region=de&since=1d").json()["total"] == 1
    page = client.get("/runs/?where=region%3Dde&since=1d")
    assert len(listed_runs(page)) == 1 and "From 1d ago" in words(page) and "ignored" not in words(page)


def test_mixed_programs_get_no_verdict_and_picked_runs_do_not_count(traffic, client, command):
    send(*made(0, 4, {"region": "us"}, program="other"))
    traffic.write("later.gauges", CORRECT.replace("correct", "later"))
    command("score", "later", "--run", 4, code=None)
    found = command.json("runs", "--group-by", "region")
    assert not any(group["gauges"]["correct"]["bar"] for group in found["groups"]) and "mix" in found["notes"][0]
    assert "missed" not in words(client.get("/runs/?group=region")) and "missed" in words(client.get(GROUPED))
    found = command.json("runs", "--group-by", "region", "--gauge", "later")
    assert [group["gauges"]["later"]["n"] for group in found["groups"]] == [0, 0, 0] and "27 runs" in found["notes"][0]
    assert "0 of 12 scored" in words(client.get(f"{GROUPED}&gauge=later"))


def test_a_row_opens_into_its_runs_and_a_filter_on_results_leaves_its_figures(traffic, client):
    page, ids = opened(client, GROUPED, "de")
    assert ids == list(range(1, 13)) and "All 12 runs" in words(page)
    assert sorted(map(int, re.findall(r'id="run-(\d+)"', page.content.decode())[:9])) == list(range(4, 13))
    assert opened(client, GROUPED, "(none)")[1] == [21, 22, 23]
    page, ids = opened(client, f"{GROUPED}&result=failed", "de")
    assert ids == list(range(4, 13)) and "de 12 9 0.25" in words(page)

    client.cookies["evalsite-zone"] = "Asia/Tokyo"
    assert opened(client, "/runs/?group=day", "2025-03-03")[1] == list(range(13, 21))
    send(*made(1, 0, {"region": ""}), *made(1, 0, {"region": HOSTILE, HOSTILE: 1}))
    assert opened(client, GROUPED, "(blank)")[1] == [24]
    code = re.search(r'id="group-(\d+)"[^\n]*</svg>=1', client.get(GROUPED).content.decode())[1]
    markup = client.get(f"{GROUPED}&open={code}").content.decode()
    assert 'id="run-25"' in markup and "<script>alert" not in markup
    assert "None of these runs has meta.nowhere" in words(client.get("/runs/?group=nowhere"))
    assert "No live run matches" in words(client.get("/runs/?group=day&since=1h"))
