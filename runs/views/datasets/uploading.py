"""Uploading a file: choose it, then check what each field is for."""

import re

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse

from gauges.core.errors import Refused
from gauges.core.tables.mapping import preview
from gauges.core.typed import NAME_PATTERN
from gauges.pages import errors_into, go, query_text
from runs.datasets.recording import import_with_outputs
from runs.datasets.uploads import Upload, find_upload, keep_upload
from runs.views.datasets.forms import FileForm, MappingForm

SAMPLES = 3


def choose_file(request: HttpRequest) -> HttpResponse:
    form = FileForm(request.POST, request.FILES) if request.method == "POST" else FileForm()
    if form.is_valid():
        file = form.cleaned_data["file"]
        upload = keep_upload(file.name, file.chunks())
        try:
            preview(upload.path, upload.file_name)
        except Refused as refusal:
            upload.discard()
            form.add_error("file", str(refusal))
        else:
            return go(request, reverse("dataset_mapping", args=[upload.token], query=request.GET))
    name = query_text(request, "name")
    # Any link can set the name, and the command is there to be pasted into a shell.
    command = f"evalsite import cases.csv --name {name if re.fullmatch(NAME_PATTERN, name) else 'cases'}"
    return render(request, "runs/datasets/upload.html", {"form": form, "name": name, "command": command})


def map_fields(request: HttpRequest, token: str) -> HttpResponse:
    upload = find_upload(token)
    if "discard" in request.POST:
        upload.discard()
        return go(request, reverse("dataset_new", query=request.GET))
    seen = preview(upload.path, upload.file_name, SAMPLES)
    form = MappingForm(request.POST or None, seen=seen, file_name=upload.file_name, name=query_text(request, "name"))
    if form.is_valid():
        with errors_into(form):
            return _import(request, upload, form)
    return render(request, "runs/datasets/mapping.html", {"form": form, "file_name": upload.file_name})


def _import(request: HttpRequest, upload: Upload, form: MappingForm) -> HttpResponse:
    name, mapping, programs = form.cleaned_data["name"], form.mapping(), form.programs()
    imported = import_with_outputs(
        upload.path, name=name, mapping=mapping, file_name=upload.file_name, outputs=programs
    )
    upload.discard()
    replayed = f" Its outputs are replayed by {', '.join(programs)}." if programs else ""
    query = {"program": next(iter(programs))} if programs else {}
    return go(request, reverse("dataset", args=[name], query=query), imported.sentence + replayed)
