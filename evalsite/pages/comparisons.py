"""The Compare page: a picker, a wait, a different experiment, or a verdict."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from django.http import HttpRequest, HttpResponse, StreamingHttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.http import require_POST

from evalsite.downloads import download
from evalsite.eval_command import repeat_command
from evalsite.pages.differences import DifferenceRow, reach_of, verdict_context
from evalsite.pages.evaluations.buttons import retry_as_posted
from evalsite.pages.fields import CapForm
from evalsite.pages.once import once
from evalsite.pages.query import paginate, query_choice, query_int, query_ints, query_text, query_with
from evalsite.pages.responses import go, is_htmx
from gauges.core.errors import Action, Refused
from gauges.core.gauge import BUILT_IN
from runs.actions.comparisons import align, plan_alignment, runs_on_cases_of
from runs.comparisons.comparison import Comparison, compare_evaluations
from runs.reports.classes import change_text, classes_text, moved_cells
from runs.reports.exports import export_comparison
from runs.reports.wording import difference_unit, merged_notes, some_of
from runs.results.bodies import older_first
from runs.results.breakdown import Breakdown
from runs.results.evaluations import find_evaluation, finished_evaluations

if TYPE_CHECKING:
    from runs.models import Evaluation


SIDES = ("baseline", "candidate")
MOST_OFFERED, MOST_NAMED, MOST_MOVED = 100, 30, 5
GROUPS_PER_PAGE, CASES_PER_PAGE = 12, 20


def compare(request: HttpRequest) -> HttpResponse:
    if request.method == "POST":
        return _retry(request)
    if "ticked" in request.GET:
        return _from_ticks(request)
    named = {side: query_text(request, side) for side in SIDES}
    chosen = {side: find_evaluation(text) if text else None for side, text in named.items()}
    sides = [evaluation for evaluation in chosen.values() if evaluation]
    unfinished = [evaluation for evaluation in sides if not evaluation.is_finished]
    waiting = any(evaluation.is_open for evaluation in unfinished)
    if "X-Waiting" in request.headers and is_htmx(request) and not waiting:
        return go(request, request.get_full_path())
    recent = finished_evaluations(MOST_OFFERED)
    offered = sorted({*recent, *sides}, key=lambda evaluation: -evaluation.pk)
    context: dict[str, Any] = {"chosen": chosen, **chosen, "offered": offered, "waiting": waiting}
    if len(sides) == 2 and unfinished:
        context["unfinished"] = unfinished
    elif len(sides) == 2:
        comparison = _comparison(request, sides)
        context |= {"comparison": comparison}
        context |= _verdict(request, comparison) if comparison.comparable else _different(comparison)
    return render(request, "comparisons/page.html", context)


@require_POST
@once
def rescore_both(request: HttpRequest) -> HttpResponse:
    old, new = _sides(request)
    old, new = align(old, new, CapForm(request.POST).cap())
    return go(request, reverse("compare") + query_with(request, baseline=old.pk, candidate=new.pk))


def export(request: HttpRequest) -> StreamingHttpResponse:
    return download(export_comparison(_comparison(request, _sides(request))))


def _from_ticks(request: HttpRequest) -> HttpResponse:
    """Of two ticked evaluations, the older is the baseline. More are ranked."""
    if len(ticked := sorted(set(query_ints(request, "ticked")))) < 2:
        raise Refused("Tick two evaluations to compare them, or more to rank them.")
    if len(ticked) > 2:
        return go(request, f"{reverse('rank')}?ids={','.join(map(str, ticked))}")
    old, new = older_first(map(find_evaluation, ticked))
    return go(request, f"{reverse('compare')}?baseline={old.pk}&candidate={new.pk}")


@once
def _retry(request: HttpRequest) -> HttpResponse:
    """Attempt one side's errors again, and wait for it on this page."""
    evaluation = find_evaluation(request.POST.get("retry", ""))
    return go(request, request.get_full_path(), retry_as_posted(request, evaluation))


def _sides(request: HttpRequest) -> list[Evaluation]:
    return [find_evaluation(query_text(request, side)) for side in SIDES]


def _comparison(request: HttpRequest, sides: list[Evaluation]) -> Comparison:
    vary_model, shared_cases = query_text(request, "vary") == "model", query_text(request, "cases") == "shared"
    return compare_evaluations(*sides, vary_model=vary_model, shared_cases=shared_cases)


def _verdict(request: HttpRequest, comparison: Comparison) -> dict[str, Any]:
    advice, gauges = comparison.advice(), comparison.gauges
    sides = {side.evaluation.pk: (role, side.evaluation) for role, side in comparison.sides.items()}
    retries = [each for each in advice if each.action == Action.RETRY and each.evaluations[0] in sides]
    context = verdict_context(comparison) | {
        "class_changes": [
            (name, change_text(change), classes_text(change.moved_count), moved_cells(change, MOST_MOVED))
            for name, found in gauges.items()
            if (change := found.classes)
        ],
        "not_compared": merged_notes(comparison.not_compared.items()),
        "ways": [each for each in advice if each not in retries],
        "retries": [sides[each.evaluations[0]] for each in retries],
        "commands": [repeat_command(each.evaluations[0]) for each in advice if each.action == Action.REPEAT],
    }
    return context | (_breakdown(request, comparison) if comparison.gauges else {})


def _breakdown(request: HttpRequest, comparison: Comparison) -> dict[str, Any]:
    """The lower half of the page: one gauge, by group and by case."""

    def rank(name: str) -> tuple[bool, bool, bool]:
        found = comparison.gauges[name]
        return name in BUILT_IN, found.verdict != "regression", not len(found.broke)

    asked = query_text(request, "gauge")
    focus = asked if asked in comparison.gauges else min(comparison.gauges, key=rank)
    breakdown = Breakdown(comparison.pair, focus, query_text(request, "group"), query_int(request, "in"))
    show = query_choice(request, "show", breakdown.counts, "all")
    groups = paginate(request, breakdown.groups(), GROUPS_PER_PAGE, "groups")
    reach, unit = reach_of([group.found for group in groups]), difference_unit(focus, comparison.gauges[focus])
    return {
        "focus": focus,
        "lost_focus": asked if asked != focus else "",
        "unit": unit,
        "breakdown": breakdown,
        "groups": [(group.code, DifferenceRow(group.label, group.found, reach, unit)) for group in groups],
        "group_page": groups,
        "show": show,
        "page": paginate(request, breakdown.cases(show), CASES_PER_PAGE),
    }


def _different(comparison: Comparison) -> dict[str, Any]:
    pairing = comparison.pairing
    lists = {"Edited": pairing.changed, "Only in the baseline": pairing.removed, "Only in the candidate": pairing.added}
    context: dict[str, Any] = {
        "changed_cases": [(label, some_of(keys, MOST_NAMED)) for label, keys in lists.items() if keys]
    }
    if context["changed_cases"] and not pairing.shared:
        old, new = comparison.baseline.evaluation, comparison.candidate.evaluation
        context |= {"on_baseline": runs_on_cases_of(new, old), "on_candidate": runs_on_cases_of(old, new)}
    if "rescore" in comparison.ways:
        try:
            alignment = plan_alignment(comparison.baseline.evaluation, comparison.candidate.evaluation)
            context |= {"alignment": alignment, "estimate": alignment.estimate()}
        except Refused as refusal:
            context["no_alignment"] = str(refusal)
    return context
