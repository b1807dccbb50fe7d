"""A ranking's rows in words, the same on a page and in a terminal."""

from dataclasses import dataclass

from gauges.core.stats.reading import Reading
from runs.comparisons.rank_rows import RankRow
from runs.comparisons.ranks import Ranking
from runs.reports.units import Unit, unit_for
from runs.reports.wording import shortfalls


@dataclass(frozen=True)
class RowTexts:
    """`standing` is "best", "tied for best", "worse" or "no score". `shortfalls` are the runs that no judge scored."""

    row: RankRow
    standing: str
    mean: str
    interval: str
    gap: str
    worse_than: str
    cost: str
    latency: str
    shortfalls: str


def score_unit(ranking: Ranking) -> Unit:
    return unit_for(ranking.gauge, *(row.mean for row in ranking.rows))


def cost_unit(ranking: Ranking) -> Unit:
    return unit_for("std.spend", *(row.spend_per_run for row in ranking.rows))


def row_texts(ranking: Ranking) -> list[RowTexts]:
    unit, costs = score_unit(ranking), cost_unit(ranking)
    return [
        RowTexts(
            row,
            standing=_standing(row, len(ranking.tied)),
            mean=unit.number(row.mean, row.interval),
            interval="" if row.mean is None else unit.interval(row.interval),
            gap="leader" if place == ranking.leader else "" if row.mean is None else unit.interval(row.gap),
            worse_than=", ".join(f"#{id}" for id in row.worse_than),
            cost="unknown" if row.spend_per_run is None else costs.number(row.spend_per_run, None),
            latency="" if row.latency_ms is None else f"{Unit().number(row.latency_ms, None)} ms",
            shortfalls=_shortfalls(ranking.readings[place], ranking.lineup.cases),
        )
        for place, row in zip(ranking.order, ranking.rows, strict=True)
    ]


def _standing(row: RankRow, tied: int) -> str:
    if row.tied_for_best:
        return "best" if tied == 1 else "tied for best"
    return "no score" if row.mean is None else "worse"


def _shortfalls(reading: Reading, cases: int) -> str:
    scored = [f"{reading.cases:,} of {cases:,} cases scored"] if reading.cases < cases else []
    return ", ".join([*scored, *shortfalls(reading).values()])
