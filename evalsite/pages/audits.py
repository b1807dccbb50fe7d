"""The audit's page."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_POST

from evalsite.pages.query import query_choice, query_text
from gauges.core.errors import Refused, Unavailable
from gauges.core.jsontext import storable
from gauges.core.record import CASE_ROOTS
from runs.actions.audits import audit_subject
from runs.results.datasets import list_datasets
from runs.results.gauges import declared_gauges
from runs.results.metrics import list_metrics
from runs.results.paths import known_paths

if TYPE_CHECKING:
    from gauges.models import MetricVersion
    from runs.models import Dataset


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
    metrics = {each.key: each for each in list_metrics()}
    gauges = [gauge for gauge in declared_gauges() if "@" not in gauge.name]
    judged = {gauge.name: gauge.version.metric for gauge in gauges if gauge.version.metric}
    scripts = [gauge.name for gauge in gauges if gauge.version.is_auditable and gauge.name not in judged]
    subject = query_text(request, "subject") or next(iter([*metrics, *scripts]), "")
    if subject in judged:
        subject = judged[subject].key
    datasets = list(list_datasets())
    dataset = next((each for each in datasets if each.name == request.GET.get("dataset")), None)
    dataset = dataset or max(datasets, key=lambda each: _fit(each, metrics.get(subject)), default=None)
    splits = dataset.current.splits if dataset and dataset.current else {}
    context = {
        "metrics": list(metrics),
        "scripts": scripts,
        "subject": subject,
        "is_metric": "@" in subject,
        "datasets": datasets,
        "dataset": dataset,
        "splits": splits,
        "split": query_choice(request, "split", splits),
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


def _fit(dataset: Dataset, metric: MetricVersion | None) -> tuple[int, int]:
    """The newest of the datasets that have the most of the metric's fields comes first."""
    paths = [metric.definition.get(role, "") for role in ROLES] if metric else []
    fields = dataset.current.fields if dataset.current else ()
    return sum(path in fields for path in paths if path.partition(".")[0] in CASE_ROOTS), dataset.pk
