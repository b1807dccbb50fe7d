"""The truth is the bill of a server whose counts follow the length of each prompt."""

import pytest

from gauges.core.errors import Refused
from runs.actions.evaluations import rescore
from runs.actions.plans import EvaluationRequest, plan, plan_rescore
from runs.reports.charges import cap_warning, charge_text, range_text
from runs.results.estimates import Charge, Estimate, estimate_rest
from runs.work.foreground import attend
from tests.support.evaluating import TONE, VERDICT, edit, evaluate, provider, set_up, write_cases
from tests.support.model_server import Answer, ModelServer

PRICE = "{ input = 2, output = 8 }"
SENTENCE = "The parcel left our depot on Monday, but nobody has seen it since. "
PROMPT = '[programs.model]\nprompt = "Sum up: {{ input.text }}"\nmodel = "mock/small"\nmax_tokens = 60\n'
JUDGES = """
[judges.Fair]
params = { text = "string", reply = "string" }
returns = { ok = "bool" }
prompt = "Is {{ reply }} fair to {{ text }}?"
model = "mock/small"

[metrics.kept.v1]
candidate = "output"
source = "input.text"
reference = "reference.answer"
weights = { exact_match = 1 }
semantic = { model = "mock/small", constraints = "reference.answer" }
"""
GAUGES = (
    TONE + "gauge fair {\n judge via coerce Fair(input.text, output)\n}\ngauge kept {\n judge via metric kept@v1\n}\n"
)


class Biller(ModelServer):
    def __init__(self):
        super().__init__(self._bill)
        self.usd, self.reply_tokens = 0.0, 40

    def _bill(self, request):
        read = sum(len(message["content"]) // 4 + 3 for message in request.body["messages"])
        self.usd += (read * 2 + self.reply_tokens * 8) / 1e6
        verdict = VERDICT | {"constraint_1": {"reason": "kept", "upheld": True}}
        return Answer(verdict, usage={"prompt_tokens": read, "completion_tokens": self.reply_tokens})


@pytest.fixture
def server():
    with Biller() as server:
        yield server


def prepare(workspace, server, sentences, *, cases=6, toml=PROMPT, **options):
    set_up(workspace, toml=toml + JUDGES + provider(server.url, price=PRICE), gauges=GAUGES, **options)
    write_cases(workspace, cases, text=lambda i: SENTENCE * sentences(i))


def held(server, program, **options):
    """Estimates, runs, and requires the bill to be in the range. Returns the estimate."""
    calls, server.usd = len(server.requests), 0.0
    estimate = plan(EvaluationRequest(program, "cases", **options)).estimate()
    assert len(server.requests) == calls
    assert evaluate(program, spend_cap=100, **options).status == "finished"
    assert estimate.usd_low <= server.usd <= estimate.usd_high
    assert estimate.usd_low <= estimate.usd <= estimate.usd_high
    return estimate


def width(estimate):
    return estimate.usd_high / estimate.usd_low


@pytest.mark.parametrize(("sentences", "widest"), [(1, 25), (1500, 4)])
def test_a_prompt_programs_range_holds_the_bill_and_narrows_once_it_has_run(workspace, server, sentences, widest):
    prepare(workspace, server, lambda i: sentences)
    assert width(held(server, "model")) < widest
    assert width(held(server, "model", repeats=2)) < 1.5


def test_only_what_the_prompt_holds_is_counted(workspace, server):
    prepare(workspace, server, lambda i: 1500, toml=PROMPT.replace("{{ input.text }}", SENTENCE))
    assert held(server, "model").usd_high < 3 * server.usd


def test_one_long_case_at_the_end_of_many_is_not_missed(workspace, server):
    prepare(workspace, server, lambda i: 20_000 if i == 249 else 1, cases=250)
    assert width(held(server, "model")) < 6


@pytest.mark.parametrize(("before", "after"), [(1, 1500), (1500, 1)])
def test_runs_on_cases_of_another_size_do_not_mislead(workspace, server, before, after):
    prepare(workspace, server, lambda i: before)
    evaluate("model")
    write_cases(workspace, 6, text=lambda i: SENTENCE * after)
    estimate = held(server, "model")
    assert server.usd / 2 < estimate.usd < server.usd * 2
    assert "6 earlier calls on other cases" in estimate.charges[0].basis


def test_a_model_that_thinks_is_allowed_for(workspace, server):
    server.reply_tokens = 3000
    prepare(workspace, server, lambda i: 1, toml=PROMPT.replace("max_tokens = 60", 'reasoning_effort = "high"'))
    held(server, "model")
    # Now only the earlier version shows that it thinks.
    edit(workspace, "evalsite.toml", 'reasoning_effort = "high"', "")
    held(server, "model")
    server.reply_tokens = 20
    edit(workspace, "evalsite.toml", "Sum up", "In a word")
    held(server, "model")


@pytest.mark.parametrize("gauge", ["tone", "fair", "kept"])
@pytest.mark.parametrize("sentences", [1, 600])
def test_a_judges_range_holds_the_bill_before_and_after_the_outputs_exist(workspace, server, gauge, sentences):
    prepare(workspace, server, lambda i: sentences)
    assert held(server, "upper", gauges=[gauge]).usd_high < 20 * server.usd
    assert width(held(server, "upper", gauges=[gauge])) < 1.5


def test_a_rescore_counts_only_the_runs_that_will_be_judged(workspace, server):
    program = "def run(text):\n    assert len(text) > 100\n    return text * 3\n"
    prepare(workspace, server, lambda i: 1 if i < 2 else 500, program=program)
    source = evaluate()
    estimate = plan_rescore(source, gauges=["tone"]).estimate()
    attend(rescore(source, gauges=["tone"], spend_cap=100, attended=True))
    assert (estimate.runs, estimate.calls, len(server.requests)) == (6, 4, 4)
    assert estimate.usd_low <= server.usd <= estimate.usd_high < 4 * estimate.usd_low
    again = plan_rescore(source, gauges=["tone"]).estimate()
    assert (again.calls, again.usd_high) == (0, 0)


def test_the_rest_of_a_paused_evaluation_is_estimated_from_its_own_cases(workspace, server):
    prepare(workspace, server, lambda i: 1 if i < 20 else 1000, cases=24)
    paused = evaluate("model", spend_cap=0.002, concurrency=1)
    calls, spent, rest = len(server.requests), server.usd, estimate_rest(paused)
    server.usd = 0.0
    evaluate("model")
    assert rest.calls == 24 - calls < 24
    assert rest.usd_low <= server.usd - spent <= rest.usd_high


def test_a_python_program_is_unknown_until_it_has_run(workspace, server):
    program = (
        "def run(text):\n    return {'output': 1, 'usage': {'input_tokens': 50 * len(text), 'output_tokens': 0}}\n"
    )
    agent = '[programs.agent]\npython = "program:run"\nmodel = "mock/small"\n'
    prepare(workspace, server, lambda i: 1, toml=agent, program=program)
    request = EvaluationRequest("agent", "cases")
    assert range_text(plan(request).estimate()) == "unknown"
    evaluate("agent")
    for sentences in (1, 100):
        write_cases(workspace, 6, text=lambda i, sentences=sentences: SENTENCE * sentences)
        estimate = plan(request).estimate()
        assert estimate.usd_low <= 6 * 50 * len(SENTENCE) * sentences * 2 / 1e6 <= estimate.usd_high


def test_a_list_price_is_named_with_no_key_and_no_call(workspace, client, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    set_up(workspace, toml=PROMPT.replace("mock/small", "openai/gpt-4o") + "[providers.openai]\n")
    found = client.post("/api/v1/evaluations/plan", {"program": "model", "dataset": "cases"}, "application/json").json()
    price = found["charges"][0]["price"]
    assert (price["input"], price["output"]) == (2.5, 10)
    assert price["source"].startswith("OpenAI's list in genai-prices ")
    assert 4 * 60 * 10 / 1e6 < found["usd_high"] < 0.004
    page = client.get("/new/evaluation/?program=model&dataset=cases").content.decode()
    assert "list in genai-prices" in page


def test_the_line_for_a_missing_price_cannot_be_pasted_as_free(workspace, server):
    set_up(workspace, toml=PROMPT + provider(server.url, price=""))
    with pytest.raises(Refused, match=r'prices."small" = \{ input = <USD>, output = <USD> \}'):
        evaluate("model", spend_cap=1)


def test_a_range_is_rounded_outwards():
    charge = Charge("Gauge tone", "p/m", 3, 0.5, "why", 0.01299, 12.01, at_most=True, price=None)
    assert charge_text(charge) == "Gauge tone: up to 3 calls to p/m, $0.012 to $13.00 (why)."


@pytest.mark.parametrize(("cap", "said"), [(1, "will probably pause"), (3, "may pause"), (4, ""), (None, "")])
def test_a_cap_within_the_range_is_warned_of(cap, said):
    charge = Charge("Gauge tone", "p/m", 3, 2, "why", 0.5, 4, at_most=True, price=None)
    warning = cap_warning(Estimate.of(3, ["tone"], [charge], needs_cap=True), cap)
    assert said in warning if said else not warning
