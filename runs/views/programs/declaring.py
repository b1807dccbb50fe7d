"""Declaring, editing and archiving a program on the dashboard."""

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.http import require_POST

from gauges.core.config_file import load_config
from gauges.core.errors import Refused
from gauges.models import Owner
from gauges.pages import errors_into, go, query_choice
from runs.datasets.selecting import active_datasets
from runs.models import Program
from runs.programs.declaring import archive_program, declare_program, find_program
from runs.views.programs.forms import PromptForm, RecordedForm

KINDS = {"prompt": "Prompt", "recorded": "Recorded outputs", "python": "Python", "exec": "Command"}
FORMS = {"prompt": PromptForm, "recorded": RecordedForm}


def new(request: HttpRequest) -> HttpResponse:
    return _page(request, query_choice(request, "kind", KINDS, "prompt"), None)


def edit(request: HttpRequest, name: str) -> HttpResponse:
    program = find_program(name)
    if program.owner != Owner.DASHBOARD or program.current is None:
        raise Refused(f"Program {name} was not declared on the dashboard. Edit it in evalsite.toml.")
    return _page(request, program.current.kind, program)


@require_POST
def archive(request: HttpRequest, name: str) -> HttpResponse:
    archive_program(find_program(name))
    return go(request, reverse("programs"), f"Program {name} is archived. Its runs are kept.")


def _page(request: HttpRequest, kind: str, edited: Program | None) -> HttpResponse:
    context = {"kind": kind, "kinds": list(KINDS.items()), "edited": edited}
    if kind not in FORMS:
        return render(request, "runs/programs/declare.html", context)
    providers = load_config(settings.WORKSPACE).providers
    models = [f"{name}/{model}" for name, provider in providers.items() for model in provider.prices or [""]]
    earlier = edited.declaration if edited else {}
    returns = ", ".join(f"{name}: {type}" for name, type in earlier.get("returns", {}).items())
    initial = {"model": next(iter(models), "")} | earlier | {"returns": returns, "name": edited and edited.name}
    form = FORMS[kind](request.POST or None, initial=initial)
    form.fields["name"].disabled = edited is not None
    if form.is_valid():
        with errors_into(form):
            name = form.cleaned_data["name"]
            if not edited and Program.objects.filter(name=name, owner=Owner.DASHBOARD, archived=False).exists():
                raise Refused(f"There is a program {name} already. Edit it, or take another name.", field="name")
            version = declare_program(name, form.config(earlier)).current
            assert version is not None
            return go(request, reverse("program", args=[name]), f"Program {name} is at version {version.number}.")
    stored = active_datasets().values_list("current__fields", flat=True)
    root = "input." if kind == "prompt" else "meta."
    paths = sorted({path for fields in stored for path in fields if path.startswith(root)})
    return render(request, "runs/programs/declare.html", context | {"form": form, "models": models, "paths": paths})
