"""Two gauges side by side on the runs that both have scored."""

from dataclasses import dataclass

import numpy as np

from gauges.core.decision import TOLERANCE, Status
from gauges.core.errors import Refused
from gauges.core.jsontext import JSON
from gauges.core.stats.agreement import Agreement, agree
from gauges.core.stats.sample import Floats, Ints, Mask, Sample, is_binary
from gauges.models import Gauge
from runs.results.arrays.snapshot import Snapshot
from runs.results.scopes import EVERYTHING, RunScope, rows_in

NAMED_RUNS = 200


@dataclass(frozen=True, eq=False)
class Side:
    """`rule` says in words what counts as a pass."""

    gauge: Gauge
    scores: Floats
    passed: Mask
    rule: str


@dataclass(frozen=True, eq=False)
class SideBySide:
    """The arrays are parallel, with the disagreements first and the widest gaps first among them."""

    agreement: Agreement
    run_ids: Ints
    first: Side
    second: Side

    @property
    def disagreements(self) -> int:
        return self.agreement.n - self.agreement.agreed

    def to_json(self) -> dict[str, JSON]:
        sides = {"a": self.first, "b": self.second}
        return self.agreement.to_json() | {
            "agreement": self.agreement.rate,
            "gauges": {key: {"name": side.gauge.name, "passes_when": side.rule} for key, side in sides.items()},
            "disagreements": [
                {"run": int(self.run_ids[at])}
                | {key: {"ok": bool(side.passed[at]), "score": float(side.scores[at])} for key, side in sides.items()}
                for at in range(min(self.disagreements, NAMED_RUNS))
            ],
        }


def side_by_side(
    first: Gauge, second: Gauge, *, threshold: float | None = None, scope: RunScope = EVERYTHING
) -> SideBySide:
    """A gauge that gives scores but no `ok` passes at `threshold`: by default its bar's, or else 0.5."""
    if first.pk == second.pk:
        raise Refused("A gauge always agrees with itself. Choose another.", field="with")
    snapshot = Snapshot()
    rows = rows_in(snapshot, scope, first.version)
    a, b = (snapshot.sample(gauge.version, rows) for gauge in (first, second))
    # Program errors are left out: no judge saw them, so they would count as agreement for free.
    both = a.having(Status.SCORED) & b.having(Status.SCORED)
    (a_passed, a_rule), (b_passed, b_rule) = (
        _passes(first, a.where(both), threshold),
        _passes(second, b.where(both), threshold),
    )
    a_scores, b_scores = a.score[both], b.score[both]
    order = np.lexsort((-np.abs(a_scores - b_scores), a_passed == b_passed))
    return SideBySide(
        agree(a_passed, b_passed),
        snapshot.ids_of(rows[both])[order],
        Side(first, a_scores[order], a_passed[order], a_rule),
        Side(second, b_scores[order], b_passed[order], b_rule),
    )


def _passes(gauge: Gauge, sample: Sample, threshold: float | None) -> tuple[Mask, str]:
    spec = gauge.spec
    if (sample.ok >= 0).all():
        wanted = "false" if spec.bar and spec.bar.field and not spec.bar.wants else "true"
        return sample.ok == 1, f"{spec.chance_field or 'ok'} is {wanted}"
    if threshold is None:
        threshold = spec.bar.threshold if spec.bar and not is_binary(sample.score).all() else 0.5
    if spec.lower_is_better:
        return sample.score <= threshold + TOLERANCE, f"the score is at most {threshold:g}"
    return sample.score >= threshold - TOLERANCE, f"the score is at least {threshold:g}"
