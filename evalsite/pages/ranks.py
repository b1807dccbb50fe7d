"""The Ranking page: a wait, different experiments, or the ranking with its charts and its grid of cases."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from evalsite.pages.query import paginate, query_choice, query_int, query_text
from evalsite.pages.rank_charts import trade_offs
from evalsite.pages.responses import go, is_htmx
from gauges.core.errors import Action
from gauges.core.jsontext import storable
from gauges.core.stats.precision import p_text
from runs.comparisons.ranks import Ranking, find_variants, rank_evaluations
from runs.reports.ranks import cost_unit, has_costs, row_texts, score_unit
from runs.results.cases import CaseRepeat, OpenCase
from runs.results.lineup_grid import Grid

CASES_PER_PAGE = 25


def rank(request: HttpRequest) -> HttpResponse:
    if not any(ids := [storable(text) for text in request.GET.getlist("ids")]):
        return render(request, "ranks/page.html")
    evaluations = find_variants(ids)
    waiting = any(each.is_open for each in evaluations)
    if "X-Waiting" in request.headers and is_htmx(request) and not waiting:
        return go(request, request.get_full_path())
    context: dict[str, Any] = {"evaluations": evaluations, "ids": ",".join(str(each.pk) for each in evaluations)}
    if unfinished := [each for each in evaluations if not each.is_finished]:
        return render(request, "ranks/page.html", context | {"unfinished": unfinished, "waiting": waiting})
    shared = query_text(request, "cases") == "shared"
    ranking = rank_evaluations(evaluations, query_text(request, "gauge"), shared_cases=shared)
    advice = ranking.advice()
    context |= {
        "ranking": ranking,
        "sharing": [each for each in advice if each.action == Action.SHARE_CASES],
        "ways": [each for each in advice if each.action != Action.SHARE_CASES],
    }
    if ranking.comparable:
        context |= _ranked(ranking) | _grid(request, ranking)
    return render(request, "ranks/page.html", context)


def _ranked(ranking: Ranking) -> dict[str, Any]:
    rows, unit = ranking.rows, score_unit(ranking)
    ends = [end for row in rows if row.mean is not None for end in row.interval or [row.mean]]
    by_id = {row.evaluation: row for row in rows}
    leader, cheapest, choice = (
        None if place is None else ranking.ids[place] for place in (ranking.leader, ranking.cheapest, ranking.choice)
    )
    costs_differ = len({ranking.costs[place].per_run for place in ranking.tied}) > 1
    return {
        "tone": "warn" if ranking.is_in_doubt else "good" if len(ranking.tied) == 1 else "neutral",
        "rows": row_texts(ranking),
        "leader": leader,
        "cheapest": cheapest if costs_differ else None,
        "choice": choice if costs_differ else None,
        "unit": unit,
        "cost_unit": cost_unit(ranking),
        "low": min(ends, default=0),
        "high": max(ends, default=1),
        "has_bars": any(row.bar for row in rows),
        "has_costs": has_costs(ranking),
        "has_latencies": any(row.latency_ms is not None for row in rows),
        "charts": trade_offs(ranking),
        "pairs": [
            (pair, by_id[pair.ahead], by_id[pair.behind], p_text(pair.p_value), p_text(pair.p_adjusted))
            for pair in ranking.pairs
        ],
    }


def _grid(request: HttpRequest, ranking: Ranking) -> dict[str, Any]:
    grid = Grid(ranking.lineup, ranking.gauge, ranking.order, query_int(request, "case"))
    show = query_choice(request, "show", grid.counts, "all")
    page = paginate(request, grid.cases(show), CASES_PER_PAGE)
    sides = [
        (row, cell, _failure_first(side), side.more)
        for case in page
        if case.opened
        for row, cell, side in zip(ranking.rows, case.cells, case.opened, strict=True)
    ]
    return {"grid": grid, "show": show, "page": page, "sides": sides}


def _failure_first(side: OpenCase) -> list[CaseRepeat]:
    return sorted(side.repeats, key=lambda each: not side.contrast or each.run_id != side.contrast[1])
