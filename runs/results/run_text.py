"""Finding runs by the texts that they hold.

The index narrows the runs down, and their stored texts decide. Runs that it lacks yet are read as they are.
"""

import glob
import json
import re
from collections.abc import Callable, Iterator
from itertools import chain

import numpy as np
from django.db.models import BooleanField
from django.db.models.expressions import RawSQL

from gauges import space
from gauges.core.jsontext import storable
from gauges.core.stats.sample import Ints
from gauges.database import raw_rows
from runs.evidence.search_index import last_indexed
from runs.evidence.search_texts import ENCODED, PLAIN, Reach, folded, search_text
from runs.models import Run
from runs.results.text_index import Candidates, selected_ids
from runs.results.texts import holding

FIRST_WINDOW, DECIDED_AT_ONCE = 25_000, 2048
# SQLite limits the patterns of GLOB and LIKE.
LONGEST_PATTERN = 1000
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
    if len(ids) > FIRST_WINDOW:
        index.ask_if_rare(ids)
    start = 0
    while len(window := ids[start : 4 * start + FIRST_WINDOW]):
        places = start + np.flatnonzero(may_hold := index.among(window))
        for at in range(0, len(places), DECIDED_AT_ONCE):
            yield places[at : at + DECIDED_AT_ONCE]
        start += len(may_hold)


def _indexed(ids: Ints, wanted: str, reach: Reach) -> Iterator[Ints]:
    if len(ids):
        tests, values = zip(*(_holds(text, reach) for text in reach.spellings(wanted)), strict=True)
        query = f"SELECT id FROM runs_searchtext WHERE id {_among(ids)} AND ({' OR '.join(tests)})"
        yield selected_ids(query, *chain.from_iterable(values))


def _holds(text: str, reach: Reach) -> tuple[str, list[str]]:
    """The SQL, with its values, for a stored text that has this one before the mark."""
    if not space.is_sqlite():
        return "strpos(text, %s) BETWEEN 1 AND strpos(text, %s)", [text, reach.value]
    # GLOB takes a third of the time, but it confuses a few characters beyond ASCII.
    if text.isascii() and len(text) <= LONGEST_PATTERN:
        return "text GLOB %s", [f"*{glob.escape(text)}*{reach.value}*"]
    return "instr(text, %s) BETWEEN 1 AND instr(text, %s)", [text, reach.value]


def _unindexed(ids: Ints, wanted: str, reach: Reach) -> Iterator[Ints]:
    """Stored JSON has escapes, so the database can only narrow these down by a piece of the text."""
    if not len(ids):
        return
    piece = max([*UNESCAPED.findall(wanted), *filter(_has_one_spelling, wanted)], key=_stored_length, default="")
    runs = Run.objects.filter(RawSQL(f"runs_run.id {_among(ids)}", [], BooleanField()))
    runs = runs.filter(holding(piece[:LONGEST_PATTERN], PLAIN, ENCODED)) if piece else runs
    spellings = reach.spellings(wanted)
    for rows in raw_rows(runs.values_list("id", *PLAIN, *ENCODED), READ_AT_ONCE):
        texts = {id: search_text(columns).partition(reach.value)[0] for id, *columns in rows}
        yield np.array([id for id, text in texts.items() if any(each in text for each in spellings)], np.int64)


def _has_one_spelling(character: str) -> bool:
    """As the letters of Chinese, Japanese, Thai and Arabic have."""
    return character.isalpha() and not character.islower() and character == character.upper()


def _stored_length(piece: str) -> int:
    return len(json.dumps(piece))


def _among(ids: Ints) -> str:
    """The SQL for these ids, and maybe some between them: a range is quicker to ask for than a list."""
    if np.ptp(ids) < 4 * len(ids):
        return f"BETWEEN {ids.min()} AND {ids.max()}"
    return f"IN ({','.join(map(str, ids.tolist()))})"
