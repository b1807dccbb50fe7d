"""Another process holds the store for longer than a wait and a lease last. Both are shortened here."""

import threading
import time
from contextlib import contextmanager

import pytest
from django.db import connection

from evalsite import failures
from gauges import waiting
from gauges.database import writing
from runs.models import Evaluation, Lease, Run
from runs.work import leases
from runs.work.foreground import attend
from tests.support.evaluating import in_threads, queue, reading, set_up
from tests.support.services import until

HELD = """import os, time

def run(text):
    with open("calls.log", "a") as log:
        print(text, file=log)
    while os.path.exists("hold"):
        time.sleep(0.02)
    return text.upper()
"""
on_postgresql = pytest.mark.skipif(connection.vendor != "postgresql", reason="only PostgreSQL can end a transaction")


@pytest.fixture
def short_waits(workspace, monkeypatch):
    monkeypatch.setattr(waiting, "TURN_SECONDS", 0.1)
    if connection.vendor == "sqlite":
        monkeypatch.setitem(connection.settings_dict["OPTIONS"], "timeout", 0.1)
    connection.close()
    yield
    connection.close()


@contextmanager
def busy(seconds):
    """Another thread has the write lock from now on, for so long or until the block ends."""
    taken, enough = threading.Event(), threading.Event()

    def hold():
        with writing():
            taken.set()
            enough.wait(seconds)

    holder = threading.Thread(target=in_threads, args=[hold])
    holder.start()
    taken.wait()
    try:
        yield
    finally:
        enough.set()
        holder.join()


def test_an_evaluation_waits_and_keeps_its_lease(workspace, short_waits, monkeypatch):
    monkeypatch.setattr(leases, "LEASE_SECONDS", 1.0)
    set_up(workspace, program=HELD)
    hold, log, evaluation, holders = workspace.write("hold", ""), workspace.write("calls.log", ""), queue(), []

    def stall():
        try:
            until(log.read_text)
            with writing():
                holders.append(list(Lease.objects.values_list("id", flat=True)))
                time.sleep(1.5)
            # The sweep is first at the store, before the holder has had a turn.
            leases.sweep()
            holders.append(list(Lease.objects.values_list("id", flat=True)))
        finally:
            hold.unlink()

    in_threads(stall, lambda: attend(evaluation))
    assert len(holders[0]) == 1 and holders[1] == holders[0]
    assert (reading(evaluation).n, evaluation.status) == (4, "finished")
    assert sorted(log.read_text().split()) == ["w0", "w1", "w2", "w3"]


def test_a_lone_statement_waits_too(workspace, short_waits):
    with busy(0.5):
        lease = leases.take(None)
    assert Lease.objects.get() == lease


def test_a_request_waits_and_at_last_says_that_the_store_is_busy(workspace, client, short_waits, monkeypatch):
    def post():
        return client.post("/api/v1/runs", {"program": "app", "input": 1, "output": 2}, "application/json")

    client.raise_request_exception = False
    with busy(0.5):
        assert post().status_code < 300
    monkeypatch.setattr(failures, "REQUEST_PATIENCE", 0.2)
    with busy(30):
        refused = post()
        assert client.get("/healthz").status_code == 200
    assert (refused.status_code, Run.objects.count()) == (503, 1)
    assert "The store is busy" in refused.json()["error"]


@on_postgresql
def test_a_command_whose_transaction_was_ended_goes_on(workspace, monkeypatch):
    set_up(workspace)
    evaluation, renew, stalls = queue(), leases.renew, [0, 0, 1.0]

    def stalling(lease):
        renew(lease)
        time.sleep(stalls.pop(0) if stalls else 0)

    monkeypatch.setattr(waiting, "IDLE_SECONDS", 0.5)
    monkeypatch.setattr(leases, "renew", stalling)
    attend(evaluation)
    assert (stalls, Evaluation.objects.get().status, Run.objects.count()) == ([], "finished", 4)


@on_postgresql
def test_a_writer_that_stops_reading_a_long_answer_loses_its_turn(workspace, monkeypatch):
    monkeypatch.setattr(waiting, "IDLE_SECONDS", 0.5)
    monkeypatch.setattr(waiting, "TURN_SECONDS", 0.1)
    served = []

    def write():
        with waiting.patience(15), writing():
            served.append(True)

    with pytest.raises(waiting.TurnLost), writing():
        connection.connection.pgconn.send_query(b"SELECT repeat('x', 1000) FROM generate_series(1, 100000)")
        in_threads(write)
        connection.connection.close()
        Run.objects.count()
    assert served
