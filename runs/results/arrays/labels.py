"""The classes of decisions, as arrays of codes."""

import json
from collections.abc import Iterator
from functools import partial

import numpy as np

from gauges.core.classes import class_name
from gauges.core.decision import Status
from gauges.core.jsontext import JSON
from gauges.core.record import descend
from gauges.core.stats.sample import Floats, Ints, Labels
from gauges.database import in_chunks
from runs.models import Observation, Run
from runs.results.arrays.components import code_of
from runs.results.arrays.memo import Memo
from runs.results.arrays.table import Columns, ColumnSet, numbers, take

EXAMPLES, DEEPEST = 200, 3
# A code is a hash of its name, so this holds for any store.
_names: dict[float, str] = {}
_memo = Memo(64)


def class_columns(texts: list[str | None]) -> Columns:
    """Only a gauge version that states any classes gets arrays for them."""
    if not (stated := set(texts) - {None}):
        return {}
    codes = {None: (None, None)} | {text: _codes(*json.loads(text)) for text in stated if text}
    return numbers(("expected", "given"), [codes[text] for text in texts])


def _codes(expected: str, given: str | None) -> tuple[float, float | None]:
    return _known(expected), None if given is None else code_of(given)


def _known(name: str) -> float:
    _names[code := code_of(name)] = name
    return code


def labels_at(table: ColumnSet, at: Ints) -> Labels:
    """For the observations at these positions, of a table that has classes."""
    expected = table.memo.get("expected", partial(_expected, table))
    return Labels(take(expected, at), take(table["given"], at), partial(_names_of, table))


def _names_of(table: ColumnSet, codes: Floats) -> list[str]:
    """A table that came from a file has codes that this process has not seen the names of."""
    if unseen := [code for code in codes.tolist() if code not in _names]:
        rows = np.flatnonzero(np.isin(table["expected"], unseen))
        examples = rows[np.unique(table["expected"][rows], return_index=True)[1]]
        for ids in in_chunks(table["id"][examples].astype(np.int64).tolist()):
            for expected, _ in filter(None, Observation.objects.filter(id__in=ids).values_list("classes", flat=True)):
                _known(expected)
    return [_names.get(code, f"deleted class {code:.0f}") for code in codes.tolist()]


def _expected(table: ColumnSet) -> Floats:
    """A script never sees a program error. Its class is read from the field that has that of the runs that it saw."""
    expected = table["expected"]
    lacking = np.flatnonzero((table["status"] == int(Status.PROGRAM_ERROR)) & np.isnan(expected))
    if not len(lacking) or np.isnan(expected).all():
        return expected
    key = table.epoch, table["id"][0], table["judged"][0]
    judged = np.flatnonzero(~np.isnan(expected))
    # The first of each class, since a file may be sorted by class, and the next after each error, for its dataset.
    firsts = judged[np.unique(expected[judged], return_index=True)[1][:EXAMPLES]]
    beside = judged[np.minimum(np.searchsorted(judged, lacking[-EXAMPLES:]), len(judged) - 1)]
    examples = np.unique(np.concatenate([judged[:EXAMPLES], firsts, beside]))
    if not (sources := _memo.get((key, examples.tobytes()), partial(_sources, table, examples))):
        return expected
    found: dict[int, float] = _memo.get((key, repr(sources)), dict)
    run_ids = table["run_id"][lacking].astype(np.int64).tolist()
    for id, case in _cases([id for id in run_ids if id not in found]):
        names = (spelling.get(_loose(name), name) for path, spelling in sources if (name := _name_at(case, path)))
        found[id] = next(map(_known, names), np.nan)
    expected = expected.copy()
    expected[lacking] = [found.get(id, np.nan) for id in run_ids]
    return expected


def _sources(table: ColumnSet, examples: Ints) -> list[tuple[str, dict[str, str]]]:
    """The paths that hold the class wherever an example has them, each with the judge's own spelling of the classes.

    Datasets may keep it under different names. An input is never one, though a good program makes it look so.
    """
    names = _names_of(table, table["expected"][examples])
    stated = dict(zip(table["run_id"][examples].astype(np.int64).tolist(), names, strict=True))
    cases = dict(_cases(list(stated)))
    paths = dict.fromkeys(path for case in cases.values() for path in _paths(case))
    sources: list[tuple[str, dict[str, str]]] = []
    for path in sorted(paths, key=lambda path: not path.startswith("reference")):
        pairs = [(held, stated[id]) for id, case in cases.items() if (held := _name_at(case, path))]
        if pairs and all(_loose(held) == _loose(name) for held, name in pairs):
            is_exact = all(held == name for held, name in pairs)
            sources.append((path, {} if is_exact else {_loose(name): name for name in names}))
    return sources


def _cases(run_ids: list[int]) -> Iterator[tuple[int, dict[str, JSON]]]:
    roots = ("reference", "meta")
    for ids in in_chunks(run_ids):
        runs = Run.objects.filter(id__in=ids).order_by("id")
        for id, given, *parts in runs.values_list("id", "given", *(f"case__{root}" for root in roots)):
            yield id, {root: given[root] if given else part for root, part in zip(roots, parts, strict=True)}


def _paths(value: dict[str, JSON], depth: int = DEEPEST) -> Iterator[str]:
    for key, part in value.items():
        if not isinstance(part, dict):
            yield key
        elif depth:
            yield from (f"{key}.{path}" for path in _paths(part, depth - 1))


def _name_at(case: dict[str, JSON], path: str) -> str | None:
    try:
        return class_name(descend(case, path))
    except LookupError:
        return None


def _loose(name: str) -> str:
    return name.strip().casefold()
