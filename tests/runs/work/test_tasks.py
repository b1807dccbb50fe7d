from runs.actions.evaluations import start
from runs.actions.plans import EvaluationRequest
from runs.actions.sync import require_sync
from runs.models import Evaluation
from runs.work import tasks
from tests.support.counting import write_workspace


def test_a_short_evaluation_does_not_wait_for_a_long_one(workspace, monkeypatch):
    monkeypatch.setattr(tasks, "TURN", 0.1)
    write_workspace(workspace, cases=80, pause=0.02)
    require_sync()
    long = start(EvaluationRequest("double", "numbers", gauges=["std.latency"]))
    short = start(EvaluationRequest("double", "numbers", gauges=["std.latency"], limit=2))

    tasks.work_on_evaluations(long.pk)

    assert list(Evaluation.objects.filter(status="finished").order_by("finished_at")) == [short, long]
