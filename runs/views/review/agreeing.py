"""The agreement page: two gauges side by side, the disagreements first."""

from typing import Any

from django.db.models.functions import Substr
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from gauges.core.errors import Refused
from gauges.core.judges import REVIEW
from gauges.core.typed import parse_number
from gauges.declaring import find_gauge
from gauges.models import Gauge
from gauges.pages import paginate, query_text
from runs.comparisons.agreeing import SideBySide, side_by_side
from runs.evidence.readings import Scope, listed_gauges
from runs.evidence.snapshot import Snapshot
from runs.models import Observation, Run
from runs.views.scopes import program_names, scope_of


def agreement(request: HttpRequest) -> HttpResponse:
    offered = [gauge for gauge in listed_gauges() if not gauge.built_in]
    a, b = query_text(request, "a"), query_text(request, "b")
    if a and not b:
        b = next((each.name for each in offered if each.version.kind == REVIEW and each.name != a), "")
    context: dict[str, Any] = {"a": a, "b": b, "programs": program_names()}
    context["names"] = list(dict.fromkeys([*(gauge.name for gauge in offered), *filter(None, (a, b))]))
    if a and b:
        first, second = find_gauge(a), find_gauge(b)
        try:
            threshold = parse_number(typed) if (typed := query_text(request, "threshold")) else None
            paired = remembered_pairs(Snapshot(), first, second, threshold, scope_of(request))
        except Refused as refusal:
            context["problem"] = str(refusal)
        else:
            page = paginate(request, paired.agreement.n)
            context |= {"paired": paired, "page": page, "rows": _rows(paired, page.rows)}
    return render(request, "runs/review/agreement.html", context)


def remembered_pairs(
    snapshot: Snapshot, first: Gauge, second: Gauge, threshold: float | None, scope: Scope
) -> SideBySide:
    key = ("agreement", *((snapshot.stamp(each.version), each.spec) for each in (first, second)), threshold, scope)
    return snapshot.remember(key, lambda: side_by_side(first, second, threshold=threshold, scope=scope))


def _rows(paired: SideBySide, shown: slice) -> list[dict[str, Any]]:
    ids, sides = paired.run_ids[shown].tolist(), (paired.first, paired.second)
    runs = {run["id"]: run for run in Run.objects.filter(id__in=ids).values("id", "scenario", "excerpt")}
    judged = Observation.objects.filter(run__in=ids, gauge_version__in=[side.gauge.version for side in sides])
    stated = judged.order_by("attempt").values_list("run", "gauge_version", Substr("reason", 1, 200))
    reasons = {(run, version): reason for run, version, reason in stated}
    return [
        runs[id]
        | {
            "differs": at < paired.disagreements,
            "sides": [
                {"passed": side.passed[at], "score": side.scores[at], "reason": reasons[id, side.gauge.current_id]}
                for side in sides
            ],
        }
        for at, id in enumerate(ids, shown.start)
    ]
