"""The list of bars, with the live runs that each is watched on, or why it cannot be."""

import math
from dataclasses import dataclass, replace

import numpy as np

from gauges.core.selection import MODEL
from gauges.core.stats.sample import Sample
from gauges.models import Gauge
from gauges.selection import applies
from runs.datasets.gauge_fit import Reach
from runs.results.arrays.meta_codes import coded
from runs.results.arrays.snapshot import Snapshot
from runs.results.bodies import live_windows
from runs.results.picks import Picks
from runs.results.scopes import EVERYTHING, rows_in
from runs.results.selections import Part, Selection
from runs.results.tallied import examples_in
from runs.results.watch_traffic import bursts_of, watched_until
from runs.results.watched import alone, bar_of, barred_gauges, values_on_bar

FAULT = "checking it failed, and the log says why"


@dataclass(frozen=True)
class WatchedBar:
    """`runs` counts the live runs with a score. `reason` says why it cannot be watched, if it cannot.

    They are `counted` as fewer if they share scenarios.
    `program` is None for a bar that is about no program with live runs.
    """

    gauge: str
    program: str | None
    bar: str
    runs: int
    counted: int
    reason: str | None


def watched_bars(*, program: str | None = None, gauge: str | None = None) -> list[WatchedBar]:
    """Every bar, on each program with live runs that it is about. `program` and `gauge` narrow the list."""
    return [each for each in _all_bars() if gauge in (None, "", each.gauge) and program in (None, "", each.program)]


def _all_bars() -> list[WatchedBar]:
    gauges, found = barred_gauges(), list[WatchedBar]()

    def note_fault(gauge: Gauge, program: str) -> None:
        found.append(WatchedBar(gauge.name, program, bar_of(gauge).text, 0, 0, FAULT))

    snapshot, reaches = Snapshot(), [Reach(gauge) for gauge in gauges]
    picks = Picks(snapshot)
    for window in live_windows(snapshot, EVERYTHING):
        scope, rows = window.whole_scope, rows_in(snapshot, window.whole_scope)
        end = watched_until(snapshot, window.program, rows, snapshot.runs["started"].take(rows))
        scope = replace(scope, until=min(math.nextafter(end, math.inf), scope.until or math.inf))
        for reach in reaches:
            with alone(gauge := reach.gauge, window.program, note_fault):
                if applies(gauge, window.program) and reach.misfit(window.program, None) is None:
                    found.append(_described(gauge, window.program, picks.counted(gauge.version, scope)))
    in_use = {each.gauge for each in found}
    found += [
        WatchedBar(gauge.name, None, bar_of(gauge).text, 0, 0, values_on_bar(gauge, Sample.empty())[1])
        for gauge in gauges
        if gauge.name not in in_use
    ]
    return sorted(found, key=lambda each: (each.gauge, each.program or ""))


def _described(gauge: Gauge, program: str, judged: Selection) -> WatchedBar:
    snapshot, version = judged.snapshot, gauge.version
    models = snapshot.once("models", lambda: coded(snapshot, [MODEL])[MODEL])

    def in_bursts(part: Part) -> tuple[np.ndarray, np.ndarray] | None:
        """The rows and the burst of each. None if every run is a unit of its own."""
        if np.bincount(part.units).max(initial=0) <= 1:
            return None
        rows = part.rows[np.argsort(part.column("started"), kind="stable")]
        return rows.astype(np.int32), bursts_of(snapshot, rows, models)[0].astype(np.int32)

    def count(part: Part) -> tuple[int, int]:
        rows, burst = part.kept("bursts", in_bursts) or (part.rows, np.arange(len(part.rows)))
        counts = snapshot.sample(version, rows, rows).scored & ~np.isin(rows, judged.apart)
        return int(np.count_nonzero(counts)), int(np.count_nonzero(np.bincount(burst[counts])))

    parts, apart = Selection(snapshot, judged.scope).parts if judged.parts else (), judged.apart.tobytes()
    counts = [part.kept(("watched", version.pk), count, (part.stamp_of(version), apart)) for part in parts]
    runs, counted = map(sum, zip((0, 0), *counts, strict=True))
    return WatchedBar(
        gauge.name, program, bar_of(gauge).text, runs, counted, values_on_bar(gauge, examples_in(judged))[1]
    )
