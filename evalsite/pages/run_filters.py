"""The query string of the list of runs. A run's page reads it too, to find the previous and the next."""

from django.http import HttpRequest
from django.utils.http import urlencode

from evalsite.pages.query import (
    PROVENANCES,
    query_choice,
    query_day,
    query_instant,
    query_int,
    query_text,
    scope_of,
)
from evalsite.pages.tags.texts import line, local_time
from gauges.core.errors import Refused
from gauges.core.jsontext import storable
from gauges.core.selection import conditions_in, parse_where, span_seconds
from runs.results.case_table import ORDERS
from runs.results.run_search import RESULTS, RunFilter

FILTERS = (
    *("q", "program", "version", "provenance", "gauge", "result", "picked", "tool", "step"),
    *("since", "until", "model", "where", "lacks"),
)
# What shapes the table of groups.
VIEW = ("group", "sort", "open")
CHOICES = {"provenance": PROVENANCES, "result": RESULTS, "picked": ("yes", "no"), "step": ("failed",), "sort": ORDERS}


def chosen_filter(request: HttpRequest) -> RunFilter:
    return RunFilter(
        scope_of(request, query_int(request, "version"), [*conditions_in(request.GET.items()), *_typed(request)]),
        query_text(request, "gauge"),
        query_choice(request, "result", RESULTS),
        query_text(request, "q"),
        query_int(request, "stretch", 0),
        picked=query_text(request, "picked") != "no",
        tool=query_text(request, "tool"),
        failed_step=query_text(request, "step") == "failed",
        lacks=query_text(request, "lacks"),
    )


def is_grouped(request: HttpRequest) -> bool:
    return bool(query_text(request, "group")) and query_text(request, "provenance") != "regen"


def _typed(request: HttpRequest) -> list[tuple[str, str]]:
    """The condition in the form's field, once it is whole."""
    try:
        return [parse_where(query_text(request, "where"))]
    except Refused:
        return []


def filter_query(request: HttpRequest) -> str:
    given = {name: text for name in (*FILTERS, "stretch") if (text := query_text(request, name))}
    given |= dict(conditions_in(request.GET.items()))
    return f"?{urlencode(given)}" if given else ""


def linked_filters(request: HttpRequest) -> list[tuple[str, str, str]]:
    """The filters that only an address can set, each as its name, its value and its words."""
    words = {}
    if (version := query_int(request, "version")) is not None:
        words["version"] = f"Version {version}"
    if query_text(request, "picked") == "no":
        words["picked"] = "Not picked by hand"
    for name, word in (("since", "From"), ("until", "Before")):
        if moment := query_instant(request, name):
            local = local_time(moment)
            words[name] = f"{word} {local.day} {local:%b %Y, %H:%M:%S}"
        elif span_seconds(span := query_text(request, name)) is not None:
            words[name] = f"{word} {span} ago"
    if path := query_text(request, "lacks"):
        words["lacks"] = line(f"No {path}", 60)
    for path, text in conditions_in(request.GET.items()):
        words[path] = line(f"{path} is {text}", 60)
    return [(storable(name), storable(request.GET[name]), text) for name, text in words.items()]


def ignored_filters(request: HttpRequest) -> list[str]:
    """A sentence for each part of the query that the list does not obey."""
    known = {*FILTERS, *VIEW, "page", "stretch", *dict(conditions_in(request.GET.items()))}
    found = [f"There is no filter “{line(name, 60)}”." for name in request.GET if name not in known][:5]
    if found:
        found.append(f"The filters are {', '.join(FILTERS)} and meta.NAME.")
    for name, choices in CHOICES.items():
        if query_text(request, name) and not query_choice(request, name, choices):
            found.append(f"“{name}” takes one of: {', '.join(choices)}.")
    for name in ("since", "until"):
        text = query_text(request, name)
        if text and not (query_day(request, name) or query_instant(request, name) or span_seconds(text) is not None):
            found.append(f"“{name}” takes a day, a time or a span, such as 2025-03-01, 2025-03-01T09:30Z or 24h.")
    if query_text(request, "where") and not _typed(request):
        found.append("“where” takes a field and its value, such as meta.region=de.")
    if query_text(request, "group") and not is_grouped(request):
        found.append("“group” is for live runs. An evaluation's runs are grouped on its page.")
    if query_text(request, "version") and (query_int(request, "version") is None or not query_text(request, "program")):
        found.append("“version” takes a number, and needs a program.")
    if query_text(request, "picked") == "no" and not query_text(request, "gauge"):
        found.append("“picked” needs a gauge.")
    return found
