"""Celery's configuration, and sending to its broker. Importing this is slow, so wake.py does it late."""

import logging
import time
from functools import cache
from urllib.parse import parse_qsl, urlencode

from celery import Celery
from kombu import Connection

from runs.work import sqlite_broker

PATIENCE = 1.0
SILENT_AFTER_FAILURE = 3.0

logger = logging.getLogger(__name__)
_failed_at: dict[str, float] = {}


@cache
def celery_app(url: str) -> Celery:
    # Celery's Django fix-up would put the workspace on sys.path, ahead of our packages.
    app = Celery("evalsite", broker=";".join(map(_verifying, url.split(";"))), fixups=[], set_as_current=False)
    app.conf.update(
        task_ignore_result=True,
        task_publish_retry=False,
        # A solo worker takes one message at a time anyway. Under a limit, one failed ack would stop it for good.
        worker_prefetch_multiplier=0,
        worker_enable_remote_control=False,
        worker_hijack_root_logger=False,
        worker_redirect_stdouts=False,
        broker_connection_max_retries=None,
        broker_connection_retry_on_startup=True,
        broker_connection_timeout=PATIENCE,
        broker_pool_limit=None,
    )
    if url.startswith(sqlite_broker.PREFIX):
        app.conf.broker_transport = sqlite_broker.Transport
    return app


def _verifying(url: str) -> str:
    """Left alone, kombu accepts any certificate, and redis-py before version 6 any name on it."""
    if not url.lower().startswith("rediss://"):
        return url
    address, _, query = url.partition("?")
    options = {"ssl_cert_reqs": "required", "ssl_check_hostname": "true"} | dict(parse_qsl(query))
    return f"{address}?{urlencode(options)}"


def send(url: str, queue: str, arguments: tuple[int | None, ...], copies: int) -> None:
    """Never raises, and after a failure does not try for a while: the workers' sweep finds the work anyway."""
    if time.monotonic() - _failed_at.get(url, float("-inf")) < SILENT_AFTER_FAILURE:
        return
    try:
        with connect(url) as connection:
            for _ in range(copies):
                celery_app(url).send_task(queue, arguments, queue=queue, connection=connection, ignore_result=True)
    except Exception as error:
        _failed_at[url] = time.monotonic()
        logger.info("The broker took no message: %s", error)


def connect(url: str) -> Connection:
    """A connection that gives up quickly, unlike a worker's."""
    options = {"socket_timeout": PATIENCE, "socket_connect_timeout": PATIENCE, "max_retries": 0}
    return celery_app(url).connection_for_write(transport_options=options)
