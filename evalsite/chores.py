"""What a worker does beside its tasks. Each chore has a thread, so that a long one holds up no other."""

import logging
import subprocess
import threading
import time
from collections import deque
from collections.abc import Callable

from celery.worker import state
from django.db import close_old_connections, connection

from evalsite.up.supervisor import python_module
from runs.models.work import BEAT, LIVE
from runs.work import broker, leases
from runs.work.queue import clear_leftovers, live_runs_wait, waiting_evaluations
from runs.work.tasks import stop
from runs.work.tries import start_tries
from runs.work.workers import beat

SWEEP_EVERY, CLEAR_EVERY, UPKEEP_EVERY, RETAIN_EVERY = 2.0, 10.0, 10.0, 60.0
# Slack takes one message a second.
BETWEEN_MESSAGES, BETWEEN_LOOKS = 1.0, 2.0
SHORTEST_REST, LONGEST_REST = 5.0, 40.0
# A large workspace's first check takes seconds, so it lets the server start and warm up.
FIRST_LARGE_CHECK = 20.0
# A rest is so many times what a check costs, which keeps watching to 2% of a core while runs pour in.
REST = 50
# A chore holds no connection through such a pause. Connecting costs more than an idle turn does.
LONG_PAUSE = 30.0

log = logging.getLogger(__name__)

# It returns the seconds until its next turn.
Chore = Callable[[], float]


def start_chores(url: str, queue: str, name: str) -> None:
    _repeat("The sweep", _sweeping(url, queue, name), first_after=0, after_failure=SWEEP_EVERY)
    _repeat("Clearing what a killed process left", _clear, first_after=CLEAR_EVERY, after_failure=CLEAR_EVERY)
    if queue == LIVE:
        from runs.results.cache import has_files

        first_check = FIRST_LARGE_CHECK if has_files() else SHORTEST_REST
        _repeat("Checking for alerts", _watching(), first_after=first_check, after_failure=LONGEST_REST)
        _repeat("Sending to the webhook", _sending(), first_after=0, after_failure=BETWEEN_LOOKS)
        _repeat("Filling the cache or the index", _keeping_up(), first_after=UPKEEP_EVERY, after_failure=UPKEEP_EVERY)
        # One that fails may have rewritten much, so it is not soon repeated.
        _repeat("Forgetting runs", _retain, first_after=CLEAR_EVERY, after_failure=10 * RETAIN_EVERY)


def _repeat(title: str, chore: Chore, *, first_after: float, after_failure: float) -> None:
    def loop(pause: float) -> None:
        while True:
            time.sleep(pause)
            try:
                close_old_connections()
                pause = chore()
            except Exception:
                log.exception(f"{title} failed")
                pause = after_failure
            if pause >= LONG_PAUSE:
                connection.close()

    threading.Thread(target=loop, args=(first_after,), daemon=True).start()


def _sweeping(url: str, queue: str, name: str) -> Chore:
    """Frees what dead holders left, and makes up for lost messages, so that work goes on by itself."""
    work_waits = live_runs_wait if queue == LIVE else lambda: leases.any_work() and waiting_evaluations()
    beaten = float("-inf")

    def sweep() -> float:
        nonlocal beaten
        if time.monotonic() - beaten >= BEAT:
            beat(name, queue)
            beaten = time.monotonic()
        if leases.any_work():
            leases.sweep()
        if queue == LIVE:
            from runs.live.traces.spans import settle_quiet_traces

            start_tries(stop.asked, stop.overdue)
            settle_quiet_traces()
        if not state.active_requests and work_waits():
            broker.send(url, queue, (), copies=1)
        return SWEEP_EVERY

    return sweep


def _clear() -> float:
    clear_leftovers()
    return CLEAR_EVERY


def _watching() -> Chore:
    from runs.actions.alerts import Rounds

    rounds, costs = Rounds(), deque([0.0], maxlen=2)

    def check() -> float:
        """One costly check, such as the first, does not put off the next."""
        began = time.thread_time()
        rounds.check()
        costs.append(time.thread_time() - began)
        return min(max(REST * min(costs), SHORTEST_REST), LONGEST_REST)

    return check


def _sending() -> Chore:
    from evalsite.webhook import new_sender

    sender = new_sender()
    return lambda: BETWEEN_MESSAGES if sender.send_next() else BETWEEN_LOOKS


def _keeping_up() -> Chore:
    from runs.work.upkeep import Upkeep

    upkeep = Upkeep(fill_in_a_child)

    def keep_up() -> float:
        upkeep.take_turn()
        return UPKEEP_EVERY

    return keep_up


def fill_in_a_child() -> None:
    """It ends when its input closes, and so with this process, however that ends."""
    with subprocess.Popen(python_module("evalsite.fill_cache"), stdin=subprocess.PIPE) as child:
        if child.wait():
            raise subprocess.CalledProcessError(child.returncode, child.args)


def _retain() -> float:
    """Also finishes a forget that was cut short."""
    from runs.actions.retention import keep_retention

    keep_retention(log.error)
    return RETAIN_EVERY
