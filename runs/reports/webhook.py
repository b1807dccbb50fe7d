"""The messages that a webhook gets."""

from django.conf import settings

from gauges.core.jsontext import JSON, dumps_typed, fields_of, loads
from gauges.core.webhook import slack_text
from gauges.core.wording import counted
from runs.models import AlertEvent
from runs.reports.alerts import alert_line, moment_text
from runs.results.alerts import entry_of
from runs.results.webhook import WebhookStatus

HEADINGS = {"opened": "Alert", "recovered": "Recovered", "closed": "Closed"}
OF_ALERT = ("id", "gauge", "program", "segment", "since", "detected_at", "state")
LONGEST_LINE = 1000


def event_message(event: AlertEvent, address: str) -> dict[str, JSON]:
    """`address` is the dashboard's. A whole reading may name a classifier's answers, so only its numbers go."""
    alert = entry_of(event.alert)
    link = f"{address}/alerts/{alert.id}/"
    reading = {"n": alert.reading.n, "mean": alert.reading.mean, "interval": alert.reading.interval}
    fields = {name: fields_of(alert)[name] for name in OF_ALERT} | {"reading": reading, "url": link}
    line = f"{HEADINGS[event.kind]}: {alert_line(alert)}. Times are in UTC."
    return _message(line, link) | {"event": event.kind, "event_id": event.pk, "alert": loads(dumps_typed(fields))}


def trial_message(address: str) -> dict[str, JSON]:
    line = f"This is a test. The alerts of the evalsite workspace {settings.WORKSPACE.name} will arrive here."
    return _message(line, f"{address}/alerts/") | {"event": "test", "event_id": None, "alert": None}


def _message(line: str, link: str) -> dict[str, JSON]:
    """Without `mrkdwn`, Slack would take the _ and * of a name for formatting."""
    text = slack_text(f"{' '.join(line.split())[:LONGEST_LINE]}\n{link}")
    return {"text": text, "mrkdwn": False, "unfurl_links": False, "unfurl_media": False}


def webhook_line(status: WebhookStatus) -> str:
    if status.variable is None:
        return "none is named as webhook_env under [watch]"
    last = f"the last arrived on {moment_text(status.delivered_at)} UTC" if status.delivered_at else "none sent yet"
    state = f"the URL in {status.variable}; {counted(status.waiting, 'message')} waiting; {last}"
    return f"{state}. {status.problem}" if status.problem else state
