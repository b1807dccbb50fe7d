"""A program that is instrumented with the real OpenTelemetry SDK, and is set up to send its spans to evalsite."""

import os
import sys

import pytest

from gauges.core.config import Config, ProgramConfig
from gauges.core.stated_steps import MOST_STEPS, read_steps
from gauges.core.traces import otlp
from runs.live.traces.spans import receive
from runs.models import Run, TraceSpan
from runs.programs.contract import Outcome
from runs.programs.step_file import Trail, give_steps
from tests.support.evaluating import evaluate, provider, set_up
from tests.support.model_server import ModelServer
from tests.support.programs import run
from tests.support.spans import chat, span, tool
from tests.support.stand_in import stand_in

APP = """
import json, sys
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor

provider = TracerProvider()
provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
tracer = provider.get_tracer("app")
CHAT = {"gen_ai.operation.name": "chat", "gen_ai.request.model": "small"}
CHAT |= {"gen_ai.usage.input_tokens": 10, "gen_ai.usage.output_tokens": 5}
TOOL = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "book"}

def run(text):
    try:
        with tracer.start_as_current_span("agent"):
            tracer.start_span("chat", attributes=CHAT).end()
            arguments = {"gen_ai.tool.call.arguments": json.dumps({"seat": text})}
            with tracer.start_as_current_span("execute_tool book", attributes=TOOL | arguments):
                if text == "w1":
                    raise LookupError("No such seat")
        return text.upper()
    finally:
        provider.force_flush()

if __name__ == "__main__":
    print(json.dumps(run(**json.load(sys.stdin))))
"""
LEAVING_WORK = """
import asyncio, random
from opentelemetry.sdk.trace import TracerProvider

tracer, tasks = TracerProvider().get_tracer("app"), []

async def remember(text):
    await asyncio.sleep(0)
    await asyncio.sleep(0)
    tracer.start_span(f"remember {text}").end()

async def run(text):
    random.seed(text)
    with tracer.start_as_current_span(f"agent {text}"):
        tracer.start_span("own").end()
        await asyncio.gather(*tasks)
        tasks.append(asyncio.create_task(remember(text)))
"""
TWO_MODELS = """
from opentelemetry.sdk.trace import TracerProvider

tracer = TracerProvider().get_tracer("app")

def run(text):
    for attributes in %r:
        tracer.start_span("chat", attributes=attributes).end()
    return text.upper()
"""
PROGRAMS = {"python": 'python = "program:run"', "exec": 'exec = "python3 program.py"'}


def evaluate_sending_to(collector, workspace, monkeypatch, kind):
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", f"{collector.url}/v1/traces")
    monkeypatch.setenv("PATH", os.path.dirname(sys.executable), prepend=os.pathsep)
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_TRACES_COMPRESSION", "gzip")
    with ModelServer() as model:
        declared = f'[programs.agent]\n{PROGRAMS[kind]}\nprovider = "mock"\nconcurrency = 2\n'
        set_up(workspace, cases=2, program=APP, toml=declared + provider(model.url))
        assert evaluate("agent", spend_cap=1).status == "finished"


@pytest.mark.parametrize("kind", PROGRAMS)
def test_its_spans_are_the_steps_of_each_case(client, workspace, monkeypatch, kind):
    with stand_in(lambda _: (200, b"")) as evalsite:
        monkeypatch.setenv("EVALSITE_URL", evalsite.url)
        evaluate_sending_to(evalsite, workspace, monkeypatch, kind)
    good, failed = (client.get(f"/api/v1/runs/{run.pk}").json() for run in Run.objects.order_by("scenario"))

    assert evalsite.requests == []
    for each, seat in ((good, "w0"), (failed, "w1")):
        agent, asked, booked = each["steps"]
        assert (agent["name"], asked["kind"], booked["kind"], booked["name"]) == ("agent", "model", "tool", "book")
        assert (asked["parent"], booked["parent"], booked["input"]) == (agent["id"], agent["id"], {"seat": seat})
    assert (good["output"], good["usage"]["input_tokens"], good["spend"]) == ("W0", 10, pytest.approx(0.01))
    assert good["steps"][2]["error"] is None and "No such seat" in failed["steps"][2]["error"]


def test_another_collector_still_gets_them_and_passing_them_on_makes_no_live_run(client, workspace, monkeypatch):
    with stand_in(lambda _: (200, b"")) as collector:
        evaluate_sending_to(collector, workspace, monkeypatch, "python")
    spans = [span for request in collector.requests for span in otlp.decode(request.body, otlp.PROTOBUF, "gzip")]

    assert len(spans) == 6 and receive(spans) == []
    assert not TraceSpan.objects.exists()
    assert [len(client.get(f"/api/v1/runs/{run.pk}").json()["steps"]) for run in Run.objects.all()] == [3, 3]


def test_what_a_case_leaves_running_is_no_step_of_the_next(tmp_path):
    (tmp_path / "app.py").write_text(LEAVING_WORK)
    outcomes = run(tmp_path, [{"text": text} for text in "aba"], python="app:run")
    names = [[step["name"] for step in outcome.steps] for outcome in outcomes]
    assert names == [["agent a", "own"], ["agent b", "own"], ["agent a", "own"]]


@pytest.mark.parametrize(
    ("price", "other", "ends"),
    [
        (1000.0, chat(3, 1, "unpriced"), "paused"),
        (0.0, {"gen_ai.request.model": "mock/small"}, "finished"),
    ],
    ids=["a paid call beside one without a price", "a free call beside one without tokens"],
)
def test_the_cap_counts_what_spans_are_known_to_cost_and_needs_no_more(workspace, price, other, ends):
    prices = provider("http://127.0.0.1:1/v1", price=f"{{ input = {price}, output = 0.0 }}")
    set_up(
        workspace, cases=30, program=TWO_MODELS % [chat(10, 5, "mock/small"), other], toml="concurrency = 1\n" + prices
    )
    assert evaluate(spend_cap=0.05).status == ends


def test_past_the_limit_a_program_keeps_its_tool_calls():
    spans = [*(span(f"query {number}") for number in range(MOST_STEPS)), span("b", None, tool("book"), 3, 4)]
    give_steps(outcome := Outcome(), Trail(spans=spans, is_cut=True), ProgramConfig(python="app:run"), Config())
    steps = read_steps(outcome.steps)
    assert len(steps) == MOST_STEPS and [step["name"] for step in steps if step["kind"] == "tool"] == ["book"]
