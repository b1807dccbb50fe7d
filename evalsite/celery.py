"""A worker's process: `python -m evalsite.celery QUEUE NAME`, as `up` and `worker` start it.

It is Celery on the solo pool, with a thread for the heartbeat and the sweep. Concurrency is inside the tasks.
"""

import logging
import os
import signal
import sys
import threading
import time
from types import FrameType

from celery.worker import state

from evalsite.logs import log_errors
from evalsite.store import open_store

SWEEP_EVERY, CLEAR_EVERY = 2.0, 10.0
RETAIN_EVERY = 60.0


def run_worker(queue: str, name: str) -> None:
    log_errors()
    open_store()
    url = os.environ["EVALSITE_BROKER_URL"]
    from runs.models.work import LIVE
    from runs.work.broker import celery_app
    from runs.work.tasks import LAST_MOMENT, stop
    from runs.work.tries import wait_for_tries

    def on_terminate(number: int, frame: FrameType | None) -> None:
        stop.ask()
        if not state.active_requests:
            wait_for_tries(LAST_MOMENT + 0.5)
            # Nothing is held, and Celery would first wait out its poll of the broker.
            os._exit(0)
        state.should_terminate = 0

    signal.signal(signal.SIGTERM, on_terminate)
    app = celery_app(url)
    app.set_default()
    threading.Thread(target=_keep_watch, args=(url, queue, name), daemon=True).start()
    threading.Thread(target=_keep_clearing, args=(queue == LIVE,), daemon=True).start()
    if queue == LIVE:
        from evalsite.watching import keep_watching
        from evalsite.webhook import keep_sending

        threading.Thread(target=keep_watching, daemon=True).start()
        threading.Thread(target=keep_sending, daemon=True).start()
        threading.Thread(target=_keep_retention, daemon=True).start()
    app.WorkController(
        hostname=name,
        queues=[queue],
        pool_cls="solo",
        concurrency=1,
        without_gossip=True,
        without_mingle=True,
        without_heartbeat=True,
    ).start()
    wait_for_tries(LAST_MOMENT + 0.5)


def _keep_watch(url: str, queue: str, name: str) -> None:
    """Frees what dead holders left, and makes up for lost messages, so that work goes on by itself."""
    from django.db import close_old_connections

    from runs.live.traces.spans import settle_quiet_traces
    from runs.models.work import BEAT, LIVE
    from runs.work import broker, leases
    from runs.work.queue import live_runs_wait, waiting_evaluations
    from runs.work.tasks import stop
    from runs.work.tries import start_tries
    from runs.work.workers import beat

    work_waits = live_runs_wait if queue == LIVE else waiting_evaluations
    beaten = float("-inf")
    while True:
        try:
            close_old_connections()
            if time.monotonic() - beaten >= BEAT:
                beat(name, queue)
                beaten = time.monotonic()
            leases.sweep()
            if queue == LIVE:
                start_tries(stop.asked, stop.overdue)
                settle_quiet_traces()
            if not state.active_requests and work_waits():
                broker.send(url, queue, (), copies=1)
        except Exception:
            logging.getLogger(__name__).exception("The sweep failed")
        time.sleep(SWEEP_EVERY)


def _keep_clearing(indexes: bool) -> None:
    """Finishing a killed delete or filling the text index may take minutes, which the heartbeat cannot wait."""
    from django.db import connection

    from runs.work.indexing import Indexer
    from runs.work.queue import clear_leftovers

    indexer = Indexer()
    while True:
        time.sleep(CLEAR_EVERY)
        try:
            clear_leftovers()
            if indexes:
                indexer.take_turn()
        except Exception:
            logging.getLogger(__name__).exception("Clearing what a killed process left, or indexing texts, failed")
        connection.close()


def _keep_retention() -> None:
    """Also finishes a forget that was cut short. One that fails may have rewritten much, so it is not soon repeated."""
    from django.db import connection

    from runs.actions.retention import keep_retention

    pause = CLEAR_EVERY
    while True:
        time.sleep(pause)
        try:
            keep_retention(logging.getLogger(__name__).error)
            pause = RETAIN_EVERY
        except Exception:
            logging.getLogger(__name__).exception("Forgetting runs failed")
            pause = 10 * RETAIN_EVERY
        connection.close()


if __name__ == "__main__":
    run_worker(*sys.argv[1:])
