"""The numeric components of decisions, as arrays.

A gauge version may state any number of names over time, so a column holds each decision's nth component, whatever it
is called, beside a column of codes for the names.
"""

import hashlib
import json
from collections.abc import Sequence
from functools import lru_cache
from itertools import zip_longest
from typing import Any

import numpy as np

from gauges.core.stats.sample import Floats, Ints
from gauges.models import GaugeVersion
from runs.evidence.append import MOST_COMPONENTS
from runs.models import Observation
from runs.results.arrays import columns
from runs.results.arrays.columns import ColumnSet, take

COLUMNS = ("id", "judged", "run_id", "components")


def component_table(version: GaugeVersion, epoch: int) -> ColumnSet:
    query = Observation.objects.filter(gauge_version=version)
    return columns.current(f"coded-components-{version.pk}", query, COLUMNS, epoch, _convert)


def component_values(table: ColumnSet, at: Ints) -> dict[str, Floats]:
    """By name, for the observations at these positions. The commonest come first, and equals in their stated order."""
    places = [place for place in range(MOST_COMPONENTS) if f"name {place}" in table.buffers]
    if not places:
        return {}
    names, values = (np.array([take(table[f"{part} {place}"], at) for place in places]) for part in ("name", "value"))
    stated = np.flatnonzero(~np.isnan(names))
    codes, first, counts = np.unique(names.flat[stated], return_index=True, return_counts=True)
    chosen = np.lexsort((first, -counts))[:MOST_COMPONENTS]
    examples = table["id"][at[stated[first[chosen]] % len(at)]].astype(np.int64).tolist()
    stored = Observation.objects.filter(id__in=examples).values_list("components", flat=True)
    known = {code_of(name): name for components in stored for name in components or ()}
    return {
        known[code]: np.fmax.reduce(np.where(names == code, values, np.nan))
        for code in codes[chosen].tolist()
        if code in known
    }


@lru_cache(maxsize=1024)
def code_of(name: str) -> float:
    """Six bytes, which a float holds exactly."""
    return float(int.from_bytes(hashlib.blake2b(name.encode(errors="surrogatepass"), digest_size=6).digest()))


def _convert(names: Sequence[str], rows: list[tuple[Any, ...]]) -> dict[str, Floats]:
    table = columns.numbers(names[:3], [row[:3] for row in rows])
    stated = json.loads("[" + ",".join(row[3] or "{}" for row in rows) + "]")
    for place, parts in enumerate(zip_longest(*(components.items() for components in stated))):
        table[f"name {place}"] = np.array([part and code_of(part[0]) for part in parts], dtype=float)
        table[f"value {place}"] = np.array([part and part[1] for part in parts], dtype=float)
    return table
