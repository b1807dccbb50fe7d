"""A ranking's rows in words, the same on a page and in a terminal."""

from dataclasses import dataclass

from gauges.core.stats.reading import Reading
from runs.comparisons.rank_rows import RankRow
from runs.comparisons.ranks import Ranking
from runs.reports.evaluation_wording import bar_text
from runs.reports.units import Unit, unit_for
from runs.reports.wording import shortfalls


@dataclass(frozen=True)
class RowTexts:
    """`position` is "best", "tied for best", "worse" or "no score". `shortfalls` are the runs that no judge scored.

    `alone` is for a tied variant that would lose to the leader in a comparison.
    """

    row: RankRow
    position: str
    mean: str
    interval: str
    gap: str
    bar: str
    reading: Reading
    worse_than: str
    cost: str
    latency: str
    shortfalls: str
    alone: str


def score_unit(ranking: Ranking) -> Unit:
    return unit_for(ranking.gauge, *(row.mean for row in ranking.rows))


def has_costs(ranking: Ranking) -> bool:
    """Whether they get a column. In a ranking by cost, they are the means."""
    return ranking.gauge != "std.spend" and any(row.spend_per_run is not None for row in ranking.rows)


def cost_unit(ranking: Ranking) -> Unit:
    return unit_for("std.spend", *(row.spend_per_run for row in ranking.rows))


def row_texts(ranking: Ranking) -> list[RowTexts]:
    unit, costs = score_unit(ranking), cost_unit(ranking)
    return [
        RowTexts(
            row,
            position=_position(row, len(ranking.tied)),
            mean=unit.number(row.mean, row.interval),
            interval="" if row.mean is None else unit.interval(row.interval),
            gap="" if row.mean is None else _gap(ranking, place, row),
            bar=bar_text(ranking.gauge, ranking.readings[place]) if row.bar else "",
            reading=ranking.readings[place],
            worse_than=", ".join(f"#{id}" for id in row.worse_than),
            cost="unknown" if row.spend_per_run is None else costs.number(row.spend_per_run, None),
            latency="" if row.latency_ms is None else f"{Unit().number(row.latency_ms, None)} ms",
            shortfalls=_shortfalls(ranking.readings[place], ranking.lineup.cases),
            alone=ranking.losing_alone.get(place, ""),
        )
        for place, row in zip(ranking.order, ranking.rows, strict=True)
    ]


def _gap(ranking: Ranking, place: int, row: RankRow) -> str:
    """Cases that all differ alike give no interval, but the distance itself."""
    if place == ranking.leader:
        return "leader"
    if row.gap is None and ranking.leader is not None:
        test = ranking.separation.between(place, ranking.leader)
        if test.lead is not None and test.cases > 1:
            distance = score_unit(ranking).number(test.lead if test.behind == place else -test.lead, None)
            return f"{distance if test.lead else 'the same'} on every case"
    return score_unit(ranking).interval(row.gap)


def _position(row: RankRow, tied: int) -> str:
    if row.tied_for_best:
        return "best" if tied == 1 else "tied for best"
    return "no score" if row.mean is None else "worse"


def _shortfalls(reading: Reading, cases: int) -> str:
    scored = [f"{reading.cases:,} of {cases:,} cases scored"] if reading.cases < cases else []
    return ", ".join([*scored, *shortfalls(reading).values()])
