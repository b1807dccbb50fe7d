"""Whether writers leave time for work that can wait."""

from time import monotonic

from django.db.models import Sum

from runs.models import Counter

# Runs and observations stored in a second, above which such work waits.
RUSH = 2000


class Writers:
    """Ask every few seconds. Each look covers the time since the last."""

    def __init__(self) -> None:
        self._seen: tuple[float, int] | None = None

    def are_calm(self) -> bool:
        now, stored = monotonic(), ever_stored()
        if self._seen is None:
            self._seen = now, stored
            return False
        then, before = self._seen
        # Writers store in batches, so a short look would take one batch for a rush.
        if now - then >= 1:
            self._seen = now, stored
        return stored - before <= RUSH * max(now - then, 1)


def ever_stored() -> int:
    """Runs and observations, with those that were removed."""
    return Counter.objects.filter(name__in=("run", "observation")).aggregate(ids=Sum("value"))["ids"] or 0
