"""How an uploaded file is read. The choices are in the address, so each one has its own preview."""

from contextlib import suppress
from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from evalsite.pages.query import query_text
from gauges.core.errors import Refused
from gauges.core.jsontext import storable
from gauges.core.tables.layout import Layout, stated_layout
from gauges.core.tables.survey import text_beyond_ascii
from runs.actions.uploads import Upload

OPTIONS = ("encoding", "columns", "rows")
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

    def __init__(self, chosen: dict[str, str]) -> None:
        super().__init__(initial=chosen, auto_id="layout_%s")
        choices = ENCODINGS | {chosen["encoding"]: ENCODINGS.get(chosen["encoding"], chosen["encoding"])}
        self.fields["encoding"].widget = forms.Select({"data-submit": True}, choices=list(choices.items()))


def _chosen(request: HttpRequest) -> dict[str, str]:
    return {option: storable(request.GET.get(option, "")).strip() for option in OPTIONS}


def layout_of(request: HttpRequest) -> Layout:
    chosen = _chosen(request)
    return stated_layout(chosen["rows"], [chosen["columns"]], chosen["encoding"])


def other_parameters(request: HttpRequest) -> dict[str, str]:
    return {name: text for name in ("name", "program", "version") if (text := query_text(request, name))}


def layout_context(request: HttpRequest, upload: Upload) -> dict[str, Any]:
    chosen, sample = _chosen(request), ""
    if chosen["encoding"]:
        with suppress(Refused):
            sample = text_beyond_ascii(upload.path, upload.file_name, layout_of(request))
    kept = other_parameters(request)
    return {"form": LayoutForm(chosen), "is_set": any(chosen.values()), "kept": kept, "sample": sample}


def unread(request: HttpRequest, upload: Upload, refusal: Refused) -> HttpResponse:
    context = {"file_name": upload.file_name, "problem": refusal, "layout": layout_context(request, upload)}
    return render(request, "datasets/unread.html", context)
