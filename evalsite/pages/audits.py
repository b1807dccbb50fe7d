"""The audit's page."""

from __future__ import annotations

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_POST

from evalsite.pages.query import query_text
from gauges.core.errors import Refused, Unavailable
from gauges.core.jsontext import storable
from runs.actions.audits import audit_subject
from runs.results.datasets import find_dataset, list_datasets
from runs.results.fitting import dataset_to_audit
from runs.results.gauges import declared_gauges, find_gauge
from runs.results.metrics import find_metric, list_metrics
from runs.results.paths import known_paths

PROBES = {
    "reference": "The reference itself",
    "needless_edit": "A needless edit of a source that was right",
    "do_nothing": "The source, unchanged, where an edit was needed",
    "empty": "An empty output",
    "shuffled": "The reference's words, shuffled",
    "padded": "The reference with words added",
    "truncated": "The reference, cut short",
    "negated": "The reference with a “not” put in",
    "other_case": "Another case's reference",
}
ROLES = ("candidate", "source", "reference")


def audit(request: HttpRequest) -> HttpResponse:
    """A metric's report is fetched after the page. An exec judge waits for the button."""
    metrics = [each.key for each in list_metrics()]
    gauges = [gauge for gauge in declared_gauges() if "@" not in gauge.name]
    judged = {gauge.name: gauge.version.metric for gauge in gauges if gauge.version.metric}
    scripts = [gauge.name for gauge in gauges if gauge.version.is_auditable and gauge.name not in judged]
    subject = query_text(request, "subject") or next(iter([*metrics, *scripts]), "")
    found = (find_metric(subject) if "@" in subject else find_gauge(subject)) if subject else None
    if subject in judged:
        subject = judged[subject].key
    name = query_text(request, "dataset") or (dataset_to_audit(found) if found else "")
    dataset, datasets = find_dataset(name) if name else None, list(list_datasets())
    splits, split = dataset.current.splits if dataset and dataset.current else {}, request.GET.get("split", "")
    context = {
        "metrics": metrics,
        "scripts": scripts,
        "subject": subject,
        "is_metric": "@" in subject,
        "datasets": datasets if dataset is None or dataset in datasets else [*datasets, dataset],
        "dataset": dataset,
        "splits": splits,
        "split": split if split in splits else "",
        "lost_split": "" if split in splits else split,
        "roles": {role: query_text(request, role) for role in ROLES},
        "paths": known_paths(dataset.name if dataset else ""),
    }
    return render(request, "audits/audit.html", context)


@require_POST
def audit_report(request: HttpRequest) -> HttpResponse:
    """A POST, so that no link can make an exec judge run. A metric's report loads unasked, so it does not sync."""
    name, dataset, split = (_posted(request, key) for key in ("subject", "dataset", "split"))
    roles: dict[str, Any] = {role: _posted(request, role) for role in ROLES if "@" not in name}
    try:
        done = audit_subject(name, dataset=dataset, split=split or None, sync="@" not in name, **roles)
    except (Refused, Unavailable) as refusal:
        return render(request, "parts/problem.html", {"problem": refusal})
    context = {
        "audit": done,
        "subject": name,
        "unmoved": bool(roles) and len(set(done.report.probes.values())) == 1,
        "probes": [(PROBES[probe], probe, mean) for probe, mean in done.report.probes.items()],
    }
    return render(request, "audits/report.html", context)


def _posted(request: HttpRequest, name: str) -> str:
    return storable(request.POST.get(name, "")).strip()
