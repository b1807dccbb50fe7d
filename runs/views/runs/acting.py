"""What a person does to one run: pin it, try a program on it, label it."""

from django import forms
from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from django.views.decorators.http import require_POST

from gauges.core.errors import Refused
from gauges.database import storable
from gauges.declaring import find_gauge
from gauges.pages import go
from runs.evidence.reviewing import label_run, review_gauge
from runs.evidence.showing import find_run
from runs.live.pinning import pin, suppose
from runs.sync import require_sync
from runs.views.evaluations.forms import Dollars

VERDICTS = {"pass": True, "fail": False, "unsure": None}


class SupposeForm(forms.Form):
    program = forms.CharField()
    repeats = forms.IntegerField(min_value=1)
    spend_cap = Dollars()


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
    form = SupposeForm(request.POST)
    if not form.is_valid():
        raise Refused(" ".join(f"{form[name].label}: {errors[0]}" for name, errors in form.errors.items()))
    require_sync()
    evaluation = suppose(pinned.name, **form.cleaned_data)
    return go(request, reverse("evaluation", args=[evaluation.pk]))


@require_POST
def label(request: HttpRequest, id: int) -> HttpResponse:
    run, verdict, name = find_run(id), request.POST.get("verdict"), request.POST.get("gauge")
    if verdict not in VERDICTS:
        raise Refused(f"A label is one of {', '.join(VERDICTS)}.", field="verdict")
    gauge = find_gauge(name) if name else review_gauge("review")
    label_run(gauge, run, ok=VERDICTS[verdict], note=storable(request.POST.get("note", "").strip()))
    return _back(request, id)
