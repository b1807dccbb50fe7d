"""Asking the database's text index which runs may hold a text. It never leaves out one that does."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from django.db import DatabaseError, connection
from django.db.models.functions import Left

from gauges import space
from gauges.core.stats.sample import Ints, Mask
from gauges.database import listed
from runs.evidence.hiding import Spans, ids_in, spans_of
from runs.evidence.search_trigrams import has_trigrams, is_trigram_fault
from runs.models import SearchText
from runs.models.search import TRIGRAM_RUNS, TRIGRAMS

BLOCK, MOST_RANGES = 4096, 4
SAMPLED_RUNS, SAMPLED_CHARACTERS = 250, 2000
MOST_TRIGRAMS, WEIGHED_TRIGRAMS = 16, 100
# Shares of the runs: a trigram that costs little to ask for, and a short text that reading finds sooner.
RARE, COMMON = 0.05, 0.1
# The index lists about so many runs in the time that reading one takes.
LISTED_PER_READ = 40


class Candidates:
    """For the spellings of one text, in an index that ends at `last`. It is asked once about a block of ids."""

    def __init__(self, spellings: Sequence[str], last: int) -> None:
        self._spellings, self._last = spellings, last
        self._asked = np.zeros(last // BLOCK + 1, bool)
        self._may_hold = np.zeros(len(self._asked) * BLOCK, bool)

    def among(self, ids: Ints) -> Mask:
        """A run after the last may hold any text."""
        needed = np.bincount(ids // BLOCK, minlength=len(self._asked))[: len(self._asked)] > 0
        if len(blocks := np.flatnonzero(needed & ~self._asked)):
            sample = _sample(ids)
            if self._is_quicker_to_read(sample, len(blocks) * BLOCK / len(ids)):
                return np.ones(len(ids), bool)
            for first, last in _ranges(blocks):
                self._ask(first * BLOCK, (last + 1) * BLOCK - 1, sample)
                self._asked[first : last + 1] = True
        return self._may_hold.take(ids, mode="clip") | (ids > self._last)

    def _ask(self, first: int, last: int, sample: list[str]) -> None:
        """An index that fails rules nothing out."""
        try:
            for text in self._spellings:
                self._may_hold[self._holding(text, first, last, sample)] = True
        except DatabaseError as error:
            if not is_trigram_fault(error):
                raise
            self._may_hold[first : last + 1] = True

    def _is_quicker_to_read(self, sample: list[str], apart: float) -> bool:
        share = sum(any(text in each for text in self._spellings) for each in sample) / max(len(sample), 1)
        if share * apart > LISTED_PER_READ:
            return True
        if not space.is_sqlite():
            return False
        # FTS5 stores U+FFFE and U+FFFF as another character, so no trigram starts with them.
        short = [text for text in self._spellings if len(text) < 3]
        return not has_trigrams() or any(share > COMMON or not text.isprintable() for text in short)

    def _holding(self, text: str, first: int, last: int, sample: list[str]) -> Ints:
        if not space.is_sqlite():
            # PostgreSQL's planner chooses between the range and pg_trgm's index, if there is one.
            return ids_in(SearchText.objects.filter(id__range=(first, last), text__contains=text), "id")
        if len(text) < 3:
            return self._starting_trigrams
        # Within quotes no character is an operator.
        query = " AND ".join('"{}"'.format(each.replace('"', '""')) for each in _telling_trigrams(text, sample))
        return _ids(f"SELECT rowid AS id FROM {TRIGRAMS}(%s) WHERE rowid BETWEEN %s AND %s", query, first, last)

    @cached_property
    def _starting_trigrams(self) -> Ints:
        """All runs with a trigram that starts with a short spelling."""
        query = f"SELECT doc AS id FROM {TRIGRAM_RUNS} WHERE term >= %s AND term <= %s"
        found = np.concatenate([_ids(query, text, text + "\U0010ffff" * 2) for text in self._spellings])
        return found[found < len(self._may_hold)]


def _ranges(blocks: Ints) -> Spans:
    """Many are joined into one, since each costs a query."""
    spans = spans_of(blocks)
    return spans if len(spans) <= MOST_RANGES else ((spans[0][0], spans[-1][1]),)


def _sample(ids: Ints) -> list[str]:
    some = SearchText.objects.filter(id__in=listed(ids[:: len(ids) // SAMPLED_RUNS + 1].tolist()))
    return list(some.values_list(Left("text", SAMPLED_CHARACTERS), flat=True))


def _telling_trigrams(text: str, sample: list[str]) -> list[str]:
    """FTS5 walks through all runs of each trigram, so a common one is asked for only if it rules some out."""
    trigrams = _spread(list(dict.fromkeys(text[at : at + 3] for at in range(len(text) - 2))), WEIGHED_TRIGRAMS)
    holders = {trigram: {at for at, each in enumerate(sample) if trigram in each} for trigram in trigrams}
    chosen: list[str] = []
    left = set(range(len(sample)))
    for trigram in sorted(trigrams, key=lambda each: len(holders[each])):
        if not chosen or len(holders[trigram]) <= RARE * len(sample) or left - holders[trigram]:
            chosen.append(trigram)
            left &= holders[trigram]
    return _spread(chosen, MOST_TRIGRAMS)


def _spread(trigrams: list[str], most: int) -> list[str]:
    return trigrams[:: -(-len(trigrams) // most)]


def _ids(query: str, *parameters: str | int) -> Ints:
    """As one text, which is several times as quick as a row for each."""
    with connection.cursor() as cursor:
        (joined,) = cursor.execute(f"SELECT group_concat(id) FROM ({query})", parameters).fetchone()
    return np.fromstring(joined or "", np.int64, sep=",")
