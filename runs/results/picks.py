"""Which runs are kept out of a standing, because someone chose them for its gauge."""

from collections import defaultdict

import numpy as np

from gauges.core.judges import REVIEW
from gauges.core.stats.sample import Ints, Mask
from gauges.models import GaugeVersion
from runs.models import Pick
from runs.results.arrays.snapshot import Snapshot
from runs.results.scopes import RunScope, rows_in
from runs.results.selections import Selection


class Picks:
    """Make one for a request, and ask it about many gauges."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot = snapshot
        self._runs: defaultdict[int, list[int]] = defaultdict(list)
        for version, run in Pick.objects.apart().values_list("gauge_version", "run"):
            self._runs[version].append(run)

    def stamp(self, version: GaugeVersion) -> int:
        return hash(frozenset(self._runs[version.pk]))

    def counted(self, version: GaugeVersion, scope: RunScope, among: RunScope | None = None) -> Selection:
        """The runs that a version has judged, and not because they were picked `among` the runs of a scope."""
        snapshot = self._snapshot
        if version.kind == REVIEW and self._runs[version.pk]:
            rows = rows_in(snapshot, among or scope)
            return Selection(snapshot, scope, version, rows[self.apart(version, rows)])
        picked = np.sort(snapshot.rows_of(np.array(self._runs[version.pk], np.int64)))
        return Selection(snapshot, scope, version, picked[picked >= 0])

    def picked(self, version: GaugeVersion, rows: Ints) -> Mask:
        return np.isin(self._snapshot.ids_of(rows), self._runs[version.pk])

    def apart(self, version: GaugeVersion, rows: Ints) -> Mask:
        """A picked label counts once Review's order has come to its run, or else the rest would lack those runs."""
        if not self._runs[version.pk]:
            return np.zeros(len(rows), bool)
        picked = self.picked(version, rows)
        if version.kind != REVIEW:
            return picked
        ids, runs = self._snapshot.queue_ids(rows), self._snapshot.runs
        labelled, place = self._snapshot.judged(version)[rows], review_order(ids)
        if not np.any(~labelled & ~runs["failed"][rows] & runs["eligible"][rows]):
            return np.zeros(len(rows), bool)
        return picked & (place > place[labelled & ~picked].max(initial=0))


def review_order(ids: Ints) -> np.ndarray:
    """A fixed mixing of bits. A seeded permutation would change its whole order whenever a run arrives."""
    mixed = ids.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    return (mixed ^ (mixed >> np.uint64(31))) * np.uint64(0xBF58476D1CE4E5B9)
