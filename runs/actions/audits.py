"""Auditing a metric version or a gauge with a dataset's own cases."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from django.db.models import QuerySet

from gauges.core.audit.run import Report, Target, audit
from gauges.core.case import CaseData
from gauges.core.errors import Refused
from gauges.core.gauge import GaugeSpec
from gauges.core.jsontext import fields_of
from gauges.gauge_versions import find_gauge
from gauges.metric_versions import find_metric
from gauges.models import GaugeVersion, MetricVersion
from gauges.runtime import metric_judge, with_judge
from runs.actions.sync import require_sync
from runs.datasets.cases import find_version, require_fields, select_cases
from runs.models import Case

# Each case takes about a dozen judgments, so a larger dataset is sampled at even steps.
MOST_CASES = 300


@dataclass(frozen=True)
class AuditDetails(Report):
    """`probes` has each probe's mean score. `available` counts the cases that were sampled from."""

    summary: str
    available: int
    notes: list[str]


@dataclass(frozen=True)
class Audit:
    """`available` counts the cases sampled from. `known_defects` are those noted on its subject already."""

    report: Report
    available: int
    notes: list[str]
    known_defects: list[str]

    def details(self) -> AuditDetails:
        return AuditDetails(
            **fields_of(self.report), summary=self.report.sentence, available=self.available, notes=self.notes
        )


def audit_subject(
    name: str,
    *,
    dataset: str,
    split: str | None = None,
    candidate: str | None = None,
    source: str | None = None,
    reference: str | None = None,
    limit: int = MOST_CASES,
    sync: bool = True,
) -> Audit:
    """`name` is a gauge or M@V. A metric knows its paths; for an exec gauge the caller names them."""
    if sync:
        require_sync()
    subject = _subject(name)
    version = find_version(dataset)
    selected = select_cases(version, split=split)
    notes = []
    if isinstance(subject, MetricVersion):
        spec, frozen = metric_judge(subject)
        target = Target.of_metric(frozen.definition)
        if frozen.definition != subject.definition:
            notes.append("The semantic factor is left out: the audit calls no model.")
    else:
        spec, frozen, target = subject.spec, subject.frozen(), _exec_target(subject.spec, version.fields)
    named = {"candidate": candidate, "source": source, "reference": reference}
    target = replace(target, **{role: path for role, path in named.items() if path})  # type: ignore[arg-type]
    require_fields(version, frozen.paths, name)
    cases, available = _sampled(selected, limit)
    if len(cases) < available:
        notes.append(f"{len(cases):,} of the {available:,} cases were probed, at even steps.")
    report = with_judge(spec, frozen, lambda judge: audit(cases, target, judge))
    return Audit(report, available, notes, [defect.text for defect in subject.defects.all()])


def _subject(name: str) -> MetricVersion | GaugeVersion:
    if "@" in name:
        return find_metric(name)
    version = find_gauge(name, "gauge").version
    if version.metric:
        return version.metric
    if not version.is_auditable:
        raise Refused(
            f"Gauge {name} cannot be audited. The audit makes up outputs and calls no model, "
            "so it needs a metric, or an exec judge without inputs.",
            field="gauge",
        )
    return version


def _exec_target(spec: GaugeSpec, fields: Sequence[str]) -> Target:
    """A dataset with one reference field needs no path for it."""
    references = [field for field in fields if field.startswith("reference.")]
    ends = spec.range or ((0.0, 1.0) if spec.chance_field else (None, None))
    worst, best = reversed(ends) if spec.lower_is_better else ends
    reference = references[0] if len(references) == 1 else None
    return Target("output", None, reference, best, spec.lower_is_better, worst)


def _sampled(selected: QuerySet[Case], limit: int) -> tuple[list[CaseData], int]:
    if not 1 <= limit <= 10_000:
        raise Refused("An audit probes from 1 to 10,000 cases.", field="limit")
    ids = list(selected.values_list("id", flat=True))
    chosen = {ids[step * len(ids) // limit] for step in range(limit)}
    return [case.data for case in Case.objects.filter(id__in=chosen).order_by("id")], len(ids)
