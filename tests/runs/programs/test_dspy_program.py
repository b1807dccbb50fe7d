"""A real DSPy module against the mock. EVALSITE_DSPY_PYTHON names a Python that has DSPy."""

import os
import subprocess

import pytest

from gauges.core.config import Config
from gauges.core.errors import Unavailable
from gauges.core.usage import Usage
from tests.support.evaluating import edit, evaluate, set_up
from tests.support.model_server import Answer, ModelServer, refusing_url
from tests.support.needs import missing
from tests.support.programs import freeze, run

PYTHON = os.environ.get("EVALSITE_DSPY_PYTHON")

APP = """
import os, dspy

server = {"api_base": os.environ["URL"], "api_key": "sk-in-source", "num_retries": 0, "model_type": "chat"}
lm = dspy.LM("openai/small", temperature=0.3, max_tokens=99, **server)
dspy.configure(lm=lm, track_usage=True)
dspy.configure_cache(enable_disk_cache=False, enable_memory_cache=True)

class Twice(dspy.Module):
    def __init__(self, state=None):
        self.step = dspy.Predict("question -> answer", top_p=0.5)
        if state:
            self.load(state)

    def forward(self, question):
        self.step(question=question)
        return self.step(question=question)

class Later(dspy.Module):
    def __init__(self):
        self.step = dspy.Predict("question -> answer")

    async def aforward(self, question):
        return await self.step.acall(question=question)
"""
SAVE = """
import app, dspy
module = app.Twice()
module.step.demos = [dspy.Example(question="A saved demo", answer="x")]
module.save("state.json")
"""
QUESTION = {"question": "Why?"}


def numbered(request):
    usage = {"prompt_tokens": 100, "completion_tokens": 7, "prompt_tokens_details": {"cached_tokens": 40}}
    # DSPy's default format differs between versions.
    form = "<answer>\n{}\n</answer>" if "<answer>" in request.text else "[[ ## answer ## ]]\n{}\n[[ ## completed ## ]]"
    return Answer(form.format(f"reply {request.number}"), usage=usage)


@pytest.fixture
def call(tmp_path, monkeypatch):
    if not PYTHON:
        missing("EVALSITE_DSPY_PYTHON does not name a Python that has DSPy")
    monkeypatch.setenv("LITELLM_LOCAL_MODEL_COST_MAP", "true")
    monkeypatch.setenv("DSPY_CACHEDIR", str(tmp_path / ".cache"))
    (tmp_path / "app.py").write_text(APP)

    def call(url, inputs, python="app:Twice", **options):
        monkeypatch.setenv("URL", url)
        prices = {"small": {"input": 1, "cached_input": 0.5, "output": 4}}
        config = Config(providers={"p": {"base_url": url, "prices": prices}})
        return run(tmp_path, inputs, config, python=python, interpreter=PYTHON, provider="p", **options)

    return call


@pytest.mark.parametrize("concurrency", [1, 3])
def test_usage_and_settings_are_captured_and_the_cache_is_off(call, concurrency):
    with ModelServer(numbered) as server:
        outcomes = call(server.url, [QUESTION] * 3, concurrency=concurrency)
    assert len(server.requests) == 6
    assert len({outcome.output["answer"] for outcome in outcomes}) == 3
    for outcome in outcomes:
        assert (outcome.model, outcome.usage) == ("openai/small", Usage(200, 14, 80))
        assert outcome.spend == pytest.approx((120 + 40 + 56) / 1e6)
        assert outcome.settings == {"temperature": 0.3, "max_tokens": 99, "top_p": 0.5}
        assert outcome.libraries["dspy"][0].isdigit()


def test_an_async_module_runs(call):
    with ModelServer(numbered) as server:
        [outcome] = call(server.url, [QUESTION], python="app:Later")
    assert (outcome.output, outcome.usage) == ({"answer": "reply 1"}, Usage(100, 7, 40))


def test_saved_state_is_loaded_and_versioned(call, tmp_path):
    with ModelServer(numbered) as server:
        subprocess.run([PYTHON, "-c", SAVE], cwd=tmp_path, env=os.environ | {"URL": server.url}, check=True)
        call(server.url, [QUESTION], args={"state": "state.json"})
    assert "A saved demo" in str(server.requests[0].body)
    source = freeze(tmp_path, python="app:Twice", args={"state": "state.json"})
    assert (list(source.files), source.uses_model) == (["app.py", "state.json"], True)


def test_a_reply_that_dspy_cannot_parse_is_an_error_whose_tokens_count(call):
    with ModelServer("gibberish") as server:
        [outcome] = call(server.url, [QUESTION])
    assert outcome.error and outcome.usage.input_tokens == 10 * len(server.requests)


def test_a_rejected_key_pauses_it(call):
    with ModelServer(Answer("no", status=401)) as server:
        [result] = call(server.url, [QUESTION])
    assert isinstance(result, Unavailable) and "401" in str(result)


@pytest.mark.parametrize(("status", "kind"), [(400, "input"), (403, "forbidden"), (429, "passing"), (500, "passing")])
def test_a_refusal_is_left_to_the_other_cases(call, status, kind):
    with ModelServer(Answer("no", status=status)) as server:
        [outcome] = call(server.url, [QUESTION])
    assert (outcome.refusal.kind, outcome.refusal.limited) == (kind, status == 429)


def test_a_refused_connection_pauses_it(call):
    with refusing_url() as url:
        [result] = call(url, [QUESTION])
    assert isinstance(result, Unavailable) and "Start it" in str(result)


def test_a_missing_key_pauses_an_evaluation(workspace, monkeypatch):
    if not PYTHON:
        missing("EVALSITE_DSPY_PYTHON does not name a Python that has DSPy")
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    with ModelServer(Answer("You didn't provide an API key.", status=400)) as server:
        lm = f'dspy.LM("openai/small", api_base="{server.url}", num_retries=0)'
        set_up(workspace, cases=12, program=f"import dspy\nlm = {lm}\ndef run(text):\n    return lm(text)\n")
        edit(workspace, "evalsite.toml", '"program:run"', f'"program:run"\ninterpreter = "{PYTHON}"')
        evaluation = evaluate()
    assert (evaluation.status, evaluation.done) == ("paused", 0) and "key" in evaluation.reason
