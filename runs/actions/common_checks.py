"""Gauges that need no script: a common check, stored as a metric version behind the gauge."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count

from gauges.core import language
from gauges.core.config_file import check_name
from gauges.core.errors import Refused
from gauges.core.gauge import Bar, GaugeSpec, ViaMetric
from gauges.core.jsontext import JSON
from gauges.core.metrics.check import check_path
from gauges.core.metrics.common import COMMON_CHECKS, common_check
from gauges.core.metrics.definition import resolve_versions
from gauges.core.typed import MAX_NAME
from gauges.database import writing
from gauges.drafts import GaugeDraft
from gauges.models import Gauge, MetricVersion, Owner
from runs.actions.gauges import declare_gauge, draft_from_page
from runs.actions.metrics import declare_metric

SUFFIX = "_check"


@dataclass(frozen=True)
class CommonCheck:
    """The metric version that a common check has, or would get."""

    judge: ViaMetric
    definition: dict[str, JSON]
    is_stored: bool

    @property
    def key(self) -> str:
        return f"{self.judge.name}@{self.judge.version}"


def plan_common_check(*, name: str, check: str, candidate: str, reference: str | None) -> CommonCheck:
    """`name` is the gauge's. An equal definition keeps its version, so saving again changes nothing."""
    metric = _metric_name(check_name(name, "gauge"))
    stored = {row.version: row.definition for row in MetricVersion.objects.filter(name=metric)}
    free = next(f"v{number}" for number in count(1) if f"v{number}" not in stored)
    declaration = common_check(check, candidate, reference)
    for role in filter(declaration.get, ("candidate", "reference")):
        try:
            check_path(declaration[role])
        except ValueError as fault:
            raise Refused(f"{fault}.", field=role) from None
    definition = resolve_versions(metric, {free: declaration})[free].definition
    version = next((version for version, kept in stored.items() if kept == definition), free)
    return CommonCheck(ViaMetric(metric, version), definition, version in stored)


def declare_checked_gauge(spec: GaugeSpec, check: CommonCheck) -> Gauge:
    """A gauge that is refused leaves no metric version behind."""
    with writing():
        if not check.is_stored:
            declare_metric(name=check.judge.name, version=check.judge.version, declaration=check.definition)
        return declare_gauge(spec, {})


def declare_common_gauge(
    *,
    name: str,
    check: str,
    candidate: str,
    reference: str | None,
    bar: Bar | None = None,
    programs: Sequence[str] = (),
) -> Gauge:
    """`check` is a key of COMMON_CHECKS. A dashboard gauge of that name gets a new version."""
    planned = plan_common_check(name=name, check=check, candidate=candidate, reference=reference)
    spec = GaugeSpec(name, planned.judge, bar, programs=tuple(check_name(program, "program") for program in programs))
    try:
        (declared,) = language.parse(language.render(spec), "gauge")
    except language.LanguageError as fault:
        raise Refused(fault.problem, field="name" if fault.line == 1 else "bar") from None
    return declare_checked_gauge(declared.spec, planned)


def common_check_of(gauge: Gauge) -> str | None:
    """The key of the common check that made this gauge's metric version, if one did."""
    metric = gauge.version.metric
    if metric is None or metric.owner != Owner.DASHBOARD or metric.name != _metric_name(gauge.name):
        return None
    candidate, reference = metric.definition["candidate"], metric.definition.get("reference", "reference")
    for check in COMMON_CHECKS:
        made = resolve_versions(metric.name, {"v1": common_check(check, candidate, reference)})["v1"]
        if made.definition == metric.definition:
            return check
    return None


def _metric_name(gauge: str) -> str:
    return gauge[: MAX_NAME - len(SUFFIX)] + SUFFIX


@dataclass(frozen=True)
class Proposal:
    """What a form would declare. `check` is the metric version behind a common check."""

    spec: GaugeSpec
    uploads: Mapping[str, bytes] = field(default_factory=dict)
    check: CommonCheck | None = None

    @property
    def text(self) -> str:
        return language.render(self.spec)

    @property
    def metric(self) -> dict[str, JSON] | None:
        return self.check.definition if self.check else None

    def draft(self) -> GaugeDraft:
        return draft_from_page(self.spec, self.uploads, self.metric)

    def declare(self) -> Gauge:
        return declare_checked_gauge(self.spec, self.check) if self.check else declare_gauge(self.spec, self.uploads)
