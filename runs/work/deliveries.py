"""Sending alert events to the webhook: in order, by one worker at a time, and each until it has arrived."""

from collections.abc import Callable
from datetime import timedelta

from django.conf import settings
from django.db.models.functions import Now

from gauges.core.errors import Unavailable
from gauges.core.jsontext import JSON
from gauges.core.last_config import LastConfig
from gauges.core.webhook import Undelivered, post, url_in
from gauges.database import writing
from runs.models import AlertEvent, Lease, Webhook
from runs.results.webhook import events_after, is_news
from runs.work import leases

MOST_EARLIER = 5
FIRST_WAIT, LONGEST_WAIT, LONGEST_ASKED = 2, 300, 3600


class Sender:
    """One worker's part. `compose` gives an event's message, and `complain` is told of each new problem."""

    def __init__(self, compose: Callable[[AlertEvent], JSON], complain: Callable[[str], object]) -> None:
        self._compose, self._complain = compose, complain
        self._last = LastConfig(settings.WORKSPACE)
        self._said = ""
        self._has_tried = False

    def send_next(self) -> bool:
        """Whether an event was delivered. A new worker does not wait for the next try, as its URL may be the fix."""
        has_changed = self._last.read_again()
        if (variable := self._last.config.watch.webhook_env) is None:
            if has_changed and Webhook.objects.exists():
                self._said = ""
                with writing():
                    Webhook.objects.all().delete()
            return False
        webhook = Webhook.objects.first() or _begin()
        try:
            url = url_in(variable)
        except Unavailable as fault:
            if self._is_new(str(fault)):
                _note_unusable(str(fault))
            return False
        if webhook.unusable:
            _note_unusable("")
        if not self._is_due():
            return False
        with writing():
            if not (claimed := self._is_due()):
                return False
            lease = leases.take(None)
            Webhook.objects.update(lease=lease.pk)
        try:
            return self._deliver(url, claimed, lease)
        finally:
            with writing():
                Webhook.objects.filter(lease=lease.pk).update(lease=None)
                leases.release(lease)

    def _is_due(self) -> Webhook | None:
        free = Webhook.objects.exclude(lease__in=Lease.objects.values("id"))
        webhook = (free.exclude(retry_at__gt=Now()) if self._has_tried else free).first()
        return webhook if webhook and events_after(webhook).exists() else None

    def _deliver(self, url: str, webhook: Webhook, lease: Lease) -> bool:
        held, events = Webhook.objects.filter(lease=lease.pk), list(events_after(webhook)[:100])
        if (event := next(filter(is_news, events), None)) is None:
            with writing():
                held.update(done=events[-1].pk if events else webhook.done)
            return False
        self._has_tried = True
        try:
            post(url, self._compose(event))
        except Undelivered as fault:
            self._is_new(str(fault))
            wait = min(FIRST_WAIT * 2 ** min(webhook.failures, 20), LONGEST_WAIT)
            retry_at = Now() + timedelta(seconds=max(wait, min(fault.retry_after, LONGEST_ASKED)))
            with writing():
                held.update(failures=webhook.failures + 1, problem=str(fault), retry_at=retry_at)
            return False
        self._said = ""
        # Even if the lease has lapsed meanwhile: the message has arrived.
        with writing():
            behind = Webhook.objects.filter(done__lt=event.pk)
            behind.update(done=event.pk, failures=0, problem="", retry_at=None, delivered_at=Now())
        return True

    def _is_new(self, problem: str) -> bool:
        if is_new := problem != self._said:
            self._said = problem
            self._complain(f"Alerts wait for the webhook. {problem}")
        return is_new


def _begin() -> Webhook:
    """A new webhook hears of the latest few alerts that are still open, and of nothing else that is past."""
    with writing():
        if webhook := Webhook.objects.first():
            return webhook
        webhook = Webhook(done=0, earlier=AlertEvent.objects.values_list("id", flat=True).order_by("id").last() or 0)
        still_open = events_after(webhook).reverse().values_list("id", flat=True)[:MOST_EARLIER]
        webhook.done = min(still_open, default=webhook.earlier + 1) - 1
        webhook.save()
        return webhook


def _note_unusable(problem: str) -> None:
    with writing():
        Webhook.objects.update(unusable=problem)
