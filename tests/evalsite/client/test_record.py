import asyncio
import inspect
import subprocess
import sys
import threading
from dataclasses import dataclass
from datetime import date

import numpy as np
import pytest
from pydantic import BaseModel

from evalsite.client import Client, outbox
from tests.support.paths import ROOT
from tests.support.stand_in import stand_in


@pytest.fixture
def server():
    with stand_in(lambda _: (201, {})) as running:
        yield running


@pytest.fixture
def client(server):
    return Client(server.url, "secret")


def received(server):
    return [run for request in server.requests for run in request.json]


def sent(client, server):
    assert client.flush()
    return received(server)


def script(server, text):
    start = f"from evalsite.client import Client\nclient = Client({server.url!r}, 't')\n"
    start += "echo = client.record(program='echo')(lambda text: text)\n"
    command = [sys.executable, "-c", start + text]
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=30, check=True)


def test_a_call_becomes_a_live_run_with_its_arguments_by_name(client, server):
    class Desk:
        @client.record(program="triage", scenario=lambda self, ticket, **_: ticket["id"])
        def triage(self, ticket, **options):
            return {"priority": "high"}

    assert Desk().triage({"id": 7}, fast=True) == {"priority": "high"}
    (run,) = sent(client, server)
    assert run.pop("id") and run.pop("latency_ms") >= 0 and run.pop("started_at").endswith("+00:00")
    assert run == {
        "program": "triage",
        "scenario": "7",
        "status": "completed",
        "input": {"ticket": {"id": 7}, "fast": True},
        "output": {"priority": "high"},
    }
    assert (server.requests[0].path, server.requests[0].headers["Authorization"]) == ("/api/v1/runs", "Bearer secret")


def test_a_call_has_its_session_user_and_meta_and_one_that_fails_costs_no_other(client, server, caplog):
    fixed = {"channel": "web"}

    @client.record("chat", session=lambda chat: chat["id"], user=lambda chat: chat["user"], meta=fixed)
    def reply(chat):
        return "Hello"

    assert [reply({"id": "c1", "user": 7}), reply({"id": "c2"}), reply({"id": None, "user": None})] == ["Hello"] * 3
    client.record("chat", session="c3", meta=lambda: "no object")(lambda: None)()
    assert [run["meta"] for run in sent(client, server)] == [
        {"channel": "web", "session": "c1", "user": 7},
        {"channel": "web", "session": "c2"},
        {"channel": "web"},
        {"session": "c3"},
    ]
    assert "lacks its user: KeyError" in caplog.text and "lacks its meta" in caplog.text


def test_an_async_function_stays_async(client, server):
    @client.record(program="slow")
    async def slow(text):
        await asyncio.sleep(0.02)
        return text

    assert inspect.iscoroutinefunction(slow) and asyncio.run(slow("a")) == "a"
    (run,) = sent(client, server)
    assert run["output"] == "a" and run["latency_ms"] >= 19


def test_an_exception_reaches_the_caller_and_fails_the_run(client, server):
    with pytest.raises(ZeroDivisionError):
        client.record(program="divide")(lambda n: 1 / n)(0)
    (run,) = sent(client, server)
    assert (run["status"], run["error"]) == ("failed", "ZeroDivisionError: division by zero")


def test_an_envelope_is_opened_for_the_run_and_left_whole_for_the_caller(client, server):
    echo = client.record(program="echo")(lambda value: value)
    envelope = {"output": "hi", "usage": {"prompt_tokens": 3}, "model": "small", "eligible": False}
    assert echo(envelope) is envelope
    echo({"output": "hi", "status": "mine"})
    opened, plain = sent(client, server)
    assert opened.items() >= envelope.items()
    assert (plain["output"], plain["status"]) == ({"output": "hi", "status": "mine"}, "completed")


def test_values_are_recorded_as_they_were_at_the_call(client, server):
    @client.record(program="grow")
    def grow(items):
        items.append("during")
        return items

    grow(["before"]).append("after")
    (run,) = sent(client, server)
    assert (run["input"], run["output"]) == ({"items": ["before"]}, ["before", "during"])


def test_values_that_are_not_json_and_a_broken_scenario_cost_nothing(client, server):
    class Reply(BaseModel):
        day: date

    @dataclass
    class Point:
        x: float

    loop, items = [], iter([1])
    loop.append(loop)
    values = [Reply(day=date(2020, 1, 2)), Point(float("nan")), np.arange(2), {(1, 2): b""}, loop, items, "\ud800"]
    client.record(program="odd", scenario=lambda: 1 / 0)(lambda: values)()
    (run,) = sent(client, server)
    expected = [{"day": "2020-01-02"}, {"x": "nan"}, [0, 1], {"(1, 2)": "<bytes>"}, ["<list>"], "<list_iterator>"]
    assert (run["output"], next(items)) == ([*expected, "\ud800"], 1)


def test_a_value_that_cannot_be_written_at_all_is_counted(client):
    assert client.record(program="huge")(lambda: 10**5000)() == 10**5000
    assert client.dropped == 1


def test_misuse_is_refused_when_the_function_is_defined(client):
    with pytest.raises(TypeError, match="Name the program"):
        client.record(lambda: 1)
    with pytest.raises(TypeError, match="generator"):
        client.record(program="stream")(lambda: (yield))


def test_a_stuck_server_never_holds_the_caller_and_the_queue_is_bounded(client, server, monkeypatch):
    monkeypatch.setattr(outbox, "MOST_WAITING_BYTES", 100_000)
    released = threading.Event()
    server.answer = lambda _: (released.wait(30) and 201, {})
    echo = client.record(program="echo")(lambda n: n)
    assert [echo(n) for n in range(1000)] == list(range(1000))
    assert not client.flush(timeout=0.01)
    released.set()
    outputs = [run["output"] for run in sent(client, server)]
    assert 0 < client.dropped < 900 and outputs == list(range(1000 - client.dropped))
    assert max(len(request.json) for request in server.requests) == 100


@pytest.mark.parametrize("trouble", [None, 401, 503])
def test_runs_are_sent_again_with_the_same_id(client, server, trouble):
    server.answer = lambda _: (trouble if len(server.requests) == 1 else 201, {})
    client.record(program="echo")(lambda: 1)()
    first, second = sent(client, server)
    assert first == second and client.dropped == 0


@pytest.mark.parametrize("status", [422, 500])
def test_one_bad_run_does_not_lose_its_batch(client, server, status, monkeypatch, caplog):
    monkeypatch.setattr(outbox, "FIRST_RETRY", 0)
    stored = []

    def answer(request):
        outputs = [run["output"] for run in request.json]
        if 3 in outputs:
            return status, {"error": f"Three is refused with {status}.", "field": "output"}
        stored.extend(outputs)
        return 201, {}

    server.answer = answer
    list(map(client.record(program="echo")(lambda n: n), range(7)))
    assert client.flush()
    assert (stored, client.dropped) == ([0, 1, 2, 4, 5, 6], 1)
    assert "not recorded: Three is refused" in caplog.text


def test_forked_children_and_the_parent_each_send_their_own_runs_at_exit(server):
    script(
        server,
        "import multiprocessing\necho('parent')\n"
        "child = multiprocessing.get_context('fork').Process(target=echo, args=['child'])\n"
        "child.start(); child.join(); echo('last')",
    )
    assert sorted(run["output"] for run in received(server)) == ["child", "last", "parent"]


def test_exit_gives_up_on_a_server_that_is_down_and_says_so(server):
    server.answer = lambda _: (None, None)
    ended = script(server, "from evalsite.client import outbox\noutbox.EXIT_SECONDS = 0.1\necho('lost')")
    assert "could not be sent" in ended.stderr


def test_the_client_imports_nothing_heavy_and_nothing_that_a_users_file_could_shadow(server):
    modules = script(server, "import sys; print(*sys.modules)").stdout.split()
    assert "evalsite.client" in modules
    assert not {"gauges", "runs", "django", "celery", "numpy", "pydantic", "asyncio"} & set(modules)
