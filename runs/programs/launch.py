"""Starting a stored program version, but only while the workspace still holds its source."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import NoReturn

from django.conf import settings

from gauges.core.config import ProgramConfig
from gauges.core.errors import Refused, Unavailable
from gauges.core.judges.contract import Runtime
from gauges.core.record import Record
from gauges.models import Blob
from runs.models import ProgramVersion
from runs.programs.callable import CallableConfig, CalledBack, read_declaration
from runs.programs.contract import Launch, Outcome
from runs.programs.envelope import provider_of
from runs.programs.outside_calls import OutsideCalls
from runs.programs.recorded import Recording
from runs.programs.versions import LIMITS, draft_program, kind_module


@dataclass(frozen=True)
class Pass:
    """One pass of a program over some cases. `provider` is the one whose concurrency and prices apply."""

    run: Callable[[Record], Awaitable[Outcome]]
    close: Callable[[], Awaitable[None]]
    concurrency: int = 1
    provider: str | None = None
    replays: bool = False


def config_of(version: ProgramVersion) -> ProgramConfig:
    """A version's configuration, under the program's present limits on time and concurrency."""
    program = version.program
    if version.variant_model and program.declaration:
        own = {key: value for key, value in version.declaration.items() if key not in LIMITS}
        return read_declaration(own | {key: value for key, value in program.declaration.items() if key in LIMITS})
    return read_declaration(program.declaration if program.current_id == version.pk else version.declaration)


def launch(
    version: ProgramVersion, runtime: Runtime, *, concurrency: int | None = None, seed: int = 0, repeat: int = 1
) -> Pass:
    program = config_of(version)
    if program.kind == "recorded":
        return _replay(Recording(program, Blob.fetch(version.files), runtime.config), repeat)
    if isinstance(program, CallableConfig):
        return _call_back(version, program, runtime, concurrency or 1)
    name = version.program.name
    if program.kind != "prompt":
        # What may execute is read from the operator's file, never from the store.
        program = runtime.config.programs.get(name) or _changed(name)

    def verify() -> None:
        try:
            if draft_program(name, program, runtime.config).fingerprint != version.fingerprint:
                _changed(name)
        except Refused as refusal:
            raise Unavailable(f"Program {name} cannot start. {refusal}") from None

    verify()
    provider = provider_of(program, runtime.config)
    shared = runtime.config.providers[provider].concurrency if provider and program.kind == "prompt" else 1
    concurrency = concurrency or program.concurrency or shared
    runner = kind_module(program).open_runner(
        program, Launch(settings.WORKSPACE, runtime.config, runtime.models, concurrency, verify, seed, repeat)
    )
    call = runner.run
    if program.kind != "prompt":
        call = OutsideCalls(runner, program, runtime, provider, version.uses_model).run
    return Pass(lambda case: call(case.input), runner.close, concurrency, provider)


def _changed(name: str) -> NoReturn:
    raise Unavailable(
        f"The source of program {name} is not what it was when this work was queued. "
        "Restore it and resume, or start a new evaluation."
    )


def _call_back(version: ProgramVersion, program: CallableConfig, runtime: Runtime, concurrency: int) -> Pass:
    runner = CalledBack(version, program, runtime.config, concurrency)
    provider = provider_of(program, runtime.config)
    calls = OutsideCalls(runner, program, runtime, provider, version.uses_model)
    return Pass(lambda case: calls.run(case.input), runner.close, concurrency, provider)


def _replay(recording: Recording, repeat: int) -> Pass:
    async def run(case: Record) -> Outcome:
        return recording.play(case, repeat)

    async def close() -> None:
        """A recording holds nothing open."""

    return Pass(run, close, replays=True)
