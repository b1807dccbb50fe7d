import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, nullcontext, suppress
from types import SimpleNamespace

import pytest
from django.db import IntegrityError, OperationalError, connection, transaction

from gauges import database, gauge_versions, metric_versions, waiting
from gauges.database import next_number, writing
from gauges.models import GaugeVersion
from runs.evidence import hiding, picks
from runs.evidence.append import append_observations, append_runs, new_epoch
from runs.live import ingest
from runs.models import Counter
from runs.programs.versions import external_version, external_version_ids, store_program
from runs.work import jobs, leases, permits, queue
from tests.support.evaluating import in_threads

WRITERS = [
    database.insert,
    database.execute_on_values,
    database.remove,
    database.next_number,
    gauge_versions.store_gauges,
    metric_versions.store_metric,
    hiding.hide,
    hiding.reveal,
    queue.require_sole_caller,
    picks.note_picks,
    picks.take_in_picks,
    append_runs,
    append_observations,
    new_epoch,
    ingest.store_live,
    ingest.queue_for_scoring,
    store_program,
    external_version,
    external_version_ids,
    jobs.store,
    leases.renew,
    leases.release,
    permits.share,
]


def may_write():
    with suppress(RuntimeError):
        return next_number(GaugeVersion.objects.none()) == 1
    return False


@pytest.mark.parametrize("around", [nullcontext, transaction.atomic])
def test_a_writer_raises_outside_writing(transactional_db, around):
    for writer in WRITERS:
        with around(), pytest.raises(RuntimeError, match=f"{writer.__name__} must be called inside writing"):
            writer()


def test_writing_may_be_nested_and_ends_with_its_block(transactional_db):
    with suppress(KeyError), writing():
        with writing():
            assert may_write()
        assert may_write()
        raise KeyError
    assert not may_write()


def test_writing_covers_neither_other_threads_nor_what_follows_its_commit(transactional_db):
    seen = []
    with writing():
        in_threads(lambda: seen.append(may_write()))
        transaction.on_commit(lambda: seen.append(may_write()))
    assert seen == [False, False]


def test_a_statement_that_fails_midway_leaves_none_of_its_rows(transactional_db):
    with writing():
        database.insert(Counter, ("name", "value"), [("before", 1)])
        with pytest.raises(IntegrityError), writing():
            database.insert(Counter, ("name", "value"), [("sound", 1), ("faulty", None)])
    assert list(Counter.objects.values_list("name", flat=True)) == ["before"]


@pytest.mark.skipif(connection.vendor != "sqlite", reason="PostgreSQL's writers queue")
def test_a_request_looks_for_its_turn_itself_and_leaves_the_usual_wait_in_place(workspace, monkeypatch):
    with closing(sqlite3.connect(connection.settings_dict["NAME"], isolation_level=None)) as other:
        other.execute("BEGIN IMMEDIATE")
        clock = SimpleNamespace(monotonic=time.monotonic, sleep=lambda _: other.rollback())
        with monkeypatch.context() as patch, waiting.patience(1):
            patch.setattr(waiting, "time", clock)
            with writing():
                Counter.put("turns", 1)
    assert Counter.read("turns") == 1 and database.select("PRAGMA busy_timeout") == [(30_000,)]


@pytest.mark.skipif(connection.vendor != "sqlite", reason="PostgreSQL's writers queue")
def test_only_a_lone_request_looks_more_often_than_a_worker(workspace, monkeypatch):
    eager = []
    monkeypatch.setattr(waiting, "_eagerly", lambda attempt, _: eager.append(True) or attempt())

    def is_eager():
        eager.clear()
        with waiting.patience(1), writing():
            return bool(eager)

    with ThreadPoolExecutor(1) as other:
        request = waiting.patience(1)
        other.submit(request.__enter__).result()
        beside_another = is_eager()
        other.submit(request.__exit__, None, None, None).result()
    assert (beside_another, is_eager()) == (False, True)


def test_a_store_that_another_process_recovers_is_busy():
    error = OperationalError()
    error.__cause__ = cause = sqlite3.OperationalError()
    for code, is_busy in ((sqlite3.SQLITE_BUSY_RECOVERY, True), (sqlite3.SQLITE_BUSY_SNAPSHOT, False)):
        cause.sqlite_errorcode = code
        assert waiting.is_busy(error) == is_busy
