"""SQLite's trigram tables. They can be made again from the runs, so ones that fail are dropped and stop nothing."""

import logging
import sqlite3
from collections.abc import Callable
from contextlib import closing
from functools import cache
from importlib import import_module
from typing import TypeVar

from django.db import DatabaseError, connection, transaction

from gauges import space
from gauges.database import requires_writing, writing
from runs.models import SearchText
from runs.models.search import ON_ADDING, ON_REMOVAL, TRIGRAM_RUNS, TRIGRAMS

# What SQLite says of tables that are damaged, or that need a module or tokenizer which it lacks.
FAULTS = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_CONSTRAINT, sqlite3.SQLITE_ERROR)
T = TypeVar("T")


def has_trigrams() -> bool:
    if not space.is_sqlite():
        return False
    with connection.cursor() as cursor:
        return bool(cursor.execute("SELECT 1 FROM sqlite_master WHERE name = %s", [TRIGRAMS]).fetchone())


def is_trigram_fault(error: DatabaseError) -> bool:
    """For the error of a statement that uses them."""
    return getattr(error.__cause__, "sqlite_errorcode", 0) & 0xFF in FAULTS


@requires_writing
def with_trigrams(write: Callable[[], T]) -> T | None:
    """None if they fail, or are missing."""
    if not has_trigrams():
        return None
    try:
        with transaction.atomic():
            result = write()
            # FTS5 writes at a savepoint what it would otherwise leave to the commit, where a fault is too late.
            with transaction.atomic():
                return result
    except DatabaseError as error:
        if not is_trigram_fault(error):
            raise
        logging.getLogger(__name__).warning("The text index failed, and will be made anew: %s", error)
        _drop()
        return None


def write_texts(write: Callable[[], object]) -> None:
    """For a write that fires the triggers. If they fail, it is done without them."""
    with_trigrams(write)
    if not has_trigrams():
        write()


def make_missing_trigrams() -> None:
    """The texts start again too, so that the trigrams are filled in steps."""
    if not space.is_sqlite() or has_trigrams() or not _can_make():
        return
    with writing(), connection.cursor() as cursor:
        if not has_trigrams():
            cursor.execute(f"DELETE FROM {SearchText._meta.db_table}")
            for statement in _statements():
                cursor.execute(statement)


def _drop() -> None:
    """DROP TABLE would first open a virtual table, and so fail too."""
    with connection.cursor() as cursor:
        for trigger in (ON_ADDING, ON_REMOVAL):
            cursor.execute(f"DROP TRIGGER {trigger}")
        cursor.execute("PRAGMA writable_schema = ON")
        try:
            cursor.execute("DELETE FROM sqlite_master WHERE name IN (%s, %s)", [TRIGRAMS, TRIGRAM_RUNS])
        finally:
            cursor.execute("PRAGMA writable_schema = RESET")
        for part in ("data", "idx", "config"):
            cursor.execute(f"DROP TABLE IF EXISTS {TRIGRAMS}_{part}")


@cache
def _can_make() -> bool:
    """It takes SQLite 3.34, built with FTS5."""
    with closing(sqlite3.connect(":memory:")) as trial:
        try:
            trial.execute(_statements()[0])
        except sqlite3.OperationalError:
            return False
    return True


def _statements() -> tuple[str, ...]:
    return tuple(import_module("runs.migrations.0029_search").SQLITE)
