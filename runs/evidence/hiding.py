"""Keeping runs out of sight while they are imported, deleted or forgotten, which takes many transactions."""

from collections.abc import Iterable, Iterator

import numpy as np
from django.db.models import Q, QuerySet

from gauges.core.stats.sample import Ints, Mask
from gauges.database import raw_rows, requires_writing
from runs.models import Counter, Forgetting, HiddenRuns, Run

HIDING = "hiding"
MOST_SPANS_IN_SQL = 200
Spans = tuple[tuple[int, int], ...]


def hidden_spans() -> Spans:
    """In order."""
    rows = HiddenRuns.objects.values_list("spans").union(Forgetting.objects.values_list("spans"), all=True)
    return joined(span for (spans,) in rows for span in spans)


def within(spans: Spans, ids: Ints) -> Mask:
    # The span at the end answers for the ids before the first.
    firsts, lasts = np.array([*spans, (0, -1)], np.int64).T
    return ids <= lasts[np.searchsorted(firsts[:-1], ids, side="right") - 1]


def is_hidden(run_id: int) -> bool:
    return any(first <= run_id <= last for first, last in hidden_spans())


def shown_runs() -> QuerySet[Run]:
    """For picking examples in SQL. With very many spans it also leaves out some like runs between them."""
    runs = Run.objects.all()
    for model, live in ((HiddenRuns, False), (Forgetting, True)):
        spans = joined(span for spans in model.objects.values_list("spans", flat=True) for span in spans)
        if len(spans) > MOST_SPANS_IN_SQL:
            spans = (*spans[: MOST_SPANS_IN_SQL - 1], (spans[MOST_SPANS_IN_SQL - 1][0], spans[-1][1]))
        if spans:
            runs = runs.exclude(Q(*(Q(id__range=span) for span in spans), _connector=Q.OR), live=live)
    return runs


def ids_in(query: QuerySet, column: str) -> Ints:
    chunks = raw_rows(query.filter(**{f"{column}__isnull": False}).values_list(column))
    return np.concatenate([np.empty(0, np.int64), *(np.array(rows, np.int64)[:, 0] for rows in chunks)])


def ids_of(spans: Iterable[Iterable[int]]) -> Iterator[int]:
    return (id for first, last in spans for id in range(first, last + 1))


def spans_of(ids: Ints | Iterable[int]) -> Spans:
    if not len(ordered := np.unique(ids if isinstance(ids, np.ndarray) else np.fromiter(ids, np.int64))):
        return ()
    ends = np.flatnonzero(np.diff(ordered) > 1)
    return tuple(zip(ordered[np.append(0, ends + 1)].tolist(), ordered[np.append(ends, -1)].tolist(), strict=True))


@requires_writing
def hide(evaluation_id: int, spans: Spans) -> None:
    hidden, _ = HiddenRuns.objects.get_or_create(evaluation_id=evaluation_id)
    hidden.spans = [list(span) for span in joined([*hidden.spans, *spans])]
    hidden.save()
    note_change()


@requires_writing
def reveal(evaluation_id: int, run_ids: Ints) -> None:
    """An evaluation is whole, so its runs show, whichever others hold them too."""
    HiddenRuns.objects.filter(evaluation=evaluation_id).delete()
    for other in HiddenRuns.objects.all():
        if within(other.spans, run_ids).any():
            ids = np.concatenate([np.arange(first, last + 1) for first, last in other.spans])
            other.spans = [list(span) for span in spans_of(ids[~np.isin(ids, run_ids)])]
            other.save()
    note_change()


def joined(spans: Iterable[Iterable[int]]) -> Spans:
    joined: list[tuple[int, int]] = []
    for first, last in sorted(map(tuple, spans)):
        if joined and first <= joined[-1][1] + 1:
            joined[-1] = joined[-1][0], max(last, joined[-1][1])
        else:
            joined.append((first, last))
    return tuple(joined)


def note_change() -> None:
    """Pages refresh when a counter changes."""
    Counter.change(HIDING)
