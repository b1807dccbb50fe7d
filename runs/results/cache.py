"""Bringing the files in `.evalsite/cache/` up to date, so that no request has to read every row."""

from collections.abc import Iterable, Iterator
from itertools import chain

from gauges.core.selection import MODEL, full_path
from gauges.gauge_versions import active_gauges
from runs.evidence.append import EPOCH
from runs.models import Counter
from runs.results.arrays import columns
from runs.results.arrays.meta import PROBED_RUNS, probed_fields
from runs.results.arrays.meta_codes import coded
from runs.results.arrays.observations import lacks_its_file
from runs.results.arrays.snapshot import Snapshot
from runs.results.gauges import listed_gauges, pooled_reading
from runs.results.overview import Overview
from runs.results.scopes import RunScope, rows_in


def fill_cache(watched: Iterable[str] = ()) -> None:
    """With the runs, each gauge's judgments, the meta fields that pages offer to group by, and those `watched`."""
    snapshot = Snapshot()
    for gauge in active_gauges():
        snapshot.stamp(gauge.version)
    len(snapshot.failed_steps), len(snapshot.expiries)
    offered = probed_fields(snapshot, rows_in(snapshot, RunScope(live=True)), PROBED_RUNS)
    coded(snapshot, {MODEL, *offered, *map(full_path, watched)})


def has_files() -> bool:
    """Only a large workspace has any."""
    return columns.folder().is_dir()


def file_names() -> set[str]:
    return {file.name for file in columns.folder().glob("*.np[yz]")}


def cache_stamp() -> tuple[int, bool]:
    """Changes when the files are of no more use, or gone."""
    return Counter.read(EPOCH), has_files()


def warming() -> Iterator[object]:
    """Step by step, works out what the overview and the gauges' own figures need in a workspace that has the files.

    While any is missing it does nothing, since every page waits while a table is read from the store.
    """
    if not has_files() or any(lacks_its_file(gauge.version.pk) for gauge in listed_gauges()):
        return
    stamp = cache_stamp()
    for step in chain(Overview().warming(), (pooled_reading(Snapshot(), gauge) for gauge in listed_gauges())):
        yield step
        # The overview's snapshot would read every judgment from the store for its own epoch, while pages wait.
        if cache_stamp() != stamp:
            return
