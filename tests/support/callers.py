"""The three ways in which an evaluation calls a model, each against a server that knows every call's case."""

import re
from dataclasses import replace

from runs.models import Observation, Run
from tests.support.evaluating import TONE, VERDICT, evaluate, provider, set_up
from tests.support.model_server import Answer

CALLERS = ("prompt", "judge", "python")
PROMPT = '[programs.prompt]\nprompt = "{{ input.text }}"\nmodel = "mock/small"\n'
PYTHON = '[programs.python]\npython = "asking:run"\nmodel = "mock/small"\nconcurrency = %d\n'
ASKING = """import openai

client = openai.OpenAI(base_url=%r, api_key="none", max_retries=0, timeout=%r)

def run(text):
    reply = client.chat.completions.create(model="small", messages=[{"role": "user", "content": text}])
    assert reply.choices[0].finish_reason != "length", "cut off"
    return {"output": reply.choices[0].message.content, "usage": reply.usage}
"""


def case_of(request):
    return int(re.search(r"\b[wW](\d+)\b", request.text)[1])


def good(request, **changes):
    """The right answer to a program or a judge. It costs one cent."""
    return replace(Answer(VERDICT if "response_format" in request.body else f"W{case_of(request)}"), **changes)


def evaluate_with(caller, workspace, server, *, cases=30, concurrency=2, retries=1, timeout=20, cap=100, more=""):
    mock = provider(server.url, concurrency=concurrency, retries=retries) + f"timeout = {timeout}\n{more}"
    set_up(workspace, cases=cases, toml=PROMPT + PYTHON % concurrency + mock, gauges=TONE)
    workspace.write("asking.py", ASKING % (server.url, timeout))
    if caller == "judge":
        return evaluate(gauges=["tone"], spend_cap=cap)
    return evaluate(caller, metrics=["exact@v1"], spend_cap=cap)


def erred_cases():
    """Those with a program error or a judge error, in any attempt."""
    unjudged = Observation.objects.filter(status=2).values_list("run__scenario", flat=True)
    return sorted(
        int(id[1:]) for id in {*Run.objects.filter(failed=True).values_list("scenario", flat=True), *unjudged}
    )
