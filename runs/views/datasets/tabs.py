"""What each tab of a dataset's page shows."""

from typing import Any

from django.http import HttpRequest

from gauges.core.record import CASE_ROOTS
from gauges.pages import paginate, query_choice, query_text
from runs.datasets.changes import changes_between, version_before
from runs.datasets.selecting import select_cases
from runs.evaluations.previews import preview, start_of
from runs.evaluations.searching import holding
from runs.excerpts import excerpt
from runs.models import Case, DatasetVersion

Context = dict[str, Any]
RECENT_RUNS, CHANGES_IN_A_PAGE = 8, 20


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
