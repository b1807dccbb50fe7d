"""The whole of a value that a page cuts short: as it is, or a conversation's turns."""

import re
from collections.abc import Sequence

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from evalsite.pages.query import query_int
from evalsite.pages.responses import is_htmx
from evalsite.pages.tags.texts import readable, value
from gauges.core.conversations import turns_of
from gauges.core.errors import NotFound
from gauges.core.jsontext import JSON, parsed
from gauges.core.record import descend
from gauges.core.steps import Step, number_calls
from gauges.core.wording import quoted
from runs.reports.conversations import WHOLE, conversation_html, turn_items, turns_html, uncut_turn, with_query
from runs.results import datasets
from runs.results.run_details import part_of
from runs.results.runs import find_run

SPAN = re.compile(r"([0-9]{1,9})-([0-9]{1,9})")


@require_safe
def run_part(request: HttpRequest, id: int, part: str) -> HttpResponse:
    run = find_run(id)
    content = part_of(run, part, query_int(request, "observation", 0))
    if part == "steps" and "." in request.GET.get("path", ""):
        # The page shows a step's JSON text as the value that it spells, and links into that.
        content = [{key: parsed(each) for key, each in step.items()} for step in content]
    steps = run.record().steps if part == "output" else []
    return _show(request, content, {"title": f"{part.capitalize()} of run {id}", "run_id": id}, steps)


@require_safe
def case_part(request: HttpRequest, id: int, part: str) -> HttpResponse:
    return _show(request, datasets.case_part(id, part), {"title": f"{part.capitalize()} of a case"})


def _show(request: HttpRequest, content: JSON, context: dict[str, object], steps: Sequence[Step] = ()) -> HttpResponse:
    try:
        content = descend(content, path := request.GET.get("path", ""))
    except (LookupError, ValueError):
        raise NotFound(f"There is nothing at {quoted(path)}.") from None
    if "turn" in request.GET or "turns" in request.GET:
        return _conversation(request, content, context, steps)
    if is_htmx(request):
        return HttpResponse(value(content, more=request.get_full_path(), mono=True))
    return HttpResponse(readable(content).encode(errors="backslashreplace"), "text/plain; charset=utf-8")


def _conversation(
    request: HttpRequest, content: JSON, context: dict[str, object], steps: Sequence[Step]
) -> HttpResponse:
    if (turns := turns_of(content)) is None:
        raise NotFound("This is not a conversation.")
    number_calls(turns, steps)
    kept = {name: request.GET[name] for name in ("observation", "path") if name in request.GET}
    more = with_query(request.path, **kept) if kept else request.path
    at, span = query_int(request, "turn"), SPAN.fullmatch(request.GET.get("turns", ""))
    if at is not None and at >= len(turns):
        raise NotFound(f"The conversation has {len(turns):,} turns, counted from 0.")
    if at is not None:
        shown = turns_html([uncut_turn(turns, at)], takes_focus=True)
    elif span:
        places = range(len(turns))[int(span[1]) : int(span[2])]
        shown = turns_html(turn_items(turns, more, WHOLE, places, with_end=False), takes_focus=True)
    else:
        shown = conversation_html(content, more, steps=steps)
    if is_htmx(request):
        return HttpResponse(shown)
    links = {"more": more, "whole": with_query(more, turns="all"), "is_some": at is not None or bool(span)}
    return render(request, "conversations/page.html", context | links | {"content": shown})
