"""The list of evaluations, and the page of one."""

from typing import Any

from django.db.models import Exists, OuterRef
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from evalsite.pages.differences import difference_rows
from evalsite.pages.evaluations.table import Table
from evalsite.pages.query import paginate, query_choice, query_text
from evalsite.pages.responses import is_htmx
from gauges.core.gauge import BUILT_IN
from gauges.core.jsontext import JSON
from gauges.metric_versions import defects_of
from runs.actions.evaluations import outdated_warning
from runs.actions.protocols import PARTS
from runs.comparisons.matching import may_call_model
from runs.models import Baseline, Evaluation, State
from runs.results.arrays.frame import Frame
from runs.results.evaluations import all_evaluations, find_evaluation, leading_readings, listed_evaluations
from runs.results.pins import against_pins, settlement

FILTERS = {"program": "program_version__program__name", "dataset": "dataset_version__dataset__name", "split": "split"}
MOST_READINGS = 4
PART_ROLES = {
    "cases": "must match",
    "gauges": "must match",
    "model": "must match, unless it is the subject",
    "program": "the subject: may differ",
    "optimization": "a warning if allowed",
}


def evaluations(request: HttpRequest) -> HttpResponse:
    shelf = query_choice(request, "shelf", ("archived", "scorings"))
    shelved = {
        "archived": all_evaluations().filter(archived=True),
        "scorings": all_evaluations().filter(archived=False, dataset_version=None),
    }
    query = shelved.get(shelf, listed_evaluations())
    filters = []
    for name, column in FILTERS.items():
        chosen = query_text(request, name)
        known = all_evaluations().exclude(**{column: None}).order_by(column).values_list(column, flat=True).distinct()
        filters.append((name, chosen, sorted({*known, chosen} - {""})))
        query = query.filter(**{column: chosen}) if chosen else query
    if status := query_choice(request, "status", State.values):
        query = query.filter(status=status)
    page = paginate(request, query.count(), size=30)
    shown = list(query.annotate(is_baseline=Exists(Baseline.objects.filter(evaluation=OuterRef("pk"))))[page.rows])
    rows = []
    for evaluation in shown:
        readings = leading_readings(evaluation)
        rows.append((evaluation, readings[:MOST_READINGS], len(readings[MOST_READINGS:])))
    context = {
        "rows": rows,
        "page": page,
        "filters": [*filters, ("status", status, State.values)],
        "shelf": shelf,
        "any": bool(rows) or all_evaluations().exists(),
        "working": any(evaluation.is_open for evaluation in shown),
    }
    return render(request, "evaluations/list.html", context)


def evaluation_page(request: HttpRequest, id: int) -> HttpResponse:
    evaluation = find_evaluation(id)
    seen, state = request.headers.get("X-Seen", ""), f"{evaluation.status} {evaluation.revision}"
    if seen == state:
        return HttpResponse(status=204)
    frame = Frame(evaluation)
    readings = frame.readings()
    context = {
        "evaluation": evaluation,
        "state": state,
        "in_place": is_htmx(request),
        # A poll leaves the heading and its menus alone until the status changes.
        "new_heading": is_htmx(request) and not seen.startswith(evaluation.status),
        "cards": [(name, reading) for name, reading in readings.items() if name not in BUILT_IN or reading.bar],
        "ledger": [
            (name, reading, BUILT_IN[name].unit)
            for name, reading in readings.items()
            if name in BUILT_IN and reading.n and not reading.bar
        ],
        "defects": [(name, found) for name, use in frame.gauges.items() if (found := defects_of(use.version))],
        "has_errors": any(
            reading.judge_errors or (reading.program_errors and not (evaluation.rescore_of_id or evaluation.is_scoring))
            for reading in readings.values()
        ),
        "spend": _spend(frame),
    }
    if context["has_errors"] and not evaluation.is_open:
        context["outdated"] = outdated_warning(evaluation)
    if not evaluation.is_scoring:
        context |= {"table": Table(request, frame), "protocol": _protocol(evaluation)}
        context |= _baseline(evaluation) | _pinned(frame)
    return render(request, "evaluations/detail.html", context)


def _spend(frame: Frame) -> list[tuple[str, float | None]]:
    """A program that reports no price has an unknown spend, not a spend of 0."""
    evaluation = frame.evaluation
    spent: list[tuple[str, float | None]] = []
    if not (evaluation.is_scoring or evaluation.rescore_of_id) and may_call_model(evaluation):
        known = evaluation.program_spend or frame.reading("std.spend").n
        spent.append(("program", evaluation.program_spend if known else None))
    if any(use.version.model for use in frame.gauges.values()):
        spent.append(("judges", evaluation.judge_spend))
    return spent if evaluation.spend_cap is None else [*spent, ("cap", evaluation.spend_cap)]


def _baseline(evaluation: Evaluation) -> dict[str, Any]:
    baselines = Baseline.objects.filter(dataset__versions=evaluation.dataset_version, split=evaluation.split or "")
    return {"baseline_id": baselines.values_list("evaluation_id", flat=True).first()}


def _pinned(frame: Frame) -> dict[str, Any]:
    """Only once it has finished: a bar that is looked at all along the way is settled too easily."""
    evaluation, version = frame.evaluation, frame.evaluation.dataset_version
    if not (version and version.dataset.is_pinned and evaluation.status == State.FINISHED):
        return {}
    differences = {
        name: found for name, found in against_pins(evaluation).items() if found.pairs or name not in BUILT_IN
    }
    return {
        "against_pins": difference_rows(frame, differences),
        "settlements": [
            (name, use.spec.bar, settlement(evaluation, name)) for name, use in frame.gauges.items() if use.spec.bar
        ],
    }


def _protocol(evaluation: Evaluation) -> list[tuple[str, str, str, list[tuple[str, JSON]]]]:
    parts = [(name, evaluation.protocol[name]) for name in PARTS]
    rows = [
        (name, PART_ROLES.get(name, "a difference is noted"), part["fingerprint"], _facts(part)) for name, part in parts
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
        elif key != "fingerprint" and value not in (None, {}, []):
            facts.append((key.replace("_", " "), _short(value)))
    return facts


def _short(value: JSON) -> JSON:
    return value[:12] if isinstance(value, str) and len(value) in (40, 64) and value.isalnum() else value
