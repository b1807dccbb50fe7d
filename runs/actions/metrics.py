"""Declaring metric versions on the dashboard, and noting known defects."""

from gauges.core.errors import NotFound
from gauges.core.jsontext import JSON
from gauges.database import writing
from gauges.metric_versions import draft_metrics, store_metric
from gauges.models import KnownDefect, MetricVersion, Owner


def declare_metric(*, name: str, version: str, declaration: dict[str, JSON]) -> MetricVersion:
    """A version from the form or the API."""
    with writing():
        (draft,) = draft_metrics(name, {version: declaration}, Owner.DASHBOARD)
        return store_metric(draft, Owner.DASHBOARD)[0]


def remove_defect(id: int) -> KnownDefect:
    """Returns the note as it was."""
    if (defect := KnownDefect.objects.filter(pk=id, owner=Owner.DASHBOARD).first()) is None:
        raise NotFound("That note is gone already, or it belongs to evalsite.toml.", field="id")
    defect.delete()
    return defect
