"""The alerts that belong beside other results: on the overview, and on charts of live runs."""

from datetime import datetime

from django.db.models import Q

from gauges.models import GaugeVersion
from runs.models.alerts import ONGOING, Concern
from runs.results.alerts import AlertEntry, all_alerts, entry_of

MOST_MARKS = 30


def ongoing_alerts() -> list[AlertEntry]:
    """The latest fall first."""
    return _entries(Q(state__in=ONGOING))


def falls_since(version: GaugeVersion, program: str, since: datetime) -> list[AlertEntry]:
    """The latest of those that lasted until then or longer. One that was closed in mid-fall has no end to mark."""
    lasted = Q(state__in=ONGOING) | Q(until__gt=since.timestamp())
    return _entries(lasted & Q(gauge_version=version, program__name=program, concern=Concern.BAR), MOST_MARKS)


def _entries(wanted: Q, most: int | None = None) -> list[AlertEntry]:
    found = all_alerts().filter(wanted).order_by("-since", "-id")
    return [entry_of(alert) for alert in found[:most]]
