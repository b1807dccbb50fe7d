"""Checking the live runs for alerts, and acknowledging one."""

from django.utils import timezone

from gauges.database import writing
from runs.models import Alert
from runs.models.alerts import AlertState
from runs.results.alerts import AlertEntry, alert_entry, list_alerts
from runs.results.lists import Listing


def check_now() -> Listing[AlertEntry]:
    """All alerts, as of the runs that have been judged so far."""
    return list_alerts()


def acknowledge(id: int) -> AlertEntry:
    """An open alert then needs no more attention, and still recovers. Any other stays as it is."""
    alert_entry(id)
    with writing():
        still_open = Alert.objects.filter(id=id, state=AlertState.OPEN)
        still_open.update(state=AlertState.ACKNOWLEDGED, acknowledged_at=timezone.now())
    return alert_entry(id)
