"""A form that starts work does so once: a double click, a resent request or Back leads to what the first began."""

import secrets
from collections.abc import Callable
from functools import wraps
from typing import Any

from django.http import HttpRequest, HttpResponse

from evalsite.pages.responses import go
from gauges.core.jsontext import JSON, fingerprint
from runs.actions.submissions import claim, conclude

CSRF_FIELD, STAMP_FIELD = "csrfmiddlewaretoken", "stamp"
REPEATED = "That form was sent before, and this is the work that it started. To start more, open the form anew."


def form_stamp(request: HttpRequest) -> str:
    """For the hidden field of a form that keeps its values in the address, from which Back draws it again."""
    return (request.POST.get(STAMP_FIELD) or request.GET.get(STAMP_FIELD) or secrets.token_urlsafe(6))[:20]


def answer_once(request: HttpRequest, start: Callable[[], HttpResponse], subject: JSON = None) -> HttpResponse:
    """`start` redirects if it started anything. `subject` is whatever decides the work beside the form's values."""
    values = {name: sent for name, sent in request.POST.lists() if name != CSRF_FIELD}
    # Django masks the CSRF token anew for each page that it draws, so it tells two drawings of a form apart.
    drawing = values.get(STAMP_FIELD) or request.POST.get(CSRF_FIELD) or request.headers.get("X-CSRFToken")
    key = fingerprint([request.get_full_path(), drawing, values, subject])
    if earlier := claim(key):
        return go(request, earlier, REPEATED)
    answer = None
    try:
        response = start()
        answer = response.get("HX-Redirect") or response.get("Location")
        return response
    finally:
        conclude(key, answer)


def once(view: Callable[..., HttpResponse]) -> Callable[..., HttpResponse]:
    """For a view whose POST starts work and then redirects."""

    @wraps(view)
    def guarded(request: HttpRequest, **arguments: Any) -> HttpResponse:
        if request.method != "POST":
            return view(request, **arguments)
        return answer_once(request, lambda: view(request, **arguments))

    return guarded
