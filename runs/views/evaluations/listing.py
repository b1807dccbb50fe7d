"""The Evaluations page."""

from django.db.models import Exists, OuterRef
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.http import require_POST

from gauges.core.errors import Refused
from gauges.pages import go, paginate, query_choice, query_text
from runs.datasets.uploads import on_disk
from runs.evaluations.showing import all_evaluations, leading_readings, listed_evaluations
from runs.exports.bundle import import_bundle
from runs.models import Baseline, State

FILTERS = {"program": "program_version__program__name", "dataset": "dataset_version__dataset__name", "split": "split"}
MOST_READINGS = 4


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
    return render(request, "runs/evaluations/list.html", context)


@require_POST
def import_evaluation(request: HttpRequest) -> HttpResponse:
    if not (uploads := request.FILES.getlist("file")):
        raise Refused("Choose a bundle, as made by `evalsite export ID --format bundle`.")
    with on_disk(uploads[0].chunks()) as path:
        evaluation = import_bundle(path, uploads[0].name)
    return go(request, reverse("evaluation", args=[evaluation.pk]), f"The bundle is evaluation {evaluation.pk}.")
