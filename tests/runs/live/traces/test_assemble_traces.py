import json
import subprocess
import sys

import pytest

from gauges.core.errors import Refused
from gauges.core.traces.otlp import decode
from gauges.core.traces.tree import is_root
from runs.live.traces.assemble import assemble
from tests.support.model_server import Answer, ModelServer
from tests.support.paths import ROOT
from tests.support.spans import chat, span, tokens
from tests.support.stand_in import stand_in

APP = ROOT / "tests/support/traced_app.py"


@pytest.fixture(scope="module")
def exported():
    """The spans of the real SDK, with both instrumentation packages around each of the app's two model calls."""
    usage = {"prompt_tokens": 100, "completion_tokens": 5, "prompt_tokens_details": {"cached_tokens": 60}}
    replies = [Answer("draft", usage=usage), Answer("Because 🙂")]
    with stand_in(lambda _: (200, b"")) as server, ModelServer(replies) as model:
        options = ["--endpoint", f"{server.url}/v1/traces", "--header", "Authorization=Bearer t"]
        options += ["--model-url", model.url, "--convention", "genai", "--convention", "openinference"]
        subprocess.run([sys.executable, APP, *options, "Why?"], check=True, timeout=60)
    assert {request.headers["Authorization"] for request in server.requests} == {"Bearer t"}
    return [
        one
        for request in server.requests
        for one in decode(request.body, request.headers["Content-Type"], request.headers["Content-Encoding"])
    ]


@pytest.mark.parametrize(("left_out", "spans"), [("gen_ai.operation.name", 3), ("openinference.span.kind", 3), ("", 5)])
def test_real_instrumentation_gives_the_same_run_under_either_convention_or_both(exported, left_out, spans):
    kept = [one for one in exported if left_out not in one.attributes]
    assert [is_root(one) for one in kept] == [False] * (spans - 1) + [True]
    run = assemble(kept * 2)
    assert run.pop("latency_ms") > 0
    assert run.pop("started_at").endswith("+00:00")
    assert [step["kind"] for step in run.pop("steps")].count("model") == 2
    assert run == {
        "id": exported[0].trace_id,
        "program": "support-bot",
        "scenario": "Q-1",
        "status": "completed",
        "error": None,
        "input": {"messages": [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Why?"}]},
        "output": "Because 🙂",
        "facts": [],
        "meta": None,
        "model": "small",
        "usage": tokens(110, 10, 60),
        "calls": [{"model": "small", "usage": tokens(100, 5, 60)}, {"model": "small", "usage": tokens(10, 5)}],
    }


def test_the_roots_own_input_output_and_times_come_first():
    stated = {"input.value": '{"id": 7}', "input.mime_type": "application/json", "output.value": "007"}
    reply = {"llm.output_messages.0.message.content": "inner"}
    run = assemble([span("call", "root", chat(1, 1) | reply), span("root", None, stated, start=86400, end=86402)])
    assert (run["input"], run["output"]) == ({"id": 7}, "007")
    assert (run["started_at"], run["latency_ms"]) == ("1970-01-02T00:00:00+00:00", 2000)


def test_an_agents_total_is_not_added_to_its_calls_but_stands_in_for_silent_ones():
    agent = span("agent", None, chat(30, 3) | {"gen_ai.operation.name": "invoke_agent"}, 1, 5)
    run = assemble([agent, span("a", "agent", chat(10, 1)), span("b", "agent", chat(20, 2, "large"), 3, 4)])
    assert (run["usage"], run["model"]) == (tokens(30, 3), "large")
    assert [call["model"] for call in run["calls"]] == ["small", "large"]
    assert assemble([agent, span("a", "agent", chat()), span("b", "agent", chat())])["usage"] == tokens(30, 3)


def test_a_call_that_reports_no_tokens_makes_the_total_unknown_unless_it_failed():
    known = [span("root"), span("a", "root", chat(10, 1))]
    assert assemble([*known, span("b", "root", chat())])["usage"] is None
    retried = assemble([*known, span("b", "root", chat(), error="429")])
    assert (retried["status"], retried["usage"]) == ("completed", tokens(10, 1))
    assert assemble([span("root", None, {"evalsite.program": "bot"})])["usage"] is None


def test_an_embedding_is_billed_but_is_not_the_runs_model():
    embedding = chat(7, model="vectors") | {"gen_ai.operation.name": "embeddings"}
    run = assemble([span("root"), span("a", "root", chat(10, 1)), span("b", "root", embedding, 3, 4)])
    assert (run["model"], run["usage"]) == ("small", tokens(17, 1))


def test_cache_counts_left_out_of_the_input_are_added_to_it():
    cache = {"gen_ai.usage.cache_read_input_tokens": 128955, "gen_ai.usage.cache_creation_input_tokens": "1253"}
    assert assemble([span("root", None, chat(5, 1) | cache)])["usage"] == tokens(130213, 1, 128955)


def test_a_failed_root_fails_the_run_and_has_no_output():
    call = span("a", "root", chat(1, 1) | {"gen_ai.completion.0.content": "draft"})
    assert assemble([call, span("root")])["output"] == "draft"
    run = assemble([call, span("root", error="KeyError")])
    assert (run["status"], run["error"], run["output"]) == ("failed", "KeyError", None)


def test_a_tool_call_reads_the_same_under_both_conventions():
    parts = [{"type": "reasoning", "content": "hm"}, {"type": "tool_call", "name": "find", "arguments": {"q": 1}}]
    genai = {"gen_ai.output.messages": json.dumps([{"role": "assistant", "parts": parts}])}
    flat = {
        "llm.output_messages.0.message.role": "assistant",
        "llm.output_messages.0.message.tool_calls.0.tool_call.function.name": "find",
        "llm.output_messages.0.message.tool_calls.0.tool_call.function.arguments": '{"q": 1}',
    }
    expected = {"role": "assistant", "content": None, "tool_calls": [{"name": "find", "arguments": {"q": 1}}]}
    assert [assemble([span("root", None, attributes)])["output"] for attributes in (genai, flat)] == [expected] * 2


def test_flattened_messages_keep_their_order_and_cut_json_stays_text():
    flat = {f"llm.input_messages.{n}.message.content": str(n) for n in (10, 2, 1)}
    run = assemble([span("root", None, flat | {"gen_ai.output.messages": '[{"role": "assi'})])
    assert [message["content"] for message in run["input"]["messages"]] == ["1", "2", "10"]
    assert run["output"] == '[{"role": "assi'


@pytest.mark.parametrize(
    ("attributes", "resource", "program"),
    [
        ({"evalsite.program": "triage"}, {"service.name": "bot", "evalsite.program": "other"}, "triage"),
        ({}, {"service.name": "bot", "evalsite.program": "other"}, "other"),
        ({}, {"service.name": "../my app:v2"}, "my-app-v2"),
        ({}, {}, "unknown_service"),
    ],
)
def test_the_program_gets_a_valid_name(attributes, resource, program):
    assert assemble([span("root", None, attributes | chat(), resource=resource)])["program"] == program


def test_an_orphan_stands_in_for_a_missing_root_and_a_loop_is_refused():
    assert assemble([span("a", "elsewhere", chat(10, 1), 1, 4)])["latency_ms"] == 3000
    with pytest.raises(Refused, match="no span to start from"):
        assemble([span("a", "b"), span("b", "a")])


def says(text):
    return chat(1, 1) | {"input.value": "Why?", "output.value": text}


@pytest.mark.parametrize("parent", [None, "elsewhere"])
def test_a_call_that_starts_after_the_root_has_ended_is_billed_but_is_not_the_answer(parent):
    root, title = span("root", parent, end=5), span("title", "root", says("A title") | chat(1, 1, "tiny"), 6, 7)
    run = assemble([root, span("streamed", "root", says("Because"), 2, 6), title])
    assert (run["output"], run["model"], run["usage"]) == ("Because", "small", tokens(2, 2))
    assert assemble([root, title])["output"] == "A title"


def test_without_a_root_the_last_call_answers():
    assert assemble([span("a", "gone", says("draft")), span("b", "gone", says("final"), 3, 4)])["output"] == "final"


@pytest.mark.parametrize(
    ("stated", "input"),
    [
        ({"args": [], "kwargs": {"city": "Oslo"}}, {"city": "Oslo"}),
        ({"args": [1, 2], "kwargs": {}}, [1, 2]),
        ({"args": [1], "kwargs": {"b": 2}}, {"args": [1], "kwargs": {"b": 2}}),
        ({"inputs": {"q": 1}, "tags": [], "metadata": {}, "kwargs": {"name": "chain"}}, {"q": 1}),
    ],
)
def test_a_workflow_within_a_web_request_speaks_for_its_calls(stated, input):
    said = {"span.kind": "workflow", "entity.input": json.dumps(stated), "entity.output": '"007"'}
    workflow = span("flow", "POST", {f"traceloop.{key}": value for key, value in said.items()}, 2, 8)
    run = assemble([span("POST", end=9), workflow, span("call", "flow", says("draft"), 3, 4)])
    assert (run["input"], run["output"]) == (input, "007")


@pytest.mark.parametrize(
    ("mode", "reply", "result", "output"),
    [("text", "[1]", "[1]", "[1]"), ("native", "[1]", "[1]", [1]), ("tool", None, "42", 42)],
)
def test_a_final_result_has_the_type_that_the_agent_returned(mode, reply, result, output):
    call = says(reply) | {"model_request_parameters": json.dumps({"output_mode": mode})}
    assert assemble([span("agent", None, {"final_result": result}), span("a", "agent", call)])["output"] == output


def test_the_call_that_gives_a_typed_answer_is_no_tool_call():
    reply = [{"role": "assistant", "parts": [{"type": "tool_call", "name": "final_result", "arguments": {"a": 1}}]}]
    call = {"gen_ai.output.messages": json.dumps(reply)}
    call["model_request_parameters"] = json.dumps({"output_tools": [{"name": "final_result"}]})
    assert [step["kind"] for step in assemble([span("a", None, chat(1, 1) | call)])["steps"]] == ["model"]


@pytest.mark.parametrize(
    ("said", "error", "is_captured"),
    [
        ({"gen_ai.output.messages": '[{"role": "assistant", "parts": []}]'}, None, True),
        ({"output.value": ""}, None, True),
        ({"input.value": "Why?"}, "429", True),
        ({"input.value": "Why?"}, None, False),
        ({"gen_ai.output.messages": '[{"role": "assistant", "parts": [{"type": "text"}]}]'}, None, False),
        ({"llm.output_messages.0.message.content": "__REDACTED__"}, None, False),
        ({}, "429", False),
    ],
)
def test_an_empty_answer_is_told_from_one_that_was_not_captured(said, error, is_captured):
    run = assemble([span("call", None, chat(1, 1) | said, error=error)])
    assert not run["output"]
    assert [fact["value"] for fact in run["facts"]] == ([] if is_captured else ["no content captured"])
