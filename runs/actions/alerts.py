"""Checking the live runs for alerts, and acknowledging one."""

from collections.abc import Sequence

from django.conf import settings
from django.utils import timezone

from gauges.core.config_file import load_config
from gauges.core.last_config import LastConfig
from gauges.database import requires_writing, writing
from runs.models import Alert, AlertEvent, Counter
from runs.models.alerts import AlertState
from runs.results.alerts import AlertEntry, alert_entry, list_alerts
from runs.results.lists import Listing
from runs.results.watcher import ALERTS, Watcher, revision, watch_stamp

MOST_TRIES = 5


def check_now() -> Listing[AlertEntry]:
    """All alerts, as of the runs that have been judged so far."""
    _check(Watcher(), load_config(settings.WORKSPACE).watch.by)
    return list_alerts()


class Rounds:
    """A worker's checks, of which one costs a few small queries if nothing has happened."""

    def __init__(self) -> None:
        self._watcher, self._last = Watcher(), LastConfig(settings.WORKSPACE)
        self._seen: object = None

    def check(self) -> None:
        self._last.read_again()
        stamp = watch_stamp(), (by := self._last.config.watch.by)
        if stamp != self._seen and _check(self._watcher, by):
            self._seen = None if self._watcher.is_waiting else stamp


def _check(watcher: Watcher, by: Sequence[str] | None) -> bool:
    """It works outside the transaction, and again if another check or a delete came between. False if it gave up."""
    for _ in range(MOST_TRIES):
        before = revision()
        if not (changes := watcher.changes(by)):
            return True
        with writing():
            if revision() != before:
                continue
            # An alert goes with the last run that held its segment's value, and must not come back.
            kept = {None, *Alert.objects.values_list("id", flat=True)}
            for change in (change for change in changes if change.alert.pk in kept):
                change.alert.save()
                if change.event:
                    AlertEvent.objects.create(alert=change.alert, kind=change.event)
            _note_change()
        return True
    return False


def acknowledge(id: int) -> AlertEntry:
    """An open alert then needs no more attention, and still recovers. Any other stays as it is."""
    alert_entry(id)
    with writing():
        still_open = Alert.objects.filter(id=id, state=AlertState.OPEN)
        if still_open.update(state=AlertState.ACKNOWLEDGED, acknowledged_at=timezone.now()):
            _note_change()
    return alert_entry(id)


@requires_writing
def _note_change() -> None:
    Counter.change(ALERTS)
