import threading

import pytest

from gauges.core.errors import Refused
from gauges.database import insert, writing
from runs.actions import evaluations
from runs.actions.sync import require_sync
from runs.models import Evaluation, Observation, Run, Slot
from runs.results.evaluation_results import EvaluationResults
from runs.results.gauges import gauge_readings
from runs.work import leases
from runs.work import queue as queueing
from runs.work.drain import drain_evaluation
from runs.work.foreground import attend
from runs.work.queue import waiting_evaluations
from tests.support.evaluating import EXACT, UPPER, evaluate, in_threads, queue, reading, set_up, write_cases

LOGGING = """import os, time
def run(text):
    with open("calls.log", "a") as log:
        print(text, os.getpid(), file=log)
    time.sleep({seconds})
    return text.upper()
"""
EXEC = 'gauge correct {\n judge via exec "python3 judge.py"\n expect P(ok) at least 0.9\n}\n'


def calls(workspace):
    return [line.split() for line in (workspace.path / "calls.log").read_text().splitlines()]


def test_a_program_error_and_a_judge_error_are_counted_apart(workspace):
    set_up(workspace, gauges=EXEC, program="def run(text):\n    assert text != 'w0'\n    return text.upper()\n")
    workspace.write(
        "judge.py", "import json, sys\nassert json.load(sys.stdin)['output'] != 'W1'\nprint('{\"ok\": true}')"
    )
    found = reading(evaluate())
    assert (found.n, found.passes, found.program_errors, found.judge_errors) == (3, 2, 1, 1)
    assert found.mean == pytest.approx(2 / 3)
    assert Run.objects.get(scenario="c1").output == "W1"


def test_runs_that_a_metric_finds_alike_keep_their_own_inputs(workspace):
    derived = "gauge derived {\n judge via metric exact@v1\n inputs std.latency\n}"
    set_up(workspace, gauges=derived, program="def run(text):\n    return text if text == 'w2' else text.upper()\n")
    evaluate()
    judged = Observation.objects.select_related("run")
    assert {each.run.scenario: each.score for each in judged} == {"c0": 1, "c1": 1, "c2": 0, "c3": 1}
    assert all(each.evidence == {"inputs": {"std.latency": each.run.latency_ms}} for each in judged)


def test_a_program_error_has_no_score_where_lower_is_better(workspace):
    gauges = "gauge correct {\n judge via metric exact@v1\n lower is better\n}"
    set_up(workspace, gauges=gauges, program="def run(text):\n    assert text != 'w0'\n    return text.upper()\n")
    evaluation = evaluate()
    for gauge in ("correct", "std.latency"):
        found = reading(evaluation, gauge)
        assert (found.n, found.program_errors) == (3, 1)


def test_ineligible_runs_are_counted_and_stay_out(workspace):
    set_up(workspace, program="def run(text):\n    return {'output': 'W0', 'eligible': text == 'w0'}\n")
    found = reading(evaluate())
    assert (found.n, found.mean, found.ineligible, found.bar.state) == (1, 1, 3, "incomplete")


def test_each_repeat_is_a_pass_in_a_fresh_process_and_its_own_order(workspace):
    set_up(workspace, cases=12, program=LOGGING.format(seconds=0))
    found = reading(evaluate(repeats=3))
    passes = [calls(workspace)[start : start + 12] for start in (0, 12, 24)]
    assert [len({pid for _, pid in each}) for each in passes] == [1, 1, 1]
    assert len({each[0][1] for each in passes}) == 3
    assert [sorted(text for text, _ in each) for each in passes] == [sorted(f"w{i}" for i in range(12))] * 3
    assert len({tuple(text for text, _ in each) for each in passes}) == 3
    assert (found.n, found.cases) == (36, 12)


def test_a_derived_gauge_gets_its_inputs_and_errs_when_one_did(workspace):
    gauges = (
        'gauge top {\n judge via exec "python3 sum.py"\n inputs middle, correct\n}\n'
        'gauge middle {\n judge via exec "python3 sum.py"\n inputs correct\n}\n' + EXEC
    )
    set_up(workspace, gauges=gauges)
    workspace.write(
        "sum.py", "import json, sys\nprint(json.dumps({'score': 10 + sum(json.load(sys.stdin)['inputs'].values())}))"
    )
    workspace.write(
        "judge.py", "import json, sys\nassert json.load(sys.stdin)['output'] != 'W1'\nprint('{\"ok\": true}')"
    )
    found = reading(evaluate(gauges=["top"]), "top")
    assert (found.mean, found.n, found.judge_errors) == (22, 3, 1)
    erred = Observation.objects.get(gauge_version__gauge__name="middle", run__scenario="c1")
    assert "correct" in erred.reason and "judge error" in erred.reason


def test_a_gauge_bound_to_a_missing_field_is_refused_before_anything_runs(workspace):
    target = '[metrics.other.v1]\ncandidate = "output"\nreference = "reference.target"\nweights = { contains = 1 }\n'
    set_up(workspace, toml=target)
    with pytest.raises(Refused, match=r"reference\.target.*input\.text, reference\.answer"):
        queue(metrics=["other@v1"])
    assert not Run.objects.exists()


def test_a_program_edited_after_queueing_does_not_run_until_it_is_restored(workspace):
    set_up(workspace)
    evaluation = queue()
    source = (workspace.path / "program.py").read_text()
    workspace.write("program.py", source + "# edited\n")
    assert attend(evaluation).status == "paused"
    assert "source of program upper" in evaluation.reason
    assert not Run.objects.exists()
    workspace.write("program.py", source)
    evaluations.resume(evaluation, attended=True)
    assert reading(attend(evaluation)).passes == 4


def test_a_judge_runs_from_its_stored_copy(workspace):
    set_up(workspace, gauges=EXEC)
    evaluation = queue()
    workspace.write("judge.py", "print('{\"ok\": false}')")
    assert reading(attend(evaluation)).passes == 4


def test_two_drains_and_calls_slower_than_the_lease_make_one_run_each(workspace, monkeypatch):
    monkeypatch.setattr(leases, "LEASE_SECONDS", 1.5)
    set_up(workspace, cases=2, program=LOGGING.format(seconds=2))
    evaluation = queue()
    finished = threading.Event()

    def sweep():
        while not finished.wait(0.05):
            leases.sweep()

    def drain():
        attend(Evaluation.objects.get(pk=evaluation.pk))
        finished.set()

    in_threads(drain, drain, sweep)
    assert sorted(text for text, _ in calls(workspace)) == ["w0", "w1"]
    assert (Run.objects.count(), Observation.objects.count()) == (2, 2)


def test_a_drain_that_lost_its_lease_stores_nothing_more(workspace):
    set_up(workspace, cases=20, program=LOGGING.format(seconds=0.02))
    evaluation = queue()
    at_loss = []

    def lose(progress):
        if progress.done and not at_loss:
            at_loss.append(Run.objects.count())
            with writing():
                leases.release(evaluation.leases.get())

    drain_evaluation(evaluation.pk, attending=True, progress=lose)
    assert Run.objects.count() == at_loss[0] < 20
    assert reading(attend(evaluation)).n == Run.objects.count() == 20


def test_cancel_keeps_what_finished_and_resume_does_the_rest(workspace):
    set_up(workspace, cases=30, program=LOGGING.format(seconds=0.02))
    evaluation = queue()
    attend(evaluation, progress=lambda now: now.done >= 3 and now.is_open and evaluations.cancel(evaluation))
    assert evaluation.status == "cancelled"
    assert 3 <= evaluation.done < 30
    assert reading(evaluation).bar.state == "incomplete"
    evaluations.resume(evaluation, attended=True)
    assert reading(attend(evaluation)).passes == Run.objects.count() == 30


def test_a_retry_appends_attempts_and_readings_use_the_latest(workspace):
    flaky = "import os\ndef run(text):\n    assert text != 'w0' or os.path.exists('mended')\n    return text.upper()\n"
    set_up(workspace, program=flaky)
    evaluation = evaluate()
    workspace.write("mended", "")
    assert evaluations.retry_errors(evaluation, attended=True) == 1
    found = reading(attend(evaluation))
    assert (found.n, found.passes, found.program_errors) == (4, 4, 0)
    assert Run.objects.count() == 5
    assert (gauge_readings()["correct"].n, gauge_readings()["std.latency"].program_errors) == (4, 0)


def test_an_evaluation_shows_what_it_ran_on_after_a_case_is_edited(workspace):
    set_up(workspace)
    write_cases(workspace, 4, topic=lambda i: "old" if i else None)
    first = evaluate()
    write_cases(workspace, 4, topic=lambda i: "new")
    evaluate()
    assert {(group.value, group.cases) for group in EvaluationResults(first).groups("topic")} == {
        (None, 1),
        ("old", 3),
    }


def test_the_program_sees_the_input_alone_and_a_long_id_reaches_the_judge_unchanged(workspace):
    set_up(workspace, gauges=EXEC, program="def run(**given):\n    return given\n")
    workspace.write("cases.jsonl", '{"id": 107505301260286111, "text": "a", "answer": "A", "note": "n"}\n')
    workspace.write(
        "judge.py", "import json, sys\nprint(json.dumps({'ok': True, 'reason': json.load(sys.stdin)['scenario']}))"
    )
    evaluate()
    assert Run.objects.get().output == {"text": "a"}
    assert Observation.objects.get().reason == "107505301260286111"


def test_an_evaluation_whose_command_died_before_any_work_goes_to_the_workers(workspace, monkeypatch):
    set_up(workspace)
    evaluation = queue()
    leases.sweep()
    assert waiting_evaluations() == []
    monkeypatch.setattr(leases, "LEASE_SECONDS", -1)
    leases.sweep()
    assert waiting_evaluations() == [evaluation.pk]


def test_a_dataset_that_is_no_longer_declared_is_not_evaluated_on(workspace):
    set_up(workspace)
    require_sync()
    workspace.write("evalsite.toml", EXACT + UPPER)
    with pytest.raises(Refused, match="Dataset cases is archived"):
        queue()


def test_an_evaluation_is_out_of_sight_until_its_last_slot_is_stored(workspace, monkeypatch):
    monkeypatch.setattr(queueing, "SLOTS_PER_TRANSACTION", 1)
    set_up(workspace)
    seen = []

    def cut_off(*arguments):
        seen.append((Slot.objects.count(), Evaluation.objects.count(), waiting_evaluations()))
        if len(seen) == 3:
            raise KeyboardInterrupt
        insert(*arguments)

    monkeypatch.setattr(queueing, "insert", cut_off)
    with pytest.raises(KeyboardInterrupt):
        queue()
    assert seen == [(0, 0, []), (1, 0, []), (2, 0, [])]
    assert not (Evaluation.with_partial.exists() or Slot.objects.exists())
