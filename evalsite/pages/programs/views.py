"""The list of programs, and one program's page, where it can be run once."""

import json

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.http import require_safe

from evalsite.pages.fields import Lines
from evalsite.pages.query import paginate, query_choice, query_int
from evalsite.pages.responses import errors_into, go
from gauges.core.config import ModelSettings
from gauges.core.config_file import to_toml
from gauges.core.errors import NotFound
from gauges.core.jsontext import JSON, loads, storable
from gauges.core.template import placeholders
from runs.actions.sync import require_sync
from runs.live.calls import run_live
from runs.models import Program, ProgramVersion, Run
from runs.programs.versions import find_program
from runs.results.arrays.snapshot import Snapshot
from runs.results.evaluations import listed_evaluations
from runs.results.programs import changed_texts, scores_by_version
from runs.results.run_search import RunFilter, list_runs, run_counts
from runs.results.scopes import RunScope

VERSIONS_IN_A_PAGE, RECENT, LONGEST_EXAMPLE = 5, 5, 4000


@require_safe
def programs(request: HttpRequest) -> HttpResponse:
    show = query_choice(request, "show", ["archived"])
    shown = Program.objects.filter(archived=bool(show)).select_related("current").order_by("name")
    page = paginate(request, shown.count())
    rows = {each.pk: {"program": each, "live": 0, "regen": 0} for each in shown[page.rows]}
    counts = run_counts(Snapshot())
    for version, program_id in ProgramVersion.objects.filter(program__in=list(rows)).values_list("id", "program"):
        for provenance, count in zip(("live", "regen"), counts.get(version, (0, 0)), strict=True):
            rows[program_id][provenance] += count
    archived = Program.objects.filter(archived=True).count()
    context = {"rows": list(rows.values()), "page": page, "show": show, "archived": archived}
    return render(request, "programs/list.html", context)


def program(request: HttpRequest, name: str) -> HttpResponse:
    shown = find_program(name)
    form = RunForm(request.POST or None, initial={"input": lambda: _example_input(shown)})
    if form.is_valid():
        with errors_into(form):
            require_sync()
            return go(request, reverse("run", args=[run_live(program=name, **form.cleaned_data).pk]))
    stored = shown.versions.order_by("-number")
    number = query_int(request, "version")
    if (
        version := (shown.current or stored.first()) if number is None else stored.filter(number=number).first()
    ) is None:
        raise NotFound(f"Program {name} has no version {number}.")
    before = stored.filter(number__range=(1, version.number - 1)).first()
    page = paginate(request, stored.count(), VERSIONS_IN_A_PAGE)
    versions = list(stored[page.rows])
    declaration = shown.declaration if version == shown.current else version.declaration
    context = {
        "program": shown,
        "form": form,
        "page": page,
        "versions": versions,
        "version": version,
        "before": before,
        "changes": changed_texts(name, before, version) if before else [],
        "scores": scores_by_version(shown, versions),
        "toml": to_toml(("programs", name), declaration) if declaration else "",
        "settings": [(key, declaration[key]) for key in ModelSettings.model_fields if key in declaration],
        "files": sorted(version.files),
        "evaluations": listed_evaluations().filter(program_version__program=shown)[:RECENT],
    }
    return render(request, "programs/program.html", context)


def _example_input(shown: Program) -> str:
    """The latest run's input, or else the fields that the prompt names."""
    ids = list_runs(Snapshot(), RunFilter(RunScope.of_program(shown.name))).ids
    example: JSON = None
    if len(ids):
        given, case = Run.objects.values_list("given", "case__input").get(pk=int(ids[0]))
        example = given["input"] if given else case
    if not isinstance(example, dict):
        paths = placeholders((shown.declaration or {}).get("prompt", ""))
        example = {path.split(".")[1]: "" for path in paths if "." in path}
    if len(text := json.dumps(example, ensure_ascii=False, indent=2)) > LONGEST_EXAMPLE:
        text = json.dumps(dict.fromkeys(list(example)[:20], ""), ensure_ascii=False, indent=2)
    return storable(text)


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
