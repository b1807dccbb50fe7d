import gzip
import json

import pytest

from gauges.core.conversations import turns_of
from gauges.core.metrics.text import Text
from gauges.core.record import Record
from gauges.core.stated_steps import read_steps
from gauges.core.steps import conversation_steps, tool_calls, with_calls_of
from tests.support.needs import public_data

ASKED = {"role": "user", "content": "Book Oslo"}
DONE = {"role": "assistant", "content": "Booked"}
CITY, SEAT = {"city": "Oslo"}, {"seat": 4}


def function(id, name, arguments):
    return {"id": id, "type": "function", "function": {"name": name, "arguments": json.dumps(arguments)}}


def parts(role, *listed, key="content"):
    return {"role": role, key: list(listed)}


# Two calls at once, whose results come in the other order. The second call fails.
SHAPES = {
    "openai": [
        {
            "role": "assistant",
            "content": None,
            "tool_calls": [function("a", "find", CITY), function("b", "book", SEAT)],
        },
        {"role": "tool", "tool_call_id": "b", "content": "Error: full"},
        {"role": "tool", "tool_call_id": "a", "content": "SK1"},
    ],
    "responses": [
        {"type": "function_call", "id": "fc1", "call_id": "a", "name": "find", "arguments": json.dumps(CITY)},
        {"type": "function_call", "id": "fc2", "call_id": "b", "name": "book", "arguments": json.dumps(SEAT)},
        {"type": "function_call_output", "call_id": "b", "output": "Error: full"},
        {"type": "function_call_output", "call_id": "a", "output": "SK1"},
    ],
    "anthropic": [
        parts(
            "assistant",
            {"type": "thinking", "thinking": "hm"},
            {"type": "tool_use", "id": "a", "name": "find", "input": CITY},
            {"type": "tool_use", "id": "b", "name": "book", "input": SEAT},
        ),
        parts(
            "user",
            {"type": "tool_result", "tool_use_id": "b", "content": "Error: full", "is_error": True},
            {"type": "tool_result", "tool_use_id": "a", "content": [{"type": "text", "text": "SK1"}]},
        ),
    ],
    "genai": [
        parts(
            "assistant",
            {"type": "tool_call", "id": "a", "name": "find", "arguments": CITY},
            {"type": "tool_call", "id": "b", "name": "book", "arguments": SEAT},
            key="parts",
        ),
        parts("tool", {"type": "tool_call_response", "id": "b", "response": "Error: full"}, key="parts"),
        parts("tool", {"type": "tool_call_response", "id": "a", "response": "SK1"}, key="parts"),
    ],
    "langchain": [
        {"type": "ai", "content": "", "tool_calls": [{"id": "a", "name": "find", "args": CITY}]},
        {"type": "ai", "content": "", "tool_calls": [{"id": "b", "name": "book", "args": SEAT}]},
        {"type": "tool", "id": "m1", "tool_call_id": "b", "content": "Error: full", "status": "error"},
        {"type": "tool", "id": "m2", "tool_call_id": "a", "content": "SK1", "status": "success"},
    ],
    "no ids": [
        {"role": "assistant", "tool_calls": [{"name": "find", "arguments": CITY}, {"name": "book", "arguments": SEAT}]},
        {"role": "tool", "name": "book", "content": "Error: full"},
        {"role": "tool", "content": "SK1"},
    ],
}


def calls(output, input=None):
    found = tool_calls(conversation_steps(output, input))
    return [(step["name"], step["input"], step["output"], step["error"]) for step in found]


@pytest.mark.parametrize("shape", SHAPES)
def test_each_call_is_paired_with_its_result(shape):
    messages = [ASKED, *SHAPES[shape], DONE]
    expected = [("find", CITY, "SK1", None), ("book", SEAT, "Error: full", "Error: full")]
    assert calls(messages) == calls({"messages": messages, "reward": 1}) == expected
    assert [(turn.role, turn.text) for turn in turns_of(messages) if not turn.calls] == [
        ("user", "Book Oslo"),
        ("assistant", "Booked"),
    ]


def test_a_recurring_id_answers_its_latest_call_and_no_call_is_answered_twice():
    made = [function("a", "one", {}), function("a", "two", {}), function("b", "three", {}), {"name": "four"}]
    told = [{"role": "tool", "tool_call_id": id, "content": str(at)} for at, id in enumerate(["a", None, "a", None])]
    found = calls([{"role": "assistant", "tool_calls": made}, *told])
    assert [(name, result) for name, _, result, _ in found] == [
        ("one", "1"),
        ("two", "0"),
        ("three", "3"),
        ("four", "2"),
    ]


def test_only_a_metric_that_compares_values_reads_json_text_of_any_depth():
    deep = "[" * 150 + "]" * 150
    assert calls({"role": "assistant", "tool_calls": [{"name": "a", "arguments": deep}]})[0][1] == deep
    assert Text(f"\xa0{deep}", 2).data == json.loads(deep)


def test_a_whole_response_of_openais_is_one_reply_with_its_calls():
    choices = [{"index": 0, "message": SHAPES["openai"][0] | {"content": "On it"}}, {"index": 1, "message": DONE}]
    items = [
        {"type": "reasoning", "content": [], "summary": [{"type": "summary_text", "text": "hm"}]},
        {"type": "mcp_list_tools", "id": "l", "tools": []},
        {"type": "web_search_call", "id": "w", "action": {"query": "Oslo"}, "status": "completed"},
        {"type": "mcp_call", "id": "m", "name": "pay", "arguments": "{}", "error": {"message": "declined"}},
        {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "On it"}]},
        *SHAPES["responses"][:2],
    ]
    completion, response = {"object": "chat.completion", "choices": choices}, {"object": "response", "output": items}
    asked = [("find", CITY, None, None), ("book", SEAT, None, None)]
    assert calls(completion) == asked
    assert calls(response) == [("web_search", {"query": "Oslo"}, None, None), ("pay", {}, None, "declined"), *asked]
    assert [[(turn.text, turn.thinking) for turn in turns_of(each)] for each in (completion, response)] == [
        [("On it", "")],
        [("On it", "hm")],
    ]
    assert turns_of({"choices": ["a", "b"]}) is turns_of({"output": items}) is None


def test_a_history_that_the_input_gave_is_not_the_runs_own():
    history, reply = [ASKED, *SHAPES["openai"]], {"role": "assistant", "tool_calls": [function("a", "pay", {})]}
    assert calls([*history, reply], {"messages": history}) == calls(reply) == [("pay", {}, None, None)]
    assert len(calls(history, history)) == 2
    system, with_ids = {"role": "system", "content": "Be brief"}, [{"id": "m"} | each for each in history]
    for output, input in [
        ([system, *history, reply], {"messages": history}),
        ([*history, reply], [system, *history]),
        ([*with_ids, reply], {"messages": history}),
        ([*history, DONE, ASKED, reply], {"history": [*history, DONE], "question": "Book Oslo"}),
    ]:
        assert calls(output, input) == [("pay", {}, None, None)]
    assert len(calls([*history, reply], [ASKED | {"content": "Book Rome"}, *SHAPES["openai"]])) == 3


def test_steps_without_a_tool_call_do_not_hide_those_of_the_conversation():
    def steps(*stated):
        found = with_calls_of(read_steps(list(stated)), [ASKED, *SHAPES["openai"], DONE], None)
        return [(step["name"], step["error"]) for step in read_steps(found)]

    assert steps({"name": "GET"}, {"name": "POST"}) == [
        ("GET", None),
        ("POST", None),
        ("find", None),
        ("book", "Error: full"),
    ]
    assert steps({"name": "book", "kind": "tool"}) == [("book", None)]


@pytest.mark.parametrize(
    ("result", "error"),
    [
        ('{"error": {"message": "full"}}', "full"),
        ("KeyError: 'x'", "KeyError: 'x'"),
        ('{"error": null, "seat": 4}', None),
        ("Error rates fell in May", None),
        ("No error: all is well", None),
    ],
)
def test_a_result_says_in_its_own_words_that_it_failed(result, error):
    asked = {"role": "assistant", "tool_calls": [function("a", "book", {})]}
    assert calls([asked, {"role": "tool", "tool_call_id": "a", "content": result}])[0][3] == error


@pytest.mark.parametrize(
    "value",
    ["hi", [], {}, {"messages": ["hi"]}, [{"role": "admin", "content": "x"}], [{"role": "user", "name": "x"}], [[]]],
)
def test_other_values_are_no_conversation(value):
    assert turns_of(value) is None and Record(output=value).steps == []


def test_odd_messages_are_read_without_a_crash():
    odd = [None, 1, "x", [], [1], {}, {"type": []}, [{"type": "text"}], [{"type": {}}], {"function": 3}, [{"id": []}]]
    for key in ("content", "parts", "tool_calls", "function_call", "tool_call_id", "name", "error", "reasoning"):
        for value in odd:
            messages = [{"role": role, "content": "x", key: value} for role in ("assistant", "tool")]
            assert conversation_steps(messages)[0]["kind"] == "model"


def test_tau_benchs_calls_all_get_their_own_results():
    runs = json.loads(gzip.decompress((public_data() / "tau-bench/gpt-4o-airline.json.gz").read_bytes()))
    found = [call for run in runs for call in calls(run["traj"])]
    results = [(each["name"], each["content"]) for run in runs for each in run["traj"] if each["role"] == "tool"]
    assert len(found) == 1164 and [(name, result) for name, _, result, _ in found] == results


def test_the_whole_record_that_a_prompt_is_given_has_no_steps():
    record = Record(output=[ASKED, *SHAPES["openai"]])
    assert list(record.at("record")) == [
        "scenario",
        "status",
        "input",
        "output",
        "reference",
        "meta",
        "facts",
        "inputs",
    ]
    assert (
        record.at("steps.1.name") == record.at("record.steps.1.name") == record.to_json()["steps"][1]["name"] == "find"
    )


@pytest.mark.parametrize(
    ("steps", "cause"),
    [
        ({"name": "a"}, "must be a list"),
        (["a"], "steps.0 must be an object"),
        ([{"kind": "tool"}], "steps.0.name"),
        ([{"name": "a", "kind": "llm"}], "steps.0.kind.*'model'"),
        ([{"tool": "a"}], "steps.0.tool: a step has only id, parent"),
        ([{"name": "a", "usage": {"input_tokens": -1}}], "steps.0.usage.input_tokens"),
        ([{"name": "a", "id": 1}, {"name": "b", "id": "1"}], "steps.1 has the id '1'"),
        ([{"name": "a", "parent": "x"}], "steps.0.parent is 'x'"),
        ([{"name": "a", "parent": 2}, {"name": "b", "parent": 1}], "circle"),
        ([{}] * 10_001, "at most 10,000 steps"),
    ],
)
def test_bad_steps_are_refused_by_their_place(steps, cause):
    with pytest.raises(ValueError, match=cause):
        read_steps(steps)
