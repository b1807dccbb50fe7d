"""Which runs a result is about."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from gauges.core.stats.sample import Ints
from gauges.models import Gauge, GaugeVersion
from runs.models import ProgramVersion
from runs.programs.versions import find_program
from runs.results.arrays.snapshot import Snapshot


@dataclass(frozen=True)
class RunScope:
    """Which runs a reading covers. Times are seconds since 1970, from `since` up to but without `until`."""

    program_versions: tuple[int, ...] | None = None
    live: bool | None = None
    since: float | None = None
    until: float | None = None

    @classmethod
    def of(
        cls,
        program: str | None = None,
        *,
        version: int | None = None,
        provenance: str | None = None,
        since: float | None = None,
        until: float | None = None,
    ) -> Self:
        """`version` is a number of the program's, and counts only with one."""
        ids = None
        if program:
            versions = find_program(program).versions.all()
            ids = tuple((versions if version is None else versions.filter(number=version)).values_list("id", flat=True))
        return cls(ids, provenance == "live" if provenance else None, since, until)


EVERYTHING = RunScope()


def rows_in(snapshot: Snapshot, scope: RunScope, version: GaugeVersion | None = None) -> Ints:
    """The latest attempts within a scope; with a gauge version, only those that it has judged."""
    runs, chosen = snapshot.runs, snapshot.latest
    if version is not None:
        chosen = chosen & snapshot.judged(version)
    if scope.program_versions is not None:
        chosen = chosen & np.isin(runs["program_version_id"], scope.program_versions)
    if scope.live is not None:
        chosen = chosen & (runs["live"] == scope.live)
    if scope.since is not None:
        chosen = chosen & (runs["started"] >= scope.since)
    if scope.until is not None:
        chosen = chosen & (runs["started"] < scope.until)
    return np.flatnonzero(chosen)


def gauge_scope(gauge: Gauge, scope: RunScope = EVERYTHING) -> RunScope:
    """`for` also applies when a gauge is read: every run has a ledger, and an input judges other programs' runs."""
    if not gauge.spec.programs:
        return scope
    versions = ProgramVersion.objects.filter(program__name__in=gauge.spec.programs)
    if scope.program_versions is not None:
        versions = versions.filter(id__in=scope.program_versions)
    return RunScope(tuple(versions.values_list("id", flat=True)), scope.live, scope.since, scope.until)
