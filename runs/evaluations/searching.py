"""Finding an evaluation's cases by their text."""

from dataclasses import dataclass

import numpy as np
from django.db.models import Avg, Q, QuerySet
from django.db.models.functions import Length

from gauges.core.jsontext import dumps
from gauges.core.stats.sample import Ints, Mask
from gauges.database import raw_rows, storable
from runs.evaluations.frame import Frame
from runs.models import Case, Run

MOST_SEARCHED_CHARACTERS, MEASURED_RUNS = 30_000_000, 8


@dataclass(frozen=True, eq=False)
class Found:
    """`cases` is parallel to a frame's `case_ids`. Without `whole_outputs`, only their excerpts were searched."""

    cases: Mask
    whole_outputs: bool


def search_cases(frame: Frame, text: str) -> Found:
    """The cases with the text in their id or fields, or in an output or error of theirs."""
    key = ("search", frame.evaluation.uid, frame.evaluation.revision, text)
    return frame.remember(key, lambda: _search(frame, text))


def _search(frame: Frame, text: str) -> Found:
    cases = Case.objects.filter(holding(text, ["key"], ["input", "reference", "meta"]))
    found = among(frame.case_ids, cases)
    made = frame.run_ids[frame.run_ids > 0]
    measured = Run.objects.filter(id__in=made[:: len(made) // MEASURED_RUNS + 1].tolist())
    whole = (measured.aggregate(mean=Avg(Length("output")))["mean"] or 0) * len(made) <= MOST_SEARCHED_CHARACTERS
    wanted = holding(text, ["error"], ["output"]) if whole else holding(text, ["excerpt", "error"], [])
    found[frame.unit[among(frame.run_ids, Run.objects.filter(wanted))]] = True
    return Found(found, whole)


def holding(text: str, plain: list[str], encoded: list[str]) -> Q:
    """JSON is stored with escapes, which no database folds the case of, so the usual spellings are each tried."""
    spellings = [text] if text.isascii() else dict.fromkeys([text, text.lower(), text.capitalize(), text.upper()])
    lookups = [(f"{column}__icontains", storable(spelling)) for column in plain for spelling in spellings]
    lookups += [(f"{column}__icontains", dumps(spelling)[1:-1]) for column in encoded for spelling in spellings]
    return Q(*lookups, _connector=Q.OR)


def among(ids: Ints, query: QuerySet) -> Mask:
    """Which of the ids a query gives. It reads only the stretch of the table that they span; 0 is no row."""
    if not (stored := ids[ids > 0]).size:
        return np.zeros(len(ids), bool)
    rows = raw_rows(query.filter(id__range=(int(stored.min()), int(stored.max()))).values_list("id"))
    return np.isin(ids, np.fromiter((id for chunk in rows for (id,) in chunk), np.int64))
