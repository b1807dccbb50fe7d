"""The process behind evalsite.optimizing. It answers each line of JSON with another, until its input ends."""

import asyncio
import json
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

from evalsite.explanations import explain, own_fault
from evalsite.store import open_store
from gauges.core.jsontext import JSON
from gauges.core.metrics.check import Unscorable
from gauges.core.record import Record

if TYPE_CHECKING:
    from runs.actions.objectives import Objective


def serve() -> None:
    """The first question asks for cases, or opens the objective that all later ones are put to."""
    question, objective = json.loads(sys.stdin.readline()), None
    with _answering() as reply:
        open_store()
        from django.db import connection

        from runs.actions.objectives import Objective

        if "metric" in question:
            objective = Objective(question["metric"], question["guards"])
            reply["answer"] = objective.fingerprint
        else:
            reply["answer"] = _cases(**question)
        connection.close()
    if objective:
        with suppress(asyncio.CancelledError):
            asyncio.run(_score_all(objective))


@contextmanager
def _answering() -> Iterator[dict[str, JSON]]:
    reply: dict[str, JSON] = {}
    try:
        yield reply
    except Unscorable as fault:
        reply = {"error": f"This example cannot be scored: {fault}"}
    except Exception as fault:
        reply = {"error": explain(fault) or own_fault(fault)}
    print(json.dumps(reply), flush=True)


async def _score_all(objective: "Objective") -> None:
    """The loop runs between questions too, since it keeps a streaming judge within its bounds."""
    loop, task, questions = asyncio.get_running_loop(), asyncio.current_task(), asyncio.StreamReader(limit=sys.maxsize)
    assert task
    loop.add_signal_handler(signal.SIGTERM, task.cancel)
    await loop.connect_read_pipe(lambda: asyncio.StreamReaderProtocol(questions), sys.stdin)
    try:
        async for line in questions:
            with _answering() as reply:
                reply["answer"] = await _answer(objective, json.loads(line))
    finally:
        await objective.close()


async def _answer(objective: "Objective", question: dict[str, JSON]) -> JSON:
    case = Record(**question["case"])
    if "returned" in question:
        scored = await objective.score(case, question["returned"])
        return scored.score, scored.feedback
    try:
        await objective.check(case, question["samples"])
    except Unscorable as fault:
        return str(fault)
    return None


def _cases(dataset: str, split: str | None, program: str | None, held_out: bool) -> list[dict[str, JSON]]:
    from runs.actions.sync import require_sync
    from runs.datasets.cases import find_version, select_cases
    from runs.datasets.tuned_on import note_tuned_on
    from runs.programs.versions import find_program

    require_sync()
    tuned = None if program is None else find_program(program)
    cases = [case.data.to_json() for case in select_cases(find_version(dataset), split=split).iterator()]
    if not held_out:
        note_tuned_on((case["input"] for case in cases), "optimizer", tuned)
    return cases


if __name__ == "__main__":
    serve()
