"""Giving the room of deleted rows back to the disk, and ridding the store's files of their bytes."""

import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from django.conf import settings
from django.db import OperationalError, connection, connections, models

from gauges.database import requires_writing

INCREMENTAL = 2
CHECKPOINT_WAIT_MS = 250
LOG_PATIENCE = 20.0
# A killed restore leaves the folder of its scratch copy.
COPIES = ("before-migration-*", "before-restore-*", ".evalsite-*")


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
    if not is_sqlite():
        return False
    with connection.cursor() as cursor:
        if cursor.execute("PRAGMA auto_vacuum").fetchone()[0] != INCREMENTAL:
            return False
        free = cursor.execute("PRAGMA freelist_count").fetchone()[0]
        # Python's driver takes only the first step of this statement, and a step frees one page.
        for _ in range(min(pages, free)):
            cursor.cursor.execute("PRAGMA incremental_vacuum(1)")
    return free > pages


def reclaim(tables: Iterable[type[models.Model]]) -> None:
    """Cut SQLite's files to their size, or let PostgreSQL reuse the room in these tables and drop their empty ends."""
    if is_sqlite():
        # If it gives up, a later checkpoint cuts the files.
        _checkpoint()
        return
    with connection.cursor() as cursor:
        names = ", ".join(connection.ops.quote_name(model._meta.db_table) for model in tables)
        cursor.execute(f"VACUUM (SKIP_LOCKED) {names}")


def rewrite(tables: Iterable[type[models.Model]]) -> None:
    """Write a SQLite store anew from its rows, while other writers wait. PostgreSQL only does `reclaim`.

    `secure_delete` would not do: it misses what was freed before, and the copies that a page keeps of moved rows.
    """
    if not is_sqlite():
        reclaim(tables)
        return
    with connection.cursor() as cursor:
        cursor.execute("VACUUM")


def size() -> int:
    """The bytes that `rewrite` writes."""
    if not is_sqlite():
        return 0
    with connection.cursor() as cursor:
        pages, free, each = (
            cursor.execute(f"PRAGMA {name}").fetchone()[0] for name in ("page_count", "freelist_count", "page_size")
        )
    return int((pages - free) * each)


def empty_log() -> bool:
    """Until this succeeds, SQLite's log and file hold earlier pages. False if some reader has kept on using them."""
    deadline = time.monotonic() + LOG_PATIENCE
    while is_sqlite() and not _checkpoint():
        if time.monotonic() > deadline:
            return False
        time.sleep(CHECKPOINT_WAIT_MS / 1000)
    return True


def kept_copies() -> list[Path]:
    """The store as it was before each upgrade and restore."""
    return sorted(path for pattern in COPIES for path in settings.STATE.glob(pattern))


def is_sqlite() -> bool:
    return connection.vendor == "sqlite"


def _checkpoint() -> bool:
    """Writers wait while this waits for readers, so it soon gives up."""
    with connection.cursor() as cursor:
        usual = cursor.execute("PRAGMA busy_timeout").fetchone()[0]
        cursor.execute(f"PRAGMA busy_timeout = {CHECKPOINT_WAIT_MS}")
        try:
            return not cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]
        finally:
            cursor.execute(f"PRAGMA busy_timeout = {usual}")
