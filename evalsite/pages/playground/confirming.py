"""Saving a draft, with its cost shown first, and the verdict on the cases that it was not tuned on."""

from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.http import require_http_methods

from evalsite.pages.differences import verdict_context
from evalsite.pages.evaluations.buttons import resume_as_posted
from evalsite.pages.fields import CapForm, WholeNumber, checked
from evalsite.pages.once import once
from evalsite.pages.query import query_int
from evalsite.pages.responses import errors_into, go, is_htmx
from gauges.core.config_file import program_toml
from gauges.core.errors import Refused
from runs.actions import confirmations as actions
from runs.actions.confirmations import ConfirmationRequest
from runs.comparisons.unseen import confirmation_details, find_confirmation, unseen_comparison
from runs.results.datasets import list_datasets
from runs.results.evaluations import cap_to_finish
from runs.results.playground import find_playground, find_try

MOST_SPLITS = 20


class SaveForm(CapForm):
    name = forms.CharField(label="Save as program")
    dataset = forms.CharField(label="Cases", required=False, strip=False, widget=forms.Select)
    sample = WholeNumber(label="Only a sample of")
    repeats = WholeNumber(required=True)

    def request(self) -> ConfirmationRequest:
        """No dataset's name holds a slash."""
        dataset, slash, split = self.cleaned_data["dataset"].partition("/")
        chosen: dict[str, Any] = {"dataset": dataset or None, "split": split if slash else None}
        return ConfirmationRequest(**self.cleaned_data | chosen)


def save(request: HttpRequest, id: int) -> HttpResponse:
    playground = find_playground(id)
    draft = find_try(playground, query_int(request, "try"))
    initial = {"name": actions.proposed_name(playground), "repeats": ConfirmationRequest.repeats, "dataset": ""}
    form, priced = SaveForm(request.POST or None, initial=initial), SaveForm(request.POST or initial)
    if request.POST and not is_htmx(request) and form.is_valid():
        with errors_into(form):
            if request.POST.get("held") != draft.fingerprint:
                raise Refused("The draft was edited after this page was drawn. It now shows the edit: send it again.")
            if "only" in request.POST:
                saved = actions.save_draft(playground, draft, form.cleaned_data["name"])
                return go(request, reverse("program", args=[saved.name]), f"The draft is saved as {saved.name}.")
            number = actions.confirm_draft(playground, draft, form.request()).number
            return go(request, reverse("playground_verdict", args=[id, number]))
    context: dict[str, Any] = {"playground": playground, "draft": draft, "form": form}
    try:
        checked(priced)
        plan = actions.estimate_confirmation(playground, draft, priced.request())
        context |= {"plan": plan, "room": None if plan.spend_cap is None else plan.spend_cap - plan.spent}
    except Refused as refusal:
        context["obstacle"] = refusal
    if is_htmx(request):
        return render(request, "playground/cost.html", context)
    own = playground.dataset_version
    like = f"Those of evaluation {playground.evaluation_id}" if playground.evaluation_id else own and own.dataset.name
    form.fields["dataset"].widget.choices = [("", like or "Choose a dataset"), *_datasets()]
    name = playground.original.program.name
    context |= {
        "toml": program_toml(name, draft.declaration),
        "was": program_toml(name, playground.original.declaration),
    }
    return render(request, "playground/save.html", context)


def _datasets() -> list[tuple[str, str]]:
    choices = []
    for each in list_datasets():
        if each.current:
            choices.append((each.name, f"All {each.current.size:,} of {each.name}"))
            splits = list(each.current.splits.items())[:MOST_SPLITS]
            choices += [
                (f"{each.name}/{split}", f"The {size:,} of {each.name}, split {split}") for split, size in splits
            ]
    return choices


@require_http_methods(["GET", "HEAD", "POST"])
@once
def verdict(request: HttpRequest, id: int, number: int) -> HttpResponse:
    playground = find_playground(id)
    confirmation = find_confirmation(playground, number)
    sides = {"The original": confirmation.baseline, "The draft": confirmation.candidate}
    if request.method == "POST":
        side = confirmation.baseline if request.POST.get("side") == "The original" else confirmation.candidate
        resume_as_posted(request, side)
        return go(request, request.path)
    # One form for each cap: a set resumes whole.
    stopped = {
        side.set_id or role: (role, side, cap_to_finish(side) or side.spend_cap)
        for role, side in sides.items()
        if not (side.is_open or side.is_finished)
    }
    context: dict[str, Any] = {
        "stopped": stopped.values(),
        "is_working": any(side.is_open for side in sides.values()),
        "playground": playground,
        "confirmation": confirmation,
        "details": confirmation_details(confirmation),
        "sides": sides.items(),
        "toml": program_toml(playground.original.program.name, confirmation.candidate.program.declaration),
    }
    if comparison := unseen_comparison(confirmation):
        context |= {"comparison": comparison} | verdict_context(comparison)
    return render(request, "playground/verdict.html", context)
