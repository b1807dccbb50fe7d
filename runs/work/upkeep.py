"""Filling the text index and the cache in the time that other writers leave."""

from collections.abc import Callable

from runs.evidence.search_index import index_runs
from runs.results.cache import cache_stamp
from runs.work.calm import Writers, ever_stored

# A request reads fewer new runs and observations than these in a moment.
FILL_AFTER_ROWS, FILL_AFTER_SHARE = 100_000, 0.005


class Indexer:
    """A worker calls `take_turn` every few seconds."""

    def __init__(self) -> None:
        self._writers = Writers()

    def take_turn(self) -> None:
        if self._writers.are_calm():
            index_runs(goes_on=self._writers.are_calm)


class CacheKeeper:
    """A worker calls `take_turn` every few seconds, and that calls `fill` if the cache has fallen behind."""

    def __init__(self, fill: Callable[[], object]) -> None:
        self._fill, self._writers = fill, Writers()
        self._stamp: object = None
        self._filled = 0

    def take_turn(self) -> None:
        if (stored := ever_stored()) < FILL_AFTER_ROWS or not self._writers.are_calm():
            return
        epoch, _ = stamp = cache_stamp()
        if stamp != self._stamp or stored - self._filled >= max(FILL_AFTER_ROWS, FILL_AFTER_SHARE * stored):
            self._fill()
            # A folder that cannot be written is not tried again at once.
            self._stamp, self._filled = (epoch, cache_stamp()[1]), stored
