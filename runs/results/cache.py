"""Bringing the files in `.evalsite/cache/` up to date, so that no request has to read every row."""

from collections.abc import Callable, Iterable

from django.conf import settings

from gauges.core.selection import MODEL, full_path
from gauges.gauge_versions import active_gauges
from runs.evidence.append import EPOCH
from runs.evidence.deletion import drop_caches
from runs.models import Counter
from runs.results.arrays.meta import PROBED_RUNS, probed_fields
from runs.results.arrays.meta_codes import coded
from runs.results.arrays.snapshot import Snapshot
from runs.results.overview import Overview
from runs.results.scopes import RunScope, rows_in


def fill_cache(watched: Iterable[str] = ()) -> None:
    """With the runs, each gauge's judgments, the meta fields that pages offer to group by, and those `watched`."""
    snapshot = Snapshot()
    try:
        for gauge in active_gauges():
            snapshot.stamp(gauge.version)
        len(snapshot.failed_steps), len(snapshot.expiries)
        offered = probed_fields(snapshot, rows_in(snapshot, RunScope(live=True)), PROBED_RUNS)
        coded(snapshot, {MODEL, *offered, *map(full_path, watched)})
    finally:
        # The files would hold hashes of what was forgotten meanwhile.
        if Counter.read(EPOCH) != snapshot.epoch:
            drop_caches()


def cache_stamp() -> tuple[int, bool]:
    """Changes when the files are of no more use, or gone."""
    return Counter.read(EPOCH), (settings.STATE / "cache").is_dir()


def warm_overview(goes_on: Callable[[], bool]) -> None:
    """Work out in this process what the overview needs of a large workspace, which is one that has the files."""
    if goes_on() and cache_stamp()[1]:
        Overview().warm(goes_on)
