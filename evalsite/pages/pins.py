"""Pinning runs, keeping the pins right, and trying programs on them."""

from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.http import require_POST, require_safe

from evalsite.pages.differences import difference_rows
from evalsite.pages.fields import CapForm, checked
from evalsite.pages.once import once
from evalsite.pages.pin_form import PinForm, values_of
from evalsite.pages.query import paginate
from evalsite.pages.responses import errors_into, go
from gauges.core.errors import NotFound, Refused
from gauges.core.gauge import BUILT_IN
from runs.actions.pins import correct_pin, pin, start_settling, suppose, unpin
from runs.reports.wording import difference_texts
from runs.results.evaluation_results import EvaluationResults
from runs.results.pins import PinEntry, list_pins, pin_of
from runs.results.runs import find_run
from runs.results.supposed import against_pins, old_and_new, settlement
from runs.results.watched import barred_gauges

SHOWN_PAIRS = 10


class PinnedRunForm(CapForm):
    program = forms.CharField()
    repeats = forms.IntegerField()


class SettleForm(PinnedRunForm):
    split = forms.CharField(required=False, empty_value=None)


@require_safe
def pins(request: HttpRequest) -> HttpResponse:
    bars = [gauge for gauge in barred_gauges() if gauge.version.kind != "review"]
    return render(request, "pins/list.html", {"page": paginate(request, list_pins()), "bars": bars})


@require_POST
def pin_run(request: HttpRequest, id: int) -> HttpResponse:
    pinned = pin(find_run(id), request.POST.get("name", ""))
    return go(
        request,
        reverse("run", args=[pinned.run], query=request.GET),
        f"Pinned as {pinned.name}. It is now a case of the dataset pinned.",
    )


def edit_pin(request: HttpRequest, id: int) -> HttpResponse:
    pinned = _pin_of(id)
    form = PinForm(request.POST if request.method == "POST" else None, initial=values_of(pinned))
    if form.is_valid():
        parts = {root: form.cleaned_data[root] for root in form.changed_data if root != "name"}
        new_name = form.cleaned_data["name"] if "name" in form.changed_data else None
        with errors_into(form):
            saved = correct_pin(pinned.name, new_name=new_name, parts=parts)
            return go(request, reverse("run", args=[saved.run]), f"The pin {saved.name} is saved.")
    return render(request, "pins/edit.html", {"pin": pinned, "form": form, "run": find_run(pinned.run)})


@require_POST
def unpin_run(request: HttpRequest, id: int) -> HttpResponse:
    onward = reverse("pins") if "from_list" in request.POST else reverse("run", args=[id], query=request.GET)
    if (pinned := pin_of(find_run(id))) is None:
        return go(request, onward, f"Run {id} is no longer pinned.")
    return go(request, onward, f"The pin {unpin(pinned.name).name} is removed. Its run and its evaluations are kept.")


@require_POST
@once
def suppose_run(request: HttpRequest, id: int) -> HttpResponse:
    if (pinned := pin_of(find_run(id))) is None:
        raise Refused(f"Pin run {id} first.")
    evaluation = suppose(pinned.name, **checked(PinnedRunForm(request.POST)))
    return go(request, reverse("evaluation", args=[evaluation.pk]))


@require_POST
@once
def gauge_settle(request: HttpRequest, name: str) -> HttpResponse:
    evaluation = start_settling(name, **checked(SettleForm(request.POST)))
    return go(request, reverse("evaluation", args=[evaluation.pk]))


def on_pins_context(results: EvaluationResults) -> dict[str, Any]:
    """For `runs/on_pins.html`, once it has finished: a bar that is looked at along the way is settled too easily."""
    if not (results.evaluation.is_on_pins and results.evaluation.is_finished):
        return {}
    differences = {name: found for name, found in against_pins(results).items() if found.pairs or name not in BUILT_IN}
    bars = {name: use.spec.bar for name, use in results.gauges.items() if use.spec.bar}
    pairs, rows = old_and_new(results), difference_rows(results, differences)
    shown = {
        "cases": len(pairs),
        "pairs": pairs[:SHOWN_PAIRS],
        "differences": rows,
        "rows": [(row, difference_texts(row.label, row.found), results.reading(row.label)) for row in rows],
        "settlements": [(name, bar, settlement(results, name)) for name, bar in bars.items()],
    }
    return {"on_pins": shown}


def _pin_of(run_id: int) -> PinEntry:
    if (pinned := pin_of(find_run(run_id))) is None:
        raise NotFound(f"Run {run_id} is not pinned.")
    return pinned
