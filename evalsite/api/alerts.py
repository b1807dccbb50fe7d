"""Alerts on live runs, and the bars that are watched."""

from django.http import HttpRequest
from ninja import Query, Router

from evalsite.api.bodies import Name
from evalsite.api.queries import Page, Paging
from runs.actions import alerts as actions
from runs.reports.alerts import WordedAlert, worded
from runs.results import alerts as results
from runs.results.lists import Listing
from runs.results.watched_bars import WatchedBar, watched_bars

router = Router(tags=["alerts"])


class AlertQuery(Paging):
    state: results.State | None = None
    program: Name | None = None
    gauge: Name | None = None


@router.get("/alerts", response=Page[WordedAlert])
def list_alerts(request: HttpRequest, query: Query[AlertQuery]) -> Page[WordedAlert]:
    """As the live worker last checked them. The open ones first, then the acknowledged; the latest fall first."""
    return query.page(results.list_alerts(state=query.state, program=query.program, gauge=query.gauge).map(worded))


@router.post("/alerts/check", response=Page[WordedAlert])
def check_for_alerts(request: HttpRequest, query: Query[AlertQuery]) -> Page[WordedAlert]:
    """Checks now, and answers as GET /alerts does."""
    actions.check_now()
    return list_alerts(request, query)


@router.get("/alerts/bars", response=Page[WatchedBar])
def list_watched_bars(request: HttpRequest, query: Query[Paging]) -> Page[WatchedBar]:
    """Each bar on each program with live runs, with the `reason` if it cannot be watched."""
    return query.page(Listing(watched_bars()))


@router.get("/alerts/{int:id}", response=WordedAlert)
def read_alert(request: HttpRequest, id: int) -> WordedAlert:
    return worded(results.alert_entry(id))


@router.post("/alerts/{int:id}/acknowledge", response=WordedAlert)
def acknowledge_alert(request: HttpRequest, id: int) -> WordedAlert:
    """It is then no longer open, and is watched until it recovers. One that is not open stays as it is."""
    return worded(actions.acknowledge(id))
