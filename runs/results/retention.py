"""The live runs that retention is due to act on."""

from dataclasses import dataclass, field

import numpy as np
from django.db.models import Max, Q

from gauges.core.decision import Status
from gauges.core.stats.sample import Ints
from gauges.models import GaugeVersion
from runs.evidence.deletion import AT_WORK
from runs.evidence.expiry import AWAITED
from runs.evidence.forgetting import Doomed
from runs.evidence.hiding import ids_in, spans_of
from runs.models import Evaluation, Observation, Slot
from runs.models.evaluations import SCORINGS
from runs.results.arrays.labels import labels_at
from runs.results.arrays.snapshot import Snapshot
from runs.results.forgetting import Attempts, runless_spans


@dataclass(frozen=True)
class Due:
    """`ids` has every attempt of so many `runs`. `pinned` more are as old, and stay."""

    ids: Ints
    runs: int
    pinned: int
    last: int

    @property
    def doomed(self) -> Doomed:
        return Doomed(spans_of(self.ids), self.last)


@dataclass
class ClassesAtStake:
    """By observation id: the classes that are read from the runs' references, and the answers that are no class."""

    inferred: dict[int, str] = field(default_factory=dict)
    stray_answers: set[int] = field(default_factory=set)


def due_runs(before: float, *, with_content: bool = False) -> Due:
    """Those that started before then, but for any that a gauge is about to judge, or that a scoring at work holds."""
    attempts = Attempts()
    snapshot = attempts.snapshot
    old = attempts.whole(snapshot.latest & (snapshot.runs["started"] < before))
    if with_content:
        old &= ~snapshot.expired
    pinned = old & attempts.pinned
    if (old := old & ~pinned).any():
        old &= ~attempts.among(ids_in(Slot.objects.filter(AWAITED, done=False, case=None), "run_id"))
        if not with_content:
            at_work = Evaluation.objects.filter(SCORINGS, AT_WORK)
            old &= ~attempts.among(ids_in(Slot.objects.filter(evaluation__in=at_work), "run_id"))
    runs, kept = (int((each & snapshot.latest).sum()) for each in (old, pinned))
    return Due(attempts.ids[old], runs, kept, attempts.last)


def idle_traces(before: float) -> list[str]:
    """Those that have made no run, and got their last span before then."""
    ended = runless_spans().values("trace_id").annotate(last=Max("received")).filter(last__lt=before)
    return list(ended.values_list("trace_id", flat=True))


def classes_at_stake(run_ids: Ints) -> ClassesAtStake:
    found, snapshot = ClassesAtStake(), Snapshot()
    near = Observation.objects.filter(run__gte=int(run_ids.min()), run__lte=int(run_ids.max()))
    versions = near.filter(Q(classes__isnull=False) | Q(status=Status.PROGRAM_ERROR)).values("gauge_version")
    for version in GaugeVersion.objects.filter(id__in=versions):
        if "expected" not in (table := snapshot.observations(version)).buffers:
            continue
        ids, own = table["id"].astype(np.int64), np.isin(table["run_id"], run_ids)
        is_stray = own & ~np.isnan(table["given"]) & ~np.isin(table["given"], table["expected"])
        found.stray_answers.update(ids[is_stray].tolist())
        latest = table.find(run_ids)
        labels = labels_at(table, lacking := latest[(latest >= 0) & np.isnan(table["expected"][latest])])
        known = ~np.isnan(labels.expected)
        found.inferred |= zip(ids[lacking[known]].tolist(), labels.names(labels.expected[known]), strict=True)
    return found
