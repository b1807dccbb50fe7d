"""A file without ids, whose ingest is cut short and run again."""

import json
import subprocess
import sys

import pytest

from gauges.core.errors import Refused
from runs.actions import runs as actions
from runs.actions.runs import import_runs
from runs.live import files
from runs.models import Receipt, Run, Slot

# Killed for real, inside the transaction of the third step.
KILLED = """
import os, signal
from evalsite.store import open_store
open_store()
from pathlib import Path
from runs.live import files
store, steps = files.store_unknown, []
def store_and_die(*arguments):
    steps.append(store(*arguments))
    if len(steps) == 3:
        os.kill(os.getpid(), signal.SIGKILL)
    return steps[-1]
files.store_unknown = store_and_die
with files.ingesting(Path("runs.jsonl")):
    pass
"""


def lines(outputs):
    return "".join(json.dumps({"program": "app", "output": output}) + "\n" for output in outputs)


def stored():
    return list(Run.objects.order_by("id").values_list("output", flat=True))


@pytest.fixture
def ingest(workspace, monkeypatch):
    monkeypatch.setattr(files, "CHUNK", 4)

    def interrupt(*arguments):
        raise KeyboardInterrupt

    def ingest(text, *, cut_short=False):
        workspace.write("runs.jsonl", text)
        if not cut_short:
            return import_runs(workspace.path / "runs.jsonl")
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(actions, "score_now", interrupt)
            import_runs(workspace.path / "runs.jsonl")
        return None

    return ingest


@pytest.mark.store
def test_a_killed_ingest_goes_on_where_it_was(cli):
    cli.write("runs.jsonl", lines(["same"] * 2500))
    assert subprocess.run([sys.executable, "-c", KILLED], cwd=cli.path, env=cli.env).returncode == -9
    answer = json.loads(cli("ingest", "runs.jsonl", "--json").stdout)
    assert answer == {"ids": list(range(1, 2501)), "stored": 500, "duplicates": 2000}


def test_an_ingest_that_stopped_while_scoring_only_scores(ingest):
    ingest(lines("aaaaaaaaab"), cut_short=True)
    assert ingest(lines("aaaaaaaaab")).stored == 0
    assert stored() == list("aaaaaaaaab")
    assert not Slot.objects.filter(done=False).exists() and not Receipt.objects.exists()


def test_a_log_that_has_grown_meanwhile_adds_only_its_new_rows(ingest):
    with_id = '{"program": "app", "id": "x", "output": "x"}\n'
    ingest(with_id + lines("aaaaa"), cut_short=True)
    ingest(with_id + lines("aaaaab"), cut_short=True)
    assert ingest(with_id + lines("aaaaabaac")).ids == list(range(1, 11))
    assert stored() == list("xaaaaabaac") and not Receipt.objects.exists()


def test_another_file_is_not_taken_for_the_unfinished_one(ingest):
    ingest(lines("aaaabbbb"), cut_short=True)
    assert ingest(lines("caaabbbb")).stored == 8
    assert ingest(lines("aaaabbbb")).stored == 0


def test_a_finished_file_without_ids_is_stored_again(ingest):
    assert [ingest(lines("aab")).stored for _ in range(2)] == [3, 3]


def test_an_ingest_that_another_overtook_stores_no_more(ingest, monkeypatch):
    prepare, steps = files.new_runs, []

    def overtaken(sent, intake):
        steps.append(sent)
        if len(steps) == 2:
            ingest(lines("aaaabbbbcc"))
        return prepare(sent, intake)

    monkeypatch.setattr(files, "new_runs", overtaken)
    with pytest.raises(Refused, match="Another ingest"):
        ingest(lines("aaaabbbbcc"))
    assert stored() == list("aaaabbbbcc")
