"""Choosing runs for a list, newest first, without loading them."""

from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np

from gauges.core.decision import Status
from gauges.core.stats.sample import Ints, Mask, Sample
from gauges.gauge_versions import find_gauge
from gauges.models import GaugeVersion
from runs.models import Run
from runs.results.arrays.snapshot import Snapshot
from runs.results.gauges import listed_gauges
from runs.results.scopes import RunScope, rows_in
from runs.results.texts import among, holding

SEARCHED_AT_ONCE = 20_000
Result = Literal["passed", "failed", "scored", "program_error", "judge_error", "skipped", "unjudged"]
RESULTS = get_args(Result)


@dataclass(frozen=True)
class RunFilter:
    """Without `gauges`, only a program error is a result. With several, any one of them may give the result.

    Text is searched in one stretch of the runs at a time; `stretch` counts them from the newest.
    """

    scope: RunScope
    gauges: tuple[GaugeVersion, ...] = ()
    result: str = ""
    text: str = ""
    stretch: int = 0


@dataclass(frozen=True, eq=False)
class Listed:
    """`older` counts the runs beyond the stretch that was searched."""

    ids: Ints
    searched: int
    older: int


def deciding_gauges(name: str | None, result: str) -> tuple[GaugeVersion, ...]:
    """The named gauge. With none named, a result may come from any gauge but the built-in ones."""
    if name:
        return (find_gauge(name, "gauge").version,)
    return tuple(gauge.version for gauge in listed_gauges() if not gauge.built_in) if result else ()


def list_runs(snapshot: Snapshot, wanted: RunFilter) -> Listed:
    order = snapshot.remember("newest first", lambda: np.argsort(snapshot.runs["started"], kind="stable")[::-1])
    rows, chosen = rows_in(snapshot, wanted.scope), np.zeros(len(order), bool)
    chosen[rows[_having_result(snapshot, rows, wanted)]] = True
    ids = snapshot.ids_of(order[chosen[order]])
    if not wanted.text:
        return Listed(ids, len(ids), 0)
    start = min(wanted.stretch * SEARCHED_AT_ONCE, len(ids))
    searched = ids[start : start + SEARCHED_AT_ONCE]
    return Listed(_with_text(searched, wanted), len(searched), len(ids) - start - len(searched))


def _having_result(snapshot: Snapshot, rows: Ints, wanted: RunFilter) -> Mask:
    if wanted.result == "program_error":
        return snapshot.runs["failed"][rows] == 1
    if not wanted.result and not wanted.gauges:
        return np.ones(len(rows), bool)
    judged, found = np.zeros(len(rows), bool), np.zeros(len(rows), bool)
    for version in wanted.gauges:
        judged |= snapshot.judged(version)[rows]
        if wanted.result not in ("", "unjudged"):
            found |= _gives(snapshot.sample(version, rows), wanted.result)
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


def run_counts(snapshot: Snapshot) -> dict[int, tuple[int, int]]:
    """The live and the regen runs of each program version that has any."""

    def count() -> dict[int, tuple[int, int]]:
        versions = snapshot.runs["program_version_id"][snapshot.latest].astype(np.int64)
        total, live = np.bincount(versions), np.bincount(versions, snapshot.runs["live"][snapshot.latest])
        return {int(id): (int(live[id]), int(total[id] - live[id])) for id in np.flatnonzero(total)}

    return snapshot.remember("run counts", count)
