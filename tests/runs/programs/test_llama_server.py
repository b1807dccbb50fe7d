"""Against a real `llama-server --metrics` that nothing else is using. It tests the protocol, not judgment."""

import json
import os
import re
from contextlib import contextmanager
from urllib.request import urlopen

import pytest

from gauges.core.config import Config
from gauges.core.decision import Status
from gauges.core.gauge import Argument, GaugeSpec, ViaCoerce, ViaPrompt
from gauges.core.judges.semantic import check_constraints
from gauges.core.record import Record
from gauges.core.usage import Usage
from tests.support.model_judges import judge, with_models
from tests.support.model_server import Answer, ModelServer
from tests.support.programs import run

URL = os.environ.get("EVALSITE_LLAMA_URL")
pytestmark = pytest.mark.skipif(not URL, reason="EVALSITE_LLAMA_URL does not name a llama.cpp server")
RECORD = Record(input={"question": "What is the capital of France?"}, output="Paris.")
SETTINGS = """
default_judge_model = "llama/any"

[providers.llama]
base_url = "URL"
prices.any = { input = 2, cached_input = 0, output = 10 }

[judges.Correct]
params = { question = "string", answer = "string" }
returns = { ok = "bool" }
prompt = "Question: {{ question }} Answer: {{ answer }} Is the answer right?"

[programs.answer]
prompt = "{{ input.question }}"
model = "llama/any"
temperature = 0
max_tokens = 24
"""
GAUGES = """
gauge correct {
  judge via coerce Correct(input.question, output)
}
gauge graded {
  judge via prompt "Question: {{ input.question }} Answer: {{ output }} Is the answer right? Be brief."
}
"""


@pytest.fixture
def config():
    correct = {
        "params": {"question": "string", "answer": "string"},
        "returns": {"ok": "bool", "reason": "string"},
        "prompt": "Question: {{ question }}\nAnswer: {{ answer }}\nIs the answer right? Give a reason of a few words.",
    }
    return Config(default_judge_model="llama/any", providers={"llama": {"base_url": URL}}, judges={"Correct": correct})


def counters():
    with urlopen(URL.removesuffix("/v1") + "/metrics") as response:
        text = response.read().decode()
    names = ("prompt_tokens_total", "tokens_predicted_total")
    return [int(float(re.search(rf"^llamacpp:{name} (\S+)", text, re.MULTILINE)[1])) for name in names]


@contextmanager
def counted_as_the_server_counts():
    before, results = counters(), []
    yield results
    fresh, written = (after - start for start, after in zip(before, counters(), strict=True))
    assert sum(result.usage.input_tokens - result.usage.cached_tokens for result in results) == fresh
    assert sum(result.usage.cached_tokens for result in results) > 0
    assert sum(result.usage.output_tokens for result in results) == written


def test_an_evaluation_stores_the_servers_own_counts(cli):
    questions = [f"What is the capital of {country}?" for country in ("France", "Italy", "Japan")]
    cut_off, beyond_the_context = "Write a long essay on the history of Rome.", "word " * 9000
    cases = [{"question": question} for question in (*questions, cut_off, beyond_the_context)]
    cli.write("cases.json", json.dumps(cases))
    cli.write("evalsite.toml", SETTINGS.replace("URL", URL))
    cli.write("correct.gauges", GAUGES)
    cli("import", "cases.json", "--name", "cases", "--input", "question", code=0)

    before = counters()
    # The seed puts the refused case first. Were it last, a probe would add tokens that no run holds.
    flags = ("--gauge", "correct", "--gauge", "graded", "--spend-cap", 1, "--seed", 0, "--concurrency", 1)
    done = cli("eval", "answer", "--dataset", "cases", *flags)
    fresh, written = (after - start for start, after in zip(before, counters(), strict=True))

    assert done.returncode == 0, done.stderr
    assert re.search(r"^correct .* 2 program errors$", done.stdout, re.MULTILINE), done.stdout
    [context, limit] = sorted(cli.query("select error from runs_run where failed"), key=lambda row: "cut off" in row[0])
    assert "context size" in context[0] and "cut off" in limit[0]
    # A verdict that the model gets wrong in form is a judge error, whose tokens count too.
    counted = "select input_tokens, cached_tokens, output_tokens, spend from {} where input_tokens is not null"
    runs, verdicts = (cli.query(counted.format(table)) for table in ("runs_run", "runs_observation"))
    assert (len(runs), len(verdicts)) == (4, 6)
    read, cached, output, spend = map(sum, zip(*runs, *verdicts, strict=True))
    print(f"The store: {read} read, of which {cached} cached; {output} written. The server: {fresh} and {written}.")
    assert (read - cached, output) == (fresh, written) and cached > 0
    assert spend == pytest.approx((2 * fresh + 10 * written) / 1e6)


def test_a_prompt_program(config):
    program = {"prompt": "{{ input.question }}", "model": "llama/any", "temperature": 0, "max_tokens": 80}
    with counted_as_the_server_counts() as outcomes:
        outcomes += run(None, [RECORD.input] * 2, config, **program)
        outcomes += run(None, [RECORD.input], config, **program, returns={"city": "string"})
    assert [outcome.error for outcome in outcomes] == [None] * 3
    assert "Paris" in outcomes[0].output and list(outcomes[2].output) == ["city"]


@pytest.mark.parametrize(
    "via",
    [
        ViaPrompt("Question: {{ input.question }}\nAnswer: {{ output }}\nIs the answer right? Be brief."),
        ViaCoerce("Correct", (Argument("input.question"), Argument("output"))),
    ],
)
def test_a_model_judge(config, via):
    # This model may score out of 10 when told 0 to 1, and the server holds a schema's bounds only for integers.
    gauge = GaugeSpec("correct", via, timeout=120, range=(0, 10) if isinstance(via, ViaPrompt) else None)
    with counted_as_the_server_counts() as judgments:
        judgments += [judge(gauge, config, RECORD) for _ in range(2)]
    assert [judgment.status for judgment in judgments] == [Status.SCORED] * 2, judgments


def test_constraints(config):
    def check(models):
        listed = ["It names a city.", "It is short."]
        return check_constraints(models, "llama/any", source=None, candidate="Paris.", constraints=listed, timeout=120)

    with counted_as_the_server_counts() as results:
        results += [with_models(config, check) for _ in range(2)]
    assert [len(result.verdicts) for result in results] == [2, 2], results


def test_cache_hits_equal_the_servers_timings():
    """The server has no counter of cached tokens, so a relay notes the timings that come with each reply."""
    expected = []

    def relay(request):
        with urlopen(f"{URL}/chat/completions", json.dumps(request.body).encode()) as response:
            body = json.load(response)
        timings = body["timings"]
        expected.append(Usage(timings["cache_n"] + timings["prompt_n"], timings["predicted_n"], timings["cache_n"]))
        return Answer(body=body)

    with ModelServer(relay) as server:
        config = Config(providers={"llama": {"base_url": server.url}})
        outcomes = run(
            None, ["Peru", "Peru", "Chad"], config, prompt="Describe {{ input }}.", model="llama/any", max_tokens=9
        )
    assert [outcome.usage for outcome in outcomes] == expected
    assert expected[1].cached_tokens > expected[2].cached_tokens > 0
