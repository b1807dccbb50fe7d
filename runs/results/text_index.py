"""Asking the database's text index which runs may hold a text. It never leaves out one that does."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from django.db import DatabaseError, connection

from gauges import space
from gauges.core.stats.sample import Ints, Mask
from gauges.database import select
from runs.evidence.hiding import Spans, spans_of
from runs.evidence.search_trigrams import has_trigrams, is_trigram_fault
from runs.models.search import TRIGRAM_RUNS, TRIGRAMS

BLOCK, MOST_RANGES, LISTED_AT_ONCE = 4096, 4, 25_000
SAMPLED_RUNS, SAMPLED_CHARACTERS = 100, 2000
MOST_TRIGRAMS, WEIGHED_TRIGRAMS = 16, 100
# Shares of the runs: the sum for trigrams that cost little to ask for, and a text that reading finds sooner.
CHEAP, COMMON = 0.5, 0.1
# The index lists about so many runs in the time that reading one takes.
LISTED_PER_READ = 40


class Candidates:
    """For the spellings of one text, in an index that ends at `last`. It is asked once about a block of ids."""

    def __init__(self, spellings: Sequence[str], last: int) -> None:
        self._spellings, self._last = spellings, last
        self._asked = np.zeros(last // BLOCK + 1, bool)
        self._may_hold = np.zeros(len(self._asked) * BLOCK, bool)

    def ask_if_rare(self, ids: Ints) -> None:
        """About all the ids of the search at once. FTS5 walks on past a range's end until its next match."""
        sample = _sample(ids)
        if not (self._share(sample) or self._is_quicker_to_read(0, 1)):
            self._asked[:] = self._ask(int(ids.min()), min(int(ids.max()), self._last), sample, LISTED_AT_ONCE)

    def among(self, ids: Ints) -> Mask:
        """For all, or of a common text for the first of them. A run after the last may hold any text."""
        if not self._asked.all():
            share = self._share(sample := _sample(ids))
            ids = ids[: int(LISTED_AT_ONCE / share)] if share else ids
            needed = np.bincount(ids // BLOCK, minlength=len(self._asked))[: len(self._asked)] > 0
            blocks = np.flatnonzero(needed & ~self._asked)
            if len(blocks) and self._is_quicker_to_read(share, len(blocks) * BLOCK / len(ids)):
                return np.ones(len(ids), bool)
            for first, last in _ranges(blocks):
                self._ask(first * BLOCK, (last + 1) * BLOCK - 1, sample, len(self._may_hold) + 1)
                self._asked[first : last + 1] = True
        return self._may_hold.take(ids, mode="clip") | (ids > self._last)

    def _ask(self, first: int, last: int, sample: list[str], limit: int) -> bool:
        """False if it stopped at so many holders. An index that fails rules nothing out."""
        try:
            found = [self._holding(text, first, last, sample, limit) for text in self._spellings]
        except DatabaseError as error:
            if not is_trigram_fault(error):
                raise
            self._may_hold[first : last + 1] = True
            return True
        self._may_hold[np.concatenate(found)] = True
        return max(map(len, found)) < limit

    def _share(self, sample: list[str]) -> float:
        return sum(any(text in each for text in self._spellings) for each in sample) / max(len(sample), 1)

    def _is_quicker_to_read(self, share: float, apart: float) -> bool:
        if share * apart > LISTED_PER_READ:
            return True
        if not space.is_sqlite():
            # PostgreSQL reads each text that its index lists, so asking first would read it twice.
            return share > COMMON
        # FTS5 stores U+FFFE and U+FFFF as another character, so no trigram starts with them.
        short = [text for text in self._spellings if len(text) < 3]
        return not has_trigrams() or any(share > COMMON or not text.isprintable() for text in short)

    def _holding(self, text: str, first: int, last: int, sample: list[str], limit: int) -> Ints:
        if not space.is_sqlite():
            # PostgreSQL's planner chooses between the range and pg_trgm's index, if there is one.
            query = "SELECT id FROM runs_searchtext WHERE text LIKE %s AND id"
            sought = f"%{connection.ops.prep_for_like_query(text)}%"
        elif len(text) < 3:
            return self._starting_trigrams
        else:
            query = f"SELECT rowid AS id FROM {TRIGRAMS}(%s) WHERE rowid"
            # Within quotes no character is an operator.
            sought = " AND ".join('"{}"'.format(each.replace('"', '""')) for each in _telling_trigrams(text, sample))
        return selected_ids(f"{query} BETWEEN %s AND %s LIMIT %s", sought, first, last, limit)

    @cached_property
    def _starting_trigrams(self) -> Ints:
        """All runs with a trigram that starts with a short spelling."""
        query = f"SELECT doc AS id FROM {TRIGRAM_RUNS} WHERE term >= %s AND term <= %s"
        found = np.concatenate([selected_ids(query, text, text + "\U0010ffff" * 2) for text in self._spellings])
        return found[found < len(self._may_hold)]


def _ranges(blocks: Ints) -> Spans:
    """Many are joined into one, since each costs a query."""
    spans = spans_of(blocks)
    return spans if len(spans) <= MOST_RANGES else ((spans[0][0], spans[-1][1]),)


def _sample(ids: Ints) -> list[str]:
    some = ids[:: len(ids) // SAMPLED_RUNS + 1].tolist()
    rows = select(f"SELECT substr(text, 1, {SAMPLED_CHARACTERS}) FROM runs_searchtext WHERE id IN ({{}})", some)
    return [text for (text,) in rows]


def _telling_trigrams(text: str, sample: list[str]) -> list[str]:
    """FTS5 walks through all runs of each trigram, so past the rarest, one is asked for only if it rules some out."""
    trigrams = _spread(list(dict.fromkeys(text[at : at + 3] for at in range(len(text) - 2))), WEIGHED_TRIGRAMS)
    holders = {trigram: {at for at, each in enumerate(sample) if trigram in each} for trigram in trigrams}
    chosen: list[str] = []
    left, walked = set(range(len(sample))), 0
    for trigram in sorted(trigrams, key=lambda each: len(holders[each])):
        walked += len(holders[trigram])
        if not chosen or walked <= CHEAP * len(sample) or left - holders[trigram]:
            chosen.append(trigram)
            left &= holders[trigram]
    return _spread(chosen, MOST_TRIGRAMS)


def _spread(trigrams: list[str], most: int) -> list[str]:
    return trigrams[:: -(-len(trigrams) // most)]


def selected_ids(query: str, *parameters: str | int) -> Ints:
    """Of a query's column `id`. They come as one text, which is several times as quick as a row for each."""
    joining = "group_concat(id)" if space.is_sqlite() else "string_agg(id::text, ',')"
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT {joining} FROM ({query}) AS found", parameters)
        (joined,) = cursor.fetchone()
    return np.fromstring(joined or "", np.int64, sep=",")
