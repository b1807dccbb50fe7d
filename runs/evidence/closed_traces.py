"""The traces that take no more spans, because their run was forgotten or its content has expired."""

import time
from collections.abc import Collection

import numpy as np

from gauges.core.jsontext import fingerprint
from gauges.database import in_chunks, insert, remove, requires_writing, select
from runs.evidence.hiding import hidden_spans, within
from runs.models import ClosedTrace, IgnoredTrace, Run, TraceSpan

CLOSED_FOR, PRUNED_AT_ONCE = 7 * 86_400, 1000


def closed_traces(trace_ids: Collection[str]) -> set[str]:
    """Ask in the transaction that would store their spans or their run."""
    closed: set[str] = set()
    for chunk in in_chunks(trace_ids):
        by_key = {_key(id): id for id in chunk}
        keys = select("SELECT key FROM runs_closedtrace WHERE key IN ({})", list(by_key))
        closed.update(by_key[key] for (key,) in keys)
        if select("SELECT 1 FROM runs_run WHERE external_id IN ({}) LIMIT 1", chunk):
            runs = list(Run.objects.filter(external_id__in=chunk).values_list("id", "external_id", "expiry"))
            hidden = within(hidden_spans(), np.array([id for id, *_ in runs], np.int64))
            closed.update(str(id) for (_, id, expiry), gone in zip(runs, hidden, strict=True) if expiry or gone)
    return closed


@requires_writing
def close_traces(trace_ids: Collection[str]) -> None:
    """Removes their spans. An id that no span has is passed over."""
    now = time.time()
    for chunk in in_chunks(trace_ids):
        spans = TraceSpan.objects.filter(trace_id__in=chunk)
        if traced := set(spans.values_list("trace_id", flat=True)):
            old = ClosedTrace.objects.filter(at__lt=now - CLOSED_FOR).values("key")
            ClosedTrace.objects.filter(key__in=old[: len(traced) + PRUNED_AT_ONCE]).delete()
            insert(ClosedTrace, ("key", "at"), ((_key(id), now) for id in traced))
            remove(spans)
            IgnoredTrace.objects.filter(trace_id__in=traced).delete()


def _key(trace_id: str) -> str:
    return fingerprint(trace_id)[:32]
