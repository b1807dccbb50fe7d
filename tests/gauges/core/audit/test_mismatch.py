import pytest

from gauges.core.audit.mismatch import shape_mismatches
from gauges.core.record import Record

HIGH, LOW = {"priority": "high"}, {"priority": "low"}


def warnings(pairs, check="exact_match", **options):
    definition = {"reference": "reference.answer", "weights": {check: {"weight": 1, **options}}}
    records = [Record(output=output, reference={"answer": answer}) for output, answer in pairs]
    return shape_mismatches("right", definition, records)


def test_an_object_against_a_plain_value_is_named_with_the_path_that_would_match():
    assert warnings([("high", HIGH), ("high", LOW)]) == [
        'Gauge right cannot match these outputs: reference.answer is an object, such as {"priority": "high"}, and '
        'output is a plain value, such as "high". Set the gauge\'s reference to reference.answer.priority.'
    ]


@pytest.mark.parametrize(
    ("pairs", "check", "said"),
    [
        ([({"why": "so", "priority": "High"}, "high")], "exact_match", "Have the gauge judge output.priority."),
        ([('{"priority": "high"}', "high")], "exact_match", "output is an object"),
        ([("high", ["high", "urgent"])], "exact_match", "any_of = true"),
        ([(HIGH | {"why": "so"}, HIGH)], "exact_match", 'output always has the key "why"'),
        ([(HIGH, HIGH | {"team": "a"})], "exact_match", 'reference.answer always has the key "team"'),
        ([("it is high", HIGH)], "contains", "reference.answer.priority"),
        ([("high", HIGH)], "token_f1", "reference.answer.priority"),
    ],
)
def test_other_shapes_that_cannot_match(pairs, check, said):
    (warning,) = warnings(pairs, check)
    assert said in warning


@pytest.mark.parametrize(
    ("pairs", "check", "options"),
    [
        ([], "exact_match", {}),
        ([("low", "high"), ("4", 4), ("[1] says so", "no")], "exact_match", {}),
        ([("sorry", HIGH), ("sorry", HIGH), (HIGH, LOW)], "exact_match", {}),
        ([('{"priority": "low"}', HIGH)], "exact_match", {}),
        ([("high", ["high", "urgent"])], "exact_match", {"any_of": True}),
        ([("high", HIGH)], "exact_match", {"value": "high"}),
        ([("", HIGH), (None, HIGH)], "exact_match", {}),
        ([(HIGH, "high"), ("a b", ["a", "b"])], "contains", {}),
        ([("4", {"sum": 4})], "numeric_match", {}),
    ],
)
def test_wrong_answers_and_checks_that_allow_the_shapes_get_no_warning(pairs, check, options):
    assert warnings(pairs, check, **options) == []
