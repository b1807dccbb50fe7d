import asyncio
import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gauges.core.decision import Status
from gauges.core.metrics.registry import CHECKS
from gauges.core.record import MissingPath, Record
from tests.support.metrics import EDITORIAL, edit, judge_of, judged

SOURCE = "Mara walked to the old mill and then she opened its very heavy door."
REFERENCE = "Mara walked to the old mill, where she pushed open its heavy door."
FERRY = "The ferry leaves at noon."


def mara(candidate):
    return edit(candidate, SOURCE, REFERENCE, ["Mara"], ["suddenly"])


@pytest.mark.parametrize(
    ("record", "score"),
    [
        (mara(REFERENCE), 1.0),
        (mara(" ".join(reversed(REFERENCE.split()))), 1.0),
        (mara("Mara walked to the mill and she opened its heavy door."), 0.8769230769),
        (mara(SOURCE), 0.5576923077),
        (mara("Mara."), 0.6307692308),
        (mara("Maras walked to the old mill."), 0),
        (mara("Mara suddenly opened the door."), 0),
        (edit(FERRY, FERRY, FERRY), 0.65),
        (edit("The ferry leaves at noon today.", FERRY, FERRY), 1.0),
        (edit("", FERRY, FERRY), 0.35),
    ],
)
def test_the_first_editorial_version_gives_its_worked_values(record, score):
    assert round(judged(EDITORIAL["v1"], record).score, 10) == score


def test_a_failed_gate_names_the_check_and_the_term():
    judgment = judged(EDITORIAL["v1"], mara("Mara suddenly opened the door."))
    assert (judgment.status, judgment.ok, judgment.decision["gate_passed"]) == (Status.SCORED, None, False)
    assert 'forbidden_terms: found "suddenly"' in judgment.reason
    assert judgment.decision["checks"] == [
        {"check": "required_terms", "passed": True, "detail": ""},
        {"check": "forbidden_terms", "passed": False, "detail": 'found "suddenly"'},
    ]
    assert judgment.decision["components"] == {"changed": 1, "scope": 1, "overlap": 3 / 13}


def test_one_check_can_weigh_two_fields():
    weights = {
        field: {"check": "exact_match", "candidate": f"output.{field}", "reference": f"reference.{field}", "weight": w}
        for field, w in (("priority", 0.75), ("team", 0.25))
    }
    record = Record(output={"priority": "low", "team": "a"}, reference={"priority": "low", "team": "b"})
    judgment = judged({"weights": weights, "pass_at": 0.75}, record)
    assert (judgment.score, judgment.ok) == (0.75, True)
    assert judgment.decision["contributions"] == [
        {"name": "priority", "value": 1, "weight": 0.75, "contribution": 0.75},
        {"name": "team", "value": 0, "weight": 0.25, "contribution": 0},
    ]


def test_a_graded_check_in_a_gate_has_a_threshold():
    declaration = {"reference": "reference.r", "gate": [{"check": "overlap", "at_least": 0.5}]}
    assert [judged(declaration, Record(output=text, reference={"r": "a b c d"})).score for text in ("a b", "a")] == [
        1,
        0,
    ]


def test_a_path_that_names_nothing_is_not_scored():
    with pytest.raises(MissingPath, match="rewritten_text"):
        judged(EDITORIAL["v1"], Record(output="bare text", reference={"required_entities": []}))


OPTIONS = {"regex": {"pattern": "a"}, "json_schema": {"schema": {"type": "number"}}}
OPTIONS |= {name: {"terms": ["a", "C++"]} for name, kind in CHECKS.items() if kind.group == "terms"}
OPTIONS |= {"choice": {"reference": "meta.letter"}, "is_true": {"candidate": "meta.ok"}}
uses = st.sampled_from(
    [{"check": name} | OPTIONS.get(name, {}) for name, kind in CHECKS.items() if kind.group != "tools"]
)
words = st.lists(st.sampled_from(["a", "b", "C++", "1", "2.5", "-3/4", '"', "Mara.", "**x**", "你好"])).map(" ".join)
values = words | st.text() | st.none() | st.floats(allow_nan=False, allow_infinity=False) | st.lists(words, max_size=2)


@settings(derandomize=True, database=None, deadline=None, max_examples=200)
@given(st.lists(uses, max_size=2), st.lists(st.tuples(uses, st.integers(1, 9)), min_size=1, max_size=4), values, words)
def test_scores_stay_in_range_a_failed_gate_is_zero_and_contributions_add_up(gate, parts, candidate, text):
    total = sum(share for _, share in parts)
    weights = {f"part{n}": use | {"weight": share / total} for n, (use, share) in enumerate(parts)}
    judge = judge_of(
        {"source": "input.s", "reference": "reference.r", "gate": gate, "weights": weights, "pass_at": 0.1}
    )
    meta = {"letter": "A", "ok": bool(candidate)}
    record = Record(input={"s": text}, output=candidate, reference={"r": f"{text[::2]} a 1"}, meta=meta)
    judgment = asyncio.run(judge(record))
    assert 0 <= judgment.score <= 1
    assert math.fsum(part["contribution"] for part in judgment.decision["contributions"]) == pytest.approx(
        judgment.score
    )
    if not all(check["passed"] for check in judgment.decision["checks"]):
        assert (judgment.score, judgment.ok, judgment.decision["gate_passed"]) == (0, False, False)


@pytest.mark.parametrize(
    ("path", "ending"),
    [
        ("output.amout", ', where output has "amount", "payer"'),
        ("output.payer.nme.first", ', where output.payer has "name"'),
        ("output.amount.net", ""),
    ],
)
def test_a_path_that_names_nothing_lists_the_keys_that_are_there(path, ending):
    with pytest.raises(MissingPath) as missing:
        Record(output={"amount": 5, "payer": {"name": "A"}}).at(path)
    assert str(missing.value) == f"{path} names nothing on this run{ending}"
