"""A program that is a command: the input as JSON on stdin, one JSON value on stdout."""

import asyncio
import glob
import os
import tempfile
import time
from collections.abc import Iterable
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path
from typing import IO, NoReturn

from gauges.core import commands, jsontext, sourcefiles
from gauges.core.config import Config, ProgramConfig
from gauges.core.errors import Refused, Unavailable
from gauges.core.jsontext import JSON
from gauges.core.providers.limit import Limit
from gauges.core.providers.prices import require_provider
from gauges.core.providers.secrets import Secrets
from gauges.core.traces.otlp import Span
from runs.programs import envelope, inspection
from runs.programs.collector import Collector, Delivery
from runs.programs.contract import Launch, Outcome, Runner, Source
from runs.programs.processes import Log, Processes, describe_exit, present_log, timed_out
from runs.programs.step_file import VARIABLE, StepFile, give_steps, read_trail


def freeze(program: ProgramConfig, workspace: Path, config: Config) -> Source:
    arguments = _allowed_arguments(program, config)
    if program.provider:
        require_provider(config, program.provider)
    files = sourcefiles.collect(workspace, arguments=arguments, globs=[*program.files, *program.corpus])
    script = os.path.normpath(arguments[1]) if len(arguments) > 1 and sourcefiles.is_python(arguments[0]) else ""
    root = os.path.dirname(script) if script.endswith(".py") and script in files else None
    return Source(files, inspection.uses_model(program, files, root=root))


def open_runner(program: ProgramConfig, launch: Launch) -> Runner:
    executable, *arguments = _allowed_arguments(program, launch.config)
    command = [commands.resolve_executable(executable, launch.workspace), *arguments]
    return _ExecRunner(program, launch, command, freeze(program, launch.workspace, launch.config).files)


def _allowed_arguments(program: ProgramConfig, config: Config) -> list[str]:
    assert program.exec is not None
    commands.require_allowed(program.exec, config.exec_allow)
    return commands.split(program.exec)


class _ExecRunner:
    def __init__(self, program: ProgramConfig, launch: Launch, command: list[str], files: Iterable[str]) -> None:
        self._program = program
        self._launch = launch
        self._command = command
        self._files = [launch.workspace / name for name in files]
        self._verified: list[tuple[int, int]] | None = None
        self._secrets = Secrets(launch.config)
        self._processes = Processes(launch)
        self._slots = Limit(launch.concurrency)
        self._collector = Collector(launch.workspace)
        self._closed = False

    async def run(self, input: JSON) -> Outcome:
        async with self._slots:
            self._verify()
            await self._collector.open()
            log = Log()
            with (
                tempfile.TemporaryFile() as stdin,
                tempfile.TemporaryFile() as stdout,
                log.file,
                closing(StepFile()) as steps,
                self._collector.delivery() as delivery,
            ):
                stdin.write(jsontext.dumps(input).encode() + b"\n")
                stdin.seek(0)
                variables = {VARIABLE: steps.path, **delivery.environment}
                process = await self._processes.start(
                    self._command, variables, stdin=stdin, stdout=stdout, stderr=log.file
                )
                started = time.perf_counter()
                try:
                    error = await self._wait(process, stdout, log, steps)
                    latency_ms = (time.perf_counter() - started) * 1000
                finally:
                    self._processes.end(process.pid, running=process.returncode is None)
                    await process.wait()
                if self._closed:
                    raise Unavailable("The program was stopped.")
                if process.returncode == os.EX_TEMPFAIL:
                    self._pause(log)
                stdout.seek(0)
                printed = stdout.read(envelope.MAX_OUTPUT_BYTES).decode("utf-8-sig", errors="replace")
                outcome = Outcome(error=error) if error else self._read(printed)
                outcome.latency_ms = latency_ms
                outcome.log = present_log((printed if outcome.error else "") + log.tail(), self._secrets)
                if (text := steps.read()) or delivery.size or outcome.steps:
                    self._give_steps(outcome, text, delivery, ended=not error)
                return outcome

    async def close(self) -> None:
        self._closed = True
        self._slots.turn_away("The program was stopped.")
        await self._processes.close()
        while self._slots.in_flight:
            await asyncio.sleep(0.005)
        await self._collector.close()

    def _give_steps(self, outcome: Outcome, text: str, delivery: Delivery, *, ended: bool) -> None:
        trail = read_trail(text, self._secrets, ended=ended)
        try:
            trail.spans += map(self._without_secrets, delivery.spans())
        except Refused as refusal:
            trail.whole = False
            outcome.note(f"Its spans cannot be read. {self._secrets.hide(str(refusal))}")
        if delivery.is_cut:
            trail = replace(trail, whole=False, is_cut=True)
        give_steps(outcome, trail, self._program, self._launch.config)

    def _without_secrets(self, span: Span) -> Span:
        is_clean = not self._secrets.appear_in(jsontext.dumps(span.to_json()))
        return span if is_clean else Span.from_json(self._secrets.hide_within(span.to_json()))

    def _pause(self, log: Log) -> NoReturn:
        said = self._secrets.hide(log.tail())[-2000:]
        reason = f"The program asked for a pause, by exit status {os.EX_TEMPFAIL}. {said}".strip()
        self._slots.turn_away(reason)
        raise Unavailable(reason)

    def _verify(self) -> None:
        """Every case loads the source afresh, so it is verified again whenever a file has been touched."""
        stamps = [(status.st_ctime_ns, status.st_size) for path in self._files if (status := _status(path))]
        if stamps != self._verified:
            self._launch.verify()
            _drop_bytecode(self._files)
            self._verified = stamps

    async def _wait(
        self, process: asyncio.subprocess.Process, stdout: IO[bytes], log: Log, steps: StepFile
    ) -> str | None:
        """The error, if the command fails."""
        deadline = time.monotonic() + self._program.timeout
        exited = asyncio.ensure_future(process.wait())
        while not self._closed:
            overdue = time.monotonic() > deadline
            await asyncio.wait([exited], timeout=0.1)
            if os.fstat(stdout.fileno()).st_size > envelope.MAX_OUTPUT_BYTES:
                return f"The program's output is larger than {envelope.MAX_OUTPUT_BYTES >> 20} MiB."
            if exited.done():
                break
            if overdue:
                return timed_out(self._program.timeout)
            log.trim()
            steps.trim()
        return f"The program {describe_exit(process.returncode)}." if process.returncode else None

    def _read(self, printed: str) -> Outcome:
        try:
            returned = jsontext.loads(printed)
            if self._secrets.appear_in(printed):
                returned = self._secrets.hide_within(returned)
        except (ValueError, RecursionError) as fault:
            cause = fault if printed.strip() else "it printed nothing"
            return Outcome(
                error=f"The program must print one JSON value on stdout, and anything else on stderr: {cause}."
            )
        return envelope.to_outcome(returned, self._program, self._launch.config)


def _drop_bytecode(files: Iterable[Path]) -> None:
    """A .pyc passes for current if its source has the same size and was saved within the same second."""
    for path in files:
        if path.suffix == ".py":
            for cached in path.parent.glob(f"__pycache__/{glob.escape(path.stem)}.*.pyc"):
                with suppress(OSError):
                    cached.unlink()


def _status(path: Path) -> os.stat_result | None:
    try:
        return path.stat()
    except OSError:
        return None
