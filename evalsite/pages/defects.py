"""Known defects: notes on a metric version or a gauge version."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.http import require_POST

from evalsite.pages.responses import go, is_htmx
from runs.actions.metrics import record_defect, remove_defect
from runs.results.gauges import find_gauge
from runs.results.metrics import DefectEntry, find_metric


@require_POST
def defect_new(request: HttpRequest) -> HttpResponse:
    """`subject` is a gauge's name or M@V. The audit's button is answered in place."""
    name = request.POST.get("subject", "")
    defect = record_defect(find_metric(name) if "@" in name else find_gauge(name), request.POST.get("text", ""))
    if is_htmx(request):
        return render(request, "defects/recorded.html")
    return go(request, _page_of(defect), "The defect is noted. It shows wherever these scores do.")


@require_POST
def defect_remove(request: HttpRequest, id: int) -> HttpResponse:
    return go(request, _page_of(remove_defect(id)), "The note is removed.")


def _page_of(defect: DefectEntry) -> str:
    name, _, version = defect.subject.partition("@")
    return reverse("metric", args=[name], query={"version": version}) if version else reverse("gauge", args=[name])
