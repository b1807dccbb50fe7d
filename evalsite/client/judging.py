"""What the client reads of a judge beside a person's labels."""

from dataclasses import dataclass
from typing import Any, Self


@dataclass(frozen=True)
class CorrectedRate:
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
    def from_json(cls, data: dict[str, Any]) -> Self:
        bar = data["bar"] or {}
        kept = {name: data[name] for name in ("mean", "labels", "program", "judge_rate", "notes")}
        return cls(**kept, interval=tuple(data["interval"]), state=bar.get("state"), more_labels=bar.get("more_labels"))


@dataclass(frozen=True)
class Agreement:
    """Where a judge and a review gauge have no `corrected` rate, `uncorrected` says why."""

    n: int
    agreed: int
    rate: float | None
    kappa: float | None
    confusion: dict[str, int]
    corrected: CorrectedRate | None
    uncorrected: str | None

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Self:
        corrected = CorrectedRate.from_json(data["corrected"]) if data.get("corrected") else None
        kept = {name: data[name] for name in ("n", "agreed", "kappa", "confusion")}
        return cls(**kept, rate=data["agreement"], corrected=corrected, uncorrected=data.get("uncorrected"))
