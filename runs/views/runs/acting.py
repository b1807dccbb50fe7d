"""What a person does to one run: pin it, try a program on it, label it."""

from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from django.views.decorators.http import require_POST

from gauges.core.errors import Refused
from gauges.pages import go
from runs.evidence.showing import find_run
from runs.live.pinning import pin, suppose
from runs.sync import require_sync
from runs.views.evaluations.forms import PinnedRunForm, first_error
from runs.views.review.answers import store_answer


def _back(request: HttpRequest, id: int, message: str = "") -> HttpResponse:
    return go(request, reverse("run", args=[id], query=request.GET), message)


@require_POST
def pin_run(request: HttpRequest, id: int) -> HttpResponse:
    pinned = pin(find_run(id), request.POST.get("name", ""))
    return _back(request, id, f"Pinned as {pinned.name}. It is now a case of the dataset pinned.")


@require_POST
def suppose_run(request: HttpRequest, id: int) -> HttpResponse:
    if (pinned := find_run(id).pins.first()) is None:
        raise Refused(f"Pin run {id} first.")
    form = PinnedRunForm(request.POST)
    if not form.is_valid():
        raise Refused(first_error(form))
    require_sync()
    evaluation = suppose(pinned.name, **form.cleaned_data)
    return go(request, reverse("evaluation", args=[evaluation.pk]))


@require_POST
def label(request: HttpRequest, id: int) -> HttpResponse:
    store_answer(request, find_run(id))
    return _back(request, id)
