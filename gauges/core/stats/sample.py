"""One gauge's results over many runs, as parallel arrays."""

from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from gauges.core.decision import Status

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.int64]
Mask: TypeAlias = NDArray[np.bool_]

PENDING = -1


@dataclass(frozen=True, eq=False)
class Labels:
    """A code for each run's expected class and for its answer, NaN where it has none. `names` reads expected codes."""

    expected: Floats
    given: Floats
    names: Callable[[Floats], list[str]]

    def __getitem__(self, places: Ints) -> "Labels":
        return Labels(self.expected[places], self.given[places], self.names)


@dataclass(frozen=True, eq=False)
class Sample:
    """One entry per run.

    `unit` is the case, as a small non-negative code. `repeat` counts from 1. `status` is a Status, or PENDING.
    `score` is NaN where there is none. `ok` is 1 for a pass, 0 for a fail, or -1 where there is none.
    Only a classifier has `labels`. Repeats that replay one recorded output are `copies`.
    """

    unit: Ints
    repeat: Ints
    live: Mask
    eligible: Mask
    status: NDArray[np.int8]
    score: Floats
    ok: NDArray[np.int8]
    labels: Labels | None = None
    copies: bool = False

    @classmethod
    def empty(cls) -> Self:
        return cls(
            unit=np.empty(0, np.int64),
            repeat=np.empty(0, np.int64),
            live=np.empty(0, np.bool_),
            eligible=np.empty(0, np.bool_),
            status=np.empty(0, np.int8),
            score=np.empty(0, np.float64),
            ok=np.empty(0, np.int8),
        )

    def __len__(self) -> int:
        return len(self.unit)

    def where(self, mask: Mask) -> Self:
        return self.at(np.flatnonzero(mask))

    def at(self, places: Ints) -> Self:
        columns = {column.name: getattr(self, column.name) for column in fields(self) if column.name != "copies"}
        return replace(self, **{name: column[places] for name, column in columns.items() if column is not None})

    def having(self, status: int) -> Mask:
        """The eligible runs with this status. An ineligible run is counted as that alone."""
        # NumPy would widen the whole column to compare it with an IntEnum.
        return self.eligible & (self.status == int(status))

    @cached_property
    def scored(self) -> Mask:
        """The runs that are evidence: eligible, and scored by the judge or with the failure score."""
        return (self.having(Status.SCORED) | self.having(Status.PROGRAM_ERROR)) & ~np.isnan(self.score)

    @cached_property
    def unscored(self) -> Mask:
        """The runs that should have been evidence and are not. Nothing was expected of a skipped run."""
        return ~(self.scored | self.having(Status.SKIPPED))

    @cached_property
    def decided(self) -> Mask:
        """The scored runs with an `ok`. A program error is never ok, which says nothing on a gauge of mere scores."""
        stated, judged = self.scored & (self.ok >= 0), self.having(Status.SCORED)
        return stated if not judged.any() or (stated & judged).any() else stated & judged

    @cached_property
    def classed(self) -> Mask:
        """The scored runs whose expected class is known."""
        return self.scored & ~np.isnan(self.labels.expected) if self.labels else np.zeros(len(self), bool)

    @cached_property
    def erred(self) -> Mask:
        return self.having(Status.PROGRAM_ERROR) | self.having(Status.JUDGE_ERROR)


def places_of(mask: Mask) -> Ints | slice:
    """An index that copies nothing if the mask keeps all."""
    return slice(None) if mask.all() else np.flatnonzero(mask)


def case_means(unit: Ints, values: Floats, size: int = 0) -> tuple[Floats, Ints]:
    """Each unit's mean and count, indexed by its code. The mean is NaN where the count is 0."""
    count = np.bincount(unit, minlength=size)
    return ratio(np.bincount(unit, values, size), count), count


def ratio(total: Floats | Ints, count: Ints) -> Floats:
    return total / np.where(count > 0, count, np.nan)


def renumbered(codes: Ints) -> tuple[Ints, Ints]:
    """The distinct codes, and each one's place among them. Unlike np.unique, it sorts only codes that lie far apart."""
    if not len(codes) or codes.max() - (least := codes.min()) > 16 * len(codes) + 1024:
        return np.unique(codes, return_inverse=True)
    present = np.bincount(shifted := codes - least) > 0
    return np.flatnonzero(present) + least, (np.cumsum(present) - 1).take(shifted)


def stable_order(codes: Ints, count: int) -> Ints:
    """Of codes under `count`. NumPy sorts numbers of up to 16 bits in linear time."""
    return np.argsort(codes.astype(np.min_scalar_type(count)), kind="stable")


def is_binary(values: Floats) -> Mask:
    return (values == 0) | (values == 1)
