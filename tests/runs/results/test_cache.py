"""A worker fills the cache, so that no request reads every row."""

import shutil

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from gauges.core.stats.tally import Tally
from gauges.database import writing
from gauges.gauge_versions import find_gauge
from runs.actions.sync import require_sync
from runs.evidence.append import new_epoch
from runs.evidence.search_index import unindexed
from runs.results import cache, selections
from runs.results.arrays import blocks, columns, meta_codes
from runs.results.arrays.meta import meta_column
from runs.results.arrays.snapshot import Snapshot
from runs.results.gauges import pooled_reading
from runs.work import upkeep
from tests.support.evaluating import evaluate, set_up
from tests.support.pages import send


@pytest.fixture
def folder(workspace, settings, monkeypatch):
    monkeypatch.setattr(columns, "SAVE_AFTER_ROWS", 3)
    set_up(workspace, cases=3, gauges="gauge same { judge via metric exact@v1 }")
    require_sync()
    evaluate()
    send(*({"output": "a", "meta": {"region": f"r{n % 2}"}} for n in range(4)))
    start_afresh()
    shutil.rmtree(settings.STATE / "cache", ignore_errors=True)
    return settings.STATE / "cache"


def start_afresh():
    columns._tables.clear()
    meta_codes._kept.clear()


def test_a_new_process_finds_runs_judgments_and_meta_in_the_files(folder):
    cache.fill_cache()
    start_afresh()
    snapshot = Snapshot()
    assert snapshot.runs.mapped == 7 and snapshot.observations(find_gauge("same").version).mapped >= 3
    with CaptureQueriesContext(connection) as queries:
        assert meta_column(snapshot, "region").codes[3:].tolist() == [0, 1, 0, 1]
    assert not queries


def test_no_file_is_written_of_an_epoch_that_is_over(folder, monkeypatch):
    def forget_meanwhile(*arguments):
        with writing():
            new_epoch()
        meta_codes.coded(*arguments)

    monkeypatch.setattr(cache, "coded", forget_meanwhile)
    cache.fill_cache()
    assert list(folder.glob("*.npy")) and not list(folder.glob("meta-*"))


def test_it_is_filled_when_it_is_behind_or_void_and_writers_are_calm(folder, monkeypatch):
    fills = []
    keeper = upkeep.Upkeep(lambda: (start_afresh(), fills.append(cache.fill_cache())))
    monkeypatch.setattr(upkeep, "monotonic", lambda: 0.0)

    def fills_in_two_turns():
        fills.clear()
        keeper.take_turn()
        keeper.take_turn()
        return len(fills)

    assert fills_in_two_turns() == 0
    monkeypatch.setattr(upkeep, "FILL_AFTER_ROWS", 5)
    assert (fills_in_two_turns(), fills_in_two_turns()) == (1, 0)
    shutil.rmtree(folder)
    assert fills_in_two_turns() == 1
    shutil.rmtree(folder)
    start_afresh()
    Snapshot()
    assert folder.exists() and (fills_in_two_turns(), fills_in_two_turns()) == (1, 0)
    with writing():
        new_epoch()
    assert fills_in_two_turns() == 1
    send(*[{"output": "a"}] * 5)
    monkeypatch.setattr(upkeep, "RUSH", 1)
    assert fills_in_two_turns() == 0
    monkeypatch.setattr(upkeep, "RUSH", 100)
    assert fills_in_two_turns() == 1


def test_a_fill_that_fails_rests_and_does_not_stop_the_indexing(folder, monkeypatch):
    clock, keeper = [0.0], upkeep.Upkeep(lambda: 1 / 0)
    monkeypatch.setattr(upkeep, "monotonic", lambda: clock[0])
    monkeypatch.setattr(upkeep, "FILL_AFTER_ROWS", 5)
    keeper.take_turn()
    with pytest.raises(ZeroDivisionError):
        keeper.take_turn()
    keeper.take_turn()
    assert not unindexed().exists()
    clock[0] += 600
    with pytest.raises(ZeroDivisionError):
        keeper.take_turn()


def test_a_warmed_process_tallies_nothing_for_its_first_overview(folder, client, monkeypatch):
    monkeypatch.setattr(blocks, "ROWS", 2)
    monkeypatch.setattr(selections, "FEW", 0)
    tallied, tally = [], Tally.of
    monkeypatch.setattr(Tally, "of", lambda *given, **named: tallied.append(1) or tally(*given, **named))
    list(cache.warming())
    # A page about runs alone leaves a folder without the gauges' files.
    Snapshot()
    list(cache.warming())
    assert folder.is_dir() and not tallied
    cache.fill_cache()
    list(cache.warming())
    assert tallied
    tallied.clear()
    assert client.get("/").status_code == 200 and not tallied
    assert pooled_reading(Snapshot(), find_gauge("same")).total == 7 and not tallied


def test_warming_reads_no_judgment_for_an_epoch_that_ended_meanwhile(folder):
    cache.fill_cache()
    next(steps := cache.warming())
    with writing():
        new_epoch()
    Snapshot()
    with CaptureQueriesContext(connection) as queries:
        list(steps)
    assert not [query for query in queries if "runs_observation" in query["sql"]]
