"""The bodies of evidence that stand for a program: its evaluations on one dataset and split, and its last week live."""

from collections import defaultdict
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta

import numpy as np
from django.db.models import Prefetch, QuerySet

from gauges.core.stats.sample import Ints
from runs.models import Evaluation, ProgramVersion, State
from runs.models.datasets import PINNED
from runs.models.evaluations import SCORINGS
from runs.results.arrays.snapshot import Snapshot
from runs.results.scopes import RunScope, rows_in
from runs.results.summaries import up_to_date

WINDOW = timedelta(days=7)
# A scope leaves out its `until`, so a window ends this long after its latest run.
MOMENT = 0.001


@dataclass(frozen=True, eq=False)
class Evaluated:
    """One program's finished evaluations on a dataset and split, those of the newest runs first."""

    program: str
    dataset: str
    split: str | None
    evaluations: list[Evaluation]


@dataclass(frozen=True, eq=False)
class LiveWindow:
    """One program's live runs from `since` to `until`, as `rows`. `all_rows` has its earlier live runs too."""

    program: str
    since: datetime
    until: datetime
    rows: Ints
    all_rows: Ints


def recency(evaluation: Evaluation) -> tuple[int, int]:
    """A rescore is as old as the runs that it judges."""
    return evaluation.rescore_of_id or evaluation.pk, evaluation.pk


def evaluated_in(scope: RunScope) -> list[Evaluated]:
    """The latest first. Pinned cases, and cases that were named one by one, stand for nothing but themselves."""
    if scope.live:
        return []
    found = Evaluation.objects.filter(status=State.FINISHED, archived=False, program_version__in=_versions(scope))
    found = found.exclude(SCORINGS).filter(dataset_version__dataset__archived=False)
    found = found.exclude(dataset_version__dataset__name=PINNED)
    if scope.since is not None:
        found = found.filter(created_at__gte=datetime.fromtimestamp(scope.since, UTC))
    if scope.until is not None:
        found = found.filter(created_at__lt=datetime.fromtimestamp(scope.until, UTC))
    versions = ProgramVersion.objects.select_related("program").defer("declaration", "files", "program__declaration")
    found = found.defer("summary", "observed", "warnings")
    found = found.prefetch_related(Prefetch("program_version", versions), "dataset_version__dataset")
    bodies = defaultdict(list)
    for each in sorted(up_to_date(found), key=recency, reverse=True):
        if not each.is_hand_picked:
            bodies[each.program.program.name, each.dataset.dataset.name, each.split or None].append(each)
    return [Evaluated(*subject, evaluations) for subject, evaluations in bodies.items()]


def live_windows(snapshot: Snapshot, scope: RunScope) -> list[LiveWindow]:
    """The latest first."""
    if scope.live is False:
        return []
    versions = defaultdict(list)
    for id, program in _versions(scope).values_list("id", "program__name"):
        versions[program].append(id)

    def compute() -> list[LiveWindow]:
        rows = rows_in(snapshot, replace(scope, live=True))
        of_run = snapshot.runs["program_version_id"][rows].astype(np.int64)
        present = set(np.flatnonzero(np.bincount(of_run)).tolist())
        windows = [
            _window(snapshot, program, rows[np.isin(of_run, ids)], scope)
            for program, ids in versions.items()
            if present.intersection(ids)
        ]
        return sorted(windows, key=lambda window: window.until, reverse=True)

    return snapshot.remember(("live windows", scope, *versions), compute)


def _window(snapshot: Snapshot, program: str, rows: Ints, scope: RunScope) -> LiveWindow:
    started = snapshot.runs["started"][rows]
    until = float(started.max()) + MOMENT
    since = max(until - WINDOW.total_seconds(), scope.since or -np.inf)
    ends = (datetime.fromtimestamp(end, UTC) for end in (since, until))
    return LiveWindow(program, next(ends), next(ends), rows[started >= since], rows)


def _versions(scope: RunScope) -> QuerySet[ProgramVersion]:
    """An archived program counts only where it is asked for."""
    if scope.program_versions is not None:
        return ProgramVersion.objects.filter(id__in=scope.program_versions)
    return ProgramVersion.objects.filter(program__archived=False)
