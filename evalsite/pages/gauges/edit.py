"""The gauge form: its text as you type, Try it, and saving."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse

from evalsite.pages.gauges.form import GaugeForm
from evalsite.pages.gauges.form_values import values_of
from evalsite.pages.gauges.judge_fields import JUDGE_KINDS, UNNAMED
from evalsite.pages.gauges.text_form import GaugeTextForm
from evalsite.pages.gauges.trial_form import SubjectForm
from evalsite.pages.query import query_text
from evalsite.pages.responses import go, is_htmx, problems_in
from gauges.core.config import Config
from gauges.core.config_file import load_config, to_toml
from gauges.core.errors import Refused, Unavailable
from gauges.core.judges import KINDS
from gauges.core.record import Record
from runs.actions.common_checks import Proposal
from runs.actions.gauges import require_editable, saving_outcome
from runs.actions.trials import try_gauge
from runs.results.gauges import find_gauge
from runs.results.paths import datasets_by_field, known_paths, recorded_in
from runs.results.programs import list_programs

if TYPE_CHECKING:
    from gauges.models import Gauge


Form = GaugeForm | GaugeTextForm


def gauge_new(request: HttpRequest) -> HttpResponse:
    return _page(request, None)


def gauge_edit(request: HttpRequest, name: str) -> HttpResponse:
    require_editable(gauge := find_gauge(name))
    return _page(request, gauge)


def offered_paths(request: HttpRequest) -> HttpResponse:
    """For the metric form, which fetches them after it has loaded."""
    context = {"paths": known_paths(), "models": _models(load_config(settings.WORKSPACE))}
    return render(request, "gauges/offered_paths.html", context)


def _models(config: Config) -> list[str]:
    return [f"{name}/{model}" for name, provider in config.providers.items() for model in provider.prices]


def _page(request: HttpRequest, edited: Gauge | None) -> HttpResponse:
    config, data = load_config(settings.WORKSPACE), request.POST or None
    dataset, program = query_text(request, "dataset"), query_text(request, "program")
    form, action = _form(request, config, edited), request.POST.get("action", "save")
    context: dict[str, Any] = {"form": form, "edited": edited}
    if isinstance(form, GaugeForm):
        # A gauge can be tried before it has a name, so its preview must say by then whether that is paid.
        form.needs_name = action not in ("preview", "try")
    if data and action == "preview":
        form.full_clean()
        return render(request, "gauges/form_preview.html", context | _preview(form))
    subject = SubjectForm(data if action == "try" else None, dataset=dataset, program=program)
    if data and action == "try":
        return render(request, "gauges/form_trial.html", context | _trial(form, subject))
    if data and form.is_valid():
        try:
            return _save(request, form.proposal, edited)
        except Refused as refusal:
            form.refuse(refusal)
    context |= _preview(form if data else _as_if_sent(request, form, config))
    context |= {"subject": subject, "paths": known_paths(dataset, program), "offers": JUDGE_KINDS}
    context |= {"models": _models(config), "judged_kinds": KINDS}
    return render(request, "gauges/form_fields.html" if is_htmx(request) else "gauges/form.html", context)


def _form(request: HttpRequest, config: Config, edited: Gauge | None, values: Any = None) -> Form:
    data = request.POST or values
    if edited:
        initial = values_of(edited, config)
    elif copied := query_text(request, "from"):
        initial = values_of(find_gauge(copied), config) | {"name": f"{copied}_copy"}
    else:
        initial = _defaults(request)
    if request.GET.get("as") == "text":
        return GaugeTextForm(data, edited=edited, initial=initial)
    programs = [program.name for program in list_programs()]
    return GaugeForm(data, request.FILES or None, config=config, programs=programs, edited=edited, initial=initial)


def _defaults(request: HttpRequest) -> dict[str, Any]:
    """A gauge is for all programs, unless that would put it in the way of other datasets' evaluations."""
    if metric := query_text(request, "metric"):
        return {"kind": "metric", "metric": metric}
    dataset, program = query_text(request, "dataset"), query_text(request, "program")
    if not (references := known_paths(dataset, program).references):
        return {}
    narrowed = program and datasets_by_field(references[0])[1]
    return {"reference": references[0], "programs": sorted({program, *recorded_in(dataset)}) if narrowed else []}


def _as_if_sent(request: HttpRequest, blank: Form, config: Config) -> Form:
    """The text beside a fresh form is what its first values would declare."""
    form = _form(request, config, blank.edited, {field.name: field.value() for field in blank})
    form.full_clean()
    return form


def _preview(form: Form) -> dict[str, Any]:
    """A field that is merely empty so far is no problem yet."""
    proposal, check = form.proposal, form.proposal.check
    is_named = form.edited or proposal.spec.name != UNNAMED
    faults = [error for errors in form.errors.as_data().values() for error in errors if error.code != "missing"]
    return {
        "proposal": proposal,
        "check_toml": check and to_toml(("metrics", check.judge.name, check.judge.version), check.definition),
        "problems": problems_in(faults),
        "model": form.draft and form.draft.frozen.model,
        "outcome": saving_outcome(form.draft) if form.draft and is_named else "",
        "misfits": _misfits(form),
    }


def _misfits(form: Form) -> list[str]:
    """An evaluation is refused if one of its gauges reads a field that the dataset lacks."""
    notes = []
    for path in form.draft.frozen.paths if form.draft else ():
        having, lacking = datasets_by_field(path)
        if lacking and not having:
            notes.append(f"No dataset has {path}.")
        elif lacking and not form.proposal.spec.programs:
            notes.append(
                f"{path} is missing from {', '.join(lacking[:5])}, so this gauge cannot judge evaluations there. "
                "Under Programs, tick those that it is for."
            )
    return notes


def _trial(form: Form, chosen: SubjectForm) -> dict[str, Any]:
    if not form.is_valid():
        return {"problems": problems_in(error for errors in form.errors.as_data().values() for error in errors)}
    proposal = form.proposal
    try:
        subject = chosen.subject(proposal.spec.programs)
        judgment = try_gauge(proposal.spec, subject, proposal.uploads, proposal.metric)
    except (Refused, Unavailable) as refusal:
        return {"problems": [refusal]}
    run, record = (None, subject) if isinstance(subject, Record) else (subject, subject.record())
    inputs = {"inputs": judgment.evidence.get("inputs", {})}
    return {"judgment": judgment, "run": run, "record": record.to_json() | inputs}


def _save(request: HttpRequest, proposal: Proposal, edited: Gauge | None) -> HttpResponse:
    gauge = proposal.declare()
    if edited is None:
        news = "is declared"
    elif edited.current_id == gauge.current_id:
        news = f"is saved. It keeps version {gauge.version.number} and its evidence"
    else:
        news = f"is now at version {gauge.version.number}"
    onward = {f"next_{key}": value for key in ("dataset", "program") if (value := query_text(request, key))}
    return go(request, reverse("gauge", args=[gauge.name], query=onward), f"Gauge {gauge.name} {news}.")
