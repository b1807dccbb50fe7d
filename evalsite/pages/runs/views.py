"""The list of runs, and the page of one."""

from collections import Counter, defaultdict
from dataclasses import replace
from typing import Any

import numpy as np
from django.db.models import F
from django.db.models.functions import Coalesce, Substr
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.http import urlencode
from django.views.decorators.http import require_safe

from evalsite.pages.query import paginate, query_choice, query_int, query_text, scope_of
from evalsite.pages.responses import has_seen, is_htmx
from evalsite.pages.tags.texts import readable, value
from gauges.choosing import applies
from gauges.core.decision import Status
from gauges.core.errors import NotFound
from gauges.core.judges import KINDS, REVIEW
from gauges.core.stats.sample import Ints
from gauges.gauge_versions import active_gauges
from runs.evidence.excerpts import excerpt
from runs.models import Observation, Program, Run
from runs.programs.versions import find_program, runnable_programs
from runs.results.arrays.frame import Frame
from runs.results.arrays.snapshot import Snapshot
from runs.results.evaluations import find_evaluation
from runs.results.gauges import listed_gauges
from runs.results.run_details import diff_pairs, judgments
from runs.results.run_search import RESULTS, RunFilter, deciding_gauges, list_runs
from runs.results.runs import find_run
from runs.results.scopes import RunScope
from runs.results.texts import preview, start_of
from runs.results.workspace import evidence_stamp

MOST_COLUMNS = 4
Row = dict[str, Any]
MOST_FACTS, MOST_EVALUATIONS = 20, 10
PARAMETERS = ("program", "version", "provenance", "gauge", "result", "since", "until", "q", "stretch")


@require_safe
def runs(request: HttpRequest) -> HttpResponse:
    if has_seen(request, stamp := evidence_stamp()):
        return HttpResponse(status=204)
    snapshot, wanted, gauges = Snapshot(), chosen_filter(request), listed_gauges()
    listed = list_runs(snapshot, wanted)
    page = paginate(request, len(listed.ids))
    ids = listed.ids[page.rows].tolist()
    scores, chosen = _scores(ids), query_text(request, "gauge")
    common = Counter(name for own in scores.values() for name, cell in own.items() if cell["outcome"] != "skipped")
    columns = sorted(common, key=lambda name: (name != chosen, -common[name], name))[:MOST_COLUMNS]
    context = {
        "stamp": stamp,
        "has_runs": len(snapshot.runs) > 0,
        "wanted": wanted,
        "listed": listed,
        "page": page,
        "columns": columns,
        "rows": [row | {"scores": [scores[row["id"]].get(name) for name in columns]} for row in _rows(ids)],
        "query": filter_query(request),
        "programs": Program.objects.order_by("archived", "name").values_list("name", flat=True),
        "gauges": list(dict.fromkeys([*(gauge.name for gauge in gauges), *filter(None, [chosen])])),
        "judges": [gauge for gauge in gauges if gauge.version.kind in KINDS],
        "results": [(result, result.replace("_", " ").capitalize()) for result in RESULTS],
    }
    return render(request, "runs/list.html", context)


def _rows(ids: list[int]) -> list[Row]:
    query = Run.objects.filter(id__in=ids).values(
        *("id", "live", "failed", "eligible", "started", "latency_ms", "scenario", "excerpt"),
        program=F("program_version__program__name"),
        version=F("program_version__number"),
        fault=Substr("error", 1, 200),
        asked=Coalesce(start_of("case__input"), start_of("given")),
    )
    found = {row["id"]: dict(row) for row in query}
    for row in found.values():
        given = preview(row["asked"])
        row["input"] = excerpt(given.get("input") if row["live"] and isinstance(given, dict) else given, 140)
        row["names_itself"] = row["scenario"] in row["input"].split()[:2]
    return [found[id] for id in ids if id in found]


def _scores(ids: list[int]) -> dict[int, dict[str, Row]]:
    """The latest attempt by each gauge's current version, or else by its newest version that judged the run."""
    query = Observation.objects.filter(run__in=ids, gauge_version__gauge__archived=False).values(
        *("run_id", "status", "score", "ok", "gauge_version_id"),
        gauge=F("gauge_version__gauge__name"),
        current=F("gauge_version__gauge__current_id"),
        number=F("gauge_version__number"),
    )
    found: dict[int, dict[str, Row]] = defaultdict(dict)
    attempts = query.order_by("gauge_version_id", "attempt")
    for cell in sorted(attempts, key=lambda cell: cell["gauge_version_id"] == cell["current"]):
        found[cell["run_id"]][cell["gauge"]] = {**cell, "outcome": Status(cell["status"]).label}
    return found


@require_safe
def run(request: HttpRequest, id: int) -> HttpResponse:
    if has_seen(request, stamp := evidence_stamp()):
        return HttpResponse(status=204)
    shown, snapshot = find_run(id), Snapshot()
    evaluation = find_evaluation(number) if (number := query_int(request, "evaluation")) else None
    if evaluation:
        ids = Frame(evaluation, snapshot).run_ids
        ids, query = ids[ids > 0], f"?evaluation={evaluation.pk}"
    else:
        ids, query = list_runs(snapshot, chosen_filter(request)).ids, filter_query(request)
    record, judged = shown.record(), judgments(shown, evaluation)
    runnable = runnable_programs().exclude(current__kind="recorded")
    context = {
        "run": shown,
        "stamp": stamp,
        "record": record,
        "evaluation": evaluation,
        "query": query,
        "place": _place(ids, shown.pk),
        "judged": judged,
        "pairs": diff_pairs(record, judged),
        "facts": record.facts[:MOST_FACTS],
        "is_waiting": shown.slots.filter(done=False).exclude(evaluation__status__in=["paused", "cancelled"]).exists(),
        "slots": shown.slots.exclude(evaluation=None).order_by("-evaluation")[:MOST_EVALUATIONS],
        "successor": next(iter(snapshot.ids_of(np.flatnonzero(snapshot.runs["replaces"] == shown.pk))), None),
        "pin": shown.pins.first(),
        "runnable": runnable.values_list("name", flat=True),
        "reviews": _reviews(shown),
    }
    return render(request, "runs/run.html", context)


def _place(ids: Ints, id: int) -> dict[str, int | None] | None:
    if not len(found := np.flatnonzero(ids == id)):
        return None
    at = int(found[0])
    return {
        "number": at + 1,
        "total": len(ids),
        "previous": int(ids[at - 1]) if at else None,
        "next": int(ids[at + 1]) if at + 1 < len(ids) else None,
    }


def _reviews(shown: Run) -> list[dict[str, Any]]:
    """Each gauge that takes labels, with this run's latest. Without one, the first label declares it."""
    labels = shown.observations.filter(gauge_version__kind=REVIEW).order_by("attempt")
    latest = {label.gauge_version_id: label for label in labels}
    gauges = active_gauges().filter(current__kind=REVIEW)
    return [
        {"gauge": gauge.name, "label": latest.get(gauge.version.pk)}
        for gauge in gauges
        if applies(gauge, shown.program_version.program.name)
    ] or [{"gauge": "", "label": None}]


@require_safe
def run_part(request: HttpRequest, id: int, part: str) -> HttpResponse:
    """With ?observation= the parts include the judge's, and the record is the one that this judge got."""
    run = find_run(id)
    record = run.record()
    parts = record.to_json() | {"error": run.error, "log": run.log}
    if observation := run.observations.filter(pk=query_int(request, "observation", 0)).first():
        parts |= (observation.evidence or {}) | {"decision": observation.decision, "reason": observation.reason}
        record = replace(record, inputs=(observation.evidence or {}).get("inputs", {}))
    parts["record"] = record.to_json()
    if part not in parts:
        raise NotFound(f"Run {id} has no {part}.")
    if is_htmx(request):
        return HttpResponse(value(parts[part], more=request.get_full_path(), mono=True))
    return HttpResponse(readable(parts[part]).encode(errors="backslashreplace"), "text/plain; charset=utf-8")


def chosen_filter(request: HttpRequest) -> RunFilter:
    result = query_choice(request, "result", RESULTS)
    gauges = deciding_gauges(query_text(request, "gauge"), result)
    return RunFilter(_scope(request), gauges, result, query_text(request, "q"), query_int(request, "stretch", 0))


def _scope(request: HttpRequest) -> RunScope:
    name, number = query_text(request, "program"), query_int(request, "version")
    if not name or number is None:
        return scope_of(request)
    versions = find_program(name).versions.filter(number=number).values_list("id", flat=True)
    return replace(scope_of(request), program_versions=tuple(versions))


def filter_query(request: HttpRequest) -> str:
    given = {name: text for name in PARAMETERS if (text := query_text(request, name))}
    return f"?{urlencode(given)}" if given else ""
