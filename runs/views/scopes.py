"""The runs that a query string selects."""

from dataclasses import replace

from django.http import HttpRequest

from gauges.choosing import applies
from gauges.models import Gauge
from gauges.pages import day_start, query_choice, query_day, query_text
from runs.evidence.readings import Scope
from runs.models import Program


def scope_of(request: HttpRequest) -> Scope:
    """From `program`, `provenance`, and the days `since` and `until`, which are both included."""
    provenance = query_choice(request, "provenance", ("live", "regen"))
    since, until = query_day(request, "since"), query_day(request, "until")
    return replace(
        Scope.of_program(query_text(request, "program")),
        live=provenance == "live" if provenance else None,
        since=day_start(since) if since else None,
        until=day_start(until, days_later=1) if until else None,
    )


def program_names(gauge: Gauge | None = None) -> list[str]:
    names = Program.objects.order_by("name").values_list("name", flat=True)
    return [name for name in names if gauge is None or applies(gauge, name)]
