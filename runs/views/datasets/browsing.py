"""The list of datasets, and one dataset's page."""

from django.db.models import Count
from django.http import HttpRequest, HttpResponse, StreamingHttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.http import require_POST, require_safe

from gauges.choosing import free_gauges
from gauges.pages import go, paginate, query_choice, query_int, query_text
from runs.datasets.importing import archive_dataset
from runs.datasets.selecting import find_dataset, find_version
from runs.exports.formats import export_dataset
from runs.models import Dataset, DatasetVersion
from runs.views.datasets.tabs import TABS
from runs.views.downloads import download


@require_safe
def datasets(request: HttpRequest) -> HttpResponse:
    show, stored = query_choice(request, "show", ["archived"]), Dataset.objects.exclude(current=None)
    shown = stored.filter(archived=bool(show))
    page = paginate(request, shown.count())
    rows = shown.select_related("current").annotate(evaluated=Count("versions__evaluations")).order_by("name")
    context = {
        "rows": [(each, _splits(each.current)) for each in rows[page.rows] if each.current],
        "page": page,
        "show": show,
        "archived": stored.filter(archived=True).count(),
    }
    return render(request, "runs/datasets/list.html", context)


@require_safe
def dataset(request: HttpRequest, name: str) -> HttpResponse:
    version, program = _version(request, name), query_text(request, "program")
    tab = query_choice(request, "tab", TABS, "cases")
    context = {
        "dataset": version.dataset,
        "version": version,
        "splits": _splits(version),
        "tab": tab,
        "program": program,
        "is_new": bool(program) or not version.dataset.versions.exclude(evaluations=None).exists(),
        "gauges": [gauge.name for gauge in free_gauges(program) if not gauge.built_in],
    }
    return render(request, "runs/datasets/dataset.html", context | TABS[tab](request, version))


@require_safe
def export(request: HttpRequest, name: str) -> StreamingHttpResponse:
    return download(export_dataset(_version(request, name), query_text(request, "format", "jsonl")))


@require_POST
def archive(request: HttpRequest, name: str) -> HttpResponse:
    archive_dataset(find_dataset(name))
    return go(request, reverse("datasets"), f"Dataset {name} is archived. Importing under its name brings it back.")


def _version(request: HttpRequest, name: str) -> DatasetVersion:
    return find_version(name, query_int(request, "version"))


def _splits(version: DatasetVersion) -> list[tuple[str, int]]:
    """A template would take a split named `items` for the method."""
    return list(version.splits.items())
