"""Traces that are no run, such as health checks. Their spans are kept for a while, since a model call may follow."""

from collections.abc import Collection

from gauges.database import insert, requires_writing, writing
from runs.models import IgnoredTrace, TraceSpan
from runs.models.live import IGNORED_FOR

FORGOTTEN_AT_ONCE = 500


@requires_writing
def note_ignored(ignored: Collection[str], now_runs: Collection[str], now: float) -> None:
    insert(IgnoredTrace, ("trace_id", "received"), ((id, now) for id in ignored))
    IgnoredTrace.objects.filter(trace_id__in=now_runs).delete()


def forget_ignored(now: float) -> None:
    """In batches of about an hour's, so that a steady stream of them does not make every sweep write."""
    old = IgnoredTrace.objects.filter(received__lt=now - IGNORED_FOR)
    if old.filter(received__lt=now - IGNORED_FOR - 3600).exists():
        with writing():
            ids = list(old.order_by("received").values_list("trace_id", flat=True)[:FORGOTTEN_AT_ONCE])
            TraceSpan.objects.filter(trace_id__in=ids, assembled=True).delete()
            IgnoredTrace.objects.filter(trace_id__in=ids).delete()
