"""Filling the cache and the text index in the time that other writers leave."""

from collections.abc import Callable
from time import monotonic

from gauges.database import select
from runs.evidence.append import EPOCH
from runs.evidence.search_index import index_runs
from runs.models import Counter
from runs.results.cache import file_names

# Runs and observations stored in a second, above which upkeep waits.
RUSH = 2000
# A request reads fewer new runs and observations than these in a moment.
FILL_AFTER_ROWS, FILL_AFTER_SHARE = 100_000, 0.005
REST_AFTER_FAILURE = 600.0


class Upkeep:
    """A worker calls `take_turn` every few seconds, and that calls `fill` if the cache has fallen behind."""

    def __init__(self, fill: Callable[[], object]) -> None:
        self._fill = fill
        self._seen: tuple[float, int] | None = None
        self._epoch: int | None = None
        self._files: set[str] = set()
        self._filled, self._rests_until = 0, float("-inf")

    def take_turn(self) -> None:
        """The cache comes first, since every page needs it."""
        if self._writers_are_calm():
            self._keep_cache()
            index_runs(goes_on=self._writers_are_calm)

    def _writers_are_calm(self) -> bool:
        """Since the last look."""
        now, stored = monotonic(), _ever_stored()
        if self._seen is None:
            self._seen = now, stored
            return False
        then, before = self._seen
        # Writers store in batches, so a short look would take one batch for a rush.
        if now - then >= 1:
            self._seen = now, stored
        return stored - before <= RUSH * max(now - then, 1)

    def _keep_cache(self) -> None:
        if (stored := _ever_stored()) < FILL_AFTER_ROWS or monotonic() < self._rests_until:
            return
        # A request makes a deleted folder again, but only with the files that it needs.
        is_whole = (epoch := Counter.read(EPOCH)) == self._epoch and self._files <= file_names()
        if is_whole and stored - self._filled < max(FILL_AFTER_ROWS, FILL_AFTER_SHARE * stored):
            return
        try:
            self._fill()
        except Exception:
            self._rests_until = monotonic() + REST_AFTER_FAILURE
            raise
        # A folder that cannot be written is not tried again at once.
        self._epoch, self._files, self._filled = epoch, file_names(), stored


def _ever_stored() -> int:
    """Runs and observations, with those that were removed."""
    return sum(last for (last,) in select("SELECT value FROM runs_counter WHERE name IN ('run', 'observation')"))
