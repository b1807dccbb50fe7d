"""The Compare page: a picker, a wait, a different experiment, or a verdict."""

from collections.abc import Iterable
from typing import Any

from django.http import HttpRequest, HttpResponse, StreamingHttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.http import require_POST

from evalsite.downloads import download
from evalsite.pages.differences import DifferenceRow, difference_rows, reach_of
from evalsite.pages.evaluations.table import chosen_grouping
from evalsite.pages.fields import CapForm
from evalsite.pages.query import paginate, query_choice, query_int, query_ints, query_text, query_with
from evalsite.pages.responses import go, is_htmx
from gauges.core.errors import Refused
from gauges.core.gauge import BUILT_IN
from runs.actions.comparisons import plan_alignment
from runs.actions.proposals import DRIFT_REPEATS
from runs.actions.sync import require_sync
from runs.comparisons.ci_gate import advice
from runs.comparisons.comparison import Comparison, compare_evaluations
from runs.comparisons.matching import may_call_model
from runs.models import Baseline, Evaluation, State
from runs.reports.exports import export_comparison
from runs.reports.wording import some_of
from runs.results.breakdown import Breakdown
from runs.results.cases import case_texts, outputs_of
from runs.results.evaluations import find_evaluation, listed_evaluations
from runs.results.groups import group_label, known
from runs.results.texts import readable

SIDES = ("baseline", "candidate")
MOST_OFFERED, MOST_NAMED = 100, 30
GROUPS_PER_PAGE, CASES_PER_PAGE, INPUT_CHARACTERS = 12, 20, 300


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
    return render(request, "comparisons/page.html", context)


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


def breakdown_context(request: HttpRequest, comparison: Comparison) -> dict[str, Any]:
    def rank(name: str) -> tuple[bool, bool, bool]:
        found = comparison.gauges[name]
        return name in BUILT_IN, found.verdict != "regression", not len(found.broke)

    focus = query_choice(request, "gauge", comparison.gauges) or min(comparison.gauges, key=rank)
    breakdown = Breakdown(comparison, focus)
    fields, grouping = chosen_grouping(request, comparison.candidate)
    context: dict[str, Any] = {"focus": focus, "fields": fields, "grouping": grouping}
    within = breakdown.kinds["all"]
    if grouping:
        ordered = breakdown.groups_worst_first(grouping)
        page = paginate(request, len(ordered), GROUPS_PER_PAGE, "groups")
        shown = ordered[page.rows].tolist()
        differences = breakdown.of_groups(grouping, shown)
        rows = [
            (group, DifferenceRow(group_label(grouping.values[group]), found, reach_of(differences)))
            for group, found in zip(shown, differences, strict=True)
        ]
        context |= {"groups": rows, "group_page": page}
        if (group := query_int(request, "in")) is not None and group < len(grouping.values):
            within = within & (grouping.of_case == group)
            context["within"] = group_label(grouping.values[group])
    show = query_choice(request, "show", breakdown.kinds, "all")
    units = breakdown.regressions_first(breakdown.kinds[show] & within)
    page = paginate(request, len(units), CASES_PER_PAGE)
    counts = {kind: int((cases & within).sum()) for kind, cases in breakdown.kinds.items()}
    return context | {
        "show": show,
        "counts": counts,
        "page": page,
        "cases": _cases(breakdown, units[page.rows].tolist()),
    }


def _cases(breakdown: Breakdown, units: list[int]) -> list[dict[str, Any]]:
    runs = [breakdown.typical_runs(unit) for unit in units]
    outputs = outputs_of([id for pair in runs for id in pair])
    return [
        {
            "key": text.key,
            "input": readable(text.input, INPUT_CHARACTERS),
            "reference": readable(text.reference, INPUT_CHARACTERS),
            "kind": next(
                (kind for kind in ("broke", "worse", "better", "unpaired") if breakdown.kinds[kind][unit]), ""
            ),
        }
        | {
            side: {"run": id, "score": known(means[unit]), "output": readable(outputs[id][0]), "error": outputs[id][1]}
            for side, id, means in zip(("old", "new"), pair, breakdown.means, strict=True)
        }
        for unit, text, pair in zip(units, case_texts(breakdown.comparison.candidate, units), runs, strict=True)
    ]
