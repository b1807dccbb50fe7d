"""The Compare page: a picker, a wait, a different experiment, or a verdict."""

from collections.abc import Iterable
from typing import Any

from django.http import HttpRequest, HttpResponse, StreamingHttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.http import require_POST

from gauges.core.errors import Refused
from gauges.pages import go, is_htmx, query_ints, query_text, query_with
from runs.comparisons.aligning import plan_alignment
from runs.comparisons.comparing import Comparison, compare_evaluations
from runs.comparisons.gating import advice
from runs.comparisons.matching import may_call_model
from runs.evaluations.proposing import DRIFT_REPEATS
from runs.evaluations.showing import find_evaluation, listed_evaluations
from runs.exports.formats import export_comparison
from runs.exports.wording import some_of
from runs.models import Baseline, Evaluation, State
from runs.sync import require_sync
from runs.views.compare.breakdown import breakdown_context
from runs.views.compare.rows import difference_rows
from runs.views.downloads import download
from runs.views.evaluations.forms import CapForm

SIDES = ("baseline", "candidate")
MOST_OFFERED, MOST_NAMED = 100, 30


def compare(request: HttpRequest) -> HttpResponse:
    if "ticked" in request.GET:
        return _from_ticks(request)
    named = {side: query_text(request, side) for side in SIDES}
    chosen = {side: find_evaluation(text) if text else None for side, text in named.items()}
    sides = [evaluation for evaluation in chosen.values() if evaluation]
    unfinished = [evaluation for evaluation in sides if evaluation.status != State.FINISHED]
    waiting = any(evaluation.is_open for evaluation in unfinished)
    if "X-Waiting" in request.headers and is_htmx(request) and not waiting:
        return go(request, request.get_full_path())
    recent = listed_evaluations().filter(status=State.FINISHED).defer("protocol", "summary")[:MOST_OFFERED]
    offered = sorted({*recent, *sides}, key=lambda evaluation: -evaluation.pk)
    context: dict[str, Any] = {"chosen": chosen, **chosen, "offered": offered, "waiting": waiting}
    if len(sides) == 2 and unfinished:
        context["unfinished"] = unfinished
    elif len(sides) == 2:
        comparison = _comparison(request)
        context |= {"comparison": comparison}
        context |= _verdict(request, comparison) if comparison.comparable else _different(comparison)
    return render(request, "runs/compare/page.html", context)


@require_POST
def rescore_both(request: HttpRequest) -> HttpResponse:
    require_sync()
    old, new = plan_alignment(*_sides(request)).start(CapForm(request.POST).cap())
    return go(request, reverse("compare") + query_with(request, baseline=old.pk, candidate=new.pk))


def export(request: HttpRequest) -> StreamingHttpResponse:
    return download(export_comparison(_comparison(request)))


def _from_ticks(request: HttpRequest) -> HttpResponse:
    """Of two ticked evaluations, the baseline is the one marked so, or else the older."""
    if len(ticked := query_ints(request, "ticked")) != 2:
        raise Refused("Tick two evaluations to compare them.")
    marked = set(Baseline.objects.filter(evaluation__in=ticked).values_list("evaluation_id", flat=True))
    old, new = sorted(ticked, key=lambda id: (id not in marked, id))
    return go(request, f"{reverse('compare')}?baseline={old}&candidate={new}")


def _sides(request: HttpRequest) -> list[Evaluation]:
    return [find_evaluation(query_text(request, side)) for side in SIDES]


def _comparison(request: HttpRequest) -> Comparison:
    vary_model, shared_cases = query_text(request, "vary") == "model", query_text(request, "cases") == "shared"
    return compare_evaluations(*_sides(request), vary_model=vary_model, shared_cases=shared_cases)


def _verdict(request: HttpRequest, comparison: Comparison) -> dict[str, Any]:
    sides = comparison.baseline.evaluation, comparison.candidate.evaluation
    withheld = any(
        found.withheld == "one_repeat" for name, found in comparison.gauges.items() if comparison.binds(name)
    )
    hopeful = "good" if any(map(comparison.binds, comparison.having("improvement"))) else "neutral"
    context = {
        "tone": "bad" if comparison.regressed else "warn" if comparison.having("regression") else hopeful,
        "rows": difference_rows(comparison.candidate, comparison.gauges),
        "notes": _merged((name, note) for name, found in comparison.gauges.items() for note in found.notes),
        "not_compared": _merged(comparison.not_compared.items()),
        "advice": [line.split(": ", 1) for line in advice(comparison)],
        "repeats": DRIFT_REPEATS,
        "to_repeat": [side for side in sides if withheld and side.repeats == 1 and may_call_model(side)],
    }
    return context | (breakdown_context(request, comparison) if comparison.gauges else {})


def _merged(notes: Iterable[tuple[str, str]]) -> list[tuple[str, str]]:
    """Each note once, after the gauges that it is about."""
    gauges: dict[str, list[str]] = {}
    for name, note in notes:
        gauges.setdefault(note, []).append(name)
    return [(", ".join(names), note) for note, names in gauges.items()]


def _different(comparison: Comparison) -> dict[str, Any]:
    pairing = comparison.pairing
    lists = {"Edited": pairing.changed, "Only in the baseline": pairing.removed, "Only in the candidate": pairing.added}
    context: dict[str, Any] = {
        "changed_cases": [(label, some_of(keys, len(keys), MOST_NAMED)) for label, keys in lists.items() if keys]
    }
    if "rescore" in comparison.ways:
        try:
            alignment = plan_alignment(comparison.baseline.evaluation, comparison.candidate.evaluation)
            context |= {"alignment": alignment, "estimate": alignment.estimate()}
        except Refused as refusal:
            context["no_alignment"] = str(refusal)
    return context
