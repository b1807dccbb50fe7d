"""The list of runs."""

from collections import Counter, defaultdict
from typing import Any

from django.db.models import F
from django.db.models.functions import Coalesce, Substr
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from gauges.core.decision import Status
from gauges.core.judges import KINDS
from gauges.pages import paginate, query_text
from runs.evaluations.previews import preview, start_of
from runs.evidence.listing import RESULTS, list_runs
from runs.evidence.readings import listed_gauges
from runs.evidence.snapshot import Snapshot
from runs.excerpts import excerpt
from runs.models import Observation, Program, Run
from runs.views.arrivals import evidence_stamp, has_seen
from runs.views.runs.filters import chosen_filter, filter_query

MOST_COLUMNS = 4
Row = dict[str, Any]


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
    return render(request, "runs/runs/list.html", context)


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
