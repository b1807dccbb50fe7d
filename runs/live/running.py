"""Running a program once, for real."""

import asyncio
import time

from gauges.core.config_file import validate
from gauges.core.errors import Refused
from gauges.core.jsontext import JSON
from gauges.core.record import Record
from gauges.database import writing
from runs.evidence.writing import NewRun, unit_of
from runs.live.ingesting import store_live
from runs.live.shape import LiveRun
from runs.models import Run
from runs.programs.contract import Outcome
from runs.programs.declaring import runnable_version
from runs.programs.launching import launch
from runs.work.attending import score_now
from runs.work.equipment import open_runtime


def run_live(*, program: str, input: JSON, scenario: str | None = None, reference: JSON = None) -> Run:
    """Returns when the free gauges have scored the run. Raises Unavailable, storing nothing, if it could not start."""
    version = runnable_version(program)
    if version.kind == "recorded":
        raise Refused(f"Program {program} replays recorded outputs, so it has no live runs.", field="program")
    if not isinstance(input, dict):
        raise Refused('The input is a JSON object with a key for each field, such as {"text": "…"}.', field="input")
    scenario = validate(LiveRun, {"program": program, "scenario": scenario or None}, "The run").scenario
    runtime = open_runtime()
    launched = launch(version, runtime, concurrency=1)

    async def once() -> Outcome:
        try:
            return await launched.run(Record(scenario, input=input))
        finally:
            await launched.close()
            await runtime.models.close()

    started = time.time()
    outcome = asyncio.run(once())
    given = {"input": input, "reference": reference, "meta": None}
    with writing():
        (run_id,) = store_live([NewRun(version.pk, outcome, started, unit_of(scenario), scenario, given=given)])
    score_now(run_id, run_id)
    return Run.objects.get(pk=run_id)
