"""Storing metric versions. A stored version is never redefined."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from gauges.core.config_file import check_name
from gauges.core.errors import NotFound, Refused
from gauges.core.jsontext import JSON, fingerprint, storable
from gauges.core.metrics.definition import resolve_versions
from gauges.database import requires_writing, writing
from gauges.models import GaugeVersion, KnownDefect, MetricVersion, Owner


@dataclass(frozen=True)
class MetricDraft:
    name: str
    version: str
    definition: dict[str, JSON]
    known_defects: list[str]


def find_metric(key: str, declared: Iterable[str] = ()) -> MetricVersion:
    """The metric version that `name@version` names. `declared` are those about to be stored."""
    name, _, version = storable(key).partition("@")
    if found := MetricVersion.objects.filter(name=name, version=version).first():
        return found
    known = ", ".join(sorted({*declared, *(metric.key for metric in MetricVersion.objects.filter(archived=False))}))
    problem = (
        f"There is no metric version {key}." if version else f"Name a version, as in {name}@v1: none is the default."
    )
    raise NotFound(f"{problem} Declared: {known or 'none'}.", field="metrics")


def draft_metrics(name: str, declared: Mapping[str, dict[str, JSON]], owner: Owner) -> list[MetricDraft]:
    """Check the declared versions of one metric against those stored."""
    check_name(name, "metric")
    stored = {metric.version: metric for metric in MetricVersion.objects.filter(name=name)}
    resolved = resolve_versions(name, declared, {version: metric.definition for version, metric in stored.items()})
    for version, fresh in resolved.items():
        if (metric := stored.get(version)) is None:
            continue
        _require_unchanged(metric, fresh.definition)
        if owner == Owner.DASHBOARD and metric.owner == Owner.FILE and not metric.archived:
            raise Refused(f"{metric.key} is declared in evalsite.toml already.", field="version")
    return [MetricDraft(name, version, fresh.definition, fresh.known_defects) for version, fresh in resolved.items()]


def _require_unchanged(metric: MetricVersion, definition: dict[str, JSON]) -> None:
    if metric.fingerprint != fingerprint(definition):
        raise Refused(
            f"{metric.key} is stored with another definition, and scores depend on it. "
            "Restore it, and declare the change as a new version.",
            field="version",
        )


@requires_writing
def store_metric(draft: MetricDraft, owner: Owner) -> tuple[MetricVersion, bool]:
    """Equal definitions cannot clash, so a file that repeats a page's version takes it over."""
    metric, created = MetricVersion.objects.get_or_create(
        name=draft.name,
        version=draft.version,
        defaults={"definition": draft.definition, "fingerprint": fingerprint(draft.definition), "owner": owner},
    )
    _require_unchanged(metric, draft.definition)
    if metric.archived or metric.owner != owner:
        metric.archived, metric.owner = False, owner
        metric.save(update_fields=["archived", "owner"])
    if owner == Owner.FILE:
        metric.defects.filter(owner=owner).exclude(text__in=draft.known_defects).delete()
    for text in draft.known_defects:
        note_defect(metric, text, owner)
    return metric, created


def note_defect(subject: MetricVersion | GaugeVersion, text: str, owner: Owner = Owner.DASHBOARD) -> KnownDefect:
    """Record a known defect. One of a gauge that is judged by a metric goes to the metric version."""
    if not text.strip():
        raise Refused("A known defect needs some text.", field="text")
    if isinstance(subject, GaugeVersion) and subject.metric:
        subject = subject.metric
    with writing():
        return subject.defects.get_or_create(text=storable(text.strip()), defaults={"owner": owner})[0]


def defects_of(version: GaugeVersion) -> list[KnownDefect]:
    return list((version.metric or version).defects.all())
