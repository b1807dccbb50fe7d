"""The live runs that name one session in their `meta`."""

from dataclasses import dataclass

import numpy as np
from django.db.models import Exists, OuterRef, Q

from gauges.database import listed
from runs.evidence.hiding import hidden_spans, within
from runs.models import Run, RunSession
from runs.models.sessions import session_key, session_name
from runs.results.runs import RunRow, run_rows

NEIGHBOURS = 4


@dataclass(frozen=True)
class Session:
    """A run's session, in the order of starts. `rows` are the run and its neighbours, each with its place from 1."""

    name: str
    total: int
    place: int
    rows: list[tuple[int, RunRow]]


def session_of(run: Run) -> Session | None:
    """With the first and the last run too. None if the run is alone in it."""
    if (name := session_name(meta := (run.given or {}).get("meta"))) is None:
        return None
    key = session_key(meta)
    replaced = Exists(Run.objects.filter(replaces=OuterRef("run_id")))
    others = RunSession.objects.filter(~replaced, key=key).exclude(run=run.pk).values_list("run_id", flat=True)
    if spans := hidden_spans():
        known = np.array(list(others), np.int64)
        others = others.exclude(run__in=listed([0, *known[within(spans, known)].tolist()]))
    others = others.order_by("started", "run_id")
    earlier = others.filter(Q(started__lt=run.started) | Q(run__lt=run.pk), started__lte=run.started)
    later = others.filter(Q(started__gt=run.started) | Q(run__gt=run.pk), started__gte=run.started)
    place = earlier.count() + 1
    if (total := place + later.count()) == 1:
        return None
    ids = {place: run.pk}
    ids |= {place - step: id for step, id in enumerate(earlier.reverse()[:NEIGHBOURS], 1)}
    ids |= {place + step: id for step, id in enumerate(later[:NEIGHBOURS], 1)}
    places = {id: at for at, id in ({1: earlier.first(), total: later.last()} | ids).items() if id}
    rows = run_rows(sorted(places, key=places.__getitem__))
    return Session(name, total, place, [(places[row.id], row) for row in rows])
