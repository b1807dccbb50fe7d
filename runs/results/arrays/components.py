"""The numeric components of decisions, as arrays.

A gauge version may state any number of names over time, so a column holds each decision's nth component, whatever it
is called, beside a column of codes for the names.
"""

import hashlib
import json
from collections.abc import Sequence
from functools import lru_cache
from itertools import zip_longest

import numpy as np

from gauges.core.stats.sample import Floats, Ints
from runs.evidence.append import MOST_COMPONENTS
from runs.models import Observation
from runs.results.arrays.table import Columns, ColumnSet, take


def component_columns(texts: list[str | None]) -> Columns:
    """Decisions often state the same components, so each distinct text is parsed once."""
    places: dict[str | None, int] = {}
    which = np.array([places.setdefault(text, len(places)) for text in texts], np.int64)
    stated, table = json.loads("[" + ",".join(text or "{}" for text in places) + "]"), {}
    for place, parts in enumerate(zip_longest(*(components.items() for components in stated))):
        table[f"name {place}"] = np.array([part and code_of(part[0]) for part in parts], dtype=float)[which]
        table[f"value {place}"] = np.array([part and part[1] for part in parts], dtype=float)[which]
    return table


def component_values(table: ColumnSet, at: Ints) -> dict[str, Floats]:
    """By name, for the observations at these positions. The commonest come first, and equals in their stated order."""
    names = commonest([census(table, at, np.arange(len(at)))])
    return {name: values_of(table, at, name) for name in names}


def census(table: ColumnSet, at: Ints, rows: Ints) -> Ints:
    """Rows with each name's code, its count, the place and row where it comes first, and that observation's id."""
    if not (names := _stated(table, "name", at)).size:
        return np.empty((4, 0), np.int64)
    stated = np.flatnonzero(~np.isnan(names))
    codes, first, counts = np.unique(names.ravel()[stated], return_index=True, return_counts=True)
    place, position = np.divmod(stated[first], len(at))
    return np.array([codes, counts, place << 32 | rows[position], table["id"][at[position]]], np.int64)


def commonest(censuses: Sequence[Ints]) -> list[str]:
    found = np.concatenate([np.empty((4, 0), np.int64), *censuses], axis=1)
    codes, counts, _, examples = found[:, np.argsort(found[2], kind="stable")]
    codes, first, which = np.unique(codes, return_index=True, return_inverse=True)
    chosen = np.lexsort((first, -np.bincount(which, counts)))[:MOST_COMPONENTS]
    stored = Observation.objects.filter(id__in=examples[first[chosen]].tolist()).values_list("components", flat=True)
    known = {code_of(name): name for components in stored for name in components or ()}
    return [known[code] for code in codes[chosen].tolist() if code in known]


def values_of(table: ColumnSet, at: Ints, name: str) -> Floats:
    """NaN where an observation lacks it."""
    is_named = _stated(table, "name", at) == code_of(name)
    return np.fmax.reduce(np.where(is_named, _stated(table, "value", at), np.nan), initial=np.nan)


def _stated(table: ColumnSet, part: str, at: Ints) -> Floats:
    """A row for each place."""
    names = [name for place in range(MOST_COMPONENTS) if (name := f"{part} {place}") in table.buffers]
    return np.array([take(table[name], at) for name in names]).reshape(len(names), len(at))


@lru_cache(maxsize=1024)
def code_of(name: str) -> float:
    """Six bytes, which a float holds exactly."""
    return float(int.from_bytes(hashlib.blake2b(name.encode(errors="surrogatepass"), digest_size=6).digest()))
