"""The query string that chooses runs. A run's page reads it too, to find the previous and the next."""

from dataclasses import replace

from django.http import HttpRequest
from django.utils.http import urlencode

from gauges.pages import query_choice, query_int, query_text
from runs.evidence.listing import RESULTS, RunFilter, deciding_gauges
from runs.evidence.readings import Scope
from runs.programs.declaring import find_program
from runs.views.scopes import scope_of

PARAMETERS = ("program", "version", "provenance", "gauge", "result", "since", "until", "q", "stretch")


def chosen_filter(request: HttpRequest) -> RunFilter:
    result = query_choice(request, "result", RESULTS)
    gauges = deciding_gauges(query_text(request, "gauge"), result)
    return RunFilter(_scope(request), gauges, result, query_text(request, "q"), query_int(request, "stretch", 0))


def _scope(request: HttpRequest) -> Scope:
    name, number = query_text(request, "program"), query_int(request, "version")
    if not name or number is None:
        return scope_of(request)
    versions = find_program(name).versions.filter(number=number).values_list("id", flat=True)
    return replace(scope_of(request), program_versions=tuple(versions))


def filter_query(request: HttpRequest) -> str:
    given = {name: text for name in PARAMETERS if (text := query_text(request, name))}
    return f"?{urlencode(given)}" if given else ""
