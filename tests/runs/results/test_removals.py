"""What is kept in memory and in files stays true when runs are removed within an epoch."""

import numpy as np
import pytest

from gauges.core.decision import Judgment, Status
from gauges.database import writing
from gauges.gauge_versions import find_gauge
from runs.actions.deleting import delete_evaluation
from runs.actions.forgetting import forget
from runs.actions.sync import require_sync
from runs.evidence.append import NewObservation, append_observations
from runs.models import Observation, Removal, Run
from runs.results.arrays import columns
from runs.results.arrays.frame import Frame
from runs.results.arrays.snapshot import Snapshot
from runs.results.forgetting import ForgetRequest
from runs.results.gauges import pooled_reading
from tests.support.evaluating import evaluate, set_up
from tests.support.pages import send


@pytest.fixture
def evaluations(workspace, monkeypatch):
    """Two of two runs each, with enough live runs after them that a delete of one starts no epoch."""
    monkeypatch.setattr(columns, "SAVE_AFTER_ROWS", 1)
    set_up(workspace, cases=2)
    require_sync()
    made = evaluate(), evaluate()
    send(*[{"output": "a", "reference": {"answer": "a"}}] * 7)
    return made


def classify(evaluation, attempt, label):
    judgment = Judgment(Status.SCORED, float(label == "a"), label == "a", decision={"label": label, "expected": "a"})
    runs, version = evaluation.slots.values_list("run", flat=True), find_gauge("correct").version.pk
    with writing():
        append_observations([NewObservation(run, version, attempt, judgment) for run in runs])


def test_a_classifiers_new_judgments_show_when_as_many_were_removed(evaluations):
    deleted, kept = evaluations
    classify(kept, 2, "a")
    assert Frame(kept).reading("correct").mean == 1
    delete_evaluation(deleted)
    classify(kept, 3, "b")
    assert Frame(kept).reading("correct").mean == 0


def test_runs_count_again_when_the_store_is_put_back_by_hand(evaluations, settings):
    rows = [*Run.objects.all(), *Observation.objects.all()]
    delete_evaluation(evaluations[0])
    for file in (settings.STATE / "cache").iterdir():
        file.unlink()
    columns._tables.clear()
    assert pooled_reading(Snapshot(), find_gauge("correct")).n == 9
    with writing():
        Removal.objects.all().delete()
        for row in rows:
            row.save()
    columns._tables.clear()
    assert pooled_reading(Snapshot(), find_gauge("correct")).n == 11


def test_a_forget_that_finds_no_run_clears_the_arrays_of_those_that_were_removed_before(evaluations):
    Snapshot()
    delete_evaluation(evaluations[0])
    assert len(Snapshot().runs) == 11
    forget(ForgetRequest(where=[("user", "u1")]))
    assert np.array_equal(Snapshot().runs["id"], np.arange(3, 12))
