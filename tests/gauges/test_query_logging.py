from django.db import connection
from django.test.utils import CaptureQueriesContext

from runs.models import Run
from tests.support.evaluating import evaluate, reading, set_up


def test_an_evaluation_runs_while_queries_are_captured(workspace):
    set_up(workspace, program="def run(text):\n    return text + ' 100% %s ?'\n")
    with CaptureQueriesContext(connection) as captured:
        evaluation = evaluate()
    assert (evaluation.status, reading(evaluation).n) == ("finished", 4)
    assert {run.output for run in Run.objects.all()} == {f"w{i} 100% %s ?" for i in range(4)}
    assert any(' INTO "runs_run"' in query["sql"] and "w0 100%" in query["sql"] for query in captured)


def test_an_evaluation_runs_in_debug_mode(workspace, settings):
    settings.DEBUG = True
    set_up(workspace)
    assert reading(evaluate()).passes == 4
