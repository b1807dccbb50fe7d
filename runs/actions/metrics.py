"""Declaring metric versions on the dashboard, and noting known defects."""

from gauges.core.errors import NotFound
from gauges.core.jsontext import JSON
from gauges.database import writing
from gauges.metric_versions import MetricDraft, draft_metrics, note_defect, store_metric
from gauges.models import Gauge, KnownDefect, MetricVersion, Owner
from runs.results.metrics import DefectEntry, defect_entry


def check_metric(*, name: str, version: str, declaration: dict[str, JSON]) -> MetricDraft:
    (draft,) = draft_metrics(name, {version: declaration}, Owner.DASHBOARD)
    return draft


def declare_metric(*, name: str, version: str, declaration: dict[str, JSON]) -> MetricVersion:
    with writing():
        return store_metric(check_metric(name=name, version=version, declaration=declaration), Owner.DASHBOARD)[0]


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
