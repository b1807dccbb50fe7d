"""Two gauges side by side on the runs that both have scored."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass

import numpy as np
from django.db.models.functions import Substr

from gauges.core.errors import Refused
from gauges.core.jsontext import fields_of
from gauges.core.judges import REVIEW
from gauges.core.stats.agreement import Agreement, Confusion, agreement_of, confusion_of
from gauges.core.stats.sample import Floats, Ints, Mask
from gauges.models import Gauge
from runs.models import Evaluation, Observation, Run
from runs.results.arrays.snapshot import Snapshot
from runs.results.corrected import Corrected, CorrectedRate
from runs.results.lists import Listing
from runs.results.passing import Passing
from runs.results.scopes import EVERYTHING, RunScope
from runs.results.selections import NO_ROWS, Part, parts_within
from runs.results.tallied import Census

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
    gauge: Gauge
    passing: Passing

    @property
    def rule(self) -> str:
        """What counts as a pass, in words."""
        return self.passing.text

    def outcomes(self, snapshot: Snapshot, rows: Ints) -> tuple[Mask, Floats]:
        sample = snapshot.sample(self.gauge.version, rows, rows)
        return self.passing.passed(sample), sample.score


class SideBySide:
    """Its list has the disagreements first, and then the widest gaps, and then the earlier runs."""

    def __init__(self, snapshot: Snapshot, parts: Sequence[Part], first: Side, second: Side) -> None:
        self._snapshot, self._parts, self.first, self.second = snapshot, parts, first, second
        counts = sum((counts for counts, _ in self._surveys(NAMED_RUNS)), np.zeros(4, np.int64))
        self.agreement = agreement_of(Confusion(*counts.tolist()))

    @property
    def disagreements(self) -> int:
        return self.agreement.n - self.agreement.agreed

    def rows(self) -> Listing[AgreementRow]:
        return Listing(range(self.agreement.n), self._rows)

    def details(self, corrected: Corrected | None) -> AgreementDetails:
        return AgreementDetails(
            **fields_of(self.agreement),
            agreement=self.agreement.rate,
            gauges={key: PassRule(side.gauge.name, side.rule) for key, side in (("a", self.first), ("b", self.second))},
            disagreements=[Disagreement(*each) for each in self._at(list(range(min(self.disagreements, NAMED_RUNS))))],
            corrected=corrected.rate if corrected else None,
            uncorrected=corrected.lack if corrected else None,
        )

    def _rows(self, places: list[int]) -> list[AgreementRow]:
        found, versions = self._at(places), [side.gauge.version.pk for side in (self.first, self.second)]
        ids = [id for id, *_ in found]
        runs = {row[0]: row for row in Run.objects.filter(id__in=ids).values_list("id", "scenario", "excerpt")}
        judged = Observation.objects.filter(run__in=ids, gauge_version__in=versions)
        stated = judged.order_by("attempt").values_list("run", "gauge_version", Substr("reason", 1, 200))
        reasons = {(run, version): reason for run, version, reason in stated}
        return [
            AgreementRow(
                *runs[id],
                differs=a.ok != b.ok,
                sides=[(each, reasons.get((id, version), "")) for each, version in zip((a, b), versions, strict=True)],
            )
            for id, a, b in found
        ]

    def _at(self, places: list[int]) -> list[tuple[int, PassOrFail, PassOrFail]]:
        """The id and the two outcomes of the runs at some places of the list."""
        # Only the start of the list is kept. Doubling lets the pages after it share their work.
        length = NAMED_RUNS * 2 ** (max(places, default=0) // NAMED_RUNS).bit_length()
        rows = np.sort(np.concatenate([NO_ROWS, *(rows for _, rows in self._surveys(length))]))
        rows = self._survey(rows, length)[1][places]
        first, second = (
            map(PassOrFail, *(each.tolist() for each in side.outcomes(self._snapshot, rows)))
            for side in (self.first, self.second)
        )
        return list(zip(self._snapshot.ids_of(rows).tolist(), first, second, strict=True))

    def _surveys(self, length: int) -> list[tuple[Ints, Ints]]:
        key = "agreement", self.first.passing, self.second.passing, length > NAMED_RUNS
        return [part.kept(key, lambda part: self._survey(part.rows, length), length) for part in self._parts]

    def _survey(self, rows: Ints, length: int) -> tuple[Ints, Ints]:
        """The cells of a `Confusion`, and the rows that start the list."""
        (a, a_score), (b, b_score) = (side.outcomes(self._snapshot, rows) for side in (self.first, self.second))
        # Agreements are sorted only if the disagreements do not fill the list.
        at = np.flatnonzero(a != b) if np.count_nonzero(a != b) >= length else np.arange(len(rows))
        order = np.lexsort((-np.abs(a_score[at] - b_score[at]), a[at] == b[at]))
        return np.array(astuple(confusion_of(a, b))), rows[at[order[:length]]]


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
    snapshot, gauges = Snapshot(), (first, second)
    # Labels are few, so the runs that have one are found first.
    lead = (second if second.version.kind == REVIEW else first).version
    # Program errors are left out: no judge saw them, so they would count as agreement for free.
    parts = parts_within(snapshot, scope, evaluation, lead)
    parts = [part.scored_by(first.version).scored_by(second.version) for part in parts]
    sides = (Side(each, Passing.of(each, Census(parts, each.version).examples, threshold)) for each in gauges)
    return SideBySide(snapshot, parts, *sides)
