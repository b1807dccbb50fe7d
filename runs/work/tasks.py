"""The workers' two tasks, each named as its queue. Both work until nothing waits, so any one message is enough."""

import time
from contextlib import suppress
from functools import partial

from celery import shared_task
from django.db import close_old_connections
from django.db.models import Count

from gauges.waiting import TurnLost
from runs.models import Evaluation
from runs.models.work import EVALUATIONS, LIVE
from runs.work.drain import drain_evaluation, drain_live
from runs.work.queue import live_runs_wait, waiting_evaluations
from runs.work.tries import start_tries

TURN = 4.0
LAST_MOMENT = 2.5


class Stop:
    """A worker told to stop claims nothing more, and gives calls in flight, which may be paid, a last moment."""

    asked_at: float | None = None

    def ask(self) -> None:
        self.asked_at = self.asked_at or time.monotonic()

    def asked(self) -> bool:
        return self.asked_at is not None

    def overdue(self) -> bool:
        return self.asked_at is not None and time.monotonic() - self.asked_at > LAST_MOMENT


stop = Stop()


@shared_task(name=EVALUATIONS)
def work_on_evaluations(first: int | None = None) -> None:
    """Serves evaluations in turn: the one with the fewest workers, and of those the one that has waited longest."""
    close_old_connections()
    served: dict[int, float] = {}
    # One that had nothing to claim may still count as waiting. Asking it again at once would spin.
    resting: dict[int, float] = {}

    def waiting() -> dict[int, int]:
        """The count of drains on each."""
        ids = [each for each in waiting_evaluations() if resting.get(each, 0) < time.monotonic()]
        return dict(Evaluation.objects.filter(id__in=ids).annotate(drains=Count("leases")).values_list("id", "drains"))

    def turn_is_over(began: float) -> bool:
        return stop.asked() or (time.monotonic() - began > TURN and 0 in waiting().values())

    while not stop.asked() and (drains := waiting()):
        chosen = min(drains, key=lambda each: (drains[each], served.get(each, 0), each != first, each))
        served[chosen] = time.monotonic()
        over = partial(turn_is_over, served[chosen])
        with suppress(TurnLost):
            if not drain_evaluation(chosen, should_yield=over, should_abort=stop.overdue):
                resting[chosen] = time.monotonic() + TURN


@shared_task(name=LIVE)
def score_live_runs() -> None:
    """Also starts the playground's tries, each in a thread, even while live runs keep coming."""
    close_old_connections()

    def start_tries_or_stop() -> bool:
        start_tries(stop.asked, stop.overdue)
        return stop.asked()

    if not start_tries_or_stop() and live_runs_wait():
        with suppress(TurnLost):
            drain_live(should_yield=start_tries_or_stop, should_abort=stop.overdue)
