"""Reading a page's query string. A value that makes no sense counts as absent."""

import re
from collections.abc import Collection, Iterable
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta
from typing import Any

from django.core.paginator import Page, Paginator
from django.http import HttpRequest
from django.utils import timezone

from gauges.core.jsontext import storable
from gauges.core.selection import parse_moment, span_seconds
from runs.results.lists import Listing
from runs.results.scopes import RunScope

LARGEST_ID = 2**63 - 1
PROVENANCES = ("live", "regen")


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


def query_instant(request: HttpRequest, name: str) -> datetime | None:
    """A day with a time, which is UTC unless it has a zone."""
    with suppress(ValueError):
        # A + that was typed into an address arrives as a space.
        text = re.sub(r"(:[\d.]+) (?=\d)", r"\1+", request.GET.get(name, ""))
        moment = datetime.fromisoformat(text)
        if 1 < moment.year < 9999 and not query_day(request, name):
            return moment.replace(tzinfo=moment.tzinfo or UTC)
    return None


def day_start(day: date, days_later: int = 0) -> float:
    """Midnight in the viewer's zone, in seconds since 1970."""
    return datetime.combine(day + timedelta(days_later), time(), timezone.get_current_timezone()).timestamp()


def paginate(request: HttpRequest, listing: Listing[Any], size: int = 50, parameter: str = "page") -> Page:
    return Paginator(listing, size).get_page(query_int(request, parameter) or 1)


def query_with(request: HttpRequest, **changes: object) -> str:
    """This page's query string with some parameters changed. None or an empty text removes one."""
    query = request.GET.copy()
    for name, value in changes.items():
        query.pop(name, None)
        if value is not None and value != "":
            query[name] = str(value)
    return f"?{query.urlencode()}"


def scope_of(request: HttpRequest, version: int | None = None, where: Iterable[tuple[str, str]] = ()) -> RunScope:
    """From `program`, `provenance`, `since` and `until`. A day `until` is included, and an instant is not."""
    return RunScope.of(
        query_text(request, "program"),
        version=version,
        provenance=query_choice(request, "provenance", PROVENANCES),
        since=_seconds(request, "since", days_later=0),
        until=_seconds(request, "until", days_later=1),
        where=where,
    )


def _seconds(request: HttpRequest, name: str, days_later: int) -> float | None:
    if span_seconds(text := query_text(request, name)) is not None:
        return parse_moment(text)
    if day := query_day(request, name):
        return day_start(day, days_later)
    return moment.timestamp() if (moment := query_instant(request, name)) else None
