"""A forget leaves a cache that needs no row read again, and that has nothing of the forgotten runs."""

import shutil

import numpy as np
import pytest

from gauges.core.decision import Judgment, Status
from gauges.database import writing
from gauges.gauge_versions import find_gauge
from runs.actions import forgetting
from runs.actions.retention import apply_retention
from runs.evidence import deletion
from runs.evidence.append import NewObservation, append_observations
from runs.results import epochs
from runs.results.arrays import columns, meta_codes
from runs.results.arrays.components import code_of
from runs.results.arrays.snapshot import Snapshot
from runs.results.cache import fill_cache
from tests.faults.test_killed_forget import FORGET, killed_after
from tests.runs.results.test_cache import start_afresh
from tests.support.forgetting import marked, prepare
from tests.support.pages import send

USERS = ("u1", "u2", "u1", "u3", "u2", "u1")


@pytest.fixture
def runs(workspace, monkeypatch):
    """The first run of the scenario `both` is forgotten, and so is the last of all. Those of u1 are old."""
    monkeypatch.setattr(columns, "SAVE_AFTER_ROWS", 1)
    prepare(workspace)
    scenarios = ("both", "both", "theirs", None, "both", None)
    pairs = zip(USERS, scenarios, strict=True)
    sent = send(*(marked("A", user, scenario=name, days_ago=9 * (user == "u1")) for user, name in pairs))
    fill_cache()
    return sent


def files_with(number):
    spelling = np.array(number).tobytes()
    return [file.name for file in columns.folder().rglob("*") if file.is_file() and spelling in file.read_bytes()]


def traces_of(run):
    return files_with(run.unit) + files_with(meta_codes.hash_of(run.given["meta"]["user"]))


def arrays():
    """As a new process has them."""
    start_afresh()
    snapshot = Snapshot()
    tables = [snapshot.runs, *(snapshot.observations(find_gauge(name).version) for name in ("correct", "by_hand"))]
    users = meta_codes.coded(snapshot, ["meta.user"])["meta.user"]
    found = [{name: table[name].tolist() for name in table.buffers} for table in tables]
    return repr([*map(sorted, map(dict.items, found)), users.codes[: users.size], users.hashes, users.latest])


def is_as_in_the_store():
    found = arrays()
    shutil.rmtree(columns.folder(), ignore_errors=True)
    return found == arrays()


@pytest.mark.parametrize("by_retention", [False, True])
def test_the_files_are_written_anew_without_the_runs(runs, workspace, command, monkeypatch, by_retention):
    assert len(traces_of(runs[2])) == 2
    if by_retention:
        prepare(workspace, toml="[retention]\nruns_days = 5\n")
        apply_retention()
    else:
        command(*FORGET)
    assert not traces_of(runs[2])
    start_afresh()
    with monkeypatch.context() as unread:
        unread.setattr(columns, "SAVE_AFTER_ROWS", 100)
        unread.setattr(meta_codes, "read_held", None)
        snapshot = Snapshot()
        assert snapshot.runs.mapped == snapshot.observations(find_gauge("correct").version).mapped == 3
        assert meta_codes.coded(snapshot, ["meta.user"])["meta.user"].codes.tolist() == [0, 1, 0]
    assert is_as_in_the_store()


def test_classes_that_only_the_forgotten_runs_had_go_with_them(runs, command):
    version = find_gauge("by_hand").version
    decisions = {runs[0].pk: {"label": "a", "expected": "b"}, runs[1].pk: {"score": 1}}
    with writing():
        judgments = {id: Judgment(Status.SCORED, 1.0, decision=decision) for id, decision in decisions.items()}
        append_observations([NewObservation(id, version.pk, 1, judgment) for id, judgment in judgments.items()])
    fill_cache()
    assert Snapshot().has_classes(version)
    command(*FORGET)
    assert is_as_in_the_store()


def test_an_answer_that_has_expired_is_not_carried_over(runs, workspace, command):
    version = find_gauge("by_hand").version
    judgment = Judgment(Status.SCORED, 0.0, decision={"label": "a piece of the output", "expected": "b"})
    with writing():
        append_observations([NewObservation(runs[0].pk, version.pk, 1, judgment)])
    fill_cache()
    assert files_with(code := code_of("a piece of the output"))
    prepare(workspace, toml="[retention]\ncontent_days = 5\n")
    apply_retention()
    command("forget", "--where", "meta.user=u3", "--yes")
    assert not files_with(code) and is_as_in_the_store()


def test_no_file_is_named_after_a_field_that_only_the_forgotten_runs_had(runs, command):
    send(marked("A", "u1", meta={"user": "u1", "friend of u1": True}))
    fill_cache()
    assert (file := columns.folder() / f"meta-{meta_codes.hash_of('meta.friend of u1'):016x}.npz").exists()
    command(*FORGET)
    assert not file.exists()


def test_the_files_are_not_used_if_more_runs_went_while_they_were_written(runs, command, monkeypatch):
    prepare = epochs.NextEpoch.prepare

    def overtaken(self):
        prepare(self)
        with writing():
            deletion.remove_runs([runs[3].pk])

    monkeypatch.setattr(epochs.NextEpoch, "prepare", overtaken)
    command(*FORGET)
    assert not traces_of(runs[3]) and is_as_in_the_store()


@pytest.mark.parametrize("place", [(epochs.NextEpoch, "prepare"), (epochs, "new_epoch"), (forgetting, "_remove_rows")])
def test_a_forget_that_is_killed_leaves_nothing_once_it_is_finished(runs, command, place):
    killed_after(command, *place, 1)
    assert len(command.json("runs")) == 3
    command(*FORGET)
    assert not traces_of(runs[2]) and is_as_in_the_store()
