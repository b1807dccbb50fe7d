"""Recorded runs wait here, and a thread sends them in batches."""

import atexit
import json
import logging
import os
import sys
import threading
import time
from collections import deque
from functools import lru_cache
from itertools import count
from weakref import WeakSet

from evalsite.client.transport import ClientError, Transport

MOST_WAITING_BYTES = 64 * 2**20
BATCH_RUNS, BATCH_BYTES = 100, 2**20
GATHER_SECONDS = 0.05
FIRST_RETRY, SLOWEST_RETRY = 0.1, 5.0
EXIT_SECONDS = 2.0
# The answers that blame the runs. Anything else, a missing token included, may pass.
REFUSALS = (400, 409, 413, 422)
MOST_SERVER_ERRORS = 4

_outboxes: "WeakSet[Outbox]" = WeakSet()


@lru_cache(maxsize=256)
def warn_once(message: str) -> None:
    logging.getLogger("evalsite.client").warning("evalsite: %s", message)


class Outbox:
    def __init__(self, transport: Transport) -> None:
        self._transport = transport
        self.reset()
        _outboxes.add(self)

    def reset(self) -> None:
        self.dropped = 0
        self._runs: deque[str] = deque()
        self._bytes = 0
        self._sending = False
        self._changed = threading.Condition()
        self._hurry = threading.Event()

    def put(self, run: str) -> None:
        """Queue one run's JSON. Never waits for the server."""
        with self._changed:
            if has_room := self._bytes + len(run) <= MOST_WAITING_BYTES:
                self._runs.append(run)
                self._bytes += len(run)
                if not self._sending:
                    threading.Thread(target=self._send_all, name="evalsite", daemon=True).start()
                    self._sending = True
                    _flush_when_worker_process_ends(os.getpid())
        if not has_room:
            self.drop(f"the queue holds at most {MOST_WAITING_BYTES >> 20} MiB")

    def drop(self, reason: str) -> None:
        with self._changed:
            self.dropped += 1
        warn_once(f"A run was not recorded: {reason}")

    def flush(self, timeout: float | None) -> bool:
        self._hurry.set()
        with self._changed:
            return self._changed.wait_for(lambda: not self._bytes, timeout)

    def _send_all(self) -> None:
        self._pause(GATHER_SECONDS)
        while batch := self._take():
            self._deliver(batch)
            with self._changed:
                self._bytes -= sum(map(len, batch))
                self._changed.notify_all()

    def _take(self) -> list[str]:
        batch: list[str] = []
        room = BATCH_BYTES
        with self._changed:
            while self._runs and len(batch) < BATCH_RUNS and (not batch or len(self._runs[0]) <= room):
                batch.append(self._runs.popleft())
                room -= len(batch[-1])
            self._sending = bool(batch)
        return batch

    def _deliver(self, batch: list[str]) -> None:
        """Halve a refused batch until the run at fault is alone. Each run has an id, so sending twice is safe."""
        refusal = self._post(batch)
        if refusal and len(batch) == 1:
            run = json.loads(batch[0])
            if refusal.field == "0.steps" and run.pop("steps", None):
                warn_once(f"A run was recorded without its steps: {refusal}")
                self._deliver([json.dumps(run)])
            else:
                self.drop(str(refusal))
        elif refusal:
            self._deliver(batch[: len(batch) // 2])
            self._deliver(batch[len(batch) // 2 :])

    def _post(self, batch: list[str]) -> ClientError | None:
        """Try until the server takes the batch, or blames it."""
        pause, server_errors = FIRST_RETRY, count(1)
        while True:
            try:
                self._transport.request("runs", f"[{','.join(batch)}]")
            except ClientError as fault:
                if fault.status in REFUSALS or (fault.status == 500 and next(server_errors) == MOST_SERVER_ERRORS):
                    return fault
                warn_once(f"Recorded runs are waiting: {fault}")
                self._pause(pause)
                pause = min(pause * 2, SLOWEST_RETRY)
            else:
                return None

    def _pause(self, seconds: float) -> None:
        self._hurry.wait(seconds)
        self._hurry.clear()


@atexit.register
def _flush_at_exit() -> None:
    deadline = time.monotonic() + EXIT_SECONDS
    for outbox in list(_outboxes):
        if not outbox.flush(deadline - time.monotonic()):
            warn_once("The program is ending, and some recorded runs could not be sent.")


@lru_cache(maxsize=1)
def _flush_when_worker_process_ends(pid: int) -> None:
    """A child of multiprocessing ends without running atexit. The cache makes this happen once in each process."""
    if (processes := sys.modules.get("multiprocessing")) and processes.parent_process():
        from multiprocessing.util import Finalize

        Finalize(None, _flush_at_exit, exitpriority=0)


def _forget_parents_runs() -> None:
    """A forked child has no sending thread, may inherit a held lock, and must leave the parent's runs to the parent."""
    for outbox in _outboxes:
        outbox.reset()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_parents_runs)
