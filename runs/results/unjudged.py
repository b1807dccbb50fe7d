"""The past runs that are left for a gauge to judge."""

from collections.abc import Sequence

import numpy as np

from gauges.core.decision import Status
from gauges.core.stats.sample import PENDING
from gauges.models import Gauge, GaugeVersion
from runs.results.arrays.snapshot import Snapshot
from runs.results.picks import Picks
from runs.results.scopes import RunScope, rows_in


def unjudged_runs(gauges: Sequence[Gauge], scope: RunScope, among: Sequence[int] | None) -> list[int]:
    """The runs that any of the gauges has yet to judge, or erred on.

    Without `among`, also those that were picked for one of them: they are not judged again, but then they count.
    """
    snapshot = Snapshot()
    rows = rows_in(snapshot, scope)
    rows = rows[~snapshot.expired[rows]]
    if among is not None:
        rows = rows[np.isin(snapshot.ids_of(rows), among)]
    left = np.zeros(len(rows), bool)
    for version in (gauge.version for gauge in gauges):
        left |= np.isin(snapshot.sample(version, rows, rows).status, (PENDING, int(Status.JUDGE_ERROR)))
        if among is None:
            left |= Picks(snapshot).apart(version, rows)
    return snapshot.ids_of(rows[left]).tolist()


def runs_to_pay_for(version: GaugeVersion, run_ids: Sequence[int]) -> list[int]:
    """Those of the runs about which a model judge may yet be asked: none that failed, is ineligible or is judged."""
    if not run_ids:
        return []
    snapshot = Snapshot()
    rows = snapshot.rows_of(np.array(run_ids, np.int64))
    rows = rows[rows >= 0]
    sample = snapshot.sample(version, rows, rows)
    left = np.isin(sample.status, (PENDING, int(Status.JUDGE_ERROR))) & sample.eligible
    return snapshot.ids_of(rows[left & ~snapshot.runs["failed"][rows]]).tolist()
