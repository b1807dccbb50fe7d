"""One gauge of a lineup, as a grid of cases by variants."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gauges.core.decision import TOLERANCE
from runs.evidence.excerpts import input_excerpt
from runs.results.case_scores import Cell, case_scores
from runs.results.cases import OpenCase, case_texts, open_case
from runs.results.lineup import Lineup
from runs.results.lists import Listing


@dataclass(frozen=True)
class GridRow:
    """`cells` has one for each column, and so has `opened` in the row that is open."""

    unit: int
    key: str
    input: str
    cells: list[Cell]
    opened: list[OpenCase]


class Grid:
    """`columns` are places in the lineup. Its arrays have an entry for each case that all have."""

    def __init__(self, lineup: Lineup, name: str, columns: Sequence[int], opened: int | None = None) -> None:
        self._lineup, self._name, self._columns, self._opened = lineup, name, columns, opened
        self._scores = [case_scores(lineup.results[place].frame, name) for place in columns]
        self._units = np.flatnonzero(lineup.shared)
        self._own = [lineup.own_units(place)[self._units] for place in columns]
        means, failed, erred = (
            np.array([getattr(scores, part)[own] for scores, own in zip(self._scores, self._own, strict=True)])
            for part in ("mean", "failed", "erred")
        )
        scored = ~np.isnan(means)
        known, count = np.where(scored, means, 0), np.maximum(scored.sum(axis=0), 1)
        variance = np.square(np.where(scored, known - known.sum(axis=0) / count, 0)).sum(axis=0) / count
        self._spread = np.where(variance > TOLERANCE**2, variance, 0).round(12)
        self._kinds = {
            "all": np.ones(len(self._units), bool),
            "differ": (variance > TOLERANCE**2) | (failed.any(axis=0) & ~failed.all(axis=0)),
            "failed": failed.all(axis=0),
            "errors": erred.any(axis=0),
        }
        self.counts = {kind: int(np.count_nonzero(cases)) for kind, cases in self._kinds.items()}
        self.rule = self._scores[0].rule

    def cases(self, kind: str) -> Listing[GridRow]:
        """The widest disagreements first, then errors, the cases that all fail, and the rest."""
        kinds = self._kinds
        order = np.lexsort((~kinds["failed"], ~kinds["errors"], -self._spread, ~kinds["differ"]))
        return Listing(order[kinds[kind][order]], self._rows)

    def _rows(self, positions: list[int]) -> list[GridRow]:
        results, units = self._lineup.results, self._units[positions].tolist()
        rows = []
        for at, unit, text in zip(positions, units, case_texts(results[0].frame, units), strict=True):
            own = [int(each[at]) for each in self._own]
            cells = [scores.cell(each) for scores, each in zip(self._scores, own, strict=True)]
            sides = zip(self._columns, own, strict=True) if unit == self._opened else ()
            opened = [open_case(results[place].frame, self._name, each) for place, each in sides]
            rows.append(GridRow(unit, text.key, input_excerpt(text.input), cells, opened))
        return rows
