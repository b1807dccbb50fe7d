"""Calling a program here, to make live runs."""

import asyncio
import time
from collections.abc import Sequence
from dataclasses import dataclass

from gauges.core.config_file import validate
from gauges.core.errors import Refused
from gauges.core.jsontext import JSON
from gauges.core.record import Record
from gauges.database import writing
from gauges.runtime import open_runtime
from runs.evidence.append import NewRun, unit_of
from runs.live.ingest import store_live, without_secrets
from runs.live.intake import open_intake
from runs.live.live_run import LiveRun
from runs.programs.launch import launch
from runs.programs.versions import runnable_version
from runs.work.foreground import score_now
from runs.work.permits import single_call


@dataclass(frozen=True)
class Call:
    input: JSON
    scenario: str | None = None
    reference: JSON = None


def run_each_live(program: str, calls: Sequence[Call]) -> Sequence[int]:
    """One run after another from one start of the program. Returns their ids."""
    version = runnable_version(program)
    if version.kind == "recorded":
        raise Refused(f"Program {program} replays recorded outputs, so it has no live runs.", field="program")
    if not all(isinstance(call.input, dict) for call in calls):
        raise Refused('The input is a JSON object with a key for each field, such as {"text": "…"}.', field="input")
    scenarios = [
        validate(LiveRun, {"program": program, "scenario": call.scenario or None}, "The run").scenario for call in calls
    ]
    intake, runtime = open_intake(), open_runtime()
    launched = launch(version, runtime, concurrency=1)

    async def once(call: Call, scenario: str | None) -> NewRun:
        started = time.time()
        outcome = await launched.run(Record(scenario, input=call.input))
        given = without_secrets({"input": call.input, "reference": call.reference, "meta": None}, intake.secrets)
        return intake.masked_call(NewRun(version.pk, outcome, started, unit_of(scenario), scenario, given=given))

    async def each() -> list[NewRun]:
        try:
            return [await once(call, scenario) for call, scenario in zip(calls, scenarios, strict=True)]
        finally:
            await launched.close()
            await runtime.models.close()

    with single_call(runtime.config, launched.provider):
        runs = asyncio.run(each())
    with writing():
        ids = store_live(runs)
    score_now(ids[0], ids[-1])
    return ids
