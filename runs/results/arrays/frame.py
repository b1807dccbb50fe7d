"""An evaluation's slots as arrays, from which its readings, groups and comparisons are computed."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, lru_cache
from itertools import chain
from typing import TypeVar
from uuid import UUID

import numpy as np
from django.db.models import BigIntegerField
from django.db.models.functions import Coalesce

from gauges.core.errors import NotFound
from gauges.core.stats.ranks import MOST_VARIANTS
from gauges.core.stats.reading import Reading
from gauges.core.stats.sample import Ints, Sample
from gauges.database import raw_rows
from gauges.models import GaugeVersion
from runs.models import Evaluation, EvaluationGauge, Slot
from runs.programs.recorded_repeats import repeats_are_copies
from runs.results.arrays.memo import Memo
from runs.results.arrays.snapshot import Snapshot
from runs.results.readings import reading_of

T = TypeVar("T")
_memo = Memo(8 * MOST_VARIANTS)


class Frame:
    """Parallel arrays with one entry per slot, in the order of the dataset and then of the repeats.

    `run_ids` is 0 and `rows` is -1 where the program has yet to run. `unit` is the index of the case in `case_ids`.
    """

    def __init__(self, evaluation: Evaluation, snapshot: Snapshot | None = None) -> None:
        self.evaluation = evaluation
        self.case_ids, self.unit, self.repeat, self.run_ids = _slots(evaluation.pk, evaluation.uid, evaluation.revision)
        self.snapshot = snapshot or Snapshot()
        self.rows = self.snapshot.rows_of(self.run_ids)
        self._stamps: dict[str, tuple[object, ...]] = {}
        # A snapshot that is older than the slots lacks some of their runs.
        self._unseen = int(np.count_nonzero(self.rows < 0))
        if evaluation.is_scoring:
            self.unit = self.snapshot.units_of(self.rows)

    @cached_property
    def gauges(self) -> dict[str, EvaluationGauge]:
        """By name, with the built-in gauges last."""
        return {use.spec.name: use for use in self.evaluation.gauges.select_related("version__metric")}

    def gauge(self, name: str) -> EvaluationGauge:
        if name not in self.gauges:
            known = ", ".join(self.gauges)
            raise NotFound(f"{self.evaluation.called} has no gauge {name}. It has: {known}.", field="gauge")
        return self.gauges[name]

    def sample(self, name: str) -> Sample:
        return self.sample_of(self.gauge(name).version)

    def sample_of(self, version: GaugeVersion, slots: Ints | slice = slice(None)) -> Sample:
        sample = self.snapshot.sample(version, self.rows[slots], self.unit[slots], self.repeat[slots])
        return replace(sample, copies=True) if repeats_are_copies(self.evaluation) else sample

    def stamp(self, name: str) -> tuple[object, ...]:
        """A key for `remember` that changes whenever this gauge's sample does."""
        if name not in self._stamps:
            judged = self.snapshot.stamp_of(self.gauge(name).version, self.rows)
            self._stamps[name] = self.evaluation.uid, self.evaluation.revision, judged
        return self._stamps[name]

    def remember(self, key: object, compute: Callable[[], T]) -> T:
        """Keep a result about this evaluation, however many other runs arrive. The key says what it depends on."""
        return _memo.get((self.snapshot.epoch, self.evaluation.pk, self._unseen, key), compute)

    def reading(self, name: str) -> Reading:
        use = self.gauge(name)
        return self.remember(
            self.stamp(name), lambda: reading_of(self.sample(name), use.spec, use.version, brief=False)
        )


@lru_cache(maxsize=MOST_VARIANTS)
def _slots(evaluation_id: int, uid: UUID, revision: int) -> tuple[Ints, Ints, Ints, Ints]:
    case_id, run_id = (Coalesce(name, 0, output_field=BigIntegerField()) for name in ("case_id", "run_id"))
    query = Slot.objects.filter(evaluation=evaluation_id).values_list(case_id, "repeat", run_id)
    numbers = chain.from_iterable(chain.from_iterable(raw_rows(query)))
    case, repeat, run = np.fromiter(numbers, np.int64).reshape(-1, 3).T
    order = np.lexsort((run, repeat, case))
    case_ids, unit = np.unique(case[order], return_inverse=True)
    return case_ids, unit, repeat[order], run[order]
