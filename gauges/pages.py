"""What all pages share: the viewer's zone, refusals shown as messages, and query strings that tolerate nonsense."""

import math
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from typing import Any
from zoneinfo import ZoneInfo

from django.contrib import messages
from django.forms import BaseForm
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import render
from django.utils import timezone
from django.utils.cache import patch_vary_headers
from django.utils.http import url_has_allowed_host_and_scheme
from django_htmx.http import HttpResponseClientRedirect

from gauges.core.errors import NotFound, Refused, Unavailable
from gauges.database import storable

LARGEST_ID = 2**63 - 1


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
        return render(request, "parts/refusal.html", {"message": message, "status": status}, status=status)


def _zone(request: HttpRequest) -> ZoneInfo:
    with suppress(KeyError, ValueError, OSError):
        return ZoneInfo(request.COOKIES["evalsite-zone"])
    return ZoneInfo("UTC")


def _referrer(request: HttpRequest) -> str | None:
    url = request.headers.get("Referer")
    return url if url_has_allowed_host_and_scheme(url, {request.get_host()}) else None


def is_htmx(request: HttpRequest) -> bool:
    return "HX-Request" in request.headers


def go(request: HttpRequest, url: str, message: str = "") -> HttpResponse:
    """Send the whole window to `url`, whether a form or HTMX asked."""
    if message:
        messages.success(request, storable(message))
    return HttpResponseClientRedirect(url) if is_htmx(request) else HttpResponseRedirect(url)


@contextmanager
def errors_into(form: BaseForm) -> Iterator[None]:
    """A refusal inside the block becomes an error on the field that it names, or on the whole form."""
    try:
        yield
    except (Refused, Unavailable) as error:
        field = getattr(error, "field", None)
        shown = field is not None and field in form.fields and not form[field].is_hidden
        form.add_error(field if shown else None, storable(str(error)))


def query_text(request: HttpRequest, name: str, default: str = "") -> str:
    return storable(request.GET.get(name, "")).strip()[:1000] or default


def query_choice(request: HttpRequest, name: str, choices: Collection[str], default: str = "") -> str:
    value = request.GET.get(name, "")
    return value if value in choices else default


def query_int(request: HttpRequest, name: str, default: Any = None) -> Any:
    """A whole number that a database column can hold, or the default."""
    return next(iter(query_ints(request, name)), default)


def query_ints(request: HttpRequest, name: str) -> list[int]:
    digits = (text for text in request.GET.getlist(name) if text.isascii() and text.isdigit() and len(text) < 20)
    return [number for number in map(int, digits) if number <= LARGEST_ID]


def query_day(request: HttpRequest, name: str) -> date | None:
    with suppress(ValueError):
        day = date.fromisoformat(request.GET.get(name, ""))
        return day if 1 < day.year < 9999 else None
    return None


def day_start(day: date, days_later: int = 0) -> float:
    """Midnight in the viewer's zone, in seconds since 1970."""
    return datetime.combine(day + timedelta(days_later), time(), timezone.get_current_timezone()).timestamp()


def local_time(moment: datetime | float) -> datetime:
    zone = timezone.get_current_timezone()
    return moment.astimezone(zone) if isinstance(moment, datetime) else datetime.fromtimestamp(moment, zone)


@dataclass(frozen=True)
class Page:
    """One page of `total` rows. `rows` slices a list, an array or a QuerySet."""

    number: int
    size: int
    total: int
    parameter: str = "page"

    @property
    def last(self) -> int:
        return max(1, math.ceil(self.total / self.size))

    @property
    def rows(self) -> slice:
        return slice((self.number - 1) * self.size, min(self.number * self.size, self.total))


def paginate(request: HttpRequest, total: int, size: int = 50, parameter: str = "page") -> Page:
    last = Page(1, size, total).last
    return Page(min(max(query_int(request, parameter, 1), 1), last), size, total, parameter)


def query_with(request: HttpRequest, **changes: object) -> str:
    """This page's query string with some parameters changed. None or an empty text removes one."""
    query = request.GET.copy()
    for name, value in changes.items():
        query.pop(name, None)
        if value is not None and value != "":
            query[name] = str(value)
    return f"?{query.urlencode()}"
