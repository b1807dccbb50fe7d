"""Whether a run passed, by its `ok`. True passes, except where lower is better and `ok` is itself the score.

Such a judge says "this is toxic", and true is the bad answer. A chance bar settles the matter as a decision is read,
and a reviewer's label is a pass or a fail already.
"""

import numpy as np
from numpy.typing import NDArray

from gauges.core.decision import Judgment, Status
from gauges.core.gauge import GaugeSpec, ViaReview


def true_may_fail(spec: GaugeSpec) -> bool:
    return spec.lower_is_better and not spec.chance_field and not isinstance(spec.judge, ViaReview | None)


def true_fails(spec: GaugeSpec, status: np.ndarray, score: np.ndarray, ok: np.ndarray) -> bool:
    """Of all of a version's judgments. A count of faults may equal its `ok` on one run, but hardly on every run."""
    return true_may_fail(spec) and bool(((ok == score) | (status != int(Status.SCORED))).all())


def turned(status: np.ndarray, ok: NDArray[np.int8]) -> NDArray[np.int8]:
    """The passes where true fails. As in `ok`, -1 is neither."""
    return np.where((status == int(Status.SCORED)) & (ok >= 0), 1 - ok, ok).astype(np.int8)


def passed(status: int, ok: bool | None, *, true_fails: bool) -> bool | None:
    return not ok if true_fails and ok is not None and status == Status.SCORED else ok


def passed_alone(spec: GaugeSpec, judgment: Judgment) -> bool | None:
    """For a judgment that is not stored. If it states a score that equals its `ok`, one run cannot tell."""
    is_score = true_may_fail(spec) and judgment.status == Status.SCORED and judgment.score == judgment.ok
    if is_score and "score" in (judgment.decision or {}):
        return None
    return passed(judgment.status, judgment.ok, true_fails=is_score)
