import shutil
import sqlite3
import stat
from contextlib import closing

import pytest

from tests.support.counting import calls, write_workspace
from tests.support.services import until
from tests.support.stack import Cli

ODD_CASE = '{"id": "007", "input": {"n": 1}, "meta": {"z": "你好 \\u0000 🙂", "a": 107505301260286111}}\n'


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    """A SQLite workspace with one finished evaluation, and its backup in `first.backup`."""
    cli = Cli(tmp_path_factory.mktemp("original"))
    write_workspace(cli, cases=16)
    with open(cli.path / "numbers.jsonl", "a") as cases:
        cases.write(ODD_CASE)
    cli("eval", "double", "--dataset", "numbers", code=0)
    cli("backup", "first.backup", code=0)
    return cli


@pytest.fixture
def copy(original, tmp_path):
    return Cli(shutil.copytree(original.path, tmp_path / "copy"))


def content(file):
    with closing(sqlite3.connect(file)) as database:
        names = [name for (name,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
        ours = [name for name in names if name.startswith(("runs_", "gauges_")) and name != "runs_counter"]
        database.row_factory = sqlite3.Row
        return {name: [dict(row) for row in database.execute(f"SELECT * FROM {name} ORDER BY 1")] for name in ours}


def test_a_backup_made_during_an_evaluation_restores_and_resumes(copy):
    hold = copy.write("hold", "")
    working = copy.start("eval", "double", "--dataset", "numbers")
    try:
        until(lambda: calls(copy)[13] == 2)
        copy("backup", "second.backup", code=0)
        assert "at work" in copy("restore", "first.backup", code=2).stderr
    finally:
        hold.unlink()
        assert working.wait(60) == 0
    stale = copy.write(".evalsite/cache/runs.npz", "stale")

    copy("restore", "second.backup", code=0)

    assert stat.S_IMODE((copy.path / "second.backup").stat().st_mode) == 0o600
    assert not stale.exists()
    assert copy.query("SELECT status FROM runs_evaluation ORDER BY id") == [("finished",), ("running",)]
    (kept,) = copy.path.glob(".evalsite/before-restore-*")
    assert len(content(kept)["runs_run"]) == 34
    reading = copy.json("resume", 2)["gauges"]["right"]
    assert (reading["n"], reading["passes"]) == (17, 13)


def test_a_backup_passes_through_postgresql_unchanged(original, postgres, tmp_path):
    moved = Cli(tmp_path, EVALSITE_DATABASE_URL=postgres.new_database())
    moved("restore", original.path / "first.backup", code=0)
    moved("backup", "again.backup", code=0)

    assert content(moved.path / "again.backup") == content(original.path / "first.backup")
    assert moved.query("SELECT nextval('runs_evaluation_id_seq')") == [(2,)]


def test_a_damaged_store_says_so_and_is_restored(copy):
    copy.write(".evalsite/evalsite.sqlite3", "not a database " * 500)
    assert "evalsite restore" in copy("list", code=2).stderr
    copy("restore", "first.backup", code=0)
    assert copy.query("SELECT count(*) FROM runs_run") == [(17,)]


def test_what_is_no_whole_backup_changes_nothing(copy):
    whole = (copy.path / "first.backup").read_bytes()
    for bad in (b"", b"id,input\n1,2\n" * 100, whole[: len(whole) // 2]):
        copy.write("bad.backup", bad)
        assert "not a backup" in copy("restore", "bad.backup", code=2).stderr
    assert copy.query("SELECT count(*) FROM runs_run") == [(17,)]


def test_a_backup_overwrites_nothing_unasked(copy):
    assert "--force" in copy("backup", "judge.py", code=2).stderr
    assert "the store itself" in copy("backup", "--force", ".evalsite/evalsite.sqlite3", code=2).stderr


def test_the_store_is_copied_before_a_migration(copy):
    """Without its tables and their record, the store is that of a release that had no `runs` yet."""
    for (table,) in copy.query("SELECT name FROM sqlite_master WHERE type = 'table' AND name LIKE 'runs%'"):
        copy.query(f"DROP TABLE {table}")
    copy.query("DELETE FROM django_migrations WHERE app = 'runs'")
    before = content(copy.path / ".evalsite/evalsite.sqlite3")

    assert copy.json("list") == []

    (kept,) = copy.path.glob(".evalsite/before-migration-*")
    assert content(kept) == before


def test_a_later_releases_store_is_left_alone(copy):
    copy.query("INSERT INTO django_migrations (app, name, applied) VALUES ('runs', '9999_later', '2030-01-01')")
    assert "later release" in copy("list", code=2).stderr
