"""Reading a page's query string. A value that makes no sense counts as absent."""

import math
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date, datetime, time, timedelta
from typing import Any

from django.http import HttpRequest
from django.utils import timezone

from gauges.core.jsontext import storable
from runs.results.scopes import RunScope

LARGEST_ID = 2**63 - 1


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


def scope_of(request: HttpRequest) -> RunScope:
    """From `program`, `provenance`, and the days `since` and `until`, which are both included."""
    provenance = query_choice(request, "provenance", ("live", "regen"))
    since, until = query_day(request, "since"), query_day(request, "until")
    return replace(
        RunScope.of_program(query_text(request, "program")),
        live=provenance == "live" if provenance else None,
        since=day_start(since) if since else None,
        until=day_start(until, days_later=1) if until else None,
    )
