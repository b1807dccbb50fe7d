"""The list of programs, and one program's page, where it can be run once."""

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.http import require_safe

from evalsite.pages.fields import Lines
from evalsite.pages.query import paginate, query_choice, query_int
from evalsite.pages.responses import errors_into, go
from gauges.core.config import ModelSettings
from gauges.core.config_file import program_toml
from gauges.core.jsontext import JSON, loads
from runs.actions.runs import run_live
from runs.results.evaluations import list_evaluations
from runs.results.programs import (
    changed_texts,
    declared_before,
    example_input,
    file_texts,
    find_program,
    find_program_version,
    list_program_versions,
    list_programs,
    program_standings,
    run_counts,
    scores_by_version,
)

VERSIONS_IN_A_PAGE, RECENT = 5, 5


class RunForm(forms.Form):
    input = Lines(9, help_text="A JSON object with a key for each field.")
    reference = Lines(
        2, required=False, help_text="Optional JSON. Gauges that need a reference skip a run without one."
    )
    scenario = forms.CharField(required=False, help_text="Optional. Labels are looked up by it.")

    def clean_input(self) -> JSON:
        return self._parsed("input")

    def clean_reference(self) -> JSON:
        return self._parsed("reference")

    def _parsed(self, name: str) -> JSON:
        try:
            return loads(text) if (text := self.cleaned_data[name]) else None
        except ValueError as fault:
            advice = ' Replace the curly quotes with straight ones (").' if "“" in text else ""
            raise forms.ValidationError(f"This is not JSON: {fault}.{advice}") from None


@require_safe
def programs(request: HttpRequest) -> HttpResponse:
    show = query_choice(request, "show", ["archived"])
    page = paginate(request, list_programs(archived=bool(show)))
    context = {
        "rows": list(zip(page, run_counts(page), strict=True)),
        "page": page,
        "show": show,
        "archived": len(list_programs(archived=True)),
    }
    return render(request, "programs/list.html", context)


def program(request: HttpRequest, name: str) -> HttpResponse:
    shown = find_program(name)
    form = RunForm(request.POST or None, initial={"input": lambda: example_input(shown)})
    if form.is_valid():
        with errors_into(form):
            return go(request, reverse("run", args=[run_live(program=name, **form.cleaned_data).pk]))
    version = find_program_version(shown, query_int(request, "version"))
    before, page = declared_before(version), paginate(request, list_program_versions(shown), VERSIONS_IN_A_PAGE)
    declaration = (shown.declaration if version == shown.current else version.declaration) or {}
    context = {
        "program": shown,
        "form": form,
        "page": page,
        "version": version,
        "before": before,
        "changes": changed_texts(name, before, version) if before else [],
        "standings": program_standings(shown),
        "scores": scores_by_version(shown, page),
        "toml": program_toml(name, declaration) if declaration else "",
        "settings": [(key, declaration[key]) for key in ModelSettings.model_fields if key in declaration],
        "is_callable": shown.current and shown.current.kind == "callable",
        "known": file_texts(version, list(version.files)) if version.kind == "callable" else {},
        "files": sorted(version.files),
        "evaluations": list_evaluations(program=name)[:RECENT],
    }
    return render(request, "programs/program.html", context)
