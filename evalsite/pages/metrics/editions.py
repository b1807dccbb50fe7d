"""The button that rescores an evaluation under the newest edition of its metrics."""

from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from django.views.decorators.http import require_POST

from evalsite.pages.once import once
from evalsite.pages.responses import go
from runs.actions.editions import adopt_edition
from runs.actions.evaluations import rescore
from runs.results.evaluations import find_evaluation


@require_POST
@once
def rescore_in_new_edition(request: HttpRequest, id: int) -> HttpResponse:
    source = find_evaluation(id)
    gauges = adopt_edition(source)
    names = [gauge.name for gauge in gauges]
    if any(gauge.version.paid for gauge in gauges):
        form = reverse("evaluation_rescore", args=[id], query={"gauges": names})
        return go(request, form, "The new version is stored. It calls a model, so see its cost before you start.")
    return go(request, reverse("evaluation", args=[rescore(source, gauges=names).pk]))
