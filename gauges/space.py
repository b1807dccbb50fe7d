"""Giving the room of deleted rows back to the disk."""

from collections.abc import Iterable
from contextlib import suppress

from django.db import OperationalError, connection, connections, models

from gauges.database import requires_writing

INCREMENTAL = 2
CHECKPOINT_WAIT_MS = 250


def make_shrinkable(alias: str = "default") -> None:
    """SQLite can shrink a file in steps only if it was laid out for that. This rewrites one that was not."""
    with connections[alias].cursor() as cursor:
        if cursor.execute("PRAGMA auto_vacuum").fetchone()[0] != INCREMENTAL:
            cursor.execute(f"PRAGMA auto_vacuum = {INCREMENTAL}")
            # Without room for the rewrite the store works all the same, and reuses its free pages.
            with suppress(OperationalError):
                cursor.execute("VACUUM")
            cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)")


@requires_writing
def shrink(pages: int) -> bool:
    """Take up to so many free pages out of a SQLite file. Returns True if more can go."""
    if connection.vendor != "sqlite":
        return False
    with connection.cursor() as cursor:
        if cursor.execute("PRAGMA auto_vacuum").fetchone()[0] != INCREMENTAL:
            return False
        free = cursor.execute("PRAGMA freelist_count").fetchone()[0]
        # Python's driver takes only the first step of this statement, and a step frees one page.
        for _ in range(min(pages, free)):
            cursor.cursor.execute("PRAGMA incremental_vacuum(1)")
    return free > pages


def settle(tables: Iterable[type[models.Model]]) -> None:
    """Cut SQLite's files to their size, or let PostgreSQL reuse the room in these tables and drop their empty ends."""
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            names = ", ".join(connection.ops.quote_name(model._meta.db_table) for model in tables)
            cursor.execute(f"VACUUM (SKIP_LOCKED) {names}")
            return
        # Writers wait while this waits for readers. If it gives up, a later checkpoint cuts the files.
        usual = cursor.execute("PRAGMA busy_timeout").fetchone()[0]
        cursor.execute(f"PRAGMA busy_timeout = {CHECKPOINT_WAIT_MS}")
        try:
            cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        finally:
            cursor.execute(f"PRAGMA busy_timeout = {usual}")
