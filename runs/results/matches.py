"""Why a search found a run: the field that holds the text, and the words around it."""

from bisect import bisect_left, bisect_right
from dataclasses import dataclass
from itertools import accumulate

from gauges.core.jsontext import storable
from gauges.core.wording import shortened
from gauges.database import in_chunks, raw_rows
from runs.evidence.search_texts import ENCODED, PLAIN, folded, searched_fields, values_of
from runs.models import Run

AROUND, LONGEST, READ_AT_ONCE = 40, 120, 10


@dataclass(frozen=True)
class Match:
    """It has a `repeat` where its run is not the one that its row shows."""

    field: str
    before: str
    text: str
    after: str
    repeat: int | None = None

    @property
    def is_in_output(self) -> bool:
        return self.field.partition(".")[0] in ("output", "error")


def matches_in(run_ids: list[int], text: str) -> dict[int, Match]:
    """By run, the first match. A run's own values come before the rest of its case."""
    found = {}
    for ids in in_chunks(run_ids if (wanted := storable(folded(text))) else []):
        for rows in raw_rows(Run.objects.filter(id__in=ids).values_list("id", *PLAIN, *ENCODED), READ_AT_ONCE):
            for id, *columns in rows:
                own, shown, beside = searched_fields(columns)
                matches = (_match(*each, wanted) for each in values_of(own + beside + shown))
                if match := next(filter(None, matches), None):
                    found[id] = match
    return found


def _match(field: str, value: str, wanted: str) -> Match | None:
    value = storable(" ".join(value.split()))
    # As in the index, which keeps some values in capitals.
    for recase, held, sought in ((str.lower, folded(value), wanted), (str.upper, value.upper(), wanted.upper())):
        if (start := held.find(sought)) < 0:
            continue
        end = start + len(sought)
        if len(held) != len(value):
            # Some letters are two in the other case.
            ends = list(accumulate(len(recase(letter)) for letter in value[:end]))
            start, end = bisect_right(ends, start), bisect_left(ends, end) + 1
        before = "…" * (start > AROUND) + value[max(0, start - AROUND) : start]
        after = value[end : end + AROUND] + "…" * (end + AROUND < len(value))
        return Match(storable(shortened(field, LONGEST)), before, shortened(value[start:end], LONGEST), after)
    return None
