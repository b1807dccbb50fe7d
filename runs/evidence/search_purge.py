"""Ridding SQLite's text index of removed texts. FTS5 only notes a removal, and keeps the trigrams until it merges."""

import time

from django.db import connection

from gauges import space
from gauges.database import in_steps, requires_writing, writing
from runs.evidence.search_index import UNPURGED
from runs.evidence.search_trigrams import has_trigrams, with_trigrams
from runs.models import Counter, SearchText
from runs.models.search import ON_REMOVAL, TRIGRAMS

# The counters that have the time of the last purge, and the count of whole merges since the index was empty.
LAST_PURGE, MERGES = "search purged", "search merges"
SMALL_INDEX, DAY = 50_000, 86_400
# Each whole merge adds up to two levels to the index. SQLite 3.40 sets them no bound (`fts5IndexOptimizeStruct`),
# and cannot open an index of more than 2,000. Other merges add a level only as the index grows fourfold.
MOST_MERGES = 300


def purge_index() -> None:
    """A small index is emptied, to be filled again. A large one is merged whole, in steps."""
    if not (removal := Counter.read(UNPURGED)):
        return
    if has_trigrams():
        if _is_small() or Counter.read(MERGES) >= MOST_MERGES:
            with writing():
                with_trigrams(_empty)
        else:
            _merge_whole()
        in_steps(space.shrink, goes_on=lambda: True)
    with writing():
        Counter.objects.filter(name=UNPURGED, value=removal).delete()
        Counter.put(LAST_PURGE, int(time.time()))


def purge_small_index() -> None:
    """For those who cannot wait for a merge."""
    if Counter.read(UNPURGED) and _is_small():
        purge_index()


def purge_index_daily() -> None:
    if Counter.read(UNPURGED) and abs(time.time() - Counter.read(LAST_PURGE)) >= DAY:
        purge_index()


def _is_small() -> bool:
    return not SearchText.objects.order_by("id")[SMALL_INDEX:].exists()


def _empty() -> None:
    """Without the trigger, which would take the texts out of the index one by one."""
    with connection.cursor() as cursor:
        (trigger,) = cursor.execute("SELECT sql FROM sqlite_master WHERE name = %s", [ON_REMOVAL]).fetchone()
        cursor.execute(f"DROP TRIGGER {ON_REMOVAL}")
        cursor.execute(f"DELETE FROM {SearchText._meta.db_table}")
        cursor.execute(f"INSERT INTO {TRIGRAMS} ({TRIGRAMS}) VALUES ('delete-all')")
        cursor.execute(trigger)
        Counter.put(MERGES, 0)


def _merge_whole() -> None:
    # A merge that was cut short would go on with the segments that it began with, which may lack the last removal.
    _finish_merge()
    with writing():
        with_trigrams(_begin_whole_merge)
    _finish_merge()


def _begin_whole_merge() -> None:
    # Only a merge into the top level drops removals. FTS5 makes sure of that if it finds segments on two levels.
    SearchText.objects.create(id=0, text="...").delete()
    # A negative size gathers all segments into one merge.
    _merge(-1)
    Counter.put(MERGES, Counter.read(MERGES) + 1)


def _finish_merge() -> None:
    in_steps(lambda pages: bool(with_trigrams(lambda: _merge(pages))), goes_on=lambda: True)


@requires_writing
def _merge(pages: int) -> bool:
    """Returns True if there was something to merge. The command itself counts as one change."""
    before = connection.connection.total_changes
    with connection.cursor() as cursor:
        cursor.execute(f"INSERT INTO {TRIGRAMS} ({TRIGRAMS}, rank) VALUES ('merge', %s)", [pages])
    return bool(connection.connection.total_changes - before > 1)
