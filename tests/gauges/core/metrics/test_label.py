import pytest

from gauges.core.metrics.common import common_check
from gauges.core.record import Record
from tests.support.metrics import judged


@pytest.mark.parametrize(
    ("output", "reference", "score", "label", "expected"),
    [(" Spam\n", "SPAM", 1, "spam", "spam"), ("Ham", "Spam", 0, "ham", "spam"), ("3", 3, 1, "3", "3")],
)
def test_a_decision_names_both_classes(output, reference, score, label, expected):
    decision = judged(common_check("label", "output", "reference"), Record(output=output, reference=reference)).decision
    assert (decision["score"], decision["label"], decision["expected"]) == (score, label, expected)


@pytest.mark.parametrize(("output", "expected"), [("b", "a"), ("c", "a")])
def test_of_several_accepted_labels_the_first_is_expected(output, expected):
    metric = {"edition": 2, "reference": "reference", "gate": [{"check": "label", "any_of": True}]}
    assert judged(metric, Record(output=output, reference=["a", "b"])).decision["expected"] == expected


@pytest.mark.parametrize(
    "answers",
    [
        [{"text": "Rome", "answer_start": 1}, {"text": "Roma", "answer_start": 9}],
        {"text": ["Rome", "Roma"], "answer_start": [1, 9]},
    ],
)
def test_each_of_squads_answers_is_accepted(answers):
    metric = common_check("contains", "output", "reference")
    assert [judged(metric, Record(output=said, reference=answers)).score for said in ("In Roma.", "text")] == [1, 0]
