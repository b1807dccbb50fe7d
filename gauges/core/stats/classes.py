"""A classifier's reading: macro-F1 with its interval, each class's figures, and the confusion matrix."""

from dataclasses import asdict, dataclass, replace
from typing import Self

import numpy as np

from gauges.core.decision import TOLERANCE
from gauges.core.jsontext import JSON
from gauges.core.stats.confusion import Confusion, resampled
from gauges.core.stats.intervals import Interval, wilson
from gauges.core.stats.sample import Floats, Sample

SEED = 0


@dataclass(frozen=True)
class ClassFigures:
    """`support` counts the cases that expect the class. `precision` is 0 for a class that was never given."""

    precision: float
    recall: float
    f1: float
    support: int


@dataclass(frozen=True)
class Classes:
    """`confusion` counts runs, by the class that was expected and then by the answer, and leaves out the zeros.

    `other` is its key for program errors and answers that are no class: "other", in brackets if a class has that name.
    `unclassed` counts the scored runs whose class is not known. In a list, `per_class` and `confusion` are null.
    """

    macro_f1: float
    interval: Interval | None
    count: int
    other: str
    unclassed: int
    per_class: dict[str, ClassFigures] | None
    confusion: dict[str, dict[str, int]] | None

    def brief(self) -> Self:
        return replace(self, per_class=None, confusion=None)

    def to_json(self) -> dict[str, JSON]:
        return asdict(self) | {"interval": self.interval and list(self.interval)}

    @classmethod
    def from_json(cls, stored: dict[str, JSON]) -> Self:
        figures = stored["per_class"] and {name: ClassFigures(**each) for name, each in stored["per_class"].items()}
        typed: dict[str, JSON] = {"interval": stored["interval"] and tuple(stored["interval"]), "per_class": figures}
        return cls(**stored | typed)


@dataclass(frozen=True)
class MacroF1:
    """`worth` is the number of cases at which a pass rate would be as sure as this is."""

    value: float
    cases: int
    worth: float

    @classmethod
    def of(cls, confusion: Confusion) -> Self:
        value, cases = float(confusion.tally.macro_f1), int(np.count_nonzero(confusion.runs_of_case))
        # Resamples cannot vary a class without a mistake, however few its cases, so this is the most that is claimed.
        worth = min(cases, len(confusion.names) ** 2 / float((1 / confusion.support).sum()))
        if cases > 1 and 0 < value < 1 and (variance := float(resampled([confusion], SEED)[0].var(ddof=1))):
            worth = min(worth, value * (1 - value) / variance)
        return cls(value, cases, worth)

    def interval(self, cases: int | None = None) -> Interval | None:
        """Given `cases`, the interval that so many like these would have."""
        if (cases := cases or self.cases) < 2:
            return None
        lo, hi = wilson(self.value, self.worth * cases / self.cases)
        return float(lo), float(hi)


class ClassEvidence:
    """A sample in which some run is `classed`."""

    def __init__(self, sample: Sample) -> None:
        self._sample = sample
        self.confusion = Confusion.of(sample, sample.classed)
        self.observed = MacroF1.of(self.confusion)

    @classmethod
    def of(cls, sample: Sample) -> Self | None:
        return cls(sample) if sample.labels and sample.classed.any() else None

    @property
    def mean_something_else(self) -> bool:
        """A script may use `label` for its verdict. Then its runs pass, and none has the label that was expected."""
        return not self.confusion.tally.hits.any() and bool((self._sample.ok[self._sample.classed] == 1).any())

    def classes(self, *, whole: bool) -> Classes:
        confusion, sample = self.confusion, self._sample
        return Classes(
            macro_f1=self.observed.value,
            interval=self.observed.interval(),
            count=len(confusion.names),
            other=confusion.other,
            unclassed=int(np.count_nonzero(sample.scored & ~sample.classed)),
            per_class=_per_class(confusion) if whole else None,
            confusion=_matrix(confusion) if whole else None,
        )

    def supposing(self, *, right: bool) -> MacroF1:
        """A bound on macro-F1, if the runs that lack a class were all right, or all wrong, among the known classes."""
        sample = self._sample
        missing = sample.unscored | (sample.scored & ~sample.classed)
        if not missing.any():
            return self.observed
        due = np.bincount(sample.unit[missing | sample.classed])
        tally = self.confusion.weighed(1 / due[self.confusion.unit])
        # F1 is twice the hits over `sizes`, and every further case adds 2 to the sum of the sizes.
        sizes, more = tally.expected + tally.given, 2 * float((1 / due[sample.unit[missing]]).sum())
        if right:
            return replace(self.observed, value=1 - _least_mean(sizes - 2 * tally.hits, sizes, more))
        return replace(self.observed, value=_least_mean(2 * tally.hits, sizes, more))


def _least_mean(parts: Floats, sizes: Floats, more: float) -> float:
    """The least mean of `parts / sizes` once `more` is shared among the sizes. Those that grow end at level × √part."""
    if not (some := parts > TOLERANCE).any():
        return 0.0
    roots, sizes = np.sqrt(parts[some]), sizes[some]
    order = np.argsort(sizes / roots)
    level = ((more + np.cumsum(sizes[order])) / np.cumsum(roots[order])).min()
    return float((parts[some] / np.maximum(sizes, level * roots)).sum() / len(parts))


def _per_class(confusion: Confusion) -> dict[str, ClassFigures]:
    tally = confusion.tally
    precision = tally.hits / np.where(tally.given > 0, tally.given, 1)
    columns = (each.tolist() for each in (precision, tally.hits / tally.expected, tally.f1, confusion.support))
    return {name: ClassFigures(*figures) for name, *figures in zip(confusion.names, *columns, strict=True)}


def _matrix(confusion: Confusion) -> dict[str, dict[str, int]]:
    names = [*confusion.names, confusion.other]
    matrix: dict[str, dict[str, int]] = {name: {} for name in confusion.names}
    cells, counts = np.unique(confusion.cell, return_counts=True)
    for cell, count in zip(cells.tolist(), counts.tolist(), strict=True):
        expected, given = divmod(cell, len(names))
        matrix[names[expected]][names[given]] = count
    return matrix
