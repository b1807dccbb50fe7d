"""The dashboard as a WSGI application, for `evalsite up` or any other server."""

import gc

from django.core.handlers.wsgi import WSGIHandler
from django.http import HttpRequest, HttpResponseBase

from evalsite.logs import log_errors
from evalsite.store import open_store


def _collect() -> None:
    """A template's context is a cycle, and may hold an array of all runs. The collector counts objects, not bytes."""
    counts, limits = gc.get_count(), gc.get_threshold()
    gc.collect(max(age for age in range(3) if not age or counts[age] >= limits[age] > 0))


class _Handler(WSGIHandler):
    def get_response(self, request: HttpRequest) -> HttpResponseBase:
        response = super().get_response(request)
        # Taking in runs leaves no arrays, and would pay for a full collection every few hundred requests.
        if request.method == "GET" or response.get("Content-Type", "").startswith("text/html"):
            _collect()
        return response


log_errors()
open_store()
application = _Handler()
