import asyncio

import pytest

from gauges.core.config import Config
from gauges.core.decision import Status
from gauges.core.errors import Refused
from gauges.core.providers.client import ModelClient
from tests.support.metrics import EDITORIAL, demo_cases, edit, freeze, judge_of, judged, record_of
from tests.support.model_server import ModelServer

V2 = EDITORIAL["v1"] | {"semantic": {"constraints": "reference.semantic_constraints"}}


def verdicts(*upheld):
    return {f"constraint_{n}": {"reason": f"reason {n}", "upheld": one} for n, one in enumerate(upheld, 1)}


def under_v2(reply, records, declaration=V2):
    async def judge_all(config):
        models = ModelClient(config)
        judge = judge_of(declaration, config, models)
        try:
            return [await judge(record) for record in records]
        finally:
            await models.close()

    with ModelServer(reply) as server:
        provider = {"base_url": server.url, "prices": {"small": {"input": 1e6, "output": 0}}}
        config = Config(default_judge_model="mock/small", providers={"mock": provider})
        return asyncio.run(judge_all(config)), server.requests


def test_with_nothing_violated_the_scores_are_those_without_a_model():
    cases = [case for case in demo_cases("editorial") if case.split == "dev"]
    records = [record_of(case, {"rewritten_text": case.input["sentence"].replace(" the ", " a ")}) for case in cases]
    judgments, requests = under_v2(lambda request: verdicts(*[True] * request.text.count("constraint_")), records)
    plain = [judged(EDITORIAL["v1"], record) for record in records]
    assert [judgment.score for judgment in judgments] == [judgment.score for judgment in plain]
    assert len(requests) == sum(judgment.decision["gate_passed"] for judgment in plain) > 0


@pytest.mark.parametrize(("upheld", "score"), [((True, False), 0.3), ((False,) * 3 + (True,), 0.25), ((False,), 0)])
def test_a_violation_scales_the_score_and_caps_it(upheld, score):
    constraints = [f"Rule {n}." for n in range(len(upheld))]
    record = edit("It rained.", "It was raining.", "It rained.", constraints=constraints)
    [judgment], _ = under_v2(verdicts(*upheld), [record], V2 | {"pass_at": 0.5})
    assert (judgment.score, judgment.ok) == (score, False)
    assert [(v["constraint"], v["upheld"]) for v in judgment.decision["constraints"]] == list(
        zip(constraints, upheld, strict=True)
    )
    assert sum(part["contribution"] for part in judgment.decision["contributions"]) == pytest.approx(score)
    assert constraints[upheld.index(False)] in judgment.reason
    assert "It was raining." in judgment.evidence["prompt"]


def test_a_failed_gate_or_no_constraints_calls_no_model():
    records = [edit("b", "a", "b", required=["c"], constraints=["A rule."]), edit("b", "a", "b", constraints=[" "])]
    judgments, requests = under_v2(verdicts(False), records)
    assert ([judgment.score for judgment in judgments], requests) == ([0, 1], [])


def test_an_unreadable_reply_is_a_judge_error_that_still_costs():
    [judgment], _ = under_v2("Looks fine to me.", [edit("b", "a", "b", constraints=["A rule."])])
    assert (judgment.status, judgment.score) == (Status.JUDGE_ERROR, None)
    assert (judgment.usage.input_tokens, judgment.spend, judgment.evidence["reply"]) == (10, 10, "Looks fine to me.")


def test_the_default_judge_model_is_needed_and_is_part_of_the_version():
    providers = {"mock": {"base_url": "http://unused.invalid"}}
    with pytest.raises(Refused, match="default_judge_model"):
        freeze(V2, Config(providers=providers))
    one, other = (freeze(V2, Config(default_judge_model=f"mock/{name}", providers=providers))[1] for name in "ab")
    assert one.model == "mock/a"
    assert one.definition != other.definition
