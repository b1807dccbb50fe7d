"""How an uploaded file is read. The choices are in the address, so each one has its own preview."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any
from urllib.parse import urlencode

from django import forms
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import render

from evalsite.pages.datasets.choices import kept_choices
from evalsite.pages.query import query_text
from gauges.core.errors import Refused
from gauges.core.jsontext import JSON, storable
from gauges.core.tables.inner import inner_paths
from gauges.core.tables.layout import Layout, stated_layout
from gauges.core.tables.survey import INNER_DEPTH, text_beyond_ascii
from runs.actions.uploads import Upload

OPTIONS = ("encoding", "columns", "rows", "inner", "where")
MOST_INNER = 60
ENCODINGS = {
    "": "Unicode (UTF-8 or UTF-16)",
    "windows-1252": "Western (Windows-1252)",
    "windows-1250": "Central European (Windows-1250)",
    "windows-1251": "Cyrillic (Windows-1251)",
    "windows-1253": "Greek (Windows-1253)",
    "windows-1254": "Turkish (Windows-1254)",
    "windows-1255": "Hebrew (Windows-1255)",
    "windows-1256": "Arabic (Windows-1256)",
    "windows-1257": "Baltic (Windows-1257)",
    "windows-1258": "Vietnamese (Windows-1258)",
    "cp874": "Thai (Windows-874)",
    "cp932": "Japanese (Shift JIS)",
    "gb18030": "Simplified Chinese (GB 18030)",
    "cp950": "Traditional Chinese (Big5)",
    "cp949": "Korean (Windows-949)",
    "mac-roman": "Western (Mac Roman)",
}


class LayoutForm(forms.Form):
    encoding = forms.CharField(required=False, help_text="Excel's plain CSV is in the code page of its language.")
    columns = forms.CharField(required=False, help_text="If there is no header: question,a,b,answer")
    rows = forms.CharField(required=False, help_text="If they are nested: data.paragraphs.qas")
    inner = forms.CharField(label="Fields within objects", required=False, help_text="By path: task.question,task.gold")
    where = forms.CharField(label="Only rows where", required=False, help_text="For one of several programs: model=a")

    def __init__(self, chosen: dict[str, str]) -> None:
        super().__init__(initial=chosen, auto_id="layout_%s")
        choices = ENCODINGS | {chosen["encoding"]: ENCODINGS.get(chosen["encoding"], chosen["encoding"])}
        self.fields["encoding"].widget = forms.Select({"data-submit": True}, choices=list(choices.items()))


def _chosen(request: HttpRequest) -> dict[str, str]:
    return {option: storable(request.GET.get(option, "")).strip() for option in OPTIONS}


def layout_of(request: HttpRequest) -> Layout:
    chosen = _chosen(request)
    layout = stated_layout(chosen["rows"], [chosen["columns"]], chosen["encoding"], [chosen["where"]])
    return layout.naming([], map(str.strip, chosen["inner"].split(",")))


def inner_choices(column: str, samples: Sequence[JSON], layout: Layout) -> list[tuple[str, str]]:
    """Each path within a column of objects, with the value of `inner` that makes it a field too."""
    paths = dict.fromkeys(path for sample in samples for path in inner_paths({column: sample}, INNER_DEPTH))
    usable = [path for path in paths if path != column and "," not in path and path == storable(path)]
    return [(path, ",".join([*layout.moved, path])) for path in usable[:MOST_INNER]]


def other_parameters(request: HttpRequest) -> dict[str, str]:
    return {name: text for name in ("name", "program", "version") if (text := query_text(request, name))}


def layout_context(request: HttpRequest, upload: Upload) -> dict[str, Any]:
    chosen, sample = _chosen(request), ""
    if chosen["encoding"]:
        with suppress(Refused):
            sample = text_beyond_ascii(upload.path, upload.file_name, layout_of(request))
    given = QueryDict(urlencode({option: text for option, text in chosen.items() if text}))
    is_set = any(option != "inner" for option in given)  # Inner fields show in the table, so they need no open fold.
    kept = other_parameters(request) | kept_choices(request.GET)
    return {"form": LayoutForm(chosen), "given": given, "is_set": is_set, "kept": kept, "sample": sample}


def unread(request: HttpRequest, upload: Upload, refusal: Refused) -> HttpResponse:
    context = {"file_name": upload.file_name, "problem": refusal, "layout": layout_context(request, upload)}
    return render(request, "datasets/unread.html", context)
