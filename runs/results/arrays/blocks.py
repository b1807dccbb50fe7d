"""The runs in blocks, so that what was worked out for one block holds until that block changes.

A run lies in the block of the first run of its unit. So no case is split, and the blocks' figures can be added up.
"""

from dataclasses import dataclass

import numpy as np

from gauges.core.stats.sample import Ints, Mask
from runs.results.arrays.table import ColumnSet

ROWS = 32_768
SIEVE, COMPARED = 2**20 - 1, 8


@dataclass(frozen=True, eq=False)
class Block:
    """`stamp` changes whenever its `rows` do, which are the latest attempts in sight. There is at least one."""

    number: int
    stamp: int
    members: np.ndarray
    shown: Mask | slice
    program_versions: frozenset[int]
    provenances: frozenset[bool]
    earliest: float
    latest: float

    @property
    def rows(self) -> Ints:
        return self.members[self.shown].astype(np.int64)


def note_firsts(runs: ColumnSet, start: int) -> None:
    """Fill in the column `first`: for each run, the row of the first with its unit."""
    unit = runs["unit"]
    rows = np.concatenate([np.flatnonzero(_may_be_among(unit[:start], unit[start:])), np.arange(start, len(runs))])
    _, first, which = np.unique(unit[rows], return_index=True, return_inverse=True)
    runs["first"][start:] = rows[first[which[start - len(runs) :]]]


def block_numbers(runs: ColumnSet, rows: Ints) -> Ints:
    return runs["first"].take(rows) // ROWS


def blocks_of(runs: ColumnSet, latest: Mask, sight: object) -> list[Block]:
    """`sight` changes whenever `latest` does for any run that was there before."""
    members = runs.carry("members", dict[int, np.ndarray](), lambda known, start: _joined(known, runs["first"], start))
    known = runs.carried.get("blocks", (0, {}))[1]
    keys = {number: (number, len(rows), sight) for number, rows in members.items()}
    found = {key: known[key] if key in known else _block(runs, latest, n, members[n]) for n, key in keys.items()}
    runs.carried["blocks"] = len(runs), found
    return [block for block in found.values() if block]


def last_judgments(table: ColumnSet, runs: ColumnSet) -> Ints:
    """By the number of a block, a row of a table of observations after which none is about one of its runs."""
    covered, (origin, known) = table.carried.get("last", (0, (None, None)))
    if origin is not runs.origin:
        covered, known = len(table), np.array([len(table) - 1])
    # The entry after the last block's answers for the blocks to come.
    last = np.pad(known, (0, max(len(runs) // ROWS + 2 - len(known), 0)), mode="edge")
    ids = table.run_ids[covered:]
    rows = runs.find(ids)
    places = np.flatnonzero(rows >= 0)
    np.maximum.at(last, block_numbers(runs, rows[places]), covered + places)
    # Those of runs that are newer than `runs` must be looked at again.
    ahead = np.flatnonzero(ids > runs["id"][-1])
    table.carried["last"] = covered + int(ahead[0]) if len(ahead) else len(table), (runs.origin, last)
    return last


def _may_be_among(units: Ints, new: Ints) -> Mask:
    """It spares most of the earlier runs a sort. Many new units are told by their last bits alone."""
    if len(new) <= COMPARED:
        return np.isin(units, new, kind="sort")
    sieve = np.zeros(SIEVE + 1, bool)
    sieve[new & SIEVE] = True
    return sieve.take(units & SIEVE)


def _joined(members: dict[int, np.ndarray], first: np.ndarray, start: int) -> dict[int, np.ndarray]:
    numbers, members = first[start:] // ROWS, dict(members)
    rows, counts = (start + np.argsort(numbers, kind="stable")).astype(np.int32), np.bincount(numbers)
    for number, new in enumerate(np.split(rows, np.cumsum(counts)[:-1])):
        if len(new):
            members[number] = np.concatenate([members.get(number, new[:0]), new])
    return members


def _block(runs: ColumnSet, latest: Mask, number: int, members: np.ndarray) -> Block | None:
    rows = members.astype(np.int64)
    if not (shown := latest.take(rows)).any():
        return None
    stamp, kept = hash((len(rows), np.flatnonzero(~shown).tobytes())), slice(None) if shown.all() else shown
    started, live, versions = (runs[name].take(rows[kept]) for name in ("started", "live", "program_version_id"))
    present = frozenset(np.flatnonzero(np.bincount(versions)).tolist())
    provenances = frozenset({bool(live.min()), bool(live.max())})
    return Block(number, stamp, members, kept, present, provenances, float(started.min()), float(started.max()))
