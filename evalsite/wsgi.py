"""The dashboard as a WSGI application, for `evalsite up` or any other server."""

import gc

from django.core.handlers.wsgi import WSGIHandler
from django.core.signals import request_finished

from evalsite.logs import log_errors
from evalsite.store import open_store


def _collect(**_: object) -> None:
    """A template's context is a cycle, and may hold an array of all runs. The collector counts objects, not bytes."""
    counts, limits = gc.get_count(), gc.get_threshold()
    gc.collect(max(age for age in range(3) if not age or counts[age] >= limits[age] > 0))


request_finished.connect(_collect)
log_errors()
open_store()
application = WSGIHandler()
