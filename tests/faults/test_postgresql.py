"""Real processes on PostgreSQL: behind PgBouncer, and with one of them stopped."""

import subprocess
import urllib.request
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.counting import calls, write_workspace
from tests.support.services import PgBouncer, until
from tests.support.stack import Cli, Stack

LOCKS = """
    SELECT count(*) FROM pg_locks JOIN pg_database ON oid = database JOIN pg_stat_activity USING (pid)
    WHERE locktype = 'advisory' AND granted AND pg_database.datname = current_database()
"""


@pytest.fixture
def pooled(postgres, tmp_path):
    pooler = PgBouncer(postgres)
    yield Cli(tmp_path, EVALSITE_DATABASE_URL=pooler.new_database())
    pooler.stop()


def test_commands_work_behind_pgbouncer(pooled):
    write_workspace(pooled, cases=12)
    first = [pooled.start("list", stdout=subprocess.DEVNULL) for _ in range(2)]
    assert [command.wait(60) for command in first] == [0, 0]
    assert pooled.query(LOCKS) == [(0,)]

    assert pooled.json("eval", "double", "--dataset", "numbers")["gauges"]["right"]["passes"] == 9
    assert len(pooled("export", 1, "--format", "jsonl", code=0).stdout.splitlines()) == 12
    pooled("backup", "copy.sqlite3", code=0)
    pooled("delete", 1, "--yes", code=0)
    assert pooled.query("SELECT count(*) FROM runs_run") == [(0,)]
    pooled("restore", "copy.sqlite3", code=0)
    assert pooled.query("SELECT count(*) FROM runs_run") == [(12,)]
    # Each query meets the next session of the pool.
    for _ in range(4):
        assert pooled.query("SELECT current_setting('lock_timeout'), count(*) FROM pg_cursors") == [("0", 0)]


def test_a_search_works_behind_pgbouncer_and_for_a_role_that_cannot_add_pg_trgm(pooled, postgres, tmp_path_factory):
    url = postgres.new_database()
    admin, role = Cli(tmp_path_factory.mktemp("admin"), EVALSITE_DATABASE_URL=url), url.rpartition("/")[2]
    admin.query(f"CREATE ROLE {role} LOGIN; GRANT CREATE ON SCHEMA public TO {role}")
    limited = Cli(tmp_path_factory.mktemp("limited"), EVALSITE_DATABASE_URL=url.replace("postgres@", f"{role}@"))
    for cli, indexes in ((pooled, 1), (limited, 0)):
        cli.write("runs.jsonl", '{"program": "bot", "output": "hay"}\n{"program": "bot", "output": "a Needle"}\n')
        cli("ingest", "runs.jsonl", code=0)
        assert [run["id"] for run in cli.json("runs", "--search", "eedl")] == [2]
        assert cli.query("SELECT count(*) FROM runs_searchtext") == [(2,)]
        assert cli.query("SELECT count(*) FROM pg_indexes WHERE indexname = 'search_trigrams'") == [(indexes,)]


def test_the_others_go_on_when_a_worker_is_stopped_in_a_transaction(postgres, tmp_path):
    import psycopg

    cli = Cli(tmp_path, EVALSITE_DATABASE_URL=postgres.new_database())
    write_workspace(cli, cases=20)
    hold = cli.write("hold", "")
    with Stack(cli) as stack, ThreadPoolExecutor(10) as senders:
        stack.api("evaluations", {"program": "double", "dataset": "numbers"})
        until(lambda: calls(cli)[13])
        worker = stack.child("celery evaluations")
        try:
            # Its next renewal has the write lock and waits for this row, so it is stopped with the lock in hand.
            with psycopg.connect(cli.env["EVALSITE_DATABASE_URL"]) as blocker:
                blocker.execute("SELECT 1 FROM runs_lease FOR UPDATE")
                until(lambda: cli.query(f"{LOCKS} AND wait_event = 'transactionid'") == [(1,)])
                worker.suspend()
            hold.unlink()
            until(lambda: cli.query(f"{LOCKS} AND state = 'idle in transaction'") == [(1,)])

            # More requests than the server has threads. Each call gives up after a minute.
            run = {"program": "double", "input": {"n": 1}, "output": 2}
            sent = [senders.submit(stack.api, "runs", run) for _ in range(10)]
            opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            with opener.open(f"{stack.url}/healthz", timeout=60) as health:
                assert health.status == 200
            assert all(request.result() for request in sent)
        finally:
            worker.resume()
        until(lambda: stack.api("evaluations/1")["status"] not in ("queued", "running"))
        evaluation = stack.api("evaluations/1")
    assert (evaluation["status"], evaluation["gauges"]["right"]["passes"]) == ("finished", 15)
    assert cli.query("SELECT live, count(*) FROM runs_run GROUP BY live ORDER BY live") == [(False, 20), (True, 10)]
