"""Which runs are kept out of a standing, because someone chose them for its gauge."""

from collections import defaultdict
from functools import partial

import numpy as np

from gauges.core.judges import REVIEW
from gauges.core.stats.sample import Ints, Mask
from gauges.models import GaugeVersion
from runs.models import Pick
from runs.results.arrays.snapshot import Snapshot
from runs.results.scopes import RunScope
from runs.results.selections import Part, Selection, part_of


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
            runs, labelled = (Selection(snapshot, among or scope, judged_by) for judged_by in (None, version))
            waits, rows = partial(_waits, version), labelled.rows
            is_open = any(part.kept(("waits", version.pk), waits, part.stamp_of(version)) for part in runs.parts)
            return Selection(snapshot, scope, version, rows[self._unreached(version, rows) & is_open])
        picked = np.sort(snapshot.rows_of(np.array(self._runs[version.pk], np.int64)))
        return Selection(snapshot, scope, version, picked[picked >= 0])

    def picked(self, version: GaugeVersion, rows: Ints) -> Mask:
        return np.isin(self._snapshot.ids_of(rows), self._runs[version.pk])

    def apart(self, version: GaugeVersion, rows: Ints) -> Mask:
        """A picked label counts once Review's order has come to its run, or else the rest would lack those runs."""
        if not self._runs[version.pk]:
            return np.zeros(len(rows), bool)
        if version.kind != REVIEW:
            return self.picked(version, rows)
        return self._unreached(version, rows) & _waits(version, part_of(self._snapshot, None, rows))

    def _unreached(self, review: GaugeVersion, rows: Ints) -> Mask:
        picked, place = self.picked(review, rows), review_order(self._snapshot.queue_ids(rows))
        labelled = self._snapshot.attempts(self._snapshot.observations(review), rows) >= 0
        return picked & (place > place[labelled & ~picked].max(initial=0))


def _waits(review: GaugeVersion, part: Part) -> bool:
    """Whether Review has any of these runs left to ask about."""
    unlabelled = part.snapshot.attempts(part.snapshot.observations(review), part.rows) < 0
    return bool((unlabelled & ~part.column("failed") & part.column("eligible")).any())


def review_order(ids: Ints) -> np.ndarray:
    """A fixed mixing of bits. A seeded permutation would change its whole order whenever a run arrives."""
    mixed = ids.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    return (mixed ^ (mixed >> np.uint64(31))) * np.uint64(0xBF58476D1CE4E5B9)
