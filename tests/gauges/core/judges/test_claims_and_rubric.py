import pytest

from gauges.core import language
from gauges.core.config import Config
from gauges.core.decision import Status
from gauges.core.errors import Refused
from gauges.core.gauge import spec_from_json, spec_to_json
from gauges.core.record import Record
from tests.support.model_judges import freeze, judge
from tests.support.model_server import ModelServer

CLAIMS = 'claims "Is {{ output.answer }} in {{ output.passages }}?"'
RUBRIC = 'rubric "Judge {{ output.answer }}" criterion short "It is brief." criterion skip "It fits {{ input }}."'
RECORD = Record(input="Where?", output={"answer": "In Oslo, since 1901.", "passages": ["It is given in Oslo."]})
YES, NO = {"reason": "so", "met": True}, {"reason": "not so", "met": False}


def gauge(via):
    return language.parse(f'gauge g {{ judge via {via} model "mock/small" }}', "test")[0].spec


def config(url="http://127.0.0.1:1/v1"):
    return Config(providers={"mock": {"base_url": url}})


def ask(via, reply):
    with ModelServer(reply) as server:
        return judge(gauge(via), config(server.url), RECORD), server.requests[0]


def claims(*verdicts):
    return {"claims": [{"claim": f"c{n}", "reason": "r", "supported": each} for n, each in enumerate(verdicts)]}


@pytest.mark.parametrize(
    ("via", "reply", "score", "ok"),
    [
        (CLAIMS, claims(True, False, True, True) | {"score": 1, "ok": True, "skip": True}, 0.75, False),
        (CLAIMS, claims(True), 1, True),
        (RUBRIC, {"short": NO, "skip": YES, "score": 1}, 0.5, False),
        (RUBRIC, {"short": YES, "skip": YES}, 1, True),
    ],
)
def test_the_score_is_worked_out_from_the_verdicts_alone(via, reply, score, ok):
    judgment, request = ask(via, reply)
    assert (judgment.status, judgment.score, judgment.ok) == (Status.SCORED, score, ok)
    assert request.body["response_format"]["json_schema"]["strict"]


def test_criteria_are_asked_in_order_and_become_components():
    judgment, request = ask(RUBRIC, {"skip": YES, "short": NO})
    assert list(judgment.decision["components"].items()) == [("short", 0), ("skip", 1)]
    assert "\n- short: It is brief.\n- skip: It fits <data-" in request.text
    assert request.body["response_format"]["json_schema"]["schema"]["required"] == ["short", "skip"]
    assert freeze(gauge(RUBRIC), config()).paths == ("output.answer", "input")
    assert freeze(gauge(RUBRIC), config()) != freeze(gauge(RUBRIC.replace("brief", "long")), config())


def test_an_answer_without_claims_has_no_score():
    judgment, _ = ask(CLAIMS, claims())
    assert (judgment.status, judgment.score) == (Status.SKIPPED, None)


@pytest.mark.parametrize(
    ("via", "reply", "cause"),
    [
        (CLAIMS, claims(True, "false"), '"supported" must be of type bool'),
        (CLAIMS, {"claims": ["Oslo"]}, "must be an object"),
        (CLAIMS, {"claims": None}, "must be of type list"),
        (CLAIMS, {"claims": [{"claim": " ", "reason": "", "supported": True}]}, "empty claim"),
        (RUBRIC, {"short": YES}, 'has no "skip"'),
        (RUBRIC, {"short": YES, "skip": {"reason": "", "met": 1}}, '"met" must be of type bool'),
    ],
)
def test_one_bad_verdict_is_a_judge_error(via, reply, cause):
    judgment, _ = ask(via, reply)
    assert (judgment.status, judgment.score) == (Status.JUDGE_ERROR, None)
    assert cause in judgment.reason


@pytest.mark.parametrize("via", [CLAIMS, RUBRIC])
def test_they_survive_printing_and_storing(via):
    spec = gauge(via)
    assert language.parse(language.render(spec), "test")[0].spec == spec == spec_from_json(spec_to_json(spec))


@pytest.mark.parametrize(
    ("via", "cause"),
    [
        ('rubric "Judge"', 'Expected "criterion"'),
        (RUBRIC + ' timeout 5 criterion late "x"', "come straight after"),
        (RUBRIC + ' criterion short "Again."', "more than one criterion called short"),
        (RUBRIC + "".join(f' criterion c{n} "x"' for n in range(15)), "from 1 to 16 criteria, not 17"),
        (RUBRIC + ' criterion odd "{{ answer }}"', "is not a path"),
        (RUBRIC + " expect P(short) at least 0.5", 'but no "short"'),
        (CLAIMS + " range 1 to 5", "Remove the range"),
    ],
)
def test_a_declaration_that_cannot_work_is_refused(via, cause):
    with pytest.raises(Refused, match=cause):
        freeze(gauge(via), config())
