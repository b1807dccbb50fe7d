"""Known defects: notes on a metric version or a gauge version."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.http import require_POST

from evalsite.pages.responses import go, is_htmx
from gauges.gauge_versions import find_gauge
from gauges.metric_versions import find_metric, note_defect
from gauges.models import KnownDefect
from runs.actions.metrics import remove_defect


@require_POST
def defect_new(request: HttpRequest) -> HttpResponse:
    """`subject` is a gauge's name or M@V. The audit's button is answered in place."""
    name = request.POST.get("subject", "")
    defect = note_defect(find_metric(name) if "@" in name else find_gauge(name).version, request.POST.get("text", ""))
    if is_htmx(request):
        return render(request, "defects/recorded.html")
    return go(request, _page_of(defect), "The defect is noted. It shows wherever these scores do.")


@require_POST
def defect_remove(request: HttpRequest, id: int) -> HttpResponse:
    return go(request, _page_of(remove_defect(id)), "The note is removed.")


def _page_of(defect: KnownDefect) -> str:
    if defect.metric:
        return reverse("metric", args=[defect.metric.name], query={"version": defect.metric.version})
    assert defect.gauge_version is not None
    return reverse("gauge", args=[defect.gauge_version.gauge.name])
