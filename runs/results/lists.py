"""Long lists, of which only the part that is asked for is loaded."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, Generic, TypeVar

import numpy as np
from django.db.models import QuerySet

from gauges.core.stats.sample import Ints

T = TypeVar("T")
U = TypeVar("U")


class Listing(Generic[T]):
    """It has a length and can be sliced, which is all that Django's Paginator and the API's paging need.

    `load` turns a stretch of the keys into items, in a fixed number of queries. Iterating loads `chunk` at a time.
    A `length` that is known spares counting.
    """

    def __init__(
        self,
        keys: QuerySet | Ints | Sequence[Any],
        load: Callable[[list[Any]], list[T]] = list,
        chunk: int = 2000,
        length: int | None = None,
    ) -> None:
        self._keys, self._load, self._chunk, self._length = keys, load, chunk, length

    def __len__(self) -> int:
        if self._length is None:
            self._length = self._keys.count() if isinstance(self._keys, QuerySet) else len(self._keys)
        return self._length

    def __getitem__(self, part: slice) -> list[T]:
        return self._load(self._stretch(part))

    def __iter__(self) -> Iterator[T]:
        keys = self._stretch(slice(None))
        for start in range(0, len(keys), self._chunk):
            yield from self._load(keys[start : start + self._chunk])

    def map(self, convert: Callable[[T], U]) -> "Listing[U]":
        return Listing(self._keys, lambda keys: [convert(item) for item in self._load(keys)], self._chunk, self._length)

    def _stretch(self, part: slice) -> list[Any]:
        keys = self._keys[part]
        return keys.tolist() if isinstance(keys, np.ndarray) else list(keys)
