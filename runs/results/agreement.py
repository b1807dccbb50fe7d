"""Two gauges side by side on the runs that both have scored."""

from dataclasses import dataclass

import numpy as np
from django.db.models.functions import Substr

from gauges.core.decision import Status
from gauges.core.errors import Refused
from gauges.core.jsontext import fields_of
from gauges.core.stats.agreement import Agreement, agree
from gauges.core.stats.sample import Floats, Ints, Mask
from gauges.models import Gauge
from runs.models import Evaluation, Observation, Run
from runs.results.arrays.frame import Frame
from runs.results.arrays.snapshot import Snapshot
from runs.results.corrected import Corrected, CorrectedRate
from runs.results.lists import Listing
from runs.results.passing import passes
from runs.results.scopes import EVERYTHING, RunScope, rows_in

NAMED_RUNS = 200


@dataclass(frozen=True)
class PassOrFail:
    ok: bool
    score: float


@dataclass(frozen=True)
class PassRule:
    name: str
    passes_when: str


@dataclass(frozen=True)
class Disagreement:
    run: int
    a: PassOrFail
    b: PassOrFail


@dataclass(frozen=True)
class AgreementDetails(Agreement):
    """`agreement` repeats `rate`. The widest `disagreements` come first, and the list ends at 200.

    A judge beside a review gauge has a `corrected` rate, or else `uncorrected` says why not.
    """

    agreement: float | None
    gauges: dict[str, PassRule]
    disagreements: list[Disagreement]
    corrected: CorrectedRate | None
    uncorrected: str | None


@dataclass(frozen=True)
class AgreementRow:
    """`sides` has what each gauge said of the run, and the start of its reason."""

    id: int
    scenario: str | None
    excerpt: str
    differs: bool
    sides: list[tuple[PassOrFail, str]]


@dataclass(frozen=True, eq=False)
class Side:
    """`rule` says in words what counts as a pass."""

    gauge: Gauge
    scores: Floats
    passed: Mask
    rule: str

    def outcome(self, at: int) -> PassOrFail:
        return PassOrFail(bool(self.passed[at]), float(self.scores[at]))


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

    def rows(self) -> Listing[AgreementRow]:
        return Listing(np.arange(self.agreement.n), self._rows)

    def details(self, corrected: Corrected | None) -> AgreementDetails:
        return AgreementDetails(
            **fields_of(self.agreement),
            agreement=self.agreement.rate,
            gauges={key: PassRule(side.gauge.name, side.rule) for key, side in (("a", self.first), ("b", self.second))},
            disagreements=[
                Disagreement(int(self.run_ids[at]), self.first.outcome(at), self.second.outcome(at))
                for at in range(min(self.disagreements, NAMED_RUNS))
            ],
            corrected=corrected.rate if corrected else None,
            uncorrected=corrected.lack if corrected else None,
        )

    def _rows(self, places: list[int]) -> list[AgreementRow]:
        ids, sides = self.run_ids[places].tolist(), (self.first, self.second)
        runs = {row[0]: row for row in Run.objects.filter(id__in=ids).values_list("id", "scenario", "excerpt")}
        judged = Observation.objects.filter(run__in=ids, gauge_version__in=[side.gauge.version for side in sides])
        stated = judged.order_by("attempt").values_list("run", "gauge_version", Substr("reason", 1, 200))
        reasons = {(run, version): reason for run, version, reason in stated}
        return [
            AgreementRow(
                *runs[id],
                differs=at < self.disagreements,
                sides=[(side.outcome(at), reasons.get((id, side.gauge.version.pk), "")) for side in sides],
            )
            for at, id in zip(places, ids, strict=True)
        ]


def side_by_side(
    first: Gauge,
    second: Gauge,
    *,
    threshold: float | None = None,
    scope: RunScope = EVERYTHING,
    evaluation: Evaluation | None = None,
) -> SideBySide:
    """A gauge that gives scores but no `ok` passes at `threshold`: by default its bar's, or else 0.5."""
    if first.pk == second.pk:
        raise Refused("A gauge always agrees with itself. Choose another.", field="with")
    snapshot = Snapshot()

    def compute() -> SideBySide:
        rows = rows_in(snapshot, scope, first.version)
        if evaluation:
            rows = rows[np.isin(rows, Frame(evaluation, snapshot).rows)]
        return _side_by_side(snapshot, rows, first, second, threshold)

    stamps = ((snapshot.stamp(each.version), each.spec) for each in (first, second))
    within = evaluation and (evaluation.uid, evaluation.revision)
    return snapshot.remember(("agreement", *stamps, threshold, scope, within), compute)


def _side_by_side(snapshot: Snapshot, rows: Ints, first: Gauge, second: Gauge, threshold: float | None) -> SideBySide:
    # Program errors are left out: no judge saw them, so they would count as agreement for free.
    for gauge in (first, second):
        rows = rows[snapshot.sample(gauge.version, rows, rows).having(Status.SCORED)]
    a, b = (snapshot.sample(gauge.version, rows, rows) for gauge in (first, second))
    (a_passed, a_rule), (b_passed, b_rule) = passes(first, a, threshold), passes(second, b, threshold)
    order = np.lexsort((-np.abs(a.score - b.score), a_passed == b_passed))
    return SideBySide(
        agree(a_passed, b_passed),
        snapshot.ids_of(rows[order]),
        Side(first, a.score[order], a_passed[order], a_rule),
        Side(second, b.score[order], b_passed[order], b_rule),
    )
