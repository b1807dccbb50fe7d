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
from gauges.core.jsontext import storable
from gauges.core.selection import conditions_in
from runs.results.run_search import RESULTS, RunFilter

FILTERS = ("q", "program", "version", "provenance", "gauge", "result", "picked", "tool", "step", "since", "until")
CHOICES = {"provenance": PROVENANCES, "result": RESULTS, "picked": ("yes", "no"), "step": ("failed",)}


def chosen_filter(request: HttpRequest) -> RunFilter:
    return RunFilter(
        scope_of(request, query_int(request, "version"), conditions_in(request.GET.items())),
        query_text(request, "gauge"),
        query_choice(request, "result", RESULTS),
        query_text(request, "q"),
        query_int(request, "stretch", 0),
        picked=query_text(request, "picked") != "no",
        tool=query_text(request, "tool"),
        failed_step=query_text(request, "step") == "failed",
    )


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
    for path, text in conditions_in(request.GET.items()):
        words[path] = line(f"{path} is {text}", 60)
    return [(storable(name), storable(request.GET[name]), text) for name, text in words.items()]


def ignored_filters(request: HttpRequest) -> list[str]:
    """A sentence for each part of the query that the list does not obey."""
    known = {*FILTERS, "page", "stretch", *dict(conditions_in(request.GET.items()))}
    found = [f"There is no filter “{line(name, 60)}”." for name in request.GET if name not in known][:5]
    if found:
        found.append(f"The filters are {', '.join(FILTERS)} and meta.NAME.")
    for name, choices in CHOICES.items():
        if query_text(request, name) and not query_choice(request, name, choices):
            found.append(f"“{name}” takes one of: {', '.join(choices)}.")
    for name in ("since", "until"):
        if query_text(request, name) and not (query_day(request, name) or query_instant(request, name)):
            found.append(f"“{name}” takes a day or a time, such as 2025-03-01 or 2025-03-01T09:30Z.")
    if query_text(request, "version") and (query_int(request, "version") is None or not query_text(request, "program")):
        found.append("“version” takes a number, and needs a program.")
    if query_text(request, "picked") == "no" and not query_text(request, "gauge"):
        found.append("“picked” needs a gauge.")
    return found
