"""The lower half of the Compare page: one gauge, by group and by case."""

from typing import Any

from django.http import HttpRequest

from gauges.core.gauge import BUILT_IN
from gauges.pages import paginate, query_choice, query_int
from runs.comparisons.breakdown import Breakdown
from runs.comparisons.comparing import Comparison
from runs.evaluations.case_rows import case_texts, outputs_of
from runs.evaluations.group_scores import group_label, known
from runs.evaluations.previews import readable
from runs.views.compare.rows import DifferenceRow, reach_of
from runs.views.evaluations.table import chosen_grouping

GROUPS_PER_PAGE, CASES_PER_PAGE, INPUT_CHARACTERS = 12, 20, 300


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
