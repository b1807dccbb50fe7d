"""The list of evaluations, and the page of one."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.functional import SimpleLazyObject

from evalsite.pages.evaluations import charts
from evalsite.pages.evaluations.classes import classes_context
from evalsite.pages.pins import on_pins_context
from evalsite.pages.query import paginate, query_choice, query_int, query_ints, query_text
from evalsite.pages.responses import has_seen, is_htmx
from gauges.core.gauge import BUILT_IN
from gauges.core.jsontext import JSON
from runs.actions.evaluations import outdated_warning
from runs.reports.evaluation_wording import cost_text, headline, model_text
from runs.reports.reliability import reliability_rows
from runs.reports.units import unit_for
from runs.reports.wording import readings_to_show
from runs.results.case_table import ORDERS, CaseTable, TableQuery
from runs.results.evaluation_results import CASE_KINDS, EvaluationResults
from runs.results.evaluations import (
    Shelf,
    State,
    amended_ids,
    as_shown,
    baseline_id_for,
    baseline_ids,
    cap_to_finish,
    filter_values,
    find_evaluation,
    last_evaluation_id,
    leading_readings,
    list_evaluations,
)
from runs.results.grouping import SMALLEST_GROUP
from runs.results.totals import models_of
from runs.results.unfiled import unfiled_in

if TYPE_CHECKING:
    from runs.models import Evaluation


SHELVES: dict[str, Shelf] = {"archived": "archived", "scorings": "scorings"}

MOST_READINGS, GROUPS_PER_PAGE, CASES_PER_PAGE = 4, 40, 50
PART_ROLES = {
    "cases": "must match",
    "gauges": "must match",
    "model": "must match, unless it is the subject",
    "program": "the subject: may differ",
    "selection": "how the cases were chosen",
    "optimization": "a warning if allowed",
}


def evaluations(request: HttpRequest) -> HttpResponse:
    shelf, status = query_choice(request, "shelf", SHELVES), query_choice(request, "status", State.values)
    known = filter_values()
    chosen = {name: query_text(request, name) for name in known}
    page = paginate(request, list_evaluations(SHELVES.get(shelf, "current"), status=status, **chosen), size=30)
    readings = [leading_readings(evaluation) for evaluation in page]
    filters = [(name, chosen[name], sorted({*values, chosen[name]} - {""})) for name, values in known.items()]
    context = {
        "rows": [
            (each, model_text(each), cost_text(each), own[:MOST_READINGS], len(own[MOST_READINGS:]))
            for each, own in zip(page, readings, strict=True)
        ],
        "page": page,
        "baselines": baseline_ids(),
        "amended": amended_ids(),
        "filters": [*filters, ("status", status, State.values)],
        "shelf": shelf,
        "any": bool(page or last_evaluation_id()),
        "working": any(evaluation.is_open for evaluation in page),
    }
    return render(request, "evaluations/list.html", context)


def evaluation_page(request: HttpRequest, id: int) -> HttpResponse:
    evaluation = find_evaluation(id)
    if has_seen(request, state := f"{evaluation.status} {evaluation.revision}"):
        return HttpResponse(status=204)
    results = EvaluationResults(evaluation)
    shown = [(name, as_shown(evaluation, reading)) for name, reading in readings_to_show(results).items()]
    context: dict[str, Any] = {
        "evaluation": evaluation,
        "results": results,
        "headline": headline(results),
        "unfiled": SimpleLazyObject(lambda: unfiled_in(evaluation).names),
        "model": ", ".join(models_of(evaluation)),
        "state": state,
        "in_place": is_htmx(request),
        # A poll leaves the heading and its menus alone until the status changes.
        "new_heading": is_htmx(request) and not request.headers.get("X-Seen", "").startswith(evaluation.status),
        "cards": [(name, reading) for name, reading in shown if name not in BUILT_IN or reading.bar],
        "ledger": [(name, reading) for name, reading in shown if name in BUILT_IN and not reading.bar],
        "defects": list(results.defects.items()),
        "spend": results.spend_parts,
        "next_cap": cap_to_finish(evaluation) or evaluation.spend_cap,
    }
    if results.can_retry and not evaluation.is_open and (outdated := outdated_warning(evaluation)):
        context |= {"outdated": outdated[0], "outdated_advice": outdated[1:]}
    if not evaluation.is_scoring:
        context |= {"protocol": _protocol(evaluation), "baseline_id": baseline_id_for(evaluation)}
        context |= _table(request, results) | on_pins_context(results)
    return render(request, "evaluations/detail.html", context | classes_context(request, results))


def _table(request: HttpRequest, results: EvaluationResults) -> dict[str, Any]:
    query = TableQuery(
        gauge=query_text(request, "gauge"),
        group_by=query_text(request, "group"),
        only=next((kind for kind in CASE_KINDS if kind == request.GET.get("show")), None),
        order=query_choice(request, "sort", ORDERS, "worst"),
        text=query_text(request, "q"),
        within=query_int(request, "in"),
        open_groups=query_ints(request, "open") if "open" in request.GET else None,
        open_case=query_int(request, "case"),
    )
    table = CaseTable(results, query)
    histogram = results.histogram(table.focus)
    context: dict[str, Any] = {
        "table": table,
        "show": query.only or "all",
        "order": query.order,
        "gauges": list(results.gauges),
        "repeats": results.repeats(table.focus) if results.evaluation.repeats > 1 else None,
        "reliability": reliability_rows(results.reading(table.focus)),
        "histogram": histogram and charts.histogram(histogram, table.spec),
    }
    if not table.grouped:
        return context | {"page": paginate(request, table.cases(), CASES_PER_PAGE)}
    page = paginate(request, table.groups(), GROUPS_PER_PAGE)
    overall = results.reading(table.focus).mean
    unit = unit_for(table.focus, overall)
    return context | {
        "page": page,
        "opened": table.open_groups,
        "smallest_group": SMALLEST_GROUP,
        "columns": 5 + bool(query.only) + table.has_passes + len(table.components),
        "unit": unit,
        "dot_plot": charts.group_plot([(row.label, row.reading) for row in page], table.focus, unit, overall),
    }


def _protocol(evaluation: Evaluation) -> list[tuple[str, str, str, list[tuple[str, JSON]]]]:
    rows = [
        (part.name, PART_ROLES.get(part.name, "a difference is noted"), part.fingerprint, _facts(part.content))
        for part in evaluation.protocol.parts
    ]
    if observed := _facts(evaluation.observed):
        rows.append(("seen at run time", "its models must match", "", observed))
    return rows


def _facts(part: dict[str, JSON]) -> list[tuple[str, JSON]]:
    facts = []
    for key, value in part.items():
        if key == "versions":
            facts += [
                (name, " ".join(_short(each) for each in gauge.values() if each)) for name, gauge in value.items()
            ]
        elif key == "uses_model" and value is None:
            facts.append(("uses model", "unknown"))
        elif value not in (None, {}, []):
            facts.append((key.replace("_", " "), _short(value)))
    return facts


def _short(value: JSON) -> JSON:
    return value[:12] if isinstance(value, str) and len(value) in (40, 64) and value.isalnum() else value
