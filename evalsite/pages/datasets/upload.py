"""Uploading a file: choose it, then check what each field is for."""

import re
from contextlib import suppress
from dataclasses import replace
from pathlib import PurePath
from typing import TYPE_CHECKING, Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import render
from django.urls import reverse

from evalsite.pages.datasets.choices import keep
from evalsite.pages.datasets.layout import OPTIONS, inner_choices, layout_context, layout_of, other_parameters, unread
from evalsite.pages.query import query_text
from evalsite.pages.responses import errors_into, go, is_htmx, problems_in
from gauges.core.errors import Refused
from gauges.core.jsontext import storable
from gauges.core.tables.layout import Layout
from gauges.core.tables.mapping import FieldMapping, choose_mapping, preview
from gauges.core.tables.reader import SUFFIXES
from gauges.core.tables.survey import SAMPLE_ROWS, Survey
from gauges.core.typed import NAME_PATTERN
from gauges.core.wording import listing, quoted
from runs.actions.column_roles import ROLES, guess_inner, guess_roles, program_name_for, role_warnings
from runs.actions.datasets import StoredContent, add_output, dataset_named, fresh_program, import_with_outputs
from runs.actions.field_names import name_from
from runs.actions.resemblance import resemblance
from runs.actions.uploads import Upload, find_upload, keep_upload

if TYPE_CHECKING:
    from runs.models import DatasetVersion

MOST_MAPPED = 300
SAMPLES, MOST_OFFERED = 3, 5


class FileForm(forms.Form):
    file = forms.FileField(
        help_text="CSV, TSV, JSON, JSON Lines, YAML, xlsx or Parquet, gzipped or not. Choose one, or drop it here.",
        widget=forms.FileInput({"accept": ",".join(SUFFIXES), "data-submit": True}),
    )


class MappingForm(forms.Form):
    """Fields are named by their column's position, since a column's name may be any text."""

    name = forms.CharField(label="Dataset name", help_text="A name that is in use gets a new version.")

    def __init__(self, data: Any, *, survey: Survey, layout: Layout, name: str, query: QueryDict) -> None:
        super().__init__(data)
        self.guessed_for, self.initial["name"] = name, keep(self.fields["name"], "name", name, query)
        self.survey, self.layout, self.seen = survey, layout, survey.first(SAMPLES)
        self.columns = self.seen.fields[:MOST_MAPPED]
        roles = guess_roles(survey, _earlier(name))
        for place, column in enumerate(self.columns):
            role = forms.ChoiceField(choices=list(ROLES.items()))
            role.initial = keep(role, f"role.{column}", roles[column], query)
            role.widget.attrs["aria-label"] = f"Role of {storable(column)[:80]}"
            program = forms.CharField(required=False)
            guess = name_from(column, "")
            if roles[column] == "output":
                guess = program_name_for(column, name, has_repeats="repeat" in roles.values())
            program.initial = keep(program, f"program.{column}", guess, query)
            self.fields |= {f"role_{place}": role, f"program_{place}": program}

    def rows(self) -> list[dict[str, Any]]:
        return [
            {
                "column": column,
                "role": self[f"role_{place}"],
                "program": self[f"program_{place}"],
                "samples": (samples := [row.get(column, "") for row in self.seen.rows]),
                "inner": inner_choices(column, samples, self.layout),
            }
            for place, column in enumerate(self.columns)
        ]

    def roles(self) -> dict[str, str]:
        return {column: self[f"role_{place}"].value() for place, column in enumerate(self.columns)}

    def folds(self) -> bool:
        """Whether the field that seems to be the repeat is marked so."""
        return self.roles().get(self.survey.repeat or "") == "repeat"

    def doubts(self) -> list[str]:
        roles, repeat = self.roles(), self.survey.repeat
        found = role_warnings(self.survey.seen, roles)
        if repeat and "repeat" not in roles.values() and roles.get(repeat) != "input":
            found.append(f"{self.survey.unfolded} If {quoted(repeat)} tells repeats apart, give it the role Repeat.")
        return found

    def having(self, role: str) -> list[str]:
        return [column for place, column in enumerate(self.columns) if self.cleaned_data[f"role_{place}"] == role]

    def mapping(self) -> FieldMapping:
        for role in ("id", "split", "repeat"):
            if len(columns := self.having(role)) > 1:
                raise Refused(f"Only one field can be the {role}, but {listing(columns)} are marked so.")
        if not self.having("input"):
            raise Refused("Mark at least one field as the input. It is all that a program sees.")
        id, split = (next(iter(self.having(role)), "") for role in ("id", "split"))
        inputs, references = self.having("input"), self.having("reference")
        mapping = choose_mapping(self.seen.fields, id=id, split=split, input=inputs, reference=references)
        repeat, facts = next(iter(self.having("repeat")), None), tuple(self.having("fact"))
        if facts and not repeat:
            raise Refused("Only a file with repeats gives facts. Mark the field that tells them apart as the repeat.")
        if repeat and not self.having("output"):
            raise Refused("Mark the field that holds each repeat's output.")
        return replace(mapping, repeat=repeat, facts=facts or None)

    def programs(self) -> dict[str, str]:
        """The column that each recorded program replays."""
        found: dict[str, str] = {}
        for column in self.having("output"):
            field = f"program_{self.columns.index(column)}"
            folded_into = self.cleaned_data["name"] if self.having("repeat") else ""
            add_output(found, self.cleaned_data[field], column, field=field, folded_into=folded_into)
        return found


def _dataset_name(request: HttpRequest, upload: Upload) -> str:
    return query_text(request, "name") or name_from(PurePath(upload.file_name.removesuffix(".gz")).stem, "cases")


def _earlier(name: str) -> "DatasetVersion | None":
    with suppress(Refused):
        if dataset := dataset_named(name):
            return dataset.current
    return None


def choose_file(request: HttpRequest) -> HttpResponse:
    form = FileForm(request.POST, request.FILES) if request.method == "POST" else FileForm()
    if form.is_valid():
        file = form.cleaned_data["file"]
        upload = keep_upload(file.name, file.chunks())
        try:
            seen = preview(upload.path, upload.file_name, SAMPLE_ROWS)
        except Refused as refusal:
            if refusal.field in OPTIONS:
                return go(request, reverse("dataset_mapping", args=[upload.token], query=request.GET))
            upload.discard()
            form.add_error("file", str(refusal))
        else:
            if meant := resemblance(upload.path, upload.file_name, query_text(request, "name")).meant:
                return go(request, reverse("dataset_outputs_match", args=[meant, upload.token], query=request.GET))
            query = request.GET.copy()
            if inner := guess_inner(seen, _earlier(_dataset_name(request, upload))):
                query["inner"] = storable(",".join(inner))
            return go(request, reverse("dataset_mapping", args=[upload.token], query=query))
    name = query_text(request, "name")
    # Any link can set the name, and the command is there to be pasted into a shell.
    command = f"evalsite import cases.csv --name {name if re.fullmatch(NAME_PATTERN, name) else 'cases'}"
    return render(request, "datasets/upload.html", {"form": form, "name": name, "command": command})


def map_fields(request: HttpRequest, token: str) -> HttpResponse:
    upload = find_upload(token)
    if "discard" in request.POST:
        upload.discard()
        return go(request, reverse("dataset_new", query=other_parameters(request)))
    if is_htmx(request) and "guessed_for" in request.GET:
        target = _target(query_text(request, "name"), query_text(request, "guessed_for"))
        return render(request, "datasets/target.html", {"target": target})
    try:
        layout = layout_of(request)
        survey = Survey.of(upload.path, upload.file_name, layout)
    except Refused as refusal:
        return unread(request, upload, refusal)
    name = _dataset_name(request, upload)
    form = MappingForm(request.POST or None, survey=survey, layout=layout, name=name, query=request.GET)
    context: dict[str, Any] = {"form": form, "file_name": upload.file_name, "token": token}
    if form.is_valid():
        with errors_into(form):
            try:
                return _import(request, upload, form)
            except StoredContent as old:
                context["old"] = old
    context["answered"] = resemblance(upload.path, upload.file_name, layout=layout).datasets[:MOST_OFFERED]
    context["layout"] = layout_context(request, upload)
    context["warnings"] = [*survey.remarks.warnings.values(), *form.doubts()]
    context["needs_layout"] = "header" in survey.remarks.warnings or any(
        getattr(problem, "field", None) in OPTIONS for problem in problems_in(form.non_field_errors().as_data())
    )
    context["target"] = _target(storable(form["name"].value() or "").strip(), name)
    return render(request, "datasets/mapping.html", context)


def _target(name: str, guessed_for: str) -> dict[str, Any]:
    """What an import under this name would do. `guessed_for` is the name for which the roles were guessed."""
    try:
        return {"name": name, "existing": dataset_named(name), "guessed_for": guessed_for}
    except Refused as refusal:
        return {"problem": refusal}


def _import(request: HttpRequest, upload: Upload, form: MappingForm) -> HttpResponse:
    name, mapping, programs = form.cleaned_data["name"], form.mapping(), form.programs()
    agreed = request.POST.get("go_back") == name
    imported = import_with_outputs(
        upload.path,
        name=name,
        mapping=mapping,
        file_name=upload.file_name,
        outputs=programs,
        layout=form.layout,
        may_go_back=agreed,
        doubts=form.doubts(),
    )
    upload.discard()
    replayed = [f"Its outputs are replayed by {', '.join(programs)}."] if programs else []
    said = [imported.sentence, *(imported.notes or replayed)]
    query = {"program": fresh} if (fresh := fresh_program(imported, programs)) else {}
    response = go(request, reverse("dataset", args=[name], query=query), storable(" ".join(said)))
    for warning in imported.warnings:
        messages.warning(request, storable(warning))
    return response
