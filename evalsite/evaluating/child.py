"""The process behind `evaluate`. Each message is a line of JSON, and the first that comes in is the order.

Out go {"call", "examples"} and {"call", "input"}, each answered by {"call", "reply", "steps"}; {"say"}; the progress;
and at the end {"runs"} with {"evaluation", "failed"}, or {"error"}. Any other line, or none, pauses the work.
"""

import json
import os
import signal
import sys
import threading
import time
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from itertools import count

from evalsite.explanations import explain, own_fault
from evalsite.store import open_store
from gauges.core.errors import Action, Advice, Refused
from gauges.core.jsontext import JSON, dumps_typed
from runs.programs.callable import Answer

PROGRESS_SECONDS, RUNS_PER_MESSAGE = 0.25, 200
ARGUMENTS = {
    Action.LIST_EVALUATIONS: "evalsite list",
    Action.SET_CAP: "pass spend_cap=USD",
    Action.SET_REPEATS: "pass repeats={advice.repeats}",
    Action.IMPORT_DATASET: "pass the cases as a list, or evalsite import FILE --name NAME",
}


class Pipes:
    """The caller, as runs/programs/callable.py needs it. Once it stops or dies, this process gets a Ctrl-C."""

    def __init__(self) -> None:
        self._writing, self._stopping = threading.Lock(), threading.Lock()
        self._ids = count()
        self._waiting: dict[int, Future[Answer]] = {}
        self._in, self._out = (os.fdopen(os.dup(stream.fileno()), stream.mode) for stream in (sys.stdin, sys.stdout))
        # What a library prints must not pass for a message.
        os.dup2(sys.stderr.fileno(), sys.stdout.fileno())

    @property
    def has_stopped(self) -> bool:
        return self._stopping.locked()

    def listen(self) -> JSON:
        """Returns the order."""
        threading.Thread(target=self._watch, args=(os.getppid(),), daemon=True).start()
        try:
            order = json.loads(self._in.readline())
        except ValueError:
            raise KeyboardInterrupt from None
        threading.Thread(target=self._read, daemon=True).start()
        return order

    def send(self, **message: object) -> None:
        line = dumps_typed(message)
        with self._writing, suppress(OSError):
            print(line, file=self._out, flush=True)

    def ask(self, **question: JSON) -> Future[Answer]:
        answer = self._waiting[id := next(self._ids)] = Future[Answer]()
        self.send(call=id, **question)
        return answer

    def _read(self) -> None:
        with suppress(ValueError):
            for message in map(json.loads, self._in):
                with suppress(InvalidStateError):
                    self._waiting.pop(message["call"]).set_result(Answer(message["reply"], message["steps"]))
        self._stop()

    def _watch(self, caller: int) -> None:
        """A fork of a caller that died may keep the pipe open."""
        while os.getppid() == caller:
            time.sleep(PROGRESS_SECONDS)
        self._stop()

    def _stop(self) -> None:
        # A second signal would end this process at once.
        if self._stopping.acquire(blocking=False):
            signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGINT)


def serve(pipes: Pipes) -> None:
    given = pipes.listen()
    open_store()
    from gauges.core.audit.mismatch import CANNOT_MATCH
    from runs.actions.evaluations import work_on
    from runs.actions.from_python import begin, read_order
    from runs.actions.notices import estimated
    from runs.models import Evaluation
    from runs.reports.charges import charge_text
    from runs.results.estimates import Estimate
    from runs.results.evaluation_results import EvaluationResults
    from runs.work.foreground import INTERRUPTED
    from runs.work.status import pause

    said = 0.0

    def say_charges(estimate: Estimate, **_: object) -> None:
        for charge in estimate.charges:
            if charge.usd:
                pipes.send(say=charge_text(charge))

    def progress(evaluation: Evaluation) -> None:
        nonlocal said
        if time.monotonic() - said >= PROGRESS_SECONDS:
            said = time.monotonic()
            pipes.send(id=evaluation.pk, done=evaluation.done, total=evaluation.total)

    estimated.connect(say_charges)
    evaluation = begin(read_order(given), pipes)
    try:
        progress(evaluation)
        work_on(evaluation, progress)
    except KeyboardInterrupt:
        pause(evaluation.pk, INTERRUPTED)
        raise
    if pipes.has_stopped:
        return
    results = EvaluationResults(evaluation)
    for warning in results.warnings:
        is_about_fields = given.get("check") and CANNOT_MATCH in warning
        pipes.send(say=f"Warning: {warning}" + ' A check takes output="…" and reference="…".' * bool(is_about_fields))
    for error in results.first_errors():
        pipes.send(say=error.sentence)
    runs = results.runs()
    for start in range(0, len(runs), RUNS_PER_MESSAGE):
        pipes.send(runs=runs[start : start + RUNS_PER_MESSAGE])
    failed = {name: list(results.case_ids("failed", name)) for name in results.gauges}
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    pipes.send(evaluation=results.details(), failed=failed)


def _as_argument(advice: Advice) -> str:
    way = ARGUMENTS.get(advice.action)
    return f"{advice.text}: {way.format(advice=advice)}." if way else str(advice)


def main() -> None:
    # A caller in the background ignores Ctrl-C, and this process would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    pipes = Pipes()
    with suppress(KeyboardInterrupt):
        try:
            serve(pipes)
        except Exception as fault:
            signal.signal(signal.SIGINT, signal.SIG_IGN)
            if isinstance(fault, Refused):
                return pipes.send(error=fault.worded(_as_argument), field=fault.field)
            pipes.send(error=explain(fault) or own_fault(fault), field=None)
    return None


if __name__ == "__main__":
    main()
