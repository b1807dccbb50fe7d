"""Keeping the text index. It is filled behind the writers of runs, so that storing a run does not pay for it."""

from collections.abc import Callable, Iterator, Sequence
from itertools import chain

from django.db import connection
from django.db.models import QuerySet

from gauges.database import in_steps, listed, raw_rows, remove, requires_writing
from runs.evidence.search_texts import ENCODED, PLAIN, search_text
from runs.evidence.search_trigrams import make_missing_trigrams, write_texts
from runs.models import Counter, Run, SearchText

CHARACTERS_PER_STEP, READ_AT_ONCE = 1_000_000, 20
# The counter that says that texts were removed since the index was last purged.
UNPURGED = "search unpurged"


def last_indexed() -> int:
    return SearchText.objects.order_by("-id").values_list("id", flat=True).first() or 0


def unindexed() -> QuerySet[Run]:
    return Run.objects.filter(id__gt=last_indexed())


def index_runs(goes_on: Callable[[], bool] = lambda: True) -> None:
    """A step reads its runs in the transaction that stores their texts, so none can be forgotten in between."""

    def step(count: int) -> bool:
        _store(list(_some_texts(unindexed(), count)))
        return unindexed().exists()

    make_missing_trigrams()
    if unindexed().exists():
        in_steps(step, goes_on=goes_on)


@requires_writing
def unindex(run_ids: list[int]) -> list[int]:
    """Returns those that had a text."""
    texts = SearchText.objects.filter(id__in=listed(run_ids))
    if found := list(texts.values_list("id", flat=True)):
        write_texts(lambda: remove(texts))
        Counter.change(UNPURGED)
    return found


@requires_writing
def reindex(run_ids: list[int]) -> None:
    """For runs whose content has changed."""
    if found := unindex(run_ids):
        for rows in raw_rows(_sources(Run.objects.filter(id__in=listed(found))), 1000):
            _store([(id, search_text(columns)) for id, *columns in rows])


def _some_texts(runs: QuerySet[Run], count: int) -> Iterator[tuple[int, str]]:
    """Of so many of the first, or of fewer if they are long."""
    size = 0
    for id, *columns in chain.from_iterable(raw_rows(_sources(runs)[:count], READ_AT_ONCE)):
        yield id, (text := search_text(columns))
        if (size := size + len(text)) >= CHARACTERS_PER_STEP:
            return


def _sources(runs: QuerySet[Run]) -> QuerySet:
    return runs.order_by("id").values_list("id", *PLAIN, *ENCODED)


def _store(texts: Sequence[Sequence[int | str]]) -> None:
    """In one statement, since FTS5 writes a segment for each."""
    if texts:
        rows, values = ",".join(["(%s,%s)"] * len(texts)), [value for row in texts for value in row]
        with connection.cursor() as cursor:
            write_texts(lambda: cursor.execute(f"INSERT INTO {SearchText._meta.db_table} VALUES {rows}", values))
