"""The bodies of evidence that stand for a program: its evaluations on one dataset and split, and its last week live."""

import time
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from functools import cached_property
from typing import NamedTuple

import numpy as np
from django.db.models import Prefetch, QuerySet
from django.db.models.functions import Coalesce

from runs.models import Evaluation, Program, ProgramVersion, State
from runs.models.datasets import PINNED
from runs.models.evaluations import SCORINGS
from runs.results.arrays.snapshot import Snapshot
from runs.results.scopes import RunScope
from runs.results.selections import Selection
from runs.results.summaries import up_to_date

WINDOW = timedelta(days=7)
# A sender with the wrong time zone is ahead by less than this. A later run is misdated, and ends no window.
CLOCK_SKEW = timedelta(days=1)
# A scope leaves out its `until`, so a window ends this long after its latest run.
MOMENT = 0.001


class _Entry(NamedTuple):
    """What it takes to put evaluations in order without loading them. `source` made its runs, at the time `made`."""

    made: datetime
    source: int
    id: int
    cases: int
    subject: tuple[int, int]


@dataclass(frozen=True, eq=False)
class Evaluated:
    """One program's finished evaluations on a dataset and split: its current version's first, then the newest runs'.

    With a `model`, they are those of the program tried on that one, which say nothing of it as it is declared.
    There may be thousands, so only those that are asked for are `loaded`.
    """

    program: str
    dataset: str
    split: str | None
    model: str
    entries: list[_Entry]
    loaded: dict[int, Evaluation]

    def among(self, ids: Container[int | None] | None = None) -> Iterator[Evaluation]:
        """Cases that were named one by one stand for nothing but themselves."""
        for entry in self.entries:
            if ids is None or entry.id in ids:
                if entry.id not in self.loaded:
                    self.loaded.update(_load([entry.id]))
                if (found := self.loaded.get(entry.id)) and not found.is_hand_picked:
                    yield found

    @cached_property
    def latest(self) -> Evaluation:
        return next(self.among())

    def on_runs_of(self, evaluation: Evaluation) -> "Evaluated":
        """That evaluation or its source, and their rescores."""
        source = evaluation.rescore_of_id or evaluation.pk
        return replace(self, entries=[entry for entry in self.entries if entry.source == source])


@dataclass(frozen=True, eq=False)
class LiveWindow:
    """`scope` has one program's live runs from `since` to `until`, and `whole_scope` its earlier ones too."""

    program: str
    since: datetime
    until: datetime
    scope: RunScope
    whole_scope: RunScope


def recency(evaluation: Evaluation) -> tuple[datetime, int]:
    """A rescore is as old as the runs that it judges, and a bundle as old as its evaluation."""
    return (evaluation.rescore_of or evaluation).created_at, evaluation.pk


def older_first(evaluations: Iterable[Evaluation]) -> list[Evaluation]:
    return sorted(evaluations, key=recency)


def evaluated_in(scope: RunScope) -> list[Evaluated]:
    """The latest first. Pinned cases stand for nothing but themselves, and an evaluation is not split by meta."""
    if scope.live or scope.where:
        return []
    found = Evaluation.objects.filter(status=State.FINISHED, archived=False, program_version__in=_versions(scope))
    found = found.exclude(SCORINGS).filter(dataset_version__dataset__archived=False)
    found = found.exclude(dataset_version__dataset__name=PINNED)
    if scope.since is not None:
        found = found.filter(created_at__gte=datetime.fromtimestamp(scope.since, UTC))
    if scope.until is not None:
        found = found.filter(created_at__lt=datetime.fromtimestamp(scope.until, UTC))
    found = found.annotate(made=Coalesce("rescore_of__created_at", "created_at"), source=Coalesce("rescore_of", "id"))
    task: tuple[str, ...] = ("program_version__program__name", "dataset_version__dataset__name", "split")
    task += ("program_version__variant_model",)
    rows = found.values_list(*task, "made", "source", "id", "cases", "program_version", "dataset_version")
    tasks = defaultdict(list)
    for program, dataset, split, model, made, source, id, cases, *subject in rows.order_by("-made", "-id"):
        tasks[program, dataset, split or None, model].append(_Entry(made, source, id, cases, (subject[0], subject[1])))
    current = set(Program.objects.values_list("current", flat=True))
    ordered = {task: _in_order(entries, current) for task, entries in tasks.items()}
    loaded = _load([entries[0].id for entries in ordered.values()])
    bodies = (Evaluated(*task, entries, loaded) for task, entries in ordered.items())
    return [body for body in bodies if any(body.among())]


def _in_order(entries: list[_Entry], current: set[int]) -> list[_Entry]:
    """Those of the program's `current` version come first, since a later edit may have been undone.

    A quick look at a few cases does not displace what more of the same cases said of the same program version.
    """
    most: defaultdict[tuple[int, int], int] = defaultdict(int)
    for entry in entries:
        most[entry.subject] = max(most[entry.subject], entry.cases)
    newest = {entry.subject: place for place, entry in reversed(list(enumerate(entries)))}
    return sorted(
        entries,
        key=lambda entry: (entry.subject[0] not in current, newest[entry.subject], entry.cases < most[entry.subject]),
    )


def _load(ids: list[int]) -> dict[int, Evaluation]:
    versions = ProgramVersion.objects.select_related("program").defer("declaration", "files", "program__declaration")
    found = Evaluation.objects.filter(id__in=ids).defer("observed", "warnings")
    found = found.prefetch_related(Prefetch("program_version", versions), "dataset_version__dataset")
    return {each.pk: each for each in up_to_date(found)}


def live_windows(snapshot: Snapshot, scope: RunScope) -> list[LiveWindow]:
    """The latest first."""
    if scope.live is False:
        return []
    scope, versions = replace(scope, live=True), defaultdict(list)
    for id, program in _versions(scope).values_list("id", "program__name"):
        versions[program].append(id)
    present = set(Selection(snapshot, scope).program_versions())
    windows = [
        _window(Selection(snapshot, replace(scope, program_versions=tuple(ids))), program)
        for program, ids in versions.items()
        if present.intersection(ids)
    ]
    return sorted(windows, key=lambda window: window.until, reverse=True)


def _window(runs: Selection, program: str) -> LiveWindow:
    def latest(among: Selection) -> float:
        return max(
            among.each("latest", lambda part: float(part.column("started").max(initial=-np.inf))), default=-np.inf
        )

    scope = runs.scope
    limit = np.inf if scope.until is None else scope.until
    due = latest(runs.within(until=min(limit, time.time() + CLOCK_SKEW.total_seconds())))
    until = (due if due > -np.inf else latest(runs)) + MOMENT
    since = max(until - WINDOW.total_seconds(), scope.since or -np.inf)
    ends, whole = (datetime.fromtimestamp(end, UTC) for end in (since, until)), replace(scope, until=min(limit, until))
    return LiveWindow(program, next(ends), next(ends), replace(whole, since=since), whole)


def _versions(scope: RunScope) -> QuerySet[ProgramVersion]:
    """An archived program counts only where it is asked for."""
    if scope.program_versions is not None:
        return ProgramVersion.objects.filter(id__in=scope.program_versions)
    return ProgramVersion.objects.filter(program__archived=False)
