"""A worker's process: `python -m evalsite.celery QUEUE NAME`, as `up` and `worker` start it.

It is Celery on the solo pool, beside the threads of its chores. Concurrency is inside the tasks.
"""

import os
import signal
import sys
from types import FrameType

from celery.worker import state

from evalsite.logs import log_errors
from evalsite.store import open_store


def run_worker(queue: str, name: str) -> None:
    log_errors()
    open_store()
    url = os.environ["EVALSITE_BROKER_URL"]
    from evalsite.chores import start_chores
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
    start_chores(url, queue, name)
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


if __name__ == "__main__":
    run_worker(*sys.argv[1:])
