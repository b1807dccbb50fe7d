"""What a trace leaves in the store besides its run's ledger: steps, or only a count."""

import json
import time
from dataclasses import replace
from types import SimpleNamespace

import pytest

from gauges.core.stated_steps import MOST_STEPS, read_steps
from runs.live.traces import spans
from runs.live.traces.spans import receive, settle_quiet_traces
from runs.models import Run, RunSteps, RunTool, TraceSpan
from tests.runs.test_migrations import migrate
from tests.support.evaluating import provider
from tests.support.pages import words
from tests.support.spans import chat, span, tool

NOWHERE = "http://127.0.0.1:1/v1"
BOOKING = [span("root", end=9), span("ask", "root", chat(10, 1)), span("b", "root", tool("book"), 3, 4, error="Full")]


def found(client, query=""):
    return client.get(f"/api/v1/runs?{query}").json()["total"]


def test_steps_are_priced_and_a_late_span_joins_them_and_the_session(workspace, client):
    workspace.write("evalsite.toml", provider(NOWHERE))
    receive(BOOKING[:2])
    assert found(client, "tool=book") == 0
    receive([BOOKING[2], span("again", "root", chat(30, 1) | {"session.id": "s", "user.id": 7}, 5, 6)])
    run = Run.objects.get(external_id="t")
    assert [step["id"] for step in run.stated_steps] == ["root", "ask", "b", "again"]
    assert run.step_spend == pytest.approx({"ask": 0.01, "again": 0.03})
    assert (found(client), found(client, "tool=book&step=failed&meta.session=s&meta.user=7")) == (1, 1)
    receive([replace(span("root", None, chat(1, 1) | {"session.id": "s"}, 20, 21), trace_id="next")])
    assert f'href="/runs/{run.pk}/' in client.get(f"/runs/{run.pk + 1}/").content.decode()


def test_health_checks_are_counted_and_forgotten_but_a_late_model_call_makes_a_run(workspace, client, monkeypatch):
    def state():
        return found(client), client.get("/api/v1/status").json()["ignored_traces"]

    get = span("GET /healthz", None, {"http.route": "/healthz"}, resource={"evalsite.program": "bot"})
    checks = [replace(get, trace_id=str(number)) for number in range(9)]
    for _ in range(2):
        assert receive([*checks, *BOOKING]) == []
    assert state() == (1, 9)
    assert "9 traces made no run" in words(client.get("/runs/"))
    receive([replace(span("late", get.span_id, chat(1, 1)), trace_id="0")])
    assert state() == (2, 8)
    later = time.time() + 8 * 86_400
    monkeypatch.setattr(spans, "time", SimpleNamespace(time=lambda: later))
    settle_quiet_traces()
    assert state() == (2, 0)
    assert set(TraceSpan.objects.values_list("trace_id", flat=True)) == {"t", "0"}


def test_beyond_the_limit_the_run_is_whole_and_its_steps_say_what_was_left_out(workspace):
    queries = [span(f"query {number}", "root") for number in range(MOST_STEPS)]
    last = [span("task", "root", start=5), span("b", "task", tool("book"), 6, 7), span("c", "b", chat(5, 1), 6, 7)]
    assert receive([*BOOKING[:2], *queries, *last]) == [
        "Trace t: 6 steps were not recorded: a run has at most 10,000 steps."
    ]
    run = Run.objects.get()
    steps = read_steps(run.stated_steps)
    assert (len(steps), run.input_tokens) == (MOST_STEPS, 15)
    assert [(step["id"], step["parent"]) for step in steps[-3:]] == [("b", "root"), ("c", "b"), ("left-out", None)]


@pytest.mark.parametrize(("price", "costs"), [(1000.0, {"ask": 0.01}), (5.0, {})], ids=["same price", "another"])
def test_a_trace_that_was_stored_without_steps_gets_them(workspace, client, price, costs):
    workspace.write("evalsite.toml", provider(NOWHERE))
    receive(BOOKING)
    RunSteps.objects.all().delete(), RunTool.objects.update(name="from its output")
    workspace.write("evalsite.toml", provider(NOWHERE, price=f"{{ input = {price}, output = 0.0 }}"))
    for _ in range(2):
        migrate("0017_steps_of_traces")
    run = Run.objects.get()
    assert [step["kind"] for step in run.stated_steps] == ["other", "model", "tool"]
    assert run.step_spend == pytest.approx(costs)
    assert (found(client, "tool=book&step=failed"), found(client, "tool=from its output")) == (1, 0)


def test_a_trace_that_shows_its_calls_only_in_its_output_is_found_by_them(workspace, client):
    asked = {"role": "assistant", "tool_calls": [{"name": "book", "arguments": {}}]}
    said = json.dumps([asked, {"role": "tool", "content": "Error: full"}])
    receive([span("root", None, {"output.value": said, "output.mime_type": "application/json"})])
    assert found(client, "tool=book&step=failed") == 1
    RunSteps.objects.all().delete()
    migrate("0017_steps_of_traces")
    assert found(client, "tool=book&step=failed") == 1
