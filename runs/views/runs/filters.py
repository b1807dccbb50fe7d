"""The query string that chooses runs. A run's page reads it too, to find the previous and the next."""

from django.http import HttpRequest
from django.utils.http import urlencode

from gauges.declaring import find_gauge
from gauges.pages import day_start, query_choice, query_day, query_int, query_text
from runs.evidence.listing import RESULTS, RunFilter
from runs.evidence.readings import Scope, listed_gauges
from runs.programs.declaring import find_program

PARAMETERS = ("program", "version", "provenance", "gauge", "result", "since", "until", "q", "stretch")


def chosen_filter(request: HttpRequest) -> RunFilter:
    result, gauge = query_choice(request, "result", RESULTS), query_text(request, "gauge")
    if gauge:
        gauges = [find_gauge(gauge)]
    elif result:
        gauges = [each for each in listed_gauges() if not each.built_in]
    else:
        gauges = []
    versions = tuple(each.version for each in gauges)
    return RunFilter(_scope(request), versions, result, query_text(request, "q"), query_int(request, "stretch", 0))


def _scope(request: HttpRequest) -> Scope:
    versions = None
    if name := query_text(request, "program"):
        number = query_int(request, "version")
        stored = find_program(name).versions.values_list("id", "number")
        versions = tuple(id for id, own in stored if number in (None, own))
    since, until = query_day(request, "since"), query_day(request, "until")
    return Scope(
        versions,
        {"live": True, "regen": False}.get(query_text(request, "provenance")),
        day_start(since) if since else None,
        day_start(until, days_later=1) if until else None,
    )


def filter_query(request: HttpRequest) -> str:
    given = {name: text for name in PARAMETERS if (text := query_text(request, name))}
    return f"?{urlencode(given)}" if given else ""
