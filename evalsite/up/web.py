"""The web server's process. Its socket belongs to `up`, so a request that comes during a restart only waits."""

import gc
import socket
import sys
import threading
from collections.abc import Iterable, Iterator
from importlib import import_module
from wsgiref.types import StartResponse, WSGIEnvironment

from django.conf import settings
from django.db import connection
from waitress import serve

from evalsite.routing import API_URLS
from evalsite.wsgi import application

FIRST_PAGE_SECONDS = 1.0


class _Site:
    """The application, and the pages that it is serving. One thread runs at a time, so the warm-up makes way."""

    def __init__(self) -> None:
        self._pages = 0
        self._served = threading.Condition()

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        is_page = environ["REQUEST_METHOD"] == "GET"
        with self._served:
            self._pages += is_page
        try:
            return application(environ, start_response)
        finally:
            with self._served:
                self._pages -= is_page
                self._served.notify()

    def warm_up(self) -> None:
        """After the first page, and then between pages."""
        with self._served:
            self._served.wait(FIRST_PAGE_SECONDS)
        try:
            for _ in _warming():
                with self._served:
                    self._served.wait_for(lambda: not self._pages)
        finally:
            connection.close()


def _warming() -> Iterator[object]:
    """Loads what the first live run would wait for, then SciPy for the first comparison, and then figures."""
    yield None
    import_module(API_URLS)
    yield None
    from runs.models.work import LIVE
    from runs.work.broker import send
    from runs.work.wake import broker_url

    if url := broker_url():
        send(url, LIVE, (), copies=1)
    yield None
    import_module("scipy.special")
    from runs.results.cache import warming

    yield None
    yield from warming()


if __name__ == "__main__":
    import_module(settings.ROOT_URLCONF)
    # What is loaded by now stays, so the collector need not go through it.
    gc.freeze()
    site = _Site()
    threading.Thread(target=site.warm_up, daemon=True).start()
    serve(
        site,
        sockets=[socket.socket(fileno=int(sys.argv[1]))],
        threads=8,
        ident="evalsite",
        asyncore_use_poll=True,
        connection_limit=500,
        recv_bytes=2**18,
        max_request_body_size=settings.MAX_UPLOAD_SIZE,
    )
