"""Vendors disagree on what each count includes. Every billed token is to be counted once."""

import pytest

from gauges.core.config import Config
from gauges.core.providers.usage import read_usage
from gauges.core.traces import conventions
from gauges.core.usage import Usage
from tests.support.model_server import Answer, ModelServer
from tests.support.programs import run

GEMINI = {"prompt_tokens": 20, "completion_tokens": 424, "total_tokens": 1016}


def chat(prompt, completion, total, **more):
    return {"prompt_tokens": prompt, "completion_tokens": completion, "total_tokens": total, **more}


def langchain(read, written, total, **details):
    return {"input_tokens": read, "output_tokens": written, "total_tokens": total, "input_token_details": details}


def bedrock(read, written, total, **more):
    return {"inputTokens": read, "outputTokens": written, "totalTokens": total, **more}


SHAPES = {
    "Gemini's thinking": (GEMINI, Usage(20, 996)),
    "thinking and a cache": (chat(900, 40, 1000, prompt_tokens_details={"cached_tokens": 800}), Usage(900, 100, 800)),
    "nothing but thinking": ({"prompt_tokens": 20, "total_tokens": 119}, Usage(20, 99)),
    "OpenAI's reasoning": (chat(20, 500, 520, completion_tokens_details={"reasoning_tokens": 448}), Usage(20, 500)),
    "a total that is too small": (chat(20, 5, 0), Usage(20, 5)),
    "a total without the input": ({"completion_tokens": 5, "total_tokens": 90}, Usage(None, 5)),
    "no word of the output": ({"prompt_tokens": 20, "total_tokens": 20}, Usage(20, None)),
    "a gateway's cache, in the total alone": (
        chat(500, 7, 837, cache_read_input_tokens=300, cache_creation_input_tokens=30),
        Usage(830, 7, 300),
    ),
    "a gateway's cache writes, in the total alone": (
        chat(310, 7, 347, cache_read_input_tokens=300, cache_creation_input_tokens=30),
        Usage(340, 7, 300),
    ),
    "Anthropic's with a total": (
        {"input_tokens": 5, "output_tokens": 7, "cache_read_input_tokens": 300, "total_tokens": 312},
        Usage(305, 7, 300),
    ),
    "LangChain": (langchain(350, 240, 590, audio=10, cache_creation=200, cache_read=100), Usage(350, 240, 100)),
    "LangChain without a cache": (langchain(350, 240, 590), Usage(350, 240)),
    "LangChain with Bedrock's input": (langchain(500, 7, 837, cache_read=300, cache_creation=30), Usage(830, 7, 300)),
    "LangChain with Anthropic's input": (langchain(5, 7, 12, cache_read=300, cache_creation=30), Usage(335, 7, 300)),
    "Bedrock": (bedrock(30, 628, 658), Usage(30, 628)),
    "Bedrock's cache": (bedrock(4, 9, 1263, cacheReadInputTokens=1200, cacheWriteInputTokens=50), Usage(1254, 9, 1200)),
    "Bedrock's cache under both its names": (
        bedrock(4, 9, 1213, cacheReadInputTokens=1200, cacheReadInputTokenCount=1200),
        Usage(1204, 9, 1200),
    ),
    "Bedrock's total alone": ({"totalTokens": 9}, None),
}


@pytest.mark.parametrize(("raw", "expected"), SHAPES.values(), ids=SHAPES)
def test_each_token_is_counted_once(raw, expected):
    assert read_usage(raw) == expected


@pytest.mark.parametrize(
    "odd", [{"total_tokens": "many"}, {"input_token_details": 4}, {"input_token_details": {"cache_read": -1}}]
)
def test_a_senseless_total_or_detail_does_not_lose_the_counts(odd):
    assert read_usage({"input_tokens": 9, "output_tokens": 2} | odd) == Usage(9, 2)


@pytest.mark.parametrize("field", ["inputTokens", "outputTokens", "cacheReadInputTokens", "cacheWriteInputTokens"])
def test_a_senseless_count_of_bedrocks_is_named(field):
    with pytest.raises(ValueError, match=field):
        read_usage(bedrock(4, 9, 13) | {field: -1})


def test_thinking_is_charged_as_output():
    with ModelServer(Answer("Paris", usage=GEMINI)) as server:
        config = Config(providers={"p": {"base_url": server.url, "prices": {"flash": {"input": 0.3, "output": 2.5}}}})
        [outcome] = run(None, ["France"], config, prompt="{{ input }}", model="p/flash")
    assert outcome.spend == pytest.approx(0.002496)


def test_a_span_counts_geminis_thinking_too():
    counts = {"prompt": 20, "completion": 424, "total": 1016}
    assert conventions.usage({f"llm.token_count.{name}": count for name, count in counts.items()}).output_tokens == 996
