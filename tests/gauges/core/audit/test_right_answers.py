"""The audit and the test of shapes, with checks whose reference is not itself a right output."""

import asyncio

import pytest

from gauges.core.audit.mismatch import shape_mismatches
from gauges.core.audit.run import Target, audit
from gauges.core.case import CaseData
from gauges.core.record import Record
from tests.support.metrics import define, judge_of


def metric(check, **options):
    return {"edition": 2, "reference": "reference.r", "weights": {check: {"weight": 1, **options}}}


@pytest.mark.parametrize(
    ("declared", "references"),
    [
        (metric("ndcg", k=2), [{"a": 1, "b": 3}, {"c": 2}]),
        (metric("recall_at_k"), [[1, 2], 3]),
        (metric("label"), [["", "spam", "junk"], "ham"]),
        (metric("token_f1"), [["Mumbai", "Bombay"], ["今天"]]),
        (metric("exact_match", after="Answer:"), ["Rome", "So.\nAnswer: Paris"]),
        (metric("choice", numbering="from_0"), [0, 2]),
    ],
)
def test_a_right_answer_earns_full_marks_and_a_wrong_one_none(declared, references):
    cases = [
        CaseData(id=str(n), split="test", input={}, reference={"r": reference}, meta={})
        for n, reference in enumerate(references)
    ]
    report = asyncio.run(audit(cases, Target.of_metric(define(declared)), judge_of(declared)))
    assert [report.probes[probe] for probe in ("reference", "empty", "other_case")] == [1, 0, 0]
    assert report.errors == 0


@pytest.mark.parametrize(
    ("declared", "output", "reference", "said"),
    [
        (metric("exact_match"), "high", ["high", "urgent"], None),
        (metric("exact_match"), ["a", "b"], ["a", "b"], None),
        (metric("exact_match", any_of=False), "high", ["high", "urgent"], "any_of = true"),
        (metric("label"), {"class": "a"}, "a", "judge output.class."),
        (metric("ndcg"), ["a"], {"a": 2}, None),
        (metric("mrr"), {"answer": "x", "ids": ["a"]}, "a", "judge output.ids."),
        (metric("exact_match", after="Answer:"), 'Answer: {"a": 1}', {"a": 1}, None),
        (metric("numeric_match", after="####"), "It is 4", 4, 'never has the marker "####"'),
    ],
)
def test_shapes_that_cannot_match(declared, output, reference, said):
    found = shape_mismatches("g", define(declared), [Record(output=output, reference={"r": reference})])
    assert [said in warning for warning in found] == [True] if said else found == []
