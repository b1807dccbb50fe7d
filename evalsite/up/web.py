"""The web server's process. Its socket belongs to `up`, so a request that comes during a restart only waits."""

import socket
import sys
import threading
from importlib import import_module

from django.conf import settings
from waitress import serve

from evalsite.wsgi import application


def _warm_up() -> None:
    """Otherwise the first live run would wait for Celery's import."""
    from runs.work.broker import send
    from runs.work.wake import broker_url
    from runs.work.workers import LIVE

    if url := broker_url():
        send(url, LIVE, (), copies=1)


if __name__ == "__main__":
    import_module(settings.ROOT_URLCONF)
    warming = threading.Timer(0.5, _warm_up)
    warming.daemon = True
    warming.start()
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
