"""The web server's process. Its socket belongs to `up`, so a request that comes during a restart only waits."""

import gc
import socket
import sys
import threading
from importlib import import_module

from django.conf import settings
from django.core.signals import request_finished, request_started
from django.db import connection
from waitress import serve

from evalsite.routing import API_URLS
from evalsite.wsgi import application

FIRST_PAGE_SECONDS = 1.0
_visited = threading.Event()


def _warm_up() -> None:
    """After the first page, load what the first live run would otherwise wait for: the API, and Celery.

    Then SciPy, for the first comparison or ranking, and until someone asks for a page, the overview's figures.
    """
    served = threading.Event()
    request_finished.connect(lambda **_: served.set(), weak=False)
    served.wait(FIRST_PAGE_SECONDS)
    import_module(API_URLS)
    from runs.models.work import LIVE
    from runs.work.broker import send
    from runs.work.wake import broker_url

    if url := broker_url():
        send(url, LIVE, (), copies=1)
    import_module("scipy.special")
    from runs.results.cache import warm_overview

    try:
        warm_overview(goes_on=lambda: not _visited.is_set())
    finally:
        connection.close()


def _note_visit(environ: dict[str, str], **_: object) -> None:
    if environ["REQUEST_METHOD"] == "GET":
        _visited.set()


if __name__ == "__main__":
    import_module(settings.ROOT_URLCONF)
    # What is loaded by now stays, so the collector need not go through it.
    gc.freeze()
    request_started.connect(_note_visit)
    threading.Thread(target=_warm_up, daemon=True).start()
    serve(
        application,
        sockets=[socket.socket(fileno=int(sys.argv[1]))],
        threads=8,
        ident="evalsite",
        asyncore_use_poll=True,
        connection_limit=500,
        recv_bytes=2**18,
        max_request_body_size=settings.MAX_UPLOAD_SIZE,
    )
