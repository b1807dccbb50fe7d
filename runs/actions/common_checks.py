"""Gauges that need no script: a common check, stored as a metric version behind the gauge."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import count

from gauges.core import language
from gauges.core.config_file import check_name
from gauges.core.errors import Refused
from gauges.core.gauge import BUILT_IN, Bar, GaugeSpec, ViaMetric
from gauges.core.jsontext import JSON
from gauges.core.metrics.check import check_path
from gauges.core.metrics.common import COMMON_CHECKS, IS_TRUE, common_check
from gauges.core.metrics.definition import in_newest_edition, resolve_versions
from gauges.core.metrics.verdicts import credit
from gauges.core.typed import MAX_NAME
from gauges.database import writing
from gauges.drafts import GaugeDraft
from gauges.gauge_versions import active_gauges
from gauges.models import Gauge, MetricVersion, Owner
from runs.actions.gauges import SavedGauge, draft_from_page, save_gauge
from runs.actions.metrics import declare_metric

SUFFIX = "_check"


@dataclass(frozen=True)
class CommonCheck:
    """The metric version that a common check has, or would get. An archived one counts as not stored."""

    judge: ViaMetric
    definition: dict[str, JSON]
    is_stored: bool

    @property
    def key(self) -> str:
        return f"{self.judge.name}@{self.judge.version}"

    def renamed(self, gauge: str) -> "CommonCheck":
        return _placed(self.definition, gauge)


def plan_common_check(
    *, name: str, check: str, candidate: str, reference: str | None, unwrap: str | None = None
) -> CommonCheck:
    """`name` is the gauge's. An equal definition keeps its version, so saving again changes nothing."""
    if name in BUILT_IN:
        raise Refused(f"{name} is built in, so a check needs another name.", field="name")
    metric = _metric_name(check_name(name, "gauge"))
    declaration = common_check(check, candidate, reference)
    for role in filter(declaration.get, ("candidate", "reference")):
        try:
            check_path(declaration[role])
        except ValueError as fault:
            hint = _instead_of(declaration[role]) if role == "reference" else ""
            raise Refused(f"{fault}.{hint}", field=role) from None
    return _placed(resolve_versions(metric, {"v1": declaration | {"unwrap": unwrap}})["v1"].definition, name)


def _instead_of(reference: str) -> str:
    """Someone who types no path may mean the expected value itself."""
    if credit(reference) is not None:
        return f' To pass the runs where a field is true or 1, choose "A field already says if it passed" ({IS_TRUE}).'
    return " The reference names a field of the cases. To expect a fixed text, declare a metric with the option value."


def _placed(definition: dict[str, JSON], gauge: str) -> CommonCheck:
    """A gauge that has this very check under an earlier edition keeps it, and so its evidence."""
    metric, definition = _metric_name(gauge), in_newest_edition(definition)
    declared = active_gauges().filter(name=gauge, current__metric__name=metric).first()
    if declared and (present := declared.version.metric) and in_newest_edition(present.definition) == definition:
        definition = present.definition
    stored = {row.version: row for row in MetricVersion.objects.filter(name=metric)}
    if equal := next((row for row in stored.values() if row.definition == definition), None):
        return CommonCheck(ViaMetric(metric, equal.version), definition, not equal.archived)
    free = next(f"v{number}" for number in count(1) if f"v{number}" not in stored)
    return CommonCheck(ViaMetric(metric, free), definition, False)


def widened(spec: GaugeSpec) -> GaugeSpec | None:
    """The declared gauge of that name with these datasets added, if that is all that `spec` asks of it."""
    stored = active_gauges().filter(name=spec.name, owner=Owner.DASHBOARD).first()
    if stored is None or not (kept := stored.spec).datasets or set(spec.datasets) <= set(kept.datasets):
        return None
    if replace(spec, bar=spec.bar or kept.bar, datasets=kept.datasets) != kept:
        return None
    return replace(kept, datasets=tuple(dict.fromkeys((*kept.datasets, *spec.datasets))))


def save_checked_gauge(spec: GaugeSpec, check: CommonCheck, seen: Collection[str] | None = None) -> SavedGauge:
    """A gauge that is refused leaves no metric version behind."""
    with writing():
        if not check.is_stored:
            declare_metric(name=check.judge.name, version=check.judge.version, declaration=check.definition)
        return save_gauge(spec, {}, seen)


def declare_common_gauge(
    *,
    name: str,
    check: str,
    candidate: str,
    reference: str | None,
    bar: Bar | None = None,
    programs: Sequence[str] = (),
    datasets: Sequence[str] = (),
) -> Gauge:
    """`check` is a key of COMMON_CHECKS. A dashboard gauge of that name gets a new version."""
    planned = plan_common_check(name=name, check=check, candidate=candidate, reference=reference)
    spec = GaugeSpec(name, planned.judge, bar, programs=tuple(check_name(program, "program") for program in programs))
    spec = replace(spec, datasets=tuple(check_name(dataset, "dataset") for dataset in datasets))
    try:
        (declared,) = language.parse(language.render(spec), "gauge")
    except language.LanguageError as fault:
        raise Refused(fault.problem, field="name" if fault.line == 1 else "bar") from None
    return save_checked_gauge(declared.spec, planned).gauge


def common_check_of(gauge: Gauge) -> str | None:
    """The key of the common check that made this gauge's metric version, if one did, under any edition."""
    metric = gauge.version.metric
    if metric is None or metric.owner != Owner.DASHBOARD or metric.name != _metric_name(gauge.name):
        return None
    candidate, reference = metric.definition["candidate"], metric.definition.get("reference", "reference")
    for check in COMMON_CHECKS:
        made = resolve_versions(metric.name, {"v1": common_check(check, candidate, reference)})["v1"]
        if made.definition == in_newest_edition(metric.definition):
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

    def save(self, seen: Collection[str] | None = None) -> SavedGauge:
        if self.check:
            return save_checked_gauge(self.spec, self.check, seen)
        return save_gauge(self.spec, self.uploads, seen)
