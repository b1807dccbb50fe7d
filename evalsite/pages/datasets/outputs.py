"""Adding outputs to a dataset: choose the file, then see what matches."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse

from evalsite.pages.datasets.choices import keep
from evalsite.pages.datasets.layout import OPTIONS, inner_choices, layout_context, layout_of, other_parameters, unread
from evalsite.pages.datasets.upload import MOST_MAPPED, SAMPLES, FileForm
from evalsite.pages.query import query_int, query_text
from evalsite.pages.responses import errors_into, go, is_htmx
from gauges.core.errors import Refused
from gauges.core.jsontext import storable
from runs.actions.outputs import AddedOutputs, Outputs, OutputsPlan
from runs.actions.uploads import find_upload, keep_upload
from runs.results.datasets import find_version

if TYPE_CHECKING:
    from django.http import QueryDict

IN_ORDER = "order"


class MatchForm(forms.Form):
    """Always bound, at first to what is proposed or kept. Fields are named by their column's position."""

    def __init__(self, data: QueryDict, outputs: Outputs, program: str, query: QueryDict) -> None:
        self.outputs, self.columns = outputs, outputs.file.fields[:MOST_MAPPED]
        super().__init__(data)
        ids = [(str(place), storable(column)[:60]) for place, column in enumerate(self.columns)]
        self.fields["id"] = forms.ChoiceField(
            label="Field with the case's id",
            choices=[("", "Choose…"), *ids, (IN_ORDER, "None: the rows are in the cases' order")],
            error_messages={"required": "Say which field names each row's case."},
        )
        self.fields["repeat"] = forms.ChoiceField(
            label="Field that tells a case's repeats apart",
            choices=[("", "None: one row for each case"), *ids],
            required=False,
        )
        keys = {"id": "id", "repeat": "repeat"}
        for place, column in enumerate(self.columns):
            shown = storable(column)[:80]
            use, name = forms.BooleanField(required=False), forms.CharField(required=False)
            use.widget.attrs["aria-label"] = f"{shown} is an output"
            name.widget.attrs["aria-label"] = f"Program's name for {shown}"
            self.fields |= {f"use_{place}": use, f"program_{place}": name}
            keys |= {f"use_{place}": f"use.{column}", f"program_{place}": f"program.{column}"}
        proposed = self._proposed(program)
        first = {field: keep(self.fields[field], key, proposed[field], query) for field, key in keys.items()}
        self.data = data or first

    def _proposed(self, program: str) -> dict[str, Any]:
        id = self.outputs.guess_id()
        guessed = self.outputs.guess_columns(id)
        keys = {"id": id, "repeat": self.outputs.guess_repeat(id)}
        proposed: dict[str, Any] = {
            part: str(self.columns.index(field)) if field in self.columns else "" for part, field in keys.items()
        }
        for place, column in enumerate(self.columns):
            alone = guessed == [column]
            name = program if alone and program else self.outputs.name_for(column, alone=alone)
            proposed |= {f"use_{place}": column in guessed, f"program_{place}": name}
        return proposed

    def rows(self) -> list[dict[str, Any]]:
        first = self.outputs.file.rows[:SAMPLES]
        return [
            {
                "column": column,
                "use": self[f"use_{place}"],
                "program": self[f"program_{place}"],
                "samples": (samples := [row.values.get(column, "") for row in first]),
                "inner": inner_choices(column, samples, self.outputs.layout),
            }
            for place, column in enumerate(self.columns)
        ]

    def plan(self) -> OutputsPlan:
        chosen = self.cleaned_data
        id = None if chosen["id"] == IN_ORDER else self.columns[int(chosen["id"])]
        repeat = self.columns[int(chosen["repeat"])] if chosen["repeat"] else None
        programs: dict[str, list[str]] = {}
        for place, column in enumerate(self.columns):
            if chosen[f"use_{place}"] and column not in (id, repeat):
                programs.setdefault(chosen[f"program_{place}"], []).append(column)
        return self.outputs.plan(id, programs, repeat)


def choose_file(request: HttpRequest, name: str) -> HttpResponse:
    version = find_version(name, query_int(request, "version"))
    form = FileForm(request.POST, request.FILES) if request.method == "POST" else FileForm()
    if form.is_valid():
        file = form.cleaned_data["file"]
        upload = keep_upload(file.name, file.chunks())
        try:
            Outputs(upload.path, upload.file_name, version)
        except Refused as refusal:
            if refusal.field not in OPTIONS:
                upload.discard()
                form.add_error("file", str(refusal))
        if not form.errors:
            return go(request, reverse("dataset_outputs_match", args=[name, upload.token], query=request.GET))
    context = {"form": form, "version": version, "program": query_text(request, "program")}
    return render(request, "datasets/outputs.html", context)


def match_file(request: HttpRequest, name: str, token: str) -> HttpResponse:
    """HTMX asks for what would match as the form changes. Only a submitted form stores."""
    version, upload = find_version(name, query_int(request, "version")), find_upload(token)
    if "discard" in request.POST:
        upload.discard()
        return go(request, reverse("dataset_outputs", args=[name], query=other_parameters(request)))
    try:
        outputs = Outputs(upload.path, upload.file_name, version, layout_of(request))
    except Refused as refusal:
        return unread(request, upload, refusal)
    form, plan = MatchForm(request.POST, outputs, query_text(request, "program"), request.GET), None
    if form.is_valid():
        with errors_into(form):
            plan = form.plan()
            if request.POST and not is_htmx(request):
                added = outputs.add(plan)
                upload.discard()
                return _show_added(request, added)
    context = {"form": form, "plan": plan, "version": version, "file_name": upload.file_name, "token": token}
    return render(request, "datasets/outputs_match.html", context | {"layout": layout_context(request, upload)})


def _show_added(request: HttpRequest, added: AddedOutputs) -> HttpResponse:
    first = next((each for each in added.programs if each.version != each.previous_version), added.programs[0])
    query = {"version": added.version, "program": first.name} | ({"split": first.split} if first.split else {})
    response = go(request, reverse("dataset", args=[added.dataset], query=query), " ".join(added.sentences))
    if added.warnings:
        messages.warning(request, storable("\n".join(added.warnings)))
    return response
