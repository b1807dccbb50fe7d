import pytest

from gauges.core.config import Config, ProgramConfig
from gauges.core.errors import Refused, Unavailable
from gauges.core.usage import Usage
from runs.programs import prompt
from tests.support.model_server import Answer, ModelServer
from tests.support.programs import freeze, run

PROGRAM = {"prompt": "Tighten: {{ input.text }}", "model": "p/m"}
INPUT = {"text": "{{ input }}"}


def configure(url):
    return Config(providers={"p": {"base_url": url, "concurrency": 9, "prices": {"m": {"input": 1, "output": 4}}}})


def call(reply, inputs=(INPUT,), **declared):
    with ModelServer(reply) as server:
        return server, run(None, inputs, configure(server.url), **PROGRAM | declared)


def test_the_output_is_the_replys_text_and_the_settings_are_recorded():
    server, [outcome] = call("<think>Hm.</think>\nShort.", system="Edit.", temperature=0, extra={"top_k": 3})
    assert [message["content"] for message in server.requests[0].body["messages"]] == ["Edit.", "Tighten: {{ input }}"]
    assert (outcome.output, outcome.model, outcome.settings) == ("Short.", "p/m", {"temperature": 0, "top_k": 3})


def test_returns_makes_the_output_a_typed_object():
    server, [good, bad] = call(['```json\n{"n": 3}\n```', '{"n": "3"}'], [INPUT] * 2, returns={"n": "int"})
    assert server.requests[0].body["response_format"]["json_schema"]["schema"]["properties"] == {
        "n": {"type": "integer"}
    }
    assert good.output == {"n": 3}
    assert "must be of type int" in bad.error and bad.log == '{"n": "3"}'


@pytest.mark.parametrize(
    ("answer", "cause"),
    [(Answer("Sho", finish_reason="length"), "cut off"), (Answer(None, refusal="No."), "refused"), (" ", "empty")],
)
def test_an_unusable_reply_is_a_program_error_whose_tokens_count(answer, cause):
    _, [outcome] = call(answer)
    assert cause in outcome.error
    assert (outcome.output, outcome.usage, outcome.spend) == (None, Usage(10, 5), pytest.approx(30e-6))


def test_an_input_without_the_field_calls_no_model():
    server, [outcome] = call("ok", [{}])
    assert "input.text" in outcome.error and server.requests == []


def test_it_holds_to_its_own_concurrency():
    server, _ = call(Answer(delay=0.05), [INPUT] * 6, concurrency=2)
    assert len(server.requests) == 6 and server.peak <= 2


def test_an_outage_stops_the_cases_that_wait():
    server, results = call(Answer("no", status=401), [INPUT] * 9)
    assert all(isinstance(result, Unavailable) for result in results) and len(server.requests) == 1


@pytest.mark.parametrize(
    ("declared", "cause"),
    [
        ({"prompt": "{{ reference.answer }}"}, "only its input"),
        ({"system": "{{ meta }}"}, "only its input"),
        ({"model": None}, "needs model"),
        ({"model": "q/m"}, "providers.q"),
    ],
)
def test_a_bad_declaration_is_refused(declared, cause):
    with pytest.raises(Refused, match=cause):
        freeze(None, configure("http://localhost/v1"), **PROGRAM | declared)


def test_its_paths_include_the_system_messages():
    assert prompt.paths(ProgramConfig(**PROGRAM, system="{{ input.role }}")) == ("input.role", "input.text")
