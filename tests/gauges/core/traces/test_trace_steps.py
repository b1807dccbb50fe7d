import json
from dataclasses import replace

from gauges.core.conversations import turns_of
from gauges.core.jsontext import dumps, loads
from gauges.core.stated_steps import read_steps, read_stored_steps
from gauges.core.traces.steps import steps_of
from tests.support.spans import chat, span, tokens, tool

QUESTION = {"role": "user", "parts": [{"type": "text", "content": "Book it"}]}


def calling(*calls):
    parts = [{"type": "tool_call", "id": id, "name": name, "arguments": arguments} for id, name, arguments in calls]
    return {"role": "assistant", "parts": parts}


def result(id, response):
    return {"role": "tool", "parts": [{"type": "tool_call_response", "id": id, "response": response}]}


def exchange(asked, reply):
    return chat(1, 1) | {"gen_ai.input.messages": json.dumps(asked), "gen_ai.output.messages": json.dumps([reply])}


def booking():
    """The model calls two tools at once, hears their results in the other order, and answers."""
    calls = calling(("c1", "find", {"city": "Oslo"}), ("c2", "book", {"seat": 4}))
    heard = [QUESTION, calls, result("c2", "Error: full"), result("c1", "SK1")]
    done = {"role": "assistant", "parts": [{"type": "text", "content": "Booked"}]}
    return [
        span("root", end=9),
        span("ask", "root", exchange([QUESTION], calls), 1, 2),
        span("answer", "root", exchange(heard, done), 6, 7),
    ]


def tools_of(spans):
    steps = [step for step in steps_of(spans) if step["kind"] == "tool"]
    return [(step["name"], step["input"], step["output"], step["error"]) for step in steps]


def test_spans_become_steps_in_order_of_start_that_a_sender_could_have_stated():
    failed = span("execute_tool book", "root", tool("book", {"seat": 4}, id="c2"), 4, 5, error="SoldOut")
    steps = steps_of([failed, *reversed(booking()), failed])
    assert [(step["id"], step["parent"], step["kind"], step["name"]) for step in steps] == [
        ("root", None, "other", "root"),
        ("ask", "root", "model", "ask"),
        ("ask.1", "ask", "tool", "find"),
        ("execute_tool book", "root", "tool", "book"),
        ("answer", "root", "model", "answer"),
    ]
    assert (steps[3]["started_at"], steps[3]["latency_ms"]) == ("1970-01-01T00:00:04+00:00", 1000)
    assert (steps[3]["input"], steps[3]["error"]) == ({"seat": 4}, "SoldOut")
    assert [call.result for call in turns_of(steps[4]["input"])[1].calls] == ["SK1", "Error: full"]
    assert turns_of(steps[4]["output"])[0].text == "Booked"
    assert read_steps(steps) == steps
    assert steps_of([]) == []


def test_a_tool_call_is_one_step_whether_messages_show_it_or_spans_or_both():
    found, full = ("find", {"city": "Oslo"}, "SK1", None), ("book", {"seat": 4}, "Error: full", "Error: full")
    assert tools_of(booking()) == [found, full]
    bare = [span("f", "root", tool("find"), 3, 4), span("b", "root", tool("book"), 4, 5)]
    assert tools_of(booking() + bare) == [found, full]
    twice = span("inner", "f", {"openinference.span.kind": "TOOL", "tool.name": "find"}, 3, 4)
    assert tools_of([*booking(), *bare, twice]) == [found, full]
    renamed = span("f", "root", tool("Finder", {"q": 1}, "SK1"), 3, 4)
    assert tools_of([*booking(), renamed, bare[1]]) == [("Finder", {"q": 1}, "SK1", None), full]
    assert tools_of(booking()[:2]) == [("find", {"city": "Oslo"}, None, None), ("book", {"seat": 4}, None, None)]


def test_the_calls_in_a_conversations_history_are_not_steps():
    assert tools_of([booking()[2]]) == []


def test_tokens_that_nested_spans_report_are_on_one_step():
    agent = span("agent", None, chat(30, 3) | {"gen_ai.operation.name": "invoke_agent"}, 1, 9)
    calls = [span("outer", "agent", chat(10, 1)), span("inner", "outer", chat()), span("b", "agent", chat(20, 2), 3, 4)]
    assert [(step["kind"], step["model"], step["usage"]) for step in steps_of([agent, *calls])] == [
        ("other", None, None),
        ("other", None, None),
        ("model", "small", tokens(10, 1)),
        ("model", "small", tokens(20, 2)),
    ]


def test_retrieved_passages_are_a_ranked_list():
    flat = {"openinference.span.kind": "RETRIEVER", "input.value": "refunds"}
    flat |= {"retrieval.documents.10.document.content": "Later", "retrieval.documents.2.document.id": "a"}
    flat |= {"retrieval.documents.2.document.score": 0.9, "retrieval.documents.2.document.metadata": '{"page": 3}'}
    whole = {"gen_ai.operation.name": "retrieval", "gen_ai.retrieval.query.text": "refunds"}
    whole["gen_ai.retrieval.documents"] = '[{"id": "a", "score": 0.9, "metadata": {"page": 3}}, {"content": "Later"}]'
    for attributes in (flat, whole):
        [step] = steps_of([span("search", "elsewhere", attributes)])
        assert (step["kind"], step["parent"], step["input"]) == ("retrieval", None, "refunds")
        assert step["output"] == [
            {"id": "a", "text": None, "score": 0.9, "meta": {"page": 3}},
            {"id": None, "text": "Later", "score": None, "meta": None},
        ]


def test_the_steps_of_odd_spans_are_read_back_as_a_bundle_reads_them():
    calls = calling(("c", "", {}), ("c", "x" * 900, {}), ("c", "\ud83d", {}))
    heard = [QUESTION, calls, *(result("c", said) for said in ("Error: \ud83d", {"type": "error-text", "value": ""}))]
    spans = [
        replace(span("empty"), name=""),
        replace(span("long", "nowhere"), name="n" * 900),
        span("twice", "empty"),
        span("twice", "long", chat(1, None, "m" * 900) | {"gen_ai.usage.cache_read.input_tokens": 5}),
        span("ages", end=10**10),
        span("backwards", start=2, end=1),
        span("timeless", start=0, end=0),
        span("own parent", "own parent"),
        span("ask", "empty", exchange([QUESTION], calls)),
        span("hear", "empty", exchange(heard, QUESTION), 3, 4),
    ]
    steps = steps_of(spans)
    assert read_stored_steps(loads(dumps(steps))) == steps
    assert [len(step["name"]) for step in steps if step["kind"] == "tool"][:2] == [len("tool"), 500]
    assert [step["id"] for step in steps].count("twice") == 1
