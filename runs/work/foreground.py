"""Doing work in a command's own process, to the end, with no server running."""

import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from gauges.waiting import TurnLost
from runs.models import Evaluation, Slot
from runs.models.evaluations import OPEN
from runs.work import leases
from runs.work.drain import drain_evaluation, drain_live
from runs.work.status import pause

POLL = 0.1
INTERRUPTED = "Interrupted. What had finished is kept."


def attend(evaluation: Evaluation, progress: Callable[[Evaluation], None] | None = None) -> Evaluation:
    """Work until it and its set are no longer open. Ctrl-C or SIGTERM pauses them; a second Ctrl-C is immediate."""
    attending = evaluation.members.filter(attended=True)
    with _interruptible() as interrupted:
        while True:
            with suppress(TurnLost):
                drain_evaluation(
                    evaluation.pk, attending=attending.exists(), should_abort=interrupted.is_set, progress=progress
                )
            if interrupted.is_set():
                pause(evaluation.pk, INTERRUPTED)
            if not evaluation.members.filter(status__in=OPEN).exists():
                evaluation.refresh_from_db()
                return evaluation
            # Others hold the rest. If they die, their slots are freed for this process.
            time.sleep(POLL)
            leases.sweep()


def score_now(first_run: int, last_run: int) -> None:
    """Return once these live runs are scored, whether by this process or by a worker that got to them first."""
    unscored = Slot.objects.filter(evaluation=None, done=False, run__gte=first_run, run__lte=last_run)
    free = unscored.filter(lease=None)
    while unscored.exists():
        if free.exists():
            with suppress(TurnLost):
                drain_live(from_run=first_run, should_yield=lambda: not free.exists())
        else:
            time.sleep(POLL)
            leases.sweep()


@contextmanager
def _interruptible() -> Iterator[threading.Event]:
    """A signal sets a flag rather than raise, so that it cannot fall between a result and its transaction."""
    interrupted = threading.Event()
    signals = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()

    def interrupt(number: int, frame: object) -> None:
        interrupted.set()
        signal.signal(number, signal.SIG_DFL)

    before = {number: signal.signal(number, interrupt) for number in signals}
    try:
        yield interrupted
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
