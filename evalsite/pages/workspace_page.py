"""The Workspace page: what is masked in live runs, how long they are kept, and whether alerts reach the webhook."""

from django.conf import settings
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.http import require_POST, require_safe

from evalsite.pages.responses import go
from evalsite.webhook import SETTING, send_test
from gauges.core.config import Config, RetentionConfig
from gauges.core.config_file import load_config
from gauges.core.errors import Refused, Unavailable
from runs.actions.retention import EXAMPLE, pending_retention
from runs.reports.forgetting import retention_sentence
from runs.results.redaction import redaction_status
from runs.results.webhook import webhook_status

REDACT_SETTING = '[redact]\nkinds = ["email", "card", "phone"]'


def readable_config() -> Config | None:
    """None while evalsite.toml has a fault."""
    try:
        return load_config(settings.WORKSPACE)
    except Refused:
        return None


def statuses(config: Config | None) -> dict[str, object]:
    return {"redaction": redaction_status(), "webhook": config and webhook_status(config)}


@require_safe
def workspace_page(request: HttpRequest) -> HttpResponse:
    examples = {"redact_setting": REDACT_SETTING, "webhook_setting": SETTING, "retention_setting": EXAMPLE}
    config = readable_config()
    rules = config.retention if config else RetentionConfig()
    retention = {"expires": rules.is_on, "retention": retention_sentence(rules), "pending": pending_retention(rules)}
    return render(request, "workspace/page.html", statuses(config) | examples | retention)


@require_POST
def try_webhook(request: HttpRequest) -> HttpResponse:
    try:
        send_test()
    except Unavailable as fault:
        messages.error(request, f"The test message did not arrive. {fault}")
        return go(request, reverse("workspace"))
    return go(request, reverse("workspace"), "The webhook took the test message.")
