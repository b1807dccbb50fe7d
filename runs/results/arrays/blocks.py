"""The runs in blocks, so that what was worked out for one block holds until that block changes.

A run belongs to the *stretch* of rows that holds the first run of its unit. A stretch is one block, or several once
its units have recurred often. So no case is split, and the blocks' figures can be added up.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from gauges.core.stats.sample import Ints, Mask, stable_order
from runs.results.arrays.table import ColumnSet

ROWS = 32_768
# A stretch with more than so many times ROWS is cut, by its units' last bits, into a power of two of pieces.
CROWDED, MOST_PIECES = 1.5, 64
SIEVE, COMPARED = 2**20 - 1, 8


class Place(NamedTuple):
    """The runs of a stretch whose unit, divided by `pieces`, leaves `piece`."""

    stretch: int
    pieces: int
    piece: int

    def holds(self, runs: ColumnSet, rows: Ints) -> Mask:
        return (_stretches(runs, rows) == self.stretch) & (runs["unit"].take(rows) % self.pieces == self.piece)


@dataclass(frozen=True, eq=False)
class Block:
    """`stamp` changes whenever its `rows` do, which are the latest attempts in sight. There is at least one."""

    place: Place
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


_Members = dict[Place, np.ndarray]


def note_firsts(runs: ColumnSet, start: int) -> None:
    """Fill in the column `first`: for each run, the row of the first with its unit."""
    unit = runs["unit"]
    rows = np.concatenate([np.flatnonzero(_may_be_among(unit[:start], unit[start:])), np.arange(start, len(runs))])
    _, first, which = np.unique(unit[rows], return_index=True, return_inverse=True)
    runs["first"][start:] = rows[first[which[start - len(runs) :]]]


def blocks_of(runs: ColumnSet, latest: Mask, sight: object) -> list[Block]:
    """`sight` changes whenever `latest` does for any run that was there before."""
    members = runs.carry("members", _Members(), lambda known, start: _joined(known, runs, start))
    known = runs.carried.get("blocks", (0, {}))[1]
    keys = {place: (place, len(rows), sight) for place, rows in members.items()}
    found = {key: known[key] if key in known else _block(runs, latest, at, members[at]) for at, key in keys.items()}
    runs.carried["blocks"] = len(runs), found
    return [block for block in found.values() if block]


def by_block(runs: ColumnSet, blocks: list[Block], rows: Ints) -> dict[Place, Ints]:
    """Some runs, by the place of their block."""
    stretches = _stretches(runs, rows)
    among = {stretch: rows[stretches == stretch] for stretch in np.unique(stretches).tolist()}
    places = (block.place for block in blocks if block.place.stretch in among)
    return {at: among[at.stretch][at.holds(runs, among[at.stretch])] for at in places}


def last_judgments(table: ColumnSet, runs: ColumnSet, blocks: list[Block]) -> dict[Place, int]:
    """For each block, a row of a table of observations after which none is about one of its runs."""
    covered, (origin, known) = table.carried.get("last", (0, (None, None)))
    if origin is not runs.origin:
        covered, known = len(table), np.full((1, MOST_PIECES), len(table) - 1)
    # By stretch and smallest piece, however it is cut now. The stretch after the last answers for those to come.
    last = np.concatenate([known, known[-1:].repeat(max(len(runs) // ROWS + 2 - len(known), 0), axis=0)])
    ids = table.run_ids[covered:]
    rows = runs.find(ids)
    places = np.flatnonzero(rows >= 0)
    rows = rows[places]
    np.maximum.at(last, (_stretches(runs, rows), runs["unit"].take(rows) % MOST_PIECES), covered + places)
    # Those of runs that are newer than `runs` must be looked at again.
    ahead = np.flatnonzero(ids > runs["id"][-1])
    table.carried["last"] = covered + int(ahead[0]) if len(ahead) else len(table), (runs.origin, last)
    by_piece = last.tolist()
    return {(at := block.place): max(by_piece[at.stretch][at.piece :: at.pieces]) for block in blocks}


def _stretches(runs: ColumnSet, rows: Ints) -> Ints:
    return runs["first"].take(rows) // ROWS


def _may_be_among(units: Ints, new: Ints) -> Mask:
    """It spares most of the earlier runs a sort. Many new units are told by their last bits alone."""
    if len(new) <= COMPARED:
        return np.isin(units, new, kind="sort")
    sieve = np.zeros(SIEVE + 1, bool)
    sieve[new & SIEVE] = True
    return sieve.take(units & SIEVE)


def _joined(known: _Members, runs: ColumnSet, start: int) -> _Members:
    """With the runs from `start` on, in the order of their places."""
    members = dict(known)
    for stretch, new in _by_stretch(runs["first"][start:] // ROWS, start).items():
        places = [place for place in known if place.stretch == stretch]
        pieces = _pieces(len(new) + sum(len(known[place]) for place in places))
        if places and places[0].pieces != pieces:
            new = np.sort(np.concatenate([*map(members.pop, places), new]))
        left = runs["unit"].take(new) % pieces if pieces > 1 else None
        for piece in range(pieces):
            if len(own := new if left is None else new[left == piece]):
                place = Place(stretch, pieces, piece)
                members[place] = np.concatenate([members.get(place, own[:0]), own])
    return dict(sorted(members.items()))


def _pieces(runs: int) -> int:
    return 1 if runs <= CROWDED * ROWS else min(2 ** ((runs - 1) // ROWS).bit_length(), MOST_PIECES)


def _by_stretch(stretches: Ints, start: int) -> dict[int, np.ndarray]:
    counts = np.bincount(stretches)
    rows = stable_order(stretches, len(counts)).astype(np.int32) + start
    return {stretch: new for stretch, new in enumerate(np.split(rows, np.cumsum(counts)[:-1])) if len(new)}


def _block(runs: ColumnSet, latest: Mask, place: Place, members: np.ndarray) -> Block | None:
    rows = members.astype(np.int64)
    if not (shown := latest.take(rows)).any():
        return None
    stamp, kept = hash((len(rows), np.flatnonzero(~shown).tobytes())), slice(None) if shown.all() else shown
    started, live, versions = (runs[name].take(rows[kept]) for name in ("started", "live", "program_version_id"))
    present = frozenset(np.flatnonzero(np.bincount(versions)).tolist())
    provenances = frozenset({bool(live.min()), bool(live.max())})
    return Block(place, stamp, members, kept, present, provenances, float(started.min()), float(started.max()))
