"""The list of datasets, and one dataset's page."""

from typing import Any

from django.db.models import Count
from django.http import HttpRequest, HttpResponse, StreamingHttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.http import require_POST, require_safe

from evalsite.downloads import download
from evalsite.pages.query import paginate, query_choice, query_int, query_text
from evalsite.pages.responses import go
from gauges.choosing import free_gauges
from gauges.core.record import CASE_ROOTS
from runs.actions.datasets import archive_dataset
from runs.datasets.cases import find_dataset, find_version, select_cases
from runs.evidence.excerpts import excerpt
from runs.models import Case, Dataset, DatasetVersion
from runs.reports.exports import export_dataset
from runs.results.dataset_changes import changes_between, version_before
from runs.results.texts import holding, preview, start_of

Context = dict[str, Any]
RECENT_RUNS, CHANGES_IN_A_PAGE = 8, 20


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
    return render(request, "datasets/list.html", context)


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
    cases = select_cases(version, split=split)
    ids: Any = cases.values_list("id", flat=True)
    if text:
        ids = list(ids.filter(holding(text, ["key"], list(CASE_ROOTS))))
    page = paginate(request, len(ids) if text else version.splits[split] if split else version.size)
    rows = _previews(list(ids[page.rows]))
    opened = version.cases.filter(key=key).first() if (key := query_text(request, "case")) else None
    # A link from a run names its case, which may lie on any page.
    if opened and all(row["id"] != opened.pk for row in rows):
        rows = _previews([opened.pk]) + rows
    for row in rows:
        row["cells"] = [excerpt(row[root], 160) for root in CASE_ROOTS]
    context: Context = {"page": page, "rows": rows, "split": split, "text": text, "opened": opened}
    if opened:
        runs = opened.runs.order_by("-id").values("id", "excerpt", "failed", "program_version__program__name")
        context["runs"] = runs[:RECENT_RUNS]
    return context


def _previews(ids: list[int]) -> list[Context]:
    starts = (
        Case.objects.filter(id__in=ids).order_by("id").values_list("id", "key", "split", *map(start_of, CASE_ROOTS))
    )
    return [
        {"id": id, "key": key, "split": split} | dict(zip(CASE_ROOTS, map(preview, parts), strict=True))
        for id, key, split, *parts in starts
    ]


def fields_tab(request: HttpRequest, version: DatasetVersion) -> Context:
    return {"fields": list(version.fields.items())}


def versions_tab(request: HttpRequest, version: DatasetVersion) -> Context:
    stored = version.dataset.versions.exclude(number=None).order_by("-number")
    versions_page = paginate(request, stored.count(), 10, "versions")
    context: Context = {"versions": stored[versions_page.rows], "versions_page": versions_page}
    if (before := version_before(version)) is None:
        return context
    changes = changes_between(before, version)
    kinds = {"changed": changes.changed, "added": changes.added, "removed": changes.removed}
    kind = query_choice(request, "change", kinds, next((kind for kind, ids in kinds.items() if ids), "changed"))
    page = paginate(request, len(kinds[kind]), CHANGES_IN_A_PAGE)
    rows = _previews(kinds[kind][page.rows])
    if kind == "changed":
        earlier = before.cases.filter(key__in=[row["key"] for row in rows]).values_list("id", flat=True)
        old = {row["key"]: row for row in _previews(list(earlier))}
        for row in rows:
            was = old[row["key"]]
            row["parts"] = [(part, was[part], row[part]) for part in ("split", *CASE_ROOTS) if was[part] != row[part]]
    for row in rows:
        row["excerpt"] = excerpt(row["input"])
    counts = [(name, len(ids)) for name, ids in kinds.items()]
    return context | {"before": before, "counts": counts, "kind": kind, "page": page, "rows": rows}


TABS = {"cases": cases_tab, "fields": fields_tab, "versions": versions_tab}
