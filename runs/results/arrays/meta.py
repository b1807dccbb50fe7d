"""The runs' meta fields and their model, as columns of codes.

A path is `model`, `meta.region`, or `region` for short. Values are told apart by their text, so 7 is "7".
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from gauges.core.jsontext import JSON, as_text, storable
from gauges.core.selection import META, MODEL, full_path
from gauges.core.stats.sample import Ints, Mask
from runs.evidence.masking import stored_forms
from runs.results.arrays.meta_codes import ABSENT, NULL, Coded, coded, hash_of
from runs.results.arrays.meta_values import read_held, value_at
from runs.results.arrays.snapshot import Snapshot

PROBED_RUNS, MOST_FIELDS, KEYS_OF_A_RUN, DEEPEST, LONGEST_PATH = 2000, 32, 200, 4, 200
FORGOTTEN = "(forgotten)"


class MetaValues(Sequence[str]):
    """The text of each code. It is read from a run when it is asked for, since every run may have its own."""

    def __init__(self, snapshot: Snapshot, path: str, known: Coded) -> None:
        self._snapshot, self._path, self._known = snapshot, path, known
        self._codes = known.codes[: len(snapshot.runs)]
        is_ahead = known.size > len(snapshot.runs)
        self._count = int(self._codes.max(initial=ABSENT)) + 1 if is_ahead else len(known.hashes)

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, code: Any) -> Any:
        chosen = range(len(self))[code]
        return self.texts(chosen) if isinstance(chosen, range) else self.texts([chosen])[0]

    def __iter__(self) -> Iterator[str]:
        for start in range(0, len(self), PROBED_RUNS):
            yield from self[start : start + PROBED_RUNS]

    def code_of(self, text: str) -> int | None:
        code = int(self._known.codes_of(np.array([hash_of(text)]))[0])
        return code if 0 <= code < len(self) else None

    def texts(self, codes: Iterable[int]) -> list[str]:
        return [as_text(value) for value in self.stated(codes)]

    def stated(self, codes: Iterable[int]) -> list[JSON]:
        """As the latest run with each code stated it."""
        codes = list(codes)
        rows = self._known.latest[codes]
        found = dict(self._read(rows[rows < len(self._codes)]))
        for code in set(codes).difference(found):
            # That run is newer than the snapshot, or is being deleted.
            found[code] = next(self._read(np.flatnonzero(self._codes == code)), (code, FORGOTTEN))[1]
        return [found[code] for code in codes]

    def _read(self, rows: Ints) -> Iterator[tuple[int, JSON]]:
        for at, place, held in read_held(self._snapshot, np.unique(rows), models=self._path == MODEL):
            for code, index in zip(self._codes[at].tolist(), place.tolist(), strict=True):
                try:
                    yield code, value_at(held[index], self._path)
                except LookupError:
                    continue


class MetaColumn(NamedTuple):
    """`codes` is parallel to the snapshot's runs, with -1 where the field is absent or null. It indexes `values`.

    A value keeps its code until the snapshot's epoch changes.
    """

    codes: Ints
    values: MetaValues


def meta_column(snapshot: Snapshot, path: str) -> MetaColumn:
    path = full_path(path)
    known = coded(snapshot, [path])[path]
    codes = np.maximum(known.codes[: len(snapshot.runs)], ABSENT, dtype=np.int64)
    return MetaColumn(codes, MetaValues(snapshot, path, known))


class Conditions:
    """Values at paths. A null is found as `null`, an absent field never, and a masked value as it was sent too.

    `stamp` changes whenever a run that did not meet them might.
    """

    def __init__(self, snapshot: Snapshot, where: Sequence[tuple[str, str]]) -> None:
        columns, self._size = coded(snapshot, (full_path(path) for path, _ in where)), len(snapshot.runs)
        self._wanted: list[tuple[Coded, list[int]]] = []
        for path, text in where:
            known = columns[full_path(path)]
            codes = known.codes_of(np.array([hash_of(form) for form in stored_forms(text, full_path(path))]))
            self._wanted.append((known, codes[codes != ABSENT].tolist() + [NULL] * (text == "null")))
        self.stamp = tuple((known.origin, *codes) for known, codes in self._wanted)

    def met(self, rows: Ints | slice) -> Mask:
        found = np.ones(self._size, bool)[rows] if isinstance(rows, slice) else np.ones(len(rows), bool)
        for known, codes in self._wanted:
            found &= np.isin(known.codes[: self._size][rows], codes, kind="sort")
        return found


def having(snapshot: Snapshot, where: Sequence[tuple[str, str]]) -> Mask:
    """The runs that have each value at its path."""
    return Conditions(snapshot, where).met(slice(None))


def probed_fields(snapshot: Snapshot, rows: Ints, probed: int) -> dict[str, int]:
    """The model and the commonest meta fields, by full path, each with its number of values.

    They are those of the last of these rows and of some from all over them. A list is one value.
    """
    if len(rows) > probed:
        # A seeded draw, since a fixed stride would meet only one of two senders that take turns.
        spread = np.random.default_rng(0).integers(len(rows), size=probed // 2)
        rows = np.union1d(rows[spread], rows[-probed // 2 :])
    runs: Counter[str] = Counter()
    values: dict[str, set[int]] = {}
    for _, place, metas in read_held(snapshot, rows, models=False):
        for meta, count in zip(metas, np.bincount(place).tolist(), strict=True):
            for path, value in islice(_leaves(meta, META, DEEPEST), KEYS_OF_A_RUN):
                if path in values or len(values) < MOST_FIELDS * KEYS_OF_A_RUN:
                    runs[path] += count
                    values.setdefault(path, set()).add(hash(as_text(value)))
    # Where there are more fields than room, one that a single run has is a value in the place of a key.
    fewest = 2 if len(runs) > MOST_FIELDS else 1
    fields = {path: len(values[path]) for path, count in runs.most_common(MOST_FIELDS) if count >= fewest}
    models = {model for *_, held in read_held(snapshot, rows, models=True) for model in held}
    return ({MODEL: len(models)} if models else {}) | dict(sorted(fields.items()))


def _leaves(meta: JSON, prefix: str, depth: int) -> Iterator[tuple[str, JSON]]:
    for key, value in meta.items() if isinstance(meta, dict) else ():
        if not key or value is None or len(prefix + key) > LONGEST_PATH or storable(key) != key:
            continue
        if isinstance(value, dict) and depth:
            yield from _leaves(value, f"{prefix}{key}.", depth - 1)
        else:
            yield prefix + key, value
