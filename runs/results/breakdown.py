"""One gauge of a pair of evaluations, case by case and group by group."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from gauges.core.decision import TOLERANCE, Status
from gauges.core.jsontext import JSON
from gauges.core.stats.comparison import Difference
from gauges.core.stats.sample import case_means
from runs.results.arrays.frame import Frame
from runs.results.cases import case_texts, outputs_of, slots_of
from runs.results.grouping import UNGROUPED, CaseGrouping, group_fields, likely_grouping
from runs.results.lists import Listing
from runs.results.pairs import EvaluationPair
from runs.results.ranking import worst_first
from runs.results.readings import known
from runs.results.texts import shown

INPUT_CHARACTERS = 300
BANDS = ("broke", "worse", "unpaired", "better")


@dataclass(frozen=True)
class GroupDifference:
    code: int
    label: str
    found: Difference


@dataclass(frozen=True)
class CaseSide:
    """`score` is the case's mean, and the rest is of the run that best shows how the case changed."""

    run: int
    score: float | None
    output: JSON
    error: str


@dataclass(frozen=True)
class ComparedCase:
    """`kind` is one of BANDS, or empty for a tie. `gain` is above 0 if it got better."""

    id: int
    key: str
    input: JSON
    reference: JSON
    kind: str
    gain: float | None
    old: CaseSide
    new: CaseSide


class Breakdown:
    """`within` is the code of the one group whose cases are listed.

    Its arrays are parallel to the candidate's cases, with NaN where a side has no score.
    """

    def __init__(self, pair: EvaluationPair, name: str, group_by: str = UNGROUPED, within: int | None = None) -> None:
        self._pair, self._name, frame = pair, name, pair.candidate.frame
        self._samples, size = pair.samples(name), len(frame.case_ids)
        self._means = [case_means(side.unit[side.scored], side.score[side.scored], size)[0] for side in self._samples]
        old, new = self._means
        self._gain = old - new if pair.candidate.spec(name).lower_is_better else new - old
        broke, erred, self._among = np.zeros((3, size), bool)
        for side in self._samples:
            erred[side.unit[side.having(Status.PROGRAM_ERROR)]] = True
        broke[pair.difference(name).broke] = True
        self._among[self._samples[1].unit] = True
        self._kinds = {
            "all": np.ones(size, bool),
            "broke": broke,
            "worse": self._gain < -TOLERANCE,
            "better": self._gain > TOLERANCE,
            "changed": np.abs(self._gain) > TOLERANCE,
            "errors": erred,
            "unpaired": np.isnan(old) != np.isnan(new),
        }
        self._grouping = grouping = likely_grouping(frame, group_by)
        self.fields, self.group_by = group_fields(frame.evaluation.dataset, grouping), grouping and grouping.path
        self.within = None
        if grouping and within is not None and within < len(grouping.values):
            self.within = grouping.label(within)
            self._among &= grouping.of_case == within
        self.counts = {kind: int((cases & self._among).sum()) for kind, cases in self._kinds.items()}

    def cases(self, kind: str) -> Listing[ComparedCase]:
        """Pass to fail, then the other losses, the cases that lost their score or gained one, the wins and the ties."""
        units = np.flatnonzero(self._kinds[kind] & self._among)
        band = np.select([self._kinds[band][units] for band in BANDS], range(len(BANDS)), len(BANDS))
        return Listing(units[np.lexsort((-np.abs(self._gain[units]), band))], self._cases)

    def groups(self) -> Listing[GroupDifference]:
        """Those that have a pair, the greatest loss first."""
        if (grouping := self._grouping) is None:
            return Listing([])
        paired = ~np.isnan(self._gain)
        gains, pairs = case_means(grouping.of_case[paired], self._gain[paired], len(grouping.values))
        new, key = self._pair.candidate.frame, ("group differences", self._pair.stamp(self._name), grouping.path)
        return Listing(
            worst_first(gains, lower_is_better=False)[: np.count_nonzero(pairs)],
            lambda groups: new.remember((key, tuple(groups)), partial(self._groups, grouping, groups)),
        )

    def _groups(self, grouping: CaseGrouping, groups: list[int]) -> list[GroupDifference]:
        codes, found = [grouping.of_case[side.unit] for side in self._samples], []
        for group in groups:
            units = np.flatnonzero(grouping.of_case == group)
            parts = (side.where(code == group) for side, code in zip(self._samples, codes, strict=True))
            old, new = (replace(part, unit=np.searchsorted(units, part.unit)) for part in parts)
            found.append(GroupDifference(group, grouping.label(group), self._pair.compare(self._name, old, new)))
        return found

    def _cases(self, units: list[int]) -> list[ComparedCase]:
        runs = [self._telling_runs(unit) for unit in units]
        outputs = outputs_of([id for ids in runs for id in ids])
        return [
            ComparedCase(
                text.id,
                text.key,
                shown(text.input, INPUT_CHARACTERS),
                shown(text.reference, INPUT_CHARACTERS),
                next((band for band in BANDS if self._kinds[band][unit]), ""),
                known(self._gain[unit]),
                *(
                    CaseSide(id, known(means[unit]), shown(outputs[id][0]), outputs[id][1])
                    for id, means in zip(ids, self._means, strict=True)
                ),
            )
            for unit, text, ids in zip(units, case_texts(self._pair.candidate.frame, units), runs, strict=True)
        ]

    def _telling_runs(self, unit: int) -> tuple[int, int]:
        """The lower side's lowest run and the higher side's highest. In a tie, those nearest to the mean."""
        pair, (old, new) = self._pair, (float(means[unit]) for means in self._means)
        partner = int(np.argmax(pair.pairing.partner == unit))
        rise = np.sign(new - old) if self._kinds["changed"][unit] else 0
        return self._run(pair.baseline.frame, partner, old, -rise), self._run(pair.candidate.frame, unit, new, rise)

    def _run(self, frame: Frame, unit: int, mean: float, towards: float) -> int:
        """A program error comes first, unless the side is shown for being the better one."""
        slots = slots_of(frame, unit)
        runs = frame.snapshot.sample(frame.gauge(self._name).version, frame.rows[slots])
        is_better = towards == (-1 if self._pair.candidate.spec(self._name).lower_is_better else 1)
        distance = -towards * runs.score if towards else np.abs(runs.score - mean)
        return int(frame.run_ids[slots[np.lexsort((distance, runs.having(Status.PROGRAM_ERROR) == is_better))[0]]])
