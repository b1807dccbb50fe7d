"""The list of playgrounds, and the page of one. playground.js sends the page's one form, and says what to `do`."""

from __future__ import annotations

from collections import Counter
from typing import TYPE_CHECKING, Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.http import require_POST

from evalsite.pages.fields import CapForm
from evalsite.pages.playground.form import DraftForm
from evalsite.pages.query import paginate, query_int, query_text
from evalsite.pages.responses import go, is_htmx
from gauges.core.errors import Refused, Unavailable
from gauges.core.jsontext import storable
from gauges.core.wording import spent_text
from runs.actions import playground as actions
from runs.actions import playground_cases as cases
from runs.results.evaluations import find_evaluation
from runs.results.playground import (
    PlaygroundDetails,
    TriedCase,
    find_playground,
    find_try,
    list_playgrounds,
    playground_details,
)
from runs.results.playground_picks import Which
from runs.results.programs import programs_to_run
from runs.results.runs import find_run

if TYPE_CHECKING:
    from runs.models import Playground, Try

PICKS: dict[str, Which] = {"failing": "failing", "passing": "passing", "any": "any"}
EDITS = ("keep", "terms", "run", "afresh", "save")
MOVES = ("fixed", "broke", "better", "worse")


def playgrounds(request: HttpRequest) -> HttpResponse:
    if request.method != "POST":
        programs = sorted(programs_to_run(), key=lambda each: bool(each.current and each.current.kind != "prompt"))
        context = {"page": paginate(request, list_playgrounds()), "programs": programs}
        return render(request, "playground/list.html", context)
    sent = request.POST
    if "evaluation" in sent:
        opened = cases.open_on_evaluation(find_evaluation(sent["evaluation"]), sent.get("gauge"))
    elif "run" in sent:
        opened = cases.open_on_run(find_run(sent.get("run", "")))
    else:
        opened = cases.open_on_program(sent.get("program", ""))
    return go(request, reverse("playground", args=[opened.pk]))


@require_POST
def delete(request: HttpRequest, id: int) -> HttpResponse:
    actions.delete_playground(find_playground(id))
    return go(request, reverse("playgrounds"), f"Playground {id} is deleted. Its cases still count as tuned on.")


def playground_page(request: HttpRequest, id: int) -> HttpResponse:
    playground = find_playground(id)
    shown = find_try(playground, query_int(request, "try"), or_latest=True)
    if request.method == "POST":
        return _act(request, playground, shown)
    if is_htmx(request):
        if query_text(request, "drawn") == _stamp(playground.revision, shown.number):
            return HttpResponse(status=204)
        return render(request, "playground/update.html", _board(playground_details(playground, shown)))
    details = playground_details(playground, shown)
    context = {"form": DraftForm.showing(shown.declaration), "models": cases.offered_models()}
    return render(request, "playground/page.html", _board(details) | context)


def _act(request: HttpRequest, playground: Playground, shown: Try) -> HttpResponse:
    """A refusal is shown beside the editor, whose draft is kept before anything is checked."""
    sent, context = request.POST, dict[str, Any]()
    verb, _, subject = sent.get("do", "").partition(" ")
    if verb in EDITS:
        shown = actions.keep_draft(playground, DraftForm(sent).declaration(shown.declaration), shown, sent.get("held"))
        context["is_edit"] = True
        try:
            if verb != "keep":
                actions.set_terms(playground, sent.getlist("paid"), CapForm(sent).cap())
            if verb in ("run", "afresh"):
                shown = actions.run_draft(playground, shown, afresh=verb == "afresh")
        except (Refused, Unavailable) as refusal:
            context["problem"] = refusal
        if verb == "save" and "problem" not in context:
            return go(request, reverse("playground_save", args=[playground.pk], query={"try": shown.number}))
    elif verb == "stop":
        actions.stop_tries(playground)
    elif verb == "remove" and subject.isascii() and subject.isdigit():
        cases.remove_case(playground, int(subject[:19]))
    elif verb == "pick":
        cases.add_cases(playground, pick=PICKS.get(subject, "any"))
    elif verb == "add":
        _add(playground, storable(sent.get("case", "")).strip())
    context |= _board(playground_details(playground, shown))
    return render(request, "playground/update.html", context | {"is_drawn": sent.get("drawn") == context["stamp"]})


def _add(playground: Playground, named: str) -> None:
    if not named:
        raise Refused("Type a case's id, or a run such as: run 12")
    word, _, run = named.partition(" ")
    if word.lower() == "run" and run:
        cases.add_cases(playground, runs=[find_run(run.strip())])
    else:
        cases.add_cases(playground, keys=[named])


def _stamp(revision: int, number: int) -> str:
    return f"{revision}-{number}"


def _board(details: PlaygroundDetails) -> dict[str, Any]:
    return {
        "playground": details,
        "stamp": _stamp(details.revision, details.shown.number),
        "is_busy": any(each.is_open for each in details.tries),
        "spent": spent_text(details.spent, details.unknown_calls),
        "tallies": [_tally(name, details.cases) for name in details.gauges],
        "rows": [(case, [_cell(name, case) for name in details.gauges]) for case in details.cases],
        "done": sum(not case.pending for case in details.cases),
        "unanswered": sum(bool(case.now and case.now.no_reply) for case in details.cases),
    }


def _cell(name: str, case: TriedCase) -> dict[str, Any]:
    """One gauge on one case: its verdicts, and how it moved."""
    verdicts = {part: (side := getattr(case, part)) and side.gauges.get(name) for part in ("now", "last", "start")}
    moves = {part: (side := getattr(case, part)) and side.gauges.get(name) for part in ("since_last", "since_start")}
    return {"name": name} | verdicts | moves


def _tally(name: str, shown: list[TriedCase]) -> dict[str, Any]:
    cells = [_cell(name, case) for case in shown]
    passed = [cell["now"].passed for cell in cells if cell["now"] and cell["now"].passed is not None]
    tally: dict[str, Any] = {"name": name, "passed": sum(passed), "judged": len(passed)}
    tally["errors"] = sum(bool(cell["now"] and cell["now"].outcome.endswith("error")) for cell in cells)
    for part in ("since_last", "since_start"):
        moves = Counter(cell[part] for cell in cells if cell[part])
        tally[part] = [(move, moves[move]) for move in MOVES if moves[move]] if moves else None
    return tally
