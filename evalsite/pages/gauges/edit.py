"""The gauge form's page: its text as you type, Try it, and saving."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from django.conf import settings
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.template.loader import render_to_string
from django.urls import reverse
from django_htmx.http import replace_url

from evalsite.pages.gauges.editor import Editor, Form
from evalsite.pages.gauges.goals import CORRECT, GOALS, likely_fields
from evalsite.pages.gauges.judge_fields import TEMPLATE_KINDS
from evalsite.pages.gauges.preview import preview
from evalsite.pages.gauges.trial_form import SubjectForm
from evalsite.pages.query import query_text, query_with
from evalsite.pages.responses import go, is_htmx, problems_in
from evalsite.pages.unseen_paths import are_meant, unseen_in
from gauges.core.config import Config
from gauges.core.config_file import load_config
from gauges.core.errors import Refused, Unavailable
from gauges.core.gauge import ViaMetric
from gauges.core.judges import KINDS
from gauges.core.passing import passed_alone
from gauges.core.record import Record
from runs.actions.gauges import Outdated, SavedGauge, changes_to, require_editable, stamp_of
from runs.actions.trials import try_gauge
from runs.results.fitting import dataset_of, reusable_gauges
from runs.results.gauges import find_gauge
from runs.results.paths import known_paths

if TYPE_CHECKING:
    from gauges.models import Gauge


# A message travels in a cookie, which has room for few links.
MOST_LINKED = 5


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
    editor, action = Editor(request, edited), request.POST.get("action", "save") if request.POST else "open"
    form = editor.form
    if action == "preview":
        return render(request, "gauges/form_preview.html", {"form": form, "edited": edited} | preview(form))
    dataset = editor.dataset or next(iter(editor.initial["datasets"]), "")
    subject = SubjectForm(request.POST if action == "try" else None, dataset=dataset, program=editor.program)
    if action == "try":
        return render(request, "gauges/form_trial.html", _trial(form, subject))
    context: dict[str, Any] = {}
    if action == "save" and form.is_valid():
        check, seen = form.proposal.check, request.POST.getlist("seen")
        unseen = unseen_in(check.definition) if check and not check.is_stored else []
        try:
            if are_meant(request, unseen):
                return _onward(request, form.proposal.save(seen if edited and seen else None), edited)
            context["unseen"] = unseen
        except Outdated as outdated:
            changes = changes_to(outdated.gauge, form.proposal.spec, form.proposal.uploads)
            context["newer"] = {"gauge": outdated.gauge, "stamp": stamp_of(outdated.gauge), "changes": changes}
        except Refused as refusal:
            form.refuse(refusal)
    context |= preview(form)
    if action == "text":
        editor.show_text()
    elif action == "fields":
        editor.show_fields()
    elif action == "open":
        editor.hold_errors()
    context |= _shown(request, editor) | {"subject": subject}
    if not is_htmx(request):
        return render(request, "gauges/form.html", context)
    query = query_with(request, **{"as": "text" if context["as_text"] else None})
    return replace_url(render(request, "gauges/form_fields.html", context), request.path + query.removesuffix("?"))


def _shown(request: HttpRequest, editor: Editor) -> dict[str, Any]:
    edited = editor.edited
    return {
        "form": editor.form,
        "fields": editor.fields,
        "as_text": editor.form is not editor.fields,
        "edited": edited,
        "seen": request.POST.getlist("seen") or ([stamp_of(edited)] if edited else []),
        "reusable": reusable_gauges(editor.near)[:MOST_LINKED] if editor.near and not editor.source else [],
        "paths": editor.paths,
        "goals": [{"goal": goal} | likely_fields(goal, editor.paths) for goal in GOALS],
        "models": _models(editor.config),
        "judged_kinds": (*KINDS, CORRECT),
        "template_kinds": TEMPLATE_KINDS,
    }


def _trial(form: Form, chosen: SubjectForm) -> dict[str, Any]:
    if not form.is_valid():
        return {"problems": problems_in(error for errors in form.errors.as_data().values() for error in errors)}
    proposal = form.proposal
    try:
        subject = chosen.subject(proposal.spec)
        judgment = try_gauge(proposal.spec, subject, proposal.uploads, proposal.metric)
    except (Refused, Unavailable) as refusal:
        return {"problems": [refusal]}
    run, record = (None, subject) if isinstance(subject, Record) else (subject, subject.record())
    inputs = {"inputs": judgment.evidence.get("inputs", {})}
    tried_on = dataset_of(run) if run else chosen.case_dataset()
    calls = (judgment.decision or {}).get("calls") if isinstance(proposal.spec.judge, ViaMetric) else None
    verdict = {"judgment": judgment, "passed": passed_alone(proposal.spec, judgment), "calls": calls}
    return verdict | {"run": run, "record": record.to_json() | inputs, "tried_on": tried_on}


def _onward(request: HttpRequest, saved: SavedGauge, edited: Gauge | None) -> HttpResponse:
    gauge = saved.gauge
    if edited is None and not saved.was_declared:
        news = "is declared"
    elif edited is None:
        news = f"is now for {', '.join(gauge.spec.datasets)}"
    elif edited.current_id == gauge.current_id:
        news = f"is saved. It keeps version {gauge.version.number} and its evidence"
    else:
        news = f"is now at version {gauge.version.number}"
    onward = {f"next_{key}": value for key in ("dataset", "program") if (value := query_text(request, key))}
    response = go(request, reverse("gauge", args=[gauge.name], query=onward), f"Gauge {gauge.name} {news}.")
    if blank := [change for change in saved.derived if change.is_new]:
        context = {"gauge": gauge, "blank": blank[:MOST_LINKED], "more": len(blank[MOST_LINKED:])}
        messages.warning(request, render_to_string("gauges/form_derived.html", context))
    return response
