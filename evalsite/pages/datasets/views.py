"""The list of datasets, and one dataset's page."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from django.http import HttpRequest, HttpResponse, StreamingHttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.http import require_POST, require_safe

from evalsite.downloads import download
from evalsite.pages.query import paginate, query_choice, query_int, query_text
from evalsite.pages.responses import go
from runs.actions.datasets import archive_dataset
from runs.reports.exports import export_dataset
from runs.results.dataset_changes import DatasetChanges, version_before
from runs.results.datasets import (
    case_details,
    evaluation_counts,
    find_dataset,
    find_version,
    list_case_previews,
    list_dataset_versions,
    list_datasets,
)
from runs.results.gauges import find_gauge, free_gauge_names
from runs.results.paths import recorded_verdict

if TYPE_CHECKING:
    from runs.models import DatasetVersion


Context = dict[str, Any]
CHANGES_IN_A_PAGE = 20


@require_safe
def datasets(request: HttpRequest) -> HttpResponse:
    show = query_choice(request, "show", ["archived"])
    page = paginate(request, list_datasets(archived=bool(show)))
    evaluated = evaluation_counts(page)
    context = {
        "rows": [(each, _splits(each.current), evaluated[each.pk]) for each in page],
        "page": page,
        "show": show,
        "archived": len(list_datasets(archived=True)),
    }
    return render(request, "datasets/list.html", context)


@require_safe
def dataset(request: HttpRequest, name: str) -> HttpResponse:
    version, program = _version(request, name), query_text(request, "program")
    tab = query_choice(request, "tab", TABS, "cases")
    is_new = bool(program) or not evaluation_counts([version.dataset])[version.dataset_id]
    gauges, verdict = free_gauge_names(program, version), recorded_verdict(name, program) if is_new else ""
    context = {
        "dataset": version.dataset,
        "version": version,
        "splits": _splits(version),
        "tab": tab,
        "program": program,
        "is_new": is_new,
        "gauges": gauges,
        "verdict": "" if verdict and any(verdict in find_gauge(each).version.paths for each in gauges) else verdict,
    }
    return render(request, "datasets/dataset.html", context | TABS[tab](request, version))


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


def cases_tab(request: HttpRequest, version: DatasetVersion) -> Context:
    split, text = query_choice(request, "split", version.splits) or None, query_text(request, "q")
    page = paginate(request, list_case_previews(version, split, text))
    rows, opened = list(page), case_details(version, key) if (key := query_text(request, "case")) else None
    # A link from a run names its case, which may lie on any page.
    if opened and all(row.id != opened.preview.id for row in rows):
        rows.insert(0, opened.preview)
    return {"page": page, "rows": rows, "split": split, "text": text, "opened": opened}


def fields_tab(request: HttpRequest, version: DatasetVersion) -> Context:
    return {"fields": list(version.fields.items())}


def versions_tab(request: HttpRequest, version: DatasetVersion) -> Context:
    context: Context = {"versions_page": paginate(request, list_dataset_versions(version.dataset), 10, "versions")}
    if (before := version_before(version)) is None:
        return context
    changes = DatasetChanges(before, version)
    counts = list(changes.counts.items())
    kind = query_choice(request, "change", changes.counts, next((kind for kind, count in counts if count), "changed"))
    page = paginate(request, changes.previews(kind), CHANGES_IN_A_PAGE)
    return context | {"before": before, "counts": counts, "kind": kind, "page": page}


TABS = {"cases": cases_tab, "fields": fields_tab, "versions": versions_tab}
