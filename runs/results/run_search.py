"""Choosing runs for a list, newest first, without loading them."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np

from gauges.core.decision import Status
from gauges.core.stats.sample import Ints, Mask, Sample
from gauges.gauge_versions import find_gauge
from runs.models import Run
from runs.programs.versions import find_program
from runs.results.arrays.snapshot import Snapshot
from runs.results.gauges import listed_gauges
from runs.results.lists import Listing
from runs.results.runs import RunEntry, RunRow, run_entries, run_rows
from runs.results.scopes import EVERYTHING, RunScope, rows_in
from runs.results.texts import among, holding

SEARCHED_AT_ONCE = 20_000
Result = Literal["passed", "failed", "scored", "program_error", "judge_error", "skipped", "unjudged"]
RESULTS = get_args(Result)


@dataclass(frozen=True)
class RunFilter:
    """`result` is by `gauge`, or without one by any gauge but the built-in ones.

    Text is searched in one stretch of the runs at a time; `stretch` counts them from the newest.
    """

    scope: RunScope = EVERYTHING
    gauge: str = ""
    result: str = ""
    text: str = ""
    stretch: int = 0


@dataclass(frozen=True)
class RunPlace:
    """Where a run is in a list, counted from 1, and the ids of its neighbours."""

    number: int
    total: int
    previous: int | None
    next: int | None


@dataclass(frozen=True, eq=False)
class FoundRuns:
    """`older` counts the runs beyond the stretch that was searched."""

    _ids: Ints
    searched: int
    older: int

    def ids(self) -> Listing[int]:
        return Listing(self._ids)

    def rows(self) -> Listing[RunRow]:
        return Listing(self._ids, run_rows)

    def entries(self) -> Listing[RunEntry]:
        return Listing(self._ids, run_entries)

    def place_of(self, run_id: int) -> RunPlace | None:
        return place_among(self._ids, run_id)


def search_runs(wanted: RunFilter) -> FoundRuns:
    """The latest start first."""
    snapshot = Snapshot()
    order = snapshot.remember("newest first", lambda: np.argsort(snapshot.runs["started"], kind="stable")[::-1])
    rows, chosen = rows_in(snapshot, wanted.scope), np.zeros(len(order), bool)
    chosen[rows[_having_result(snapshot, rows, wanted)]] = True
    ids = snapshot.ids_of(order[chosen[order]])
    if not wanted.text:
        return FoundRuns(ids, len(ids), 0)
    start = min(wanted.stretch * SEARCHED_AT_ONCE, len(ids))
    searched = ids[start : start + SEARCHED_AT_ONCE]
    return FoundRuns(_with_text(searched, wanted), len(searched), len(ids) - start - len(searched))


def latest_live_runs(program: str | None, limit: int) -> FoundRuns:
    """The last to arrive first. It reads no arrays, so a command that lists a few starts quickly."""
    runs = Run.objects.filter(live=True).exclude(id__in=Run.objects.filter(replaces__isnull=False).values("replaces"))
    if program:
        runs = runs.filter(program_version__program=find_program(program))
    ids = np.array(runs.order_by("-id").values_list("id", flat=True)[:limit], np.int64)
    return FoundRuns(ids, len(ids), 0)


def completed_runs(programs: Collection[str] = ()) -> Listing[tuple[int, str, str | None]]:
    """Each one's id, program and scenario, the last to arrive first."""
    runs = Run.objects.filter(failed=False).order_by("-id")
    if programs:
        runs = runs.filter(program_version__program__name__in=programs)
    return Listing(runs.values_list("id", "program_version__program__name", "scenario"))


def place_among(ids: Ints, run_id: int) -> RunPlace | None:
    if not len(found := np.flatnonzero(ids == run_id)):
        return None
    at = int(found[0])
    return RunPlace(at + 1, len(ids), int(ids[at - 1]) if at else None, int(ids[at + 1]) if at + 1 < len(ids) else None)


def _having_result(snapshot: Snapshot, rows: Ints, wanted: RunFilter) -> Mask:
    named = [find_gauge(wanted.gauge, "gauge")] if wanted.gauge else []
    if wanted.result == "program_error":
        return snapshot.runs["failed"][rows] == 1
    if not wanted.result and not named:
        return np.ones(len(rows), bool)
    judged, found = np.zeros(len(rows), bool), np.zeros(len(rows), bool)
    for gauge in named or [gauge for gauge in listed_gauges() if not gauge.built_in]:
        judged |= snapshot.judged(gauge.version)[rows]
        if wanted.result not in ("", "unjudged"):
            found |= _gives(snapshot.sample(gauge.version, rows), wanted.result)
    return {"": judged, "unjudged": ~judged}.get(wanted.result, found)


def _gives(sample: Sample, result: str) -> Mask:
    if result in ("passed", "failed"):
        return sample.ok == (result == "passed")
    return sample.status == Status[result.upper()]


def _with_text(ids: Ints, wanted: RunFilter) -> Ints:
    """Outputs are searched by their excerpts, since one of them may be megabytes long."""
    plain, scope = ["scenario", "external_id", "excerpt", "error"], wanted.scope
    runs = Run.objects.filter(holding(wanted.text, plain, ["given", "case__input"]))
    if scope.live is not None:
        runs = runs.filter(live=scope.live)
    if scope.program_versions:
        runs = runs.filter(program_version__in=scope.program_versions)
    return ids[among(ids, runs)]
