"""The evidence as it stands, and the samples that readings and comparisons are computed from."""

from collections.abc import Callable
from functools import cached_property
from typing import TypeVar

import numpy as np

from gauges.core.decision import Status
from gauges.core.judges import STD
from gauges.core.passing import true_fails, true_may_fail, turned
from gauges.core.stats.sample import PENDING, Floats, Ints, Labels, Mask, Sample
from gauges.models import GaugeVersion
from runs.evidence.append import EPOCH
from runs.evidence.hiding import hidden_spans, within
from runs.evidence.ledger import SCORES
from runs.models import Counter, Expiry, Observation, Run, RunTool
from runs.results.arrays import columns
from runs.results.arrays.columns import ColumnSet, take
from runs.results.arrays.components import component_table, component_values
from runs.results.arrays.labels import labels_at, with_classes

T = TypeVar("T")
RUN_COLUMNS = (
    *("id", "started", "program_version_id", "live", "unit", "failed", "eligible", "replaces"),
    *("latency_ms", "input_tokens", "output_tokens", "cached_tokens", "spend", "case__version_id"),
)
OBSERVATION_COLUMNS = ("id", "judged", "run_id", "status", "score", "ok", "classes")


def _epoch() -> int:
    return Counter.read(EPOCH)


class Snapshot:
    """Make one for a request, and ask it about many gauges. A *row* is a position in `runs`; -1 stands for no run."""

    def __init__(self) -> None:
        self.epoch = _epoch()
        while True:
            self.runs = columns.current("runs", Run.objects.all(), RUN_COLUMNS, self.epoch)
            self.hidden = hidden_spans()
            # A delete that ended meanwhile no longer hides the runs that were just read.
            if (epoch := _epoch()) == self.epoch:
                break
            self.epoch = epoch
        self._hiding = hash(self.hidden)
        self._observations: dict[int, ColumnSet] = {}

    def remember(self, key: object, compute: Callable[[], T]) -> T:
        """Keep a result until the runs change. Put `stamp` of each gauge version that it depends on into the key."""
        return self.runs.memo.get((self._hiding, key), compute)

    def stamp(self, version: GaugeVersion) -> tuple[int, int]:
        return version.pk, 0 if version.kind == STD else len(self.observations(version))

    def stamp_of(self, version: GaugeVersion, rows: Ints) -> tuple[int, ...]:
        """Like `stamp`, but judgments of other runs leave it alone."""
        if version.kind == STD:
            return version.pk, 0
        last = int(self._attempts(self.observations(version), rows).max(initial=-1))
        return version.pk, last, self.true_fails(version)

    def rows_of(self, run_ids: Ints) -> Ints:
        return self.runs.find("id", run_ids)

    def ids_of(self, rows: Ints) -> Ints:
        # The entry after the last answers for the row -1.
        return self.remember("ids", lambda: np.append(self.runs["id"], 0).astype(np.int64))[rows]

    def first_ids(self, rows: Ints) -> Ints:
        """Of each run's first attempt. A late span gives a run a new id, which must not move it in a random order."""
        ids, at = self.ids_of(rows), np.flatnonzero(rows >= 0)
        rows = rows[at]
        while len(at):
            earlier = self.runs["replaces"][rows]
            at = at[~np.isnan(earlier)]
            ids[at] = earlier[~np.isnan(earlier)]
            rows = self.rows_of(ids[at])
            at, rows = at[rows >= 0], rows[rows >= 0]
        return ids

    def queue_ids(self, rows: Ints) -> Ints:
        """Those that Review's order goes by. A regen run that was retried is a new run there."""
        return np.where(self._flags("live", absent=False)[rows], self.first_ids(rows), self.ids_of(rows))

    @property
    def units(self) -> Ints:
        return self.remember("units", lambda: np.unique(self.runs["unit"], return_inverse=True)[1])

    @property
    def latest(self) -> Mask:
        """The runs that are not hidden, and that no later attempt replaces."""

        def compute() -> Mask:
            replaced = self.runs["replaces"]
            return ~np.isin(self.runs["id"], replaced[~np.isnan(replaced)]) & self.shows(self.runs["id"])

        return self.remember("latest", compute)

    def shows(self, run_ids: Ints | Floats) -> Mask:
        """False for runs that are being forgotten, and those of an evaluation that is being imported or deleted."""
        return ~within(self.hidden, run_ids.astype(np.int64)) if self.hidden else np.ones(len(run_ids), bool)

    @cached_property
    def step_failed(self) -> Mask:
        """The runs that have a step which failed."""
        failed = columns.current("failed-steps", RunTool.objects.filter(failed=True), ("id", "run_id"), self.epoch)
        return failed.find("run_id", self.ids_of(np.arange(len(self.runs)))) >= 0

    @cached_property
    def expired(self) -> Mask:
        """The runs whose content was dropped. They keep their scores, and nothing can judge them any more."""
        expired = columns.current("expired", Expiry.objects.all(), ("id", "run_id"), self.epoch)
        return expired.find("run_id", self.ids_of(np.arange(len(self.runs)))) >= 0

    def observations(self, version: GaugeVersion) -> ColumnSet:
        if version.pk not in self._observations:
            query = Observation.objects.filter(gauge_version=version)
            self._observations[version.pk] = columns.current(
                f"gauge-{version.pk}", query, OBSERVATION_COLUMNS, self.epoch, with_classes
            )
        return self._observations[version.pk]

    def judged(self, version: GaugeVersion) -> Mask:
        """The runs that a gauge version has something to say about."""
        if version.kind == STD:
            return np.ones(len(self.runs), bool)
        return self._attempts(self.observations(version), np.arange(len(self.runs))) >= 0

    def sample(self, version: GaugeVersion, rows: Ints, unit: Ints | None = None, repeat: Ints | None = None) -> Sample:
        """A gauge version's latest attempt at each of these runs. Where it has none, the entry is pending."""
        status, score, ok = self._ledger(version, rows) if version.kind == STD else self._judgments(version, rows)
        ok = np.fmax(ok, -1).astype(np.int8)
        return Sample(
            unit=self.units[rows] if unit is None else unit,
            repeat=np.ones(len(rows), np.int64) if repeat is None else repeat,
            live=self._flags("live", absent=False)[rows],
            eligible=self._flags("eligible", absent=True)[rows],
            status=status.astype(np.int8),
            score=score,
            ok=turned(status, ok) if self.true_fails(version) else ok,
            labels=None if version.kind == STD else self._labels(version, rows),
        )

    def true_fails(self, version: GaugeVersion) -> bool:
        """Then a sample's `ok` is the opposite of the stored one, so that 1 is always a pass."""
        if not true_may_fail(version.spec):
            return False
        table = self.observations(version)
        return table.memo.get(
            "true fails", lambda: true_fails(version.spec, table["status"], table["score"], table["ok"])
        )

    def components(self, version: GaugeVersion, rows: Ints) -> dict[str, Floats]:
        """The values of the components that are commonest on these runs, NaN where a run has none."""
        if version.kind == STD:
            return {}
        table = component_table(version, self.epoch)
        return component_values(table, self._attempts(table, rows))

    def _flags(self, name: str, *, absent: bool) -> Mask:
        return self.remember(name, lambda: np.append(self.runs[name] == 1, absent))

    def _attempts(self, table: ColumnSet, rows: Ints) -> Ints:
        return table.find("run_id", self.ids_of(rows))

    def _judgments(self, version: GaugeVersion, rows: Ints) -> tuple[Floats, Floats, Floats]:
        table = self.observations(version)
        at = self._attempts(table, rows)
        return take(table["status"], at, PENDING), take(table["score"], at), take(table["ok"], at)

    def _labels(self, version: GaugeVersion, rows: Ints) -> Labels | None:
        table = self.observations(version)
        return labels_at(table, self._attempts(table, rows)) if "expected" in table.buffers else None

    def _ledger(self, version: GaugeVersion, rows: Ints) -> tuple[Floats, Floats, Floats]:
        score = SCORES[version.definition["gauge"]](lambda name: take(self.runs[name], rows))
        failed = self._flags("failed", absent=False)[rows]
        cases = [rows < 0, failed, np.isnan(score)]
        status = np.select(cases, [PENDING, int(Status.PROGRAM_ERROR), int(Status.SKIPPED)], int(Status.SCORED))
        return status, np.where(failed, np.nan, score), np.full(len(rows), np.nan)
