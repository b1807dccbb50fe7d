"""Filling the text index in the time that other writers leave."""

from time import monotonic

from django.db.models import Sum

from runs.evidence.search_index import index_runs
from runs.models import Counter

# Runs and observations stored in a second, above which the index waits.
RUSH = 2000


class Indexer:
    """A worker calls `take_turn` every few seconds. Each look at the writers covers the time since the last."""

    def __init__(self) -> None:
        self._seen: tuple[float, int] | None = None

    def take_turn(self) -> None:
        if self._is_calm():
            index_runs(goes_on=self._is_calm)

    def _is_calm(self) -> bool:
        now, stored = monotonic(), _stored()
        if self._seen is None:
            self._seen = now, stored
            return False
        then, before = self._seen
        # Writers store in batches, so a short look would take one batch for a rush.
        if now - then >= 1:
            self._seen = now, stored
        return stored - before <= RUSH * max(now - then, 1)


def _stored() -> int:
    return Counter.objects.filter(name__in=("run", "observation")).aggregate(ids=Sum("value"))["ids"] or 0
