"""Asking the database's text index which runs may hold a text. It never leaves out one that does."""

from functools import cached_property

import numpy as np
from django.db import connection

from gauges import space
from gauges.core.stats.sample import Ints, Mask
from runs.evidence.hiding import ids_in
from runs.evidence.search_index import has_trigrams
from runs.models import SearchText
from runs.models.search import TRIGRAM_RUNS, TRIGRAMS

MOST_TRIGRAMS = 16
# A text of one or two characters that starts more trigrams than this is so common that reading finds it sooner.
MOST_PLACES = 100_000


class Candidates:
    """For one folded text, among the runs up to `last`. The index is asked about each range of ids only once."""

    def __init__(self, text: str, last: int) -> None:
        self._text = text
        self._may_hold = np.zeros(last + 1, bool)
        self._asked: range | None = None

    def among(self, ids: Ints) -> Mask:
        if not len(ids):
            return np.zeros(0, bool)
        start, stop = int(ids.min()), int(ids.max()) + 1
        asked = self._asked or range(start, start)
        for part in (range(start, asked.start), range(asked.stop, stop)):
            if part:
                self._may_hold[self._within(part)] = True
        self._asked = range(min(start, asked.start), max(stop, asked.stop))
        return self._may_hold[ids]

    def _within(self, ids: range) -> Ints | slice:
        if not space.is_sqlite():
            # PostgreSQL's planner chooses between the range and pg_trgm's index, if there is one.
            return ids_in(SearchText.objects.filter(id__range=(ids[0], ids[-1]), text__contains=self._text), "id")
        if len(self._text) >= 3 and self._has_trigrams:
            matching = f"SELECT rowid AS id FROM {TRIGRAMS}(%s) WHERE rowid BETWEEN %s AND %s"
            return _ids(matching, _all_trigrams(self._text), ids[0], ids[-1])
        if (found := self._starting_trigrams) is None:
            return slice(ids.start, ids.stop)
        return found[(found >= ids.start) & (found < ids.stop)]

    @cached_property
    def _has_trigrams(self) -> bool:
        return has_trigrams()

    @cached_property
    def _starting_trigrams(self) -> Ints | None:
        """The runs with a trigram that starts with the text. FTS5 stores U+FFFE and U+FFFF as other characters."""
        if not (self._has_trigrams and self._text.isprintable()):
            return None
        places = f"SELECT doc AS id FROM {TRIGRAM_RUNS} WHERE term >= %s AND term <= %s LIMIT {MOST_PLACES}"
        found = _ids(places, self._text, self._text + "\U0010ffff" * 2)
        return found if len(found) < MOST_PLACES else None


def _all_trigrams(text: str) -> str:
    """An FTS5 query. Within quotes no character is an operator."""
    trigrams = list(dict.fromkeys(text[at : at + 3] for at in range(len(text) - 2)))
    spread = trigrams[:: -(-len(trigrams) // MOST_TRIGRAMS)]
    return " AND ".join('"{}"'.format(trigram.replace('"', '""')) for trigram in spread)


def _ids(query: str, *parameters: str | int) -> Ints:
    """As one text, which is several times as quick as a row for each."""
    with connection.cursor() as cursor:
        (joined,) = cursor.execute(f"SELECT group_concat(id) FROM ({query})", parameters).fetchone()
    return np.fromstring(joined or "", np.int64, sep=",")
