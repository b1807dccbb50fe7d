"""The page of a set: one progress display for all its variants, which leads to their ranking."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.http import require_safe

from evalsite.pages.responses import go, has_seen, is_htmx
from gauges.core.wording import spent_text
from runs.reports.evaluation_wording import cost_text, model_text
from runs.results.evaluations import cap_to_finish
from runs.results.sets import find_set


@require_safe
def set_page(request: HttpRequest, id: int) -> HttpResponse:
    whole = find_set(id)
    if (lead := whole.lead).set_id is None:
        return go(request, reverse("evaluation", args=[id]))
    ranking = reverse("rank", query={"ids": ",".join(whole.ids)})
    if is_htmx(request) and whole.can_be_ranked:
        return go(request, ranking)
    if has_seen(request, state := f"{lead.status} {sum(each.revision for each in whole.members)}"):
        return HttpResponse(status=204)
    context = {
        "set": whole,
        "evaluation": lead,
        "state": state,
        "ranking": ranking,
        "is_stopped": not (lead.is_open or lead.is_finished),
        "rows": [(each, model_text(each), cost_text(each)) for each in [*whole.members, *whole.left_out]],
        "spend": spent_text(whole.spent, whole.unknown_calls) if whole.spent or whole.unknown_calls else "",
        "next_cap": cap_to_finish(lead) or lead.spend_cap,
    }
    return render(request, "evaluations/set.html", context)
