"""Shows a view's refusal as a message, and puts every time in the viewer's zone."""

from collections.abc import Callable
from contextlib import suppress
from zoneinfo import ZoneInfo

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import render
from django.utils import timezone
from django.utils.cache import patch_vary_headers
from django.utils.http import url_has_allowed_host_and_scheme

from evalsite.pages.responses import is_htmx
from evalsite.pages.tags.advice import links_for
from gauges.core.errors import NotFound, Refused, Unavailable
from gauges.core.jsontext import storable


class PageMiddleware:
    """Lets a view raise Refused, NotFound or Unavailable, and puts every time in the browser's zone."""

    def __init__(self, respond: Callable[[HttpRequest], HttpResponse]) -> None:
        self.respond = respond

    def __call__(self, request: HttpRequest) -> HttpResponse:
        with timezone.override(_zone(request)):
            response = self.respond(request)
        patch_vary_headers(response, ["HX-Request"])
        return response

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        if not isinstance(error, Refused | Unavailable):
            return None
        status = 404 if isinstance(error, NotFound) else 400 if isinstance(error, Refused) else 503
        message = storable(str(error))
        if is_htmx(request):
            return HttpResponse(message, "text/plain; charset=utf-8", status)
        if request.method == "POST" and (origin := _referrer(request)):
            # Messages travel in a cookie, which drops one that is too long for it.
            messages.error(request, message[:1500])
            return HttpResponseRedirect(origin)
        has_links = any(link for advice in getattr(error, "advice", ()) for link in links_for(advice))
        context = {"problem": error, "status": status, "has_links": has_links}
        return render(request, "parts/refusal.html", context, status=status)


def _zone(request: HttpRequest) -> ZoneInfo:
    with suppress(KeyError, ValueError, OSError):
        return ZoneInfo(request.COOKIES["evalsite-zone"])
    return ZoneInfo("UTC")


def _referrer(request: HttpRequest) -> str | None:
    url = request.headers.get("Referer")
    return url if url_has_allowed_host_and_scheme(url, {request.get_host()}) else None
