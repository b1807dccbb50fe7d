"""Reading what runs hold at a path, from the store. A regen run has its case's meta."""

import json
from collections.abc import Iterator
from typing import Any

import numpy as np
from django.db.models import QuerySet

from gauges.core.jsontext import JSON
from gauges.core.record import descend
from gauges.core.selection import META, MODEL
from gauges.core.stats.sample import Ints
from gauges.database import in_chunks, listed, raw_rows
from runs.models import Run, RunMeta
from runs.results.arrays.snapshot import Snapshot

# A run's input, and a case's meta, may be megabytes long.
COPIES_AT_ONCE, CASES_AT_ONCE, INPUTS_AT_ONCE = 5000, 1000, 50
# Some rows of a snapshot, for each its place in the list, and a list of what they hold.
Batch = tuple[Ints, Ints, list[JSON]]


def value_at(held: JSON, path: str) -> JSON:
    """Raises LookupError."""
    try:
        return held if path == MODEL else descend(held, path[len(META) :])
    except ValueError:
        # An index of more digits than Python converts.
        raise KeyError(path) from None


def read_held(snapshot: Snapshot, rows: Ints, *, models: bool) -> Iterator[Batch]:
    """The models of these runs, or else their metas. Those that have none are left out."""
    if models:
        for found in _fetched(snapshot, rows, Run.objects.filter(model__isnull=False), "model", COPIES_AT_ONCE):
            yield _distinct(snapshot, found)
        return
    is_live, long = snapshot.runs["live"][rows], []
    for found in _fetched(snapshot, rows[is_live], RunMeta.objects.all(), "copy", COPIES_AT_ONCE):
        long += [id for id, copy in found if copy is None]
        yield _parsed(_distinct(snapshot, [row for row in found if row[1]] if long else found))
    for ids in in_chunks(long, INPUTS_AT_ONCE):
        givens = Run.objects.filter(id__in=ids).values_list("id", "given")
        if metas := {id: given["meta"] for id, given in givens if given}:
            yield snapshot.rows_of(np.array(list(metas))), np.arange(len(metas)), list(metas.values())
    regen = Run.objects.filter(live=False, case__meta__isnull=False)
    for found in _fetched(snapshot, rows[~is_live], regen, "case__meta", CASES_AT_ONCE):
        yield _parsed(_distinct(snapshot, found))


def _fetched(snapshot: Snapshot, rows: Ints, query: QuerySet, column: str, size: int) -> Iterator[list[Any]]:
    ids = np.sort(snapshot.runs["id"][rows]).astype(np.int64)
    for start in range(0, len(ids), size):
        part = ids[start : start + size]
        # A range is much quicker to ask for than a list.
        if part[-1] - part[0] < len(part):
            chosen = query.filter(pk__gte=int(part[0]), pk__lte=int(part[-1]))
        else:
            chosen = query.filter(pk__in=listed(part.tolist()))
        yield from raw_rows(chosen.values_list("pk", column), size)


def _distinct(snapshot: Snapshot, found: list[tuple[int, str]]) -> Batch:
    """Runs often share their whole meta, which is then parsed once."""
    places: dict[str, int] = {}
    place = np.array([places.setdefault(text, len(places)) for _, text in found], np.int64)
    return snapshot.rows_of(np.array([id for id, _ in found], np.int64)), place, list(places)


def _parsed(batch: Batch) -> Batch:
    rows, place, texts = batch
    return rows, place, json.loads(f"[{','.join(texts)}]")
