"""What the client reads of a judge beside a person's labels."""

from dataclasses import dataclass, replace
from typing import Any, Self

from evalsite.client.results import _Result


@dataclass(frozen=True)
class CorrectedRate(_Result):
    """`state` is its bar's, and `more_labels` would decide that. Both are None without a bar on the pass rate."""

    mean: float
    interval: tuple[float, float]
    labels: int
    program: str
    judge_rate: float
    state: str | None
    more_labels: int | None
    notes: list[str]

    @classmethod
    def from_json(cls, raw: dict[str, Any]) -> Self:
        bar = raw["bar"] or {}
        return replace(super().from_json(raw), state=bar.get("state"), more_labels=bar.get("more_labels"))


@dataclass(frozen=True)
class Agreement(_Result):
    """Where a judge and a review gauge have no `corrected` rate, `uncorrected` says why."""

    n: int
    agreed: int
    rate: float | None
    interval: tuple[float, float] | None
    kappa: float | None
    confusion: dict[str, int]
    corrected: CorrectedRate | None
    uncorrected: str | None

    @classmethod
    def from_json(cls, raw: dict[str, Any]) -> Self:
        corrected = CorrectedRate.from_json(raw["corrected"]) if raw.get("corrected") else None
        return replace(super().from_json(raw), corrected=corrected)
