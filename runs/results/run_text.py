"""Finding runs by the values that they hold.

Stored JSON also has keys, nulls and escapes. So the database only narrows the runs down, and their values decide.
"""

import json
import re
from collections.abc import Iterator

import numpy as np
from django.db.models import QuerySet

from gauges.core.jsontext import JSON, as_text
from gauges.core.stats.sample import Ints
from gauges.database import in_chunks, raw_rows
from runs.models import Run
from runs.results.texts import holding

# One output may be megabytes long.
READ_AT_ONCE = 100
PLAIN, ENCODED = ["excerpt", "scenario", "external_id", "error"], ["output", "given", "case__input"]
# What JSON stores as it is, and every database matches in either case.
UNESCAPED = re.compile(r"[!#-\[\]-~]+")


def with_text(ids: Ints, text: str) -> Ints:
    """Those with the text in one value, whatever its case and spacing."""
    wanted, found = _folded(text), []
    # The list shows an object as "key: value", so a text of that form is looked for there too.
    skipped = 0 if ": " in wanted else 1
    piece = max(UNESCAPED.findall(wanted), key=len, default="")
    runs = Run.objects.filter(holding(piece, PLAIN, ENCODED)) if piece else Run.objects.all()
    for id, *columns in _rows(ids, runs, *PLAIN, *ENCODED):
        values = [*columns[skipped : len(PLAIN)], *(json.loads(stored) for stored in columns[len(PLAIN) :] if stored)]
        if any(wanted in _folded(value) for value in _texts(values)):
            found.append(id)
    return ids[np.isin(ids, found)]


def _rows(ids: Ints, runs: QuerySet[Run], *columns: str) -> Iterator[tuple[JSON, ...]]:
    """Of these runs, and maybe of some between them: a range is much quicker to ask for than a list."""
    if len(ids) and np.ptp(ids) < 2 * len(ids):
        parts = [runs.filter(id__range=(int(ids.min()), int(ids.max())))]
    else:
        parts = [runs.filter(id__in=chunk) for chunk in in_chunks(ids.tolist())]
    for part in parts:
        for rows in raw_rows(part.values_list("id", *columns), READ_AT_ONCE):
            yield from rows


def _texts(values: list[JSON]) -> Iterator[str]:
    while values:
        if isinstance(value := values.pop(), dict | list):
            values += value.values() if isinstance(value, dict) else value
        elif value is not None:
            yield as_text(value)


def _folded(text: str) -> str:
    return " ".join(text.lower().split())
