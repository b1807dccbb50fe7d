"""A delete takes many transactions. Nothing shows between them, others write, and the room comes back."""

import lzma
import secrets
from datetime import timedelta

import pytest

from gauges import database, space
from gauges.core.errors import Refused
from runs.actions.deleting import delete_evaluation
from runs.actions.evaluations import retry_errors
from runs.evidence import deletion
from runs.models import Evaluation, HiddenRuns, Observation, Run, Slot
from runs.work.foreground import attend
from runs.work.queue import enqueue
from tests.support.counting import write_workspace
from tests.support.evaluating import CORRECT, evaluate, in_threads, queue, set_up
from tests.support.pages import send
from tests.support.paths import ROOT
from tests.support.stack import Cli

FLAKY = """import os

def run(text):
    assert text != "w3" or not os.path.exists("broken")
    return text.upper()
"""
LIVE_RUN = {"input": {"text": "a"}, "output": "A", "reference": {"answer": "A"}}


class Killed(BaseException):
    pass


@pytest.fixture
def small_steps(monkeypatch):
    for name in ("SMALLEST_STEP", "FIRST_STEP", "LARGEST_STEP"):
        monkeypatch.setattr(database, name, 4)


def kill_at(monkeypatch, module, name, call):
    calls, real = [], getattr(module, name)

    def dying(*arguments):
        calls.append(arguments)
        if len(calls) == call:
            raise Killed
        return real(*arguments)

    monkeypatch.setattr(module, name, dying)


def seen(command, client):
    answers = {path: client.get(f"/api/v1/{path}") for path in ("runs", "gauges", "programs", "evaluations")}
    assert {answer.status_code for answer in answers.values()} == {200}
    return command.json("list"), command.json("gauges"), [answer.json() for answer in answers.values()]


@pytest.mark.parametrize("place", [(deletion, "_remove_runs", 1), (deletion, "_remove_runs", 3), (space, "reclaim", 1)])
def test_a_killed_delete_shows_nothing_and_is_finished_later(
    workspace, command, client, monkeypatch, small_steps, place
):
    set_up(workspace, cases=10, program=FLAKY)
    kept = evaluate(limit=2)
    before = seen(command, client)
    broken = workspace.write("broken", "")
    doomed = evaluate()
    retry_errors(doomed, attended=True)
    attend(doomed)
    broken.unlink()
    retry_errors(doomed, attended=True)
    attend(doomed)
    command("baseline", doomed.pk, code=0)
    last = Run.objects.latest("id").pk
    assert (Run.objects.count(), seen(command, client) == before) == (2 + 10 + 2, False)

    with monkeypatch.context() as patched, pytest.raises(Killed):
        kill_at(patched, *place)
        delete_evaluation(doomed)
    assert seen(command, client) == before
    statuses = [client.get(path).status_code for path in (f"/runs/{last}/", f"/evaluations/{doomed.pk}/", "/")]
    assert statuses == [404, 404, 200]

    deletion.finish_deletions()
    assert Evaluation.with_partial.count() == 2, "a delete that may be alive is left to its process"
    HiddenRuns.objects.update(touched_at=HiddenRuns.objects.get().touched_at - timedelta(minutes=1))
    later = evaluate(limit=1)
    assert list(Evaluation.with_partial.order_by("id")) == [kept, later]
    assert [model.objects.count() for model in (Run, Observation, Slot, HiddenRuns)] == [3, 3, 3, 0]


def test_others_write_between_its_steps(workspace, monkeypatch, small_steps):
    set_up(workspace, cases=10)
    doomed, left = evaluate(), []

    def write_meanwhile(seconds):
        left.append(Run.objects.filter(live=False).count())
        in_threads(lambda: send(LIVE_RUN))

    monkeypatch.setattr(database, "sleep", write_meanwhile)
    delete_evaluation(doomed)
    assert left[:2] == [6, 2]
    assert Run.objects.count() == Run.objects.filter(live=True).count() == len(left)


def test_a_scoring_loses_the_deleted_runs_and_none_begins_on_them(workspace, command, monkeypatch, small_steps):
    set_up(workspace, cases=10)
    _, doomed = evaluate(limit=3), evaluate()
    workspace.write("later.gauges", CORRECT.replace("correct", "later"))
    scoring = Evaluation.objects.get(pk=command.json("score", "later", code=None)["id"])
    Evaluation.objects.filter(pk=scoring.pk).update(status="running")
    with pytest.raises(Refused, match=f"scoring {scoring.pk}"):
        delete_evaluation(doomed)
    Evaluation.objects.filter(pk=scoring.pk).update(status="finished")

    with monkeypatch.context() as patched, pytest.raises(Killed):
        kill_at(patched, deletion, "_remove_runs", 2)
        delete_evaluation(doomed)
    with pytest.raises(Refused, match="deleted just now"):
        enqueue(Evaluation(cases=1, total=1), [], [(None, 1, Run.objects.latest("id").pk)])
    deletion.finish_deletions(timedelta(0))
    scoring.refresh_from_db()
    assert (scoring.total, scoring.cases, scoring.done, scoring.slots.count()) == (3, 3, 3, 3)


@pytest.mark.parametrize("origin", ["new", "the release's store", "the release's backup"])
def test_a_sqlite_store_shrinks(tmp_path, origin):
    cli = Cli(tmp_path)
    write_workspace(cli, cases=40)
    cli.write("double.py", f"def double(n):\n    return {secrets.token_hex(50)!r} * 1000\n")
    stored = ROOT / "tests/release/1"
    if origin == "the release's store":
        cli.write(".evalsite/evalsite.sqlite3", lzma.decompress((stored / "store.sqlite3.xz").read_bytes()))
    elif origin == "the release's backup":
        cli("restore", cli.write("old.sqlite3", lzma.decompress((stored / "backup.sqlite3.xz").read_bytes())), code=0)

    def size():
        return sum(file.stat().st_size for file in tmp_path.glob(".evalsite/evalsite.sqlite3*"))

    id = cli.json("eval", "double", "--dataset", "numbers", code=None)["id"]
    full = size()
    cli("delete", id, "--yes", code=0)
    assert full - size() > 40 * 100_000 * 0.95
    assert cli.query("PRAGMA integrity_check") == [("ok",)]


def test_an_evaluation_at_work_is_refused_before_its_runs_are_surveyed(workspace, monkeypatch):
    set_up(workspace)
    kill_at(monkeypatch, deletion, "_own_runs", 1)
    with pytest.raises(Refused, match="still at work"):
        delete_evaluation(queue())


def test_two_deletes_that_overlap_leave_none_of_the_runs_that_they_shared(workspace, command, monkeypatch):
    set_up(workspace)
    source = evaluate()
    rescored = command.json("rescore", source.pk)["id"]
    command("export", rescored, "--format", "bundle", "-o", "it.bundle"), command("delete", rescored, "--yes")
    command("baseline", "it.bundle")
    survey = deletion._own_runs

    def overtaken(evaluation):
        found = survey(evaluation)
        monkeypatch.setattr(deletion, "_own_runs", survey)
        delete_evaluation(source)
        return found

    monkeypatch.setattr(deletion, "_own_runs", overtaken)
    delete_evaluation(Evaluation.objects.get(imported=True))
    assert (Evaluation.with_partial.count(), Run.objects.count()) == (0, 0)
