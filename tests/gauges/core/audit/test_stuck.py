import asyncio

import pytest

from gauges.core.audit.stuck import explain_stuck
from gauges.core.audit.target import Target
from gauges.core.metrics.common import common_check
from gauges.core.record import Record
from tests.support.metrics import EDITORIAL, define, edit, judge_of

GOOD, WORDY, TIGHT = "The ferry leaves at noon.", "The ferry really leaves at noon.", "At noon the boat sails."


def explain(records, declaration=EDITORIAL["v1"], target=None):
    """The explanation, and how often it called the judge."""
    judge, calls = judge_of(declaration), []

    async def counting(record):
        calls.append(record)
        return await judge(record)

    async def run():
        rows = [(record, (await judge(record)).score) for record in records]
        return await explain_stuck(rows, target or Target.of_metric(define(declaration)), counting)

    return asyncio.run(run()), len(calls)


def test_one_score_is_the_metrics_fault_in_one_group_and_the_programs_in_another():
    metric, _ = explain([edit(GOOD, GOOD, GOOD), edit(TIGHT, TIGHT, TIGHT)])
    program, _ = explain([edit(WORDY, WORDY, GOOD)] * 2)
    assert (metric.blame, metric.score, program.blame, program.score) == ("metric", 0.65, "program", 0.65)
    assert "changed" in metric.text
    assert "1.000" in program.text


def test_unedited_sources_are_the_programs_fault_at_any_floor():
    stuck, _ = explain([edit(WORDY, WORDY, GOOD), edit(WORDY, WORDY, TIGHT)])
    assert stuck.blame == "program"
    assert "0.490 to 0.650" in stuck.text


def test_a_withheld_point_is_found_without_a_known_maximum():
    target = Target("output.rewritten_text", "input.sentence", "reference.reference_rewrite", None)
    assert explain([edit(GOOD, GOOD, GOOD)] * 2, target=target)[0].blame == "metric"
    assert explain([edit(GOOD, WORDY, GOOD)] * 2, target=target)[0] is None


def test_wrong_labels_with_no_source_are_the_programs_fault():
    records = [Record(output=label, reference={"r": "high"}) for label in ("low", "medium")]
    assert explain(records, common_check("equals", "output", "reference.r"))[0].blame == "program"


def test_equal_scores_above_the_floor_blame_nobody():
    assert explain([edit("The ferry leaves.", WORDY, GOOD)] * 2)[0] is None


@pytest.mark.parametrize(
    "records",
    [
        [],
        [edit(GOOD, WORDY, GOOD)] * 2,
        [edit(GOOD, GOOD, GOOD), edit(WORDY, WORDY, GOOD)],
        [edit("The ferry.", WORDY, GOOD), edit("The ferry leaves.", WORDY, GOOD)],
    ],
)
def test_rows_that_cannot_be_either_kind_cost_no_judge_call(records):
    assert explain(records) == (None, 0)
