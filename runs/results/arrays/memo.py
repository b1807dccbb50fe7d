"""Results that are worth keeping between requests."""

import threading
from collections import OrderedDict
from collections.abc import Callable
from dataclasses import is_dataclass
from typing import Any, TypeVar

import numpy as np

T = TypeVar("T")
# About what Python takes for a result with its key, and for an array beside its entries.
LEAST_BYTES, ARRAY_BYTES = 1000, 120


class Memo:
    """Keeps the results that were last asked for. Two threads may compute the same one; neither waits."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._results: OrderedDict[object, Any] = OrderedDict()
        self._lock = threading.Lock()

    def get(self, key: object, compute: Callable[[], T]) -> T:
        with self._lock:
            if key in self._results:
                self._results.move_to_end(key)
                return self._results[key]
        result = compute()
        with self._lock:
            self._results[key] = result
            if len(self._results) > self._size:
                self._results.popitem(last=False)
        return result


class Rollups:
    """Keeps one result for each key, with its stamp, and of them the last to be asked for that fit in some bytes."""

    def __init__(self, room: int) -> None:
        self._room = room
        self._results: OrderedDict[object, tuple[object, Any, int]] = OrderedDict()
        self._lock = threading.Lock()

    def get(self, key: object, stamp: object, compute: Callable[[], T]) -> T:
        with self._lock:
            if (known := self._results.get(key)) and known[0] == stamp:
                self._results.move_to_end(key)
                return known[1]
        size = LEAST_BYTES + _bytes(result := compute())
        with self._lock:
            self._room += self._results.pop(key, (None, None, 0))[2] - size
            self._results[key] = stamp, result, size
            while self._room < 0:
                self._room += self._results.popitem(last=False)[1][2]
        return result


def _bytes(value: object) -> int:
    """Those of the arrays in it. A dataclass that holds large ones says so as `nbytes`."""
    if isinstance(value, np.ndarray):
        return ARRAY_BYTES + value.nbytes
    if isinstance(value, tuple | list):
        return sum(map(_bytes, value))
    if isinstance(value, dict):
        return sum(map(_bytes, value.values()))
    return getattr(value, "nbytes", 0) if is_dataclass(value) else 0
