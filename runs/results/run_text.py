"""Finding runs by the texts that they hold.

The index narrows the runs down, and their stored texts decide. Runs that it lacks yet are read as they are.
"""

import json
import re
from collections.abc import Callable, Iterator

import numpy as np
from django.db.models import Q, QuerySet, Value
from django.db.models.functions import StrIndex
from django.db.models.lookups import GreaterThan, LessThan

from gauges.core.jsontext import storable
from gauges.core.stats.sample import Ints
from gauges.database import in_chunks, listed, raw_rows
from runs.evidence.hiding import ids_in
from runs.evidence.search_index import last_indexed
from runs.evidence.search_texts import ENCODED, PLAIN, Reach, folded, search_text
from runs.models import Run, SearchText
from runs.results.text_index import Candidates
from runs.results.texts import holding

FIRST_WINDOW, DECIDED_AT_ONCE = 25_000, 2048
# One output may be megabytes long.
READ_AT_ONCE = 100
# What JSON stores as it is, and every database matches in either case. A dotted capital I folds to an i and a dot.
UNESCAPED = re.compile(r"(?:(?!i\u0307)[!#-\[\]-~])+")


def with_text(
    ids: Ints, text: str, *, until: Callable[[Ints], bool] = lambda found: False, whole_case: bool = False
) -> Ints:
    """The places among `ids` of the runs with the text in one value, whatever its case and spacing.

    It goes through them in order, and stops soon after the places that it has found satisfy `until`.
    With `whole_case`, a regen run's case counts with its id, reference and meta. The keys of objects never count.
    """
    if not (wanted := storable(folded(text))):
        return np.arange(len(ids))
    # The list shows an object as "key: value", so a text of that form is looked for there too.
    reach = Reach.ALL if whole_case else Reach.SHOWN if ": " in wanted else Reach.VALUES
    last, found = last_indexed(), np.empty(0, np.int64)
    for places in _candidates(ids, Candidates(reach.spellings(wanted), last)):
        some = ids[places]
        holders = [*_indexed(some[some <= last], wanted, reach), *_unindexed(some[some > last], wanted, reach)]
        found = np.append(found, places[np.isin(some, np.concatenate([some[:0], *holders]))])
        if until(found):
            break
    # A purge may have emptied the index meanwhile.
    return found if last_indexed() >= last else with_text(ids, text, until=until, whole_case=whole_case)


def _candidates(ids: Ints, index: Candidates) -> Iterator[Ints]:
    """Places among `ids`, in order. The index is asked about ever longer windows, so a common text stops early."""
    start = 0
    while len(window := ids[start : 4 * start + FIRST_WINDOW]):
        places = start + np.flatnonzero(index.among(window))
        for at in range(0, len(places), DECIDED_AT_ONCE):
            yield places[at : at + DECIDED_AT_ONCE]
        start += len(window)


def _indexed(ids: Ints, wanted: str, reach: Reach) -> Iterator[Ints]:
    end = StrIndex("text", Value(reach.value))
    places = [StrIndex("text", Value(text)) for text in reach.spellings(wanted)]
    holds = [Q(GreaterThan(at, 0), *([] if reach is Reach.ALL else [LessThan(at, end)])) for at in places]
    texts = SearchText.objects.filter(Q(*holds, _connector=Q.OR))
    return (ids_in(part, "id") for part in _parts(texts, ids))


def _unindexed(ids: Ints, wanted: str, reach: Reach) -> Iterator[Ints]:
    """Stored JSON has escapes, so the database can only narrow these down by a piece of the text."""
    piece = max([*UNESCAPED.findall(wanted), *filter(_has_one_spelling, wanted)], key=_stored_length, default="")
    runs = Run.objects.filter(holding(piece, PLAIN, ENCODED)) if piece else Run.objects.all()
    spellings = reach.spellings(wanted)
    for part in _parts(runs, ids):
        for rows in raw_rows(part.values_list("id", *PLAIN, *ENCODED), READ_AT_ONCE):
            texts = {id: search_text(columns).partition(reach.value)[0] for id, *columns in rows}
            yield np.array([id for id, text in texts.items() if any(each in text for each in spellings)], np.int64)


def _has_one_spelling(character: str) -> bool:
    """As the letters of Chinese, Japanese, Thai and Arabic have."""
    return character.isalpha() and not character.islower() and character == character.upper()


def _stored_length(piece: str) -> int:
    return len(json.dumps(piece))


def _parts(rows: QuerySet, ids: Ints) -> list[QuerySet]:
    """Those with these ids, and maybe some between them: a range is quicker to ask for than a list."""
    if len(ids) and np.ptp(ids) < 4 * len(ids):
        return [rows.filter(id__range=(int(ids.min()), int(ids.max())))]
    return [rows.filter(id__in=listed(chunk)) for chunk in in_chunks(ids.tolist())]
