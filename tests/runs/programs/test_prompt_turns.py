"""A prompt program that sends a conversation and offers tools."""

import json
import tomllib

import pytest

from gauges.core.config import Config, ProgramConfig
from gauges.core.config_file import program_toml
from gauges.core.errors import Refused
from runs.models import Program
from tests.support.commands import provider
from tests.support.model_server import Answer, ModelServer
from tests.support.pages import words
from tests.support.programs import freeze, run

SCHEMA = {"type": "object", "properties": {"seat": {"enum": ["1A", None], "default": None}}}
BOOK = {"name": "book", "description": "Books a seat.", "parameters": SCHEMA}
OFFERED = [{"type": "function", "function": BOOK}]
CALL = {"id": "c1", "type": "function", "function": {"name": "book", "arguments": '{"seat": "1A"}'}}
CALLING = {"role": "assistant", "content": None, "tool_calls": [CALL]}
SYSTEM, ASKED = {"role": "system", "content": "Be brief."}, {"role": "user", "content": "Book {{ input }}."}
OPENAI = [SYSTEM, ASKED, CALLING, {"role": "tool", "tool_call_id": "c1", "content": "Full"}]
ANTHROPIC = {
    "system": "Be brief.",
    "messages": [
        {"role": "user", "content": [{"type": "text", "text": ASKED["content"]}]},
        {"role": "assistant", "content": [{"type": "tool_use", "id": "c1", "name": "book", "input": {"seat": "1A"}}]},
        {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "c1", "content": "Full"}]},
    ],
}
GENAI = [
    {"role": "system", "parts": [{"type": "text", "content": "Be brief."}]},
    {"role": "user", "parts": [{"type": "text", "content": ASKED["content"]}]},
    {"role": "assistant", "parts": [{"type": "tool_call", "id": "c1", "name": "book", "arguments": {"seat": "1A"}}]},
    {"role": "tool", "parts": [{"type": "tool_call_response", "id": "c1", "response": "Full"}]},
]
USAGE = {"prompt_tokens": 10, "completion_tokens": 5}
CALLS = Answer(body={"choices": [{"message": CALLING, "finish_reason": "tool_calls"}], "usage": USAGE})


def configure(url):
    return Config(providers={"p": {"base_url": url, "concurrency": 1, "prices": {"m": {"input": 1, "output": 4}}}})


def call(reply, inputs, **declared):
    with ModelServer(reply) as server:
        outcomes = run(None, inputs, configure(server.url), **{"model": "p/m", "messages": "input.chat"} | declared)
    return [request.body for request in server.requests], outcomes


def test_a_conversation_of_any_shape_is_sent_as_the_same_turns():
    bodies, outcomes = call("Sorry.", [{"chat": chat} for chat in (OPENAI, ANTHROPIC, GENAI, json.dumps(OPENAI))])
    assert bodies == [{"model": "m", "messages": OPENAI}] * 4
    assert [(outcome.output, outcome.steps) for outcome in outcomes] == [("Sorry.", None)] * 4


def test_the_programs_system_message_replaces_the_conversations_and_its_prompt_comes_last():
    [body], _ = call("ok", [{"chat": [SYSTEM, ASKED], "seat": "1A"}], system="Be kind.", prompt="{{ input.seat }}")
    assert body["messages"] == [{"role": "system", "content": "Be kind."}, ASKED, {"role": "user", "content": "1A"}]


def test_a_result_that_is_marked_as_failed_says_so_to_the_model():
    def anthropic(said):
        result = {"type": "tool_result", "tool_use_id": "c1", "content": said, "is_error": True}
        return [*ANTHROPIC["messages"][:2], {"role": "user", "content": [result]}]

    chats = [anthropic("locked"), anthropic("Error: locked"), [*OPENAI[:3], OPENAI[3] | {"is_error": True}]]
    bodies, _ = call("ok", [{"chat": chat} for chat in chats])
    assert [body["messages"][-1]["content"] for body in bodies] == ["Error: locked", "Error: locked", "Error: Full"]


def test_an_image_is_sent_as_one():
    image = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "AAAA"}}
    [body], _ = call("ok", [{"chat": [{"role": "user", "content": [image]}]}])
    assert body["messages"][0]["content"] == [{"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}]


def test_a_conversation_that_cannot_be_sent_is_a_program_error_and_calls_no_model():
    bodies, outcomes = call("ok", [{}, {"chat": "Hello"}, {"chat": []}, {"chat": OPENAI[:3]}, {"chat": OPENAI[3:]}])
    causes = ["does not have", "no list of messages", "no message", "book without its result", "answers no call"]
    assert bodies == []
    assert all(cause in each.error and "input.chat" in each.error for cause, each in zip(causes, outcomes, strict=True))


def test_tools_of_any_shape_are_offered_and_their_calls_are_steps():
    named = {"name": "book", "description": "Books a seat."}
    shapes = [OFFERED, [BOOK], [named | {"input_schema": SCHEMA}], [named | {"inputSchema": SCHEMA}]]
    inputs = [{"chat": [ASKED], "tools": tools} for tools in shapes]
    bodies, (calling, talking, *_) = call([CALLS, "Which seat?"], inputs, tools="input.tools")

    assert [body["tools"] for body in bodies] == [OFFERED] * 4
    model, tool = calling.steps
    assert (calling.error, calling.output, calling.step_spend) == (None, CALLING, {"1": pytest.approx(30e-6)})
    assert (model["kind"], model["input"], model["usage"]["input_tokens"]) == ("model", {"messages": [ASKED]}, 10)
    assert (tool["kind"], tool["parent"], tool["name"], tool["input"]) == ("tool", "1", "book", {"seat": "1A"})
    assert (talking.output, [step["kind"] for step in talking.steps]) == ("Which seat?", ["model"])


def test_a_program_without_the_new_keys_sends_and_reads_what_it_did():
    declared = {"messages": None, "prompt": "{{ input.chat }}", "extra": {"tools": OFFERED}}
    [body], [outcome] = call(CALLS, [{"chat": [ASKED]}], **declared)
    assert body == {"tools": OFFERED, "model": "m", "messages": [{"role": "user", "content": json.dumps([ASKED])}]}
    assert "empty" in outcome.error and outcome.steps is None


@pytest.mark.parametrize(
    ("declared", "cause"),
    [
        ({"messages": "reference.chat"}, "a path into the input"),
        ({"messages": "{{ input.chat }}"}, "without braces"),
        ({"tools": []}, "tools is empty"),
        ({"tools": [BOOK, BOOK]}, "two tools named book"),
        ({"tools": [{"name": "book a seat"}]}, "letters, digits"),
        ({"tools": [BOOK], "extra": {"tools": []}}, "extra cannot set tools"),
    ],
)
def test_a_bad_declaration_is_refused(declared, cause):
    with pytest.raises(Refused, match=cause):
        freeze(None, configure("http://localhost/v1"), **{"model": "p/m", "messages": "input.chat"} | declared)


def test_the_form_and_the_route_declare_one_program_whose_calls_are_judged(client, command):
    stated = {"name": "agent", "model": "mock/small", "messages": "input.chat"}
    metric = '[metrics.calls.v1]\ncandidate = "output"\nreference = "reference.calls"\nweights = { tool_calls = 1 }\n'
    cases = [{"chat": [ASKED], "calls": [{"name": "book", "arguments": {"seat": seat}}]} for seat in ("1A", "2B")]
    with ModelServer(CALLS) as server:
        command.write("evalsite.toml", metric + provider(server))
        command.write("cases.jsonl", "\n".join(map(json.dumps, cases)))
        command("import", "cases.jsonl", "--name", "cases", "--input", "chat", "--reference", "calls")
        assert "not JSON" in words(client.post("/new/program/", stated | {"tools": "[{"}))
        assert "or name a conversation" in words(client.post("/new/program/", stated | {"messages": ""}))
        shown = client.post("/new/program/", stated | {"tools": json.dumps([BOOK])}, follow=True)
        assert client.post("/api/v1/programs", stated | {"tools": [BOOK]}, "application/json").status_code == 201
        assert "Books a seat." in words(client.get("/programs/agent/edit/"))
        result = json.loads(command("eval", "agent", "--dataset", "cases", "--metric", "calls@v1", "--json").stdout)

    assert Program.objects.get(name="agent").versions.count() == 1 and '"default": null' in words(shown)
    assert [request.body["tools"] for request in server.requests] == [OFFERED] * 2
    assert result["gauges"]["calls@v1"]["mean"] == 0.5


def test_no_tool_errors_warns_that_no_tool_is_run_and_fails_broken_arguments(command):
    broken = CALLING | {"tool_calls": [CALL | {"function": {"name": "book", "arguments": '{"seat": "1'}}]}
    replies = [CALLS, Answer(body={"choices": [{"message": broken, "finish_reason": "tool_calls"}]})]
    declared = '[metrics.clean.v1]\nweights = { no_tool_errors = 1 }\n[programs.agent]\nmodel = "mock/small"\n'
    declared += f"messages = 'input.chat'\ntools = '{json.dumps([BOOK])}'\n"
    with ModelServer(replies) as server:
        command.write("evalsite.toml", declared + provider(server))
        command.write("cases.jsonl", "\n".join(json.dumps({"id": id, "chat": [ASKED]}) for id in "ab"))
        command("import", "cases.jsonl", "--name", "cases", "--input", "chat")
        ran = command("eval", "agent", "--dataset", "cases", "--metric", "clean@v1", "--json")
    assert json.loads(ran.stdout)["gauges"]["clean@v1"]["mean"] == 0.5
    assert "cannot see a tool fail" in ran.stderr


def test_the_declaration_that_a_page_offers_for_evalsite_toml_is_the_same_program():
    tools = [BOOK | {"description": "'''' \\ \x7f \r\n é"}]
    declared = {"model": "p/m", "messages": "input.chat", "tools": tools, "extra": {"tool_choice": "required"}}
    copied = tomllib.loads(program_toml("a.b", declared))["programs"]["a.b"]
    assert ProgramConfig(**copied).model_dump(exclude_defaults=True) == declared
