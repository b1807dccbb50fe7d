"""Which runs a result is about."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from gauges.core.errors import Refused
from gauges.core.selection import full_path
from gauges.core.stats.sample import Ints, Mask
from gauges.models import Gauge, GaugeVersion
from runs.datasets.gauge_fit import Reach
from runs.models import DatasetVersion, ProgramVersion
from runs.models.datasets import PINNED
from runs.programs.versions import find_program
from runs.results.arrays.meta import Conditions
from runs.results.arrays.snapshot import Snapshot

# Stands for the dataset version of a live run.
LIVE = 0
MOST_CONDITIONS = 20


@dataclass(frozen=True)
class Exclusion:
    """The runs on these dataset versions: all, or those of some program versions."""

    dataset_versions: tuple[int, ...]
    program_versions: tuple[int, ...] | None = None


@dataclass(frozen=True)
class RunScope:
    """Which runs a reading covers. Times are seconds since 1970, from `since` up to but without `until`.

    `where` has paths, such as `meta.region` or `model`, each with the text that a run must have there.
    """

    program_versions: tuple[int, ...] | None = None
    live: bool | None = None
    since: float | None = None
    until: float | None = None
    without: tuple[Exclusion, ...] = ()
    where: tuple[tuple[str, str], ...] = ()

    @classmethod
    def of(
        cls,
        program: str | None = None,
        *,
        version: int | None = None,
        provenance: str | None = None,
        since: float | None = None,
        until: float | None = None,
        where: Iterable[tuple[str, str]] = (),
    ) -> Self:
        """`version` is a number of the program's, and counts only with one."""
        ids = None
        if program:
            versions = find_program(program).versions.all()
            ids = tuple((versions if version is None else versions.filter(number=version)).values_list("id", flat=True))
        conditions = tuple(dict.fromkeys((full_path(path), text) for path, text in where))
        if len(conditions) > MOST_CONDITIONS:
            raise Refused(f"Runs can be chosen by at most {MOST_CONDITIONS} fields at once.", field="where")
        return cls(ids, provenance == "live" if provenance else None, since, until, where=conditions)


EVERYTHING = RunScope()


def rows_in(snapshot: Snapshot, scope: RunScope, version: GaugeVersion | None = None) -> Ints:
    """The latest attempts within a scope; with a gauge version, only those that it has judged."""
    chosen = in_scope(snapshot, scope)
    return np.flatnonzero(chosen if version is None else chosen & snapshot.judged(version))


def in_scope(snapshot: Snapshot, scope: RunScope, rows: Ints | slice = slice(None)) -> Mask:
    """Which of some runs are latest attempts within a scope."""
    runs, chosen = snapshot.runs, snapshot.latest[rows].copy()
    if scope.program_versions is not None:
        chosen &= _among(runs["program_version_id"][rows], scope.program_versions)
    if scope.live is not None:
        chosen &= runs["live"][rows] == scope.live
    if scope.since is not None:
        chosen &= runs["started"][rows] >= scope.since
    if scope.until is not None:
        chosen &= runs["started"][rows] < scope.until
    if scope.where:
        chosen &= conditions_of(snapshot, scope).met(rows)
    for exclusion in scope.without:
        excluded = _among(runs["case__version_id"][rows], exclusion.dataset_versions)
        if exclusion.program_versions is not None:
            excluded &= _among(runs["program_version_id"][rows], exclusion.program_versions)
        chosen &= ~excluded
    return chosen


def conditions_of(snapshot: Snapshot, scope: RunScope) -> Conditions:
    return snapshot.once(("conditions", scope.where), lambda: Conditions(snapshot, scope.where))


def sources_in(scope: RunScope, among: Sequence[int] | None = None) -> list[tuple[int, int]]:
    """Each pair of a program version and a dataset version, or LIVE, that has a run in the scope."""
    snapshot = Snapshot()
    rows = rows_in(snapshot, scope)
    if among is not None:
        rows = rows[np.isin(snapshot.ids_of(rows), among)]
    programs, datasets = (snapshot.runs[name][rows] for name in ("program_version_id", "case__version_id"))
    pairs = np.unique(programs.astype(np.int64) << 32 | datasets)
    return [divmod(pair, 2**32) for pair in pairs.tolist()]


def _among(column: Ints, ids: tuple[int, ...]) -> Mask:
    """Several times as quick as np.isin. The last entry of the table answers for every id beyond."""
    if len(ids) == 1:
        return column == ids[0]
    table = np.zeros(max(ids, default=0) + 2, bool)
    table[list(ids)] = True
    return table.take(column, mode="clip")


def gauge_scope(gauge: Gauge, scope: RunScope = EVERYTHING) -> RunScope:
    """`for` and `datasets` also apply when a gauge is read: it may have judged other runs as an input, or earlier."""
    scope = program_scope(gauge, scope)
    if not (reach := Reach(gauge)).is_limited:
        return scope
    datasets = DatasetVersion.objects.order_by("id").values_list("id", "dataset__name")
    programs = ProgramVersion.objects.order_by("id").values_list("id", "program__name")
    pins = tuple(id for id, name in datasets if name == PINNED)
    exclusions = (
        Exclusion(tuple(id for id, name in datasets if name != PINNED and reach.dataset_misfit(name))),
        Exclusion((LIVE,), tuple(id for id, name in programs if reach.misfit(name, None))),
        Exclusion(pins, tuple(id for id, name in programs if reach.misfit(name, PINNED))),
    )
    real = (each for each in exclusions if each.dataset_versions and each.program_versions != ())
    return replace(scope, without=tuple(dict.fromkeys((*scope.without, *real))))


def program_scope(gauge: Gauge, scope: RunScope) -> RunScope:
    """Within the gauge's `for`."""
    if not gauge.spec.programs:
        return scope
    versions = ProgramVersion.objects.filter(program__name__in=gauge.spec.programs)
    if scope.program_versions is not None:
        versions = versions.filter(id__in=scope.program_versions)
    return replace(scope, program_versions=tuple(versions.values_list("id", flat=True)))
