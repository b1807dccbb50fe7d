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
from evalsite.pages.responses import go, has_seen, is_htmx
from gauges.core.jsontext import fingerprint
from runs.actions.alert_pins import USUAL_PINS, pin_failures
from runs.actions.alerts import acknowledge
from runs.reports.alerts import runs_query, unwatched_lines, watched_text
from runs.results.alert_runs import AlertRuns
from runs.results.alerts import alert_entry, list_alerts
from runs.results.watched_bars import watched_bars
from runs.results.watcher import revision

STATES = ("open", "acknowledged", "recovered", "closed")
FAILURES_ON_A_PAGE = 25


@require_safe
def alerts(request: HttpRequest) -> HttpResponse:
    if has_seen(request, stamp := fingerprint(revision())):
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
    # They lie outside what HTMX draws again, and take a pass over all the live runs.
    if not is_htmx(request):
        bars = watched_bars(program=program, gauge=gauge)
        watched = [each for each in bars if each.runs and not each.reason]
        context |= {"watching": watched_text(bars), "watched": watched, "unwatched": list(unwatched_lines(bars))}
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
        "expired": runs.expired,
        "pinned": runs.pinned,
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
    messages.add_message(request, messages.SUCCESS if outcome.pinned else messages.WARNING, outcome.text)
    return go(request, reverse("alert", args=[id]))
