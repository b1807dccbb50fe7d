"""Declaring, editing and archiving a program on the dashboard."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import TYPE_CHECKING

from django import forms
from django.conf import settings
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.http import require_POST

from evalsite.pages.fields import Lines, NumberField, returns_in, returns_text
from evalsite.pages.query import query_choice
from evalsite.pages.responses import errors_into, go, is_htmx
from gauges.core.config import ProgramConfig
from gauges.core.config_file import load_config, validate
from gauges.core.jsontext import JSON, storable
from runs.actions.programs import (
    added_to,
    archive_program,
    declare_program,
    editable_kind,
    require_new_program,
    slips_in,
)
from runs.results.datasets import list_datasets
from runs.results.programs import find_program

if TYPE_CHECKING:
    from runs.models import Program


KINDS = {"prompt": "Prompt", "recorded": "Recorded outputs", "python": "Python", "exec": "Command"}


class ProgramForm(forms.Form):
    name = forms.CharField()

    def config(self, earlier: dict[str, JSON]) -> ProgramConfig:
        """Settings that the form has no field for keep their `earlier` values."""
        stated = {key: value for key, value in (earlier | self.cleaned_data).items() if value not in (None, "")}
        del stated["name"]
        return validate(ProgramConfig, stated, "The program")


class PromptForm(ProgramForm):
    model = forms.CharField(help_text="provider/model", widget=forms.TextInput({"list": "models"}))
    prompt = Lines(7, required=False, help_text="{{ input.text }} stands for the input's field named text.")
    messages = forms.CharField(
        label="Conversation",
        required=False,
        help_text="A path such as input.messages. Its turns are sent first, and the prompt may then be empty.",
        widget=forms.TextInput({"list": "paths"}),
    )
    tools = Lines(
        4,
        required=False,
        help_text='JSON such as [{"name": "book", "description": "…", "parameters": {…}}], or a path such as '
        "input.tools. The model's calls are the run's steps; no tool is run.",
    )
    system = Lines(2, label="System message", required=False)
    returns = forms.CharField(
        required=False,
        help_text="Optional. The fields of a structured output, such as priority: string, urgent: bool.",
    )
    temperature = NumberField()
    max_tokens = forms.IntegerField(label="Most tokens", required=False, min_value=1)
    reasoning_effort = forms.CharField(required=False)

    def clean(self) -> None:
        if self.cleaned_data.get("prompt") == "" and not self.data.get("messages", "").strip():
            self.add_error("prompt", "Write a prompt, or name a conversation.")

    def clean_returns(self) -> dict[str, str] | None:
        return returns_in(self.cleaned_data["returns"]) or None


class RecordedForm(ProgramForm):
    recorded = forms.CharField(
        label="Field with the outputs",
        help_text="A path into each case, such as meta.answer.",
        widget=forms.TextInput({"list": "paths"}),
    )


FORMS = {"prompt": PromptForm, "recorded": RecordedForm}


def new(request: HttpRequest) -> HttpResponse:
    return _page(request, query_choice(request, "kind", KINDS, "prompt"), None)


def edit(request: HttpRequest, name: str) -> HttpResponse:
    program = find_program(name)
    if dataset := added_to(program.current):
        return go(request, reverse("dataset_outputs", args=[dataset], query={"program": name}))
    return _page(request, editable_kind(program), program)


@require_POST
def archive(request: HttpRequest, name: str) -> HttpResponse:
    archive_program(find_program(name))
    return go(request, reverse("programs"), f"Program {name} is archived. Its runs are kept.")


def _page(request: HttpRequest, kind: str, edited: Program | None) -> HttpResponse:
    context: dict[str, object] = {"kind": kind, "kinds": list(KINDS.items()), "edited": edited}
    if kind not in FORMS:
        return render(request, "programs/declare.html", context)
    if is_htmx(request):
        return render(request, "programs/slips.html", {"slips": _slips(request.POST)})
    providers = load_config(settings.WORKSPACE).providers
    models = [f"{name}/{model}" for name, provider in providers.items() for model in provider.prices or [""]]
    earlier = (edited.declaration if edited else None) or {}
    returns = returns_text(earlier.get("returns", {}))
    initial = {"model": next(iter(models), "")} | earlier | {"returns": returns, "name": edited and edited.name}
    if isinstance(tools := earlier.get("tools"), list):
        initial["tools"] = json.dumps(tools, ensure_ascii=False, indent=2)
    form = FORMS[kind](request.POST or None, initial=initial)
    form.fields["name"].disabled = edited is not None
    if form.is_valid():
        with errors_into(form):
            name = form.cleaned_data["name"]
            if not edited:
                require_new_program(name)
            version = declare_program(name, form.config(earlier)).current
            assert version is not None
            response = go(request, reverse("program", args=[name]), f"Program {name} is at version {version.number}.")
            if slips := _slips(request.POST):
                messages.warning(request, "\n".join(slips))
            return response
    stored = [dataset.current.fields for dataset in list_datasets() if dataset.current]
    root = "input." if kind == "prompt" else "meta."
    paths = sorted({path for fields in stored for path in fields if path.startswith(root)})
    context |= {"form": form, "models": models, "paths": paths, "slips": _slips(request.POST or earlier)}
    return render(request, "programs/declare.html", context)


def _slips(typed: Mapping[str, JSON]) -> list[str]:
    prompt, system, turns = (storable(typed.get(name, "")).strip() for name in ("prompt", "system", "messages"))
    return slips_in(ProgramConfig(prompt=prompt, system=system, messages=turns or None)) if prompt or turns else []
