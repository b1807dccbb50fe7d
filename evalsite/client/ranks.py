"""A ranking, as the API gives it."""

from dataclasses import dataclass, replace
from typing import Any, Self

from evalsite.client.results import Bar, _Result


@dataclass(frozen=True)
class RankRow(_Result):
    """`gap` is the interval of its distance behind the leader. `spend` is None unless all of it is known."""

    evaluation: int
    program: str
    program_version: int
    model: str | None
    label: str
    mean: float | None
    interval: tuple[float, float] | None
    spend: float | None
    spend_per_run: float | None
    latency_ms: float | None
    tied_for_best: bool
    worse_than: list[int]
    gap: tuple[float, float] | None
    bar: Bar | None

    @classmethod
    def from_json(cls, raw: dict[str, Any]) -> Self:
        return replace(super().from_json(raw), gap=raw["gap"] and tuple(raw["gap"]))


@dataclass(frozen=True)
class Ranking(_Result):
    """`rows` are best first. If the evaluations are not `comparable` there are none, and `differences` says why."""

    gauge: str
    comparable: bool
    summary: str
    rows: list[RankRow]
    leader: int | None
    cheapest: int | None
    differences: list[dict[str, Any]]
    warnings: list[str]

    @classmethod
    def from_json(cls, raw: dict[str, Any]) -> Self:
        return replace(super().from_json(raw), rows=[RankRow.from_json(row) for row in raw["rows"]])
