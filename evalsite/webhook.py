"""The webhook of this workspace: a worker's sender for it, and a test message."""

import logging
from contextlib import suppress

from django.conf import settings

from evalsite.client.transport import DEFAULT_URL
from evalsite.up.lock import LOCK_FILE
from gauges.core.config_file import FILE_NAME, load_config
from gauges.core.errors import Action, Advice, Refused
from gauges.core.webhook import post, url_in
from runs.reports.webhook import event_message, trial_message
from runs.work.deliveries import Sender

SETTING = '[watch]\nwebhook_env = "ALERTS_WEBHOOK"'

log = logging.getLogger(__name__)


def new_sender() -> Sender:
    return Sender(lambda event: event_message(event, dashboard_address()), log.error)


def send_test() -> None:
    """From this process, at once. Raises Unavailable if it does not arrive."""
    if (variable := load_config(settings.WORKSPACE).watch.webhook_env) is None:
        advice = Advice(Action.EDIT_CONFIG, "Name the environment variable that holds its URL", lines=SETTING)
        raise Refused(f"{FILE_NAME} names no webhook.", advice=[advice])
    post(url_in(variable), trial_message(dashboard_address()))


def dashboard_address() -> str:
    """The public one, or else that of the last `up` in this workspace."""
    with suppress(OSError):
        return settings.PUBLIC_URL or (settings.STATE / LOCK_FILE).read_text().strip() or DEFAULT_URL
    return DEFAULT_URL
