"""Pinning a run, and trying programs on pinned runs."""

from django import forms
from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from django.views.decorators.http import require_POST

from evalsite.pages.fields import CapForm, first_error
from evalsite.pages.responses import go
from gauges.core.errors import Refused
from runs.actions.pins import pin, start_settling, suppose
from runs.results.pins import pin_of
from runs.results.runs import find_run


class PinnedRunForm(CapForm):
    """For suppose and settle."""

    program = forms.CharField()
    repeats = forms.IntegerField()


@require_POST
def pin_run(request: HttpRequest, id: int) -> HttpResponse:
    pinned = pin(find_run(id), request.POST.get("name", ""))
    return go(
        request,
        reverse("run", args=[id], query=request.GET),
        f"Pinned as {pinned.name}. It is now a case of the dataset pinned.",
    )


@require_POST
def suppose_run(request: HttpRequest, id: int) -> HttpResponse:
    if (pinned := pin_of(find_run(id))) is None:
        raise Refused(f"Pin run {id} first.")
    form = PinnedRunForm(request.POST)
    if not form.is_valid():
        raise Refused(first_error(form))
    evaluation = suppose(pinned.name, **form.cleaned_data)
    return go(request, reverse("evaluation", args=[evaluation.pk]))


@require_POST
def gauge_settle(request: HttpRequest, name: str) -> HttpResponse:
    form = PinnedRunForm(request.POST)
    if not form.is_valid():
        raise Refused(first_error(form))
    evaluation = start_settling(name, **form.cleaned_data)
    return go(request, reverse("evaluation", args=[evaluation.pk]))
