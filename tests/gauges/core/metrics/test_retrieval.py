from math import log2

import pytest

from gauges.core.metrics.common import common_check
from gauges.core.record import Record
from tests.support.metrics import judged


def score(check, output, reference, k=None):
    metric = {"reference": "reference", "weights": {check: {"weight": 1, "k": k}}}
    return judged(metric, Record(output=output, reference=reference)).score


@pytest.mark.parametrize(
    ("output", "reference", "k", "recall", "mrr", "ndcg"),
    [
        (["x", "a", "b"], ["a", "b"], None, 1, 1 / 2, (1 / log2(3) + 1 / 2) / (1 + 1 / log2(3))),
        (["a", "x", "b"], ["a", "b"], 1, 1 / 2, 1, 1),
        (["x", "y", "a"], "a", 2, 0, 0, 0),
        (["a", "a", "b"], ["a", "b", "b"], 2, 1 / 2, 1, 1 / (1 + 1 / log2(3))),
        ([7, "8", 9.0], ["7", 8, "9"], None, 1, 1, 1),
        ('[{"id": 1}, {"id": 7}]', {"7": 2, "1": 0}, None, 1, 1 / 2, 1 / log2(3)),
        ("Washington, D.C.", "Washington, D.C.", None, 1, 1, 1),
        ([], 0, None, 0, 0, 0),
        ({"ids": ["a"]}, "a", None, 0, 0, 0),
    ],
)
def test_a_ranked_list_against_the_relevant_ids(output, reference, k, recall, mrr, ndcg):
    found = [score(check, output, reference, k) for check in ("recall_at_k", "mrr", "ndcg")]
    assert found == pytest.approx([recall, mrr, ndcg])


def test_ndcg_of_the_worked_example_in_wikipedia():
    grades = dict(zip("12345678", (3, 2, 3, 0, 1, 2, 3, 2), strict=True))
    assert score("ndcg", [1, 2, 3, 4, 5, 6], grades, k=6) == pytest.approx(0.785, abs=5e-4)


@pytest.mark.parametrize("reference", [[], [""], {"a": 0}, {"a": "high"}, [["a"]], "a, b", "['x', 'y']"])
def test_a_reference_that_names_no_relevant_id_is_a_judge_error(reference):
    assert score("recall_at_k", ["a"], reference) is None


def test_the_common_check_passes_when_every_relevant_id_is_listed():
    metric = common_check("retrieval", "output", "reference")
    assert [judged(metric, Record(output=ids, reference=[1, 2])).ok for ids in ([3, 2, 1], [1])] == [True, False]


def test_a_list_of_objects_keeps_its_grades():
    graded = [{"id": "a", "grade": 0}, {"id": "b", "grade": 2}]
    assert [score("mrr", output, graded) for output in (["a"], ["a", "b"])] == [0, 1 / 2]
    assert score("mrr", ["a"], [*graded, {"id": "c"}]) is None
    assert score("mrr", ["a"], [*graded, {"id": "a", "grade": 1}]) is None
