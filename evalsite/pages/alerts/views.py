"""The list of alerts, and the page of one."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils import timezone
from django.utils.http import urlencode
from django.views.decorators.http import require_POST, require_safe

from evalsite.pages.alerts.charts import alert_figure
from evalsite.pages.query import paginate, query_choice, query_text
from evalsite.pages.responses import go, has_seen
from gauges.core.jsontext import fingerprint
from gauges.core.wording import counted
from runs.actions.alert_pins import USUAL_PINS, PinnedFailures, pin_failures
from runs.actions.alerts import acknowledge
from runs.reports.alerts import runs_query
from runs.results.alert_runs import AlertRuns
from runs.results.alerts import alert_entry, list_alerts
from runs.results.falls import alerts_stamp

STATES = ("open", "acknowledged", "recovered", "closed")
FAILURES_ON_A_PAGE = 25


@require_safe
def alerts(request: HttpRequest) -> HttpResponse:
    if has_seen(request, stamp := fingerprint(alerts_stamp())):
        return HttpResponse(status=204)
    state = query_choice(request, "state", STATES)
    program, gauge = query_text(request, "program"), query_text(request, "gauge")
    page = paginate(request, list_alerts(state=state, program=program, gauge=gauge))
    context = {
        "stamp": stamp,
        "page": page,
        "state": state,
        "states": [(each, len(list_alerts(state=each, program=program, gauge=gauge))) for each in STATES],
        "narrowed": " on ".join(filter(None, (gauge, program))),
    }
    return render(request, "alerts/list.html", context)


@require_safe
def alert(request: HttpRequest, id: int) -> HttpResponse:
    found = alert_entry(id)
    runs = AlertRuns(found)
    history = runs.history(timezone.get_current_timezone())
    context = {
        "alert": found,
        "history": history,
        "figure": history and alert_figure(found, history),
        "runs": runs,
        "page": paginate(request, runs.failures(), FAILURES_ON_A_PAGE),
        "failing_query": f"?{urlencode(runs_query(found))}" if runs.is_current else "",
        "all_query": f"?{urlencode(runs_query(found, failing=False))}",
        "most_pins": USUAL_PINS,
    }
    return render(request, "alerts/alert.html", context)


@require_POST
def acknowledge_alert(request: HttpRequest, id: int) -> HttpResponse:
    state = acknowledge(id).state
    news = {"acknowledged": "Acknowledged. It has left “Needs attention”, and is watched until it recovers."}
    return go(request, reverse("alert", args=[id]), news.get(state, f"There is nothing to acknowledge: it is {state}."))


@require_POST
def pin_alert(request: HttpRequest, id: int) -> HttpResponse:
    outcome = pin_failures(id)
    messages.add_message(request, messages.SUCCESS if outcome.pinned else messages.WARNING, _pinned_text(outcome))
    return go(request, reverse("alert", args=[id]))


def _pinned_text(outcome: PinnedFailures) -> str:
    new = len(outcome.pinned)
    parts = (
        f"Added {counted(new, 'case')} to the dataset pinned." if new else "Nothing new was pinned.",
        outcome.already and f"{counted(outcome.already, 'failure')} had a pin already.",
        outcome.without_input and f"{counted(outcome.without_input, 'failure')} had no input to give to a program.",
        outcome.left and f"That leaves {counted(outcome.left, 'later failure')}, beyond the first {USUAL_PINS}.",
    )
    return " ".join(part for part in parts if part)
