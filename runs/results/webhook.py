"""What waits for the webhook, and whether it gets there."""

from dataclasses import dataclass
from datetime import datetime

from django.conf import settings
from django.db.models import Q, QuerySet

from gauges.core.config import Config
from gauges.core.config_file import load_config
from runs.models import AlertEvent, Webhook
from runs.models.alerts import AlertState

OLD_NEWS = 86_400


@dataclass(frozen=True)
class WebhookStatus:
    """`variable` is null without a webhook. `problem` is what a worker last ran into, and null while all is well."""

    variable: str | None
    waiting: int = 0
    problem: str | None = None
    retry_at: datetime | None = None
    delivered_at: datetime | None = None


def webhook_status(config: Config | None = None) -> WebhookStatus:
    variable = (config or load_config(settings.WORKSPACE)).watch.webhook_env
    if variable is None or (webhook := Webhook.objects.first()) is None:
        return WebhookStatus(variable)
    waiting = sum(map(is_news, events_after(webhook)))
    problem = webhook.unusable or (webhook.problem if waiting else "")
    return WebhookStatus(
        variable, waiting, problem or None, webhook.retry_at if waiting else None, webhook.delivered_at
    )


def events_after(webhook: Webhook) -> QuerySet[AlertEvent]:
    """In order. Of the events before the webhook, only those of alerts that are still open."""
    wanted = Q(id__gt=webhook.earlier) | Q(kind=AlertEvent.Kind.OPENED, alert__state=AlertState.OPEN)
    events = AlertEvent.objects.filter(wanted, id__gt=webhook.done).order_by("id")
    return events.select_related("alert__gauge_version__gauge", "alert__program")


def is_news(event: AlertEvent) -> bool:
    """Looking through old runs finds falls that ended long ago, which nobody was told of or needs to be."""
    ended = event.alert.recovered or event.alert.until
    is_old = ended is not None and ended < event.at.timestamp() - OLD_NEWS
    return not is_old or event.alert.events.filter(kind=AlertEvent.Kind.OPENED).exists()
