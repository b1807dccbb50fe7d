"""Samples for the tests of the statistics, written as tables of cases by repeats."""

import numpy as np

from gauges.core.decision import Status
from gauges.core.stats.sample import PENDING, Sample

WITHOUT_A_JUDGMENT = {
    "judge_error": (Status.JUDGE_ERROR, np.nan, -1, True),
    "program_error": (Status.PROGRAM_ERROR, 0.0, 0, True),
    "unscored_error": (Status.PROGRAM_ERROR, np.nan, -1, True),
    "skipped": (Status.SKIPPED, np.nan, -1, True),
    "pending": (PENDING, np.nan, -1, True),
    "ineligible": (Status.SCORED, 1.0, 1, False),
}


def sample(rows, *, live=(), units=None):
    """A row is a cell or a list of them, one per repeat. A cell is a bool, a score, (score, ok) or an outcome above."""
    runs = [
        (unit, repeat, index in live, *_run(cell))
        for index, (unit, row) in enumerate(zip(range(len(rows)) if units is None else units, rows, strict=True))
        for repeat, cell in enumerate(row if isinstance(row, list) else [row], 1)
    ]
    unit, repeat, is_live, status, score, ok, eligible = zip(*runs, strict=True)
    return Sample(
        unit=np.array(unit, np.int64),
        repeat=np.array(repeat, np.int64),
        live=np.array(is_live),
        eligible=np.array(eligible),
        status=np.array(status, np.int8),
        score=np.array(score, np.float64),
        ok=np.array(ok, np.int8),
    )


def _run(cell):
    if isinstance(cell, str):
        return WITHOUT_A_JUDGMENT[cell]
    if isinstance(cell, tuple):
        return Status.SCORED, *cell, True
    return Status.SCORED, cell, cell if isinstance(cell, bool) else -1, True
