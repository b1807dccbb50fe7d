"""Declaring and archiving metric versions on the dashboard, and noting known defects."""

from gauges.core.errors import NotFound, Refused
from gauges.core.jsontext import JSON
from gauges.database import writing
from gauges.gauge_versions import active_gauges
from gauges.metric_versions import MetricDraft, draft_metrics, note_defect, store_metric
from gauges.models import Gauge, KnownDefect, MetricVersion, Owner
from runs.results.metrics import DefectEntry, defect_entry


def check_metric(*, name: str, version: str, declaration: dict[str, JSON]) -> MetricDraft:
    (draft,) = draft_metrics(name, {version: declaration}, Owner.DASHBOARD)
    return draft


def declare_metric(*, name: str, version: str, declaration: dict[str, JSON]) -> MetricVersion:
    with writing():
        return store_metric(check_metric(name=name, version=version, declaration=declaration), Owner.DASHBOARD)[0]


def archive_metric(metric: MetricVersion) -> None:
    """Hide a version and keep its scores. Its name stays taken, and declaring it again brings it back."""
    if metric.owner == Owner.FILE and not metric.archived:
        raise Refused(f"{metric.key} is declared in evalsite.toml. Remove it there to archive it.")
    with writing():
        if users := active_gauges().filter(current__metric=metric).exclude(owner=Owner.PRODUCT):
            names = ", ".join(gauge.name for gauge in users)
            raise Refused(f"{metric.key} is the judge of {names}. Edit or archive each such gauge first.")
        MetricVersion.objects.filter(pk=metric.pk).update(archived=True)


def record_defect(subject: MetricVersion | Gauge, text: str) -> DefectEntry:
    """A gauge's is noted on its current version."""
    return defect_entry(note_defect(subject.version if isinstance(subject, Gauge) else subject, text))


def remove_defect(id: int) -> DefectEntry:
    """Returns the note as it was."""
    if (defect := KnownDefect.objects.filter(pk=id, owner=Owner.DASHBOARD).first()) is None:
        raise NotFound("That note is gone already, or it belongs to evalsite.toml.", field="id")
    entry = defect_entry(defect)
    defect.delete()
    return entry
