"""The exec judge: a command in the sandbox that reads a record and prints a decision."""

import asyncio
import os
import signal
from pathlib import Path

from gauges.core import commands, jsontext, sourcefiles
from gauges.core.decision import Judgment, Status, judge_error, read_decision
from gauges.core.errors import Refused, Unavailable
from gauges.core.gauge import GaugeSpec, ViaExec
from gauges.core.judges import exec_supervisor as supervisor
from gauges.core.judges.contract import Frozen, Judge, Runtime, Sources
from gauges.core.judges.exec_plan import Plan, make_plan
from gauges.core.judges.exec_runner import OutOfBounds, Result, Runner, SupervisorLost
from gauges.core.record import Record

EVIDENCE_CHARACTERS = 8000


def freeze(gauge: GaugeSpec, sources: Sources) -> Frozen:
    assert isinstance(gauge.judge, ViaExec)
    commands.require_allowed(gauge.judge.command, sources.config.exec_allow)
    arguments = commands.split(gauge.judge.command)
    files = sourcefiles.collect(sources.workspace, arguments=arguments, globs=gauge.files, uploads=sources.uploads)
    portable = [_in_stored_copy(argument, sources.workspace, files) for argument in arguments]
    return Frozen({"arguments": portable, "streaming": gauge.judge.streaming}, files, from_page=bool(sources.uploads))


def open_judge(gauge: GaugeSpec, frozen: Frozen, runtime: Runtime) -> Judge:
    assert isinstance(gauge.judge, ViaExec)
    commands.require_allowed(gauge.judge.command, runtime.config.exec_allow)
    return ExecJudge(gauge, make_plan(frozen, gauge.timeout, runtime.config.sandbox, runtime.workspace))


def _in_stored_copy(argument: str, workspace: Path, files: dict[str, bytes]) -> str:
    """An absolute path to a stored file becomes relative."""
    option, equals, path = argument.partition("=") if argument.startswith("-") else ("", "", argument)
    try:
        name = sourcefiles.relative(workspace, path)
    except Refused:
        return argument
    return f"{option}{equals}./{name}" if os.path.isabs(path) and name in files else argument


class ExecJudge:
    """Keeps up to one runner for each core, started as cases arrive."""

    def __init__(self, gauge: GaugeSpec, plan: Plan) -> None:
        self._gauge = gauge
        self._plan = plan
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        self._slots = asyncio.Semaphore(cores)
        self._runners: set[Runner] = set()
        self._idle: list[Runner] = []

    async def judge(self, record: Record) -> Judgment:
        async with self._slots:
            line = jsontext.dumps(record.to_json()).encode() + b"\n"
            while (judgment := await self._judge_on(await self._take_runner(), line)) is None:
                pass
            return judgment

    async def _judge_on(self, runner: Runner, line: bytes) -> Judgment | None:
        """None if an earlier case has left the runner unfit to begin this one."""
        try:
            result = await runner.run(line)
        except SupervisorLost as lost:
            return self._ended("The sandbox ended before the judge gave a decision.", str(lost))
        except OutOfBounds as excess:
            return self._ended(f"The judge was stopped, because it {excess}.", "")
        finally:
            if runner.usable:
                self._idle.append(runner)
            else:
                await self._discard(runner)
        if result.ending == supervisor.NOT_BEGUN:
            return None
        judgment = self._read(result)
        # After a line that is no decision, the real one may follow, and would be taken for the next case's.
        runner.replace = judgment.status is Status.JUDGE_ERROR
        return judgment

    def _ended(self, reason: str, stderr: str) -> Judgment:
        judgment = judge_error(reason)
        judgment.evidence.update(sandbox=self._plan.sandbox, stdout="", stderr=_cut(stderr))
        return judgment

    async def close(self) -> None:
        self._idle.clear()
        await asyncio.gather(*map(self._discard, list(self._runners)))

    async def _take_runner(self) -> Runner:
        while self._idle:
            if (runner := self._idle.pop()).usable:
                return runner
            await self._discard(runner)
        try:
            runner = Runner(self._plan)
        except OSError as fault:
            raise Unavailable(f"The sandbox could not be started: {fault}") from None
        self._runners.add(runner)
        return runner

    async def _discard(self, runner: Runner) -> None:
        if runner in self._runners:
            self._runners.remove(runner)
            await runner.close()

    def _read(self, result: Result) -> Judgment:
        stdout, stderr = result.stdout.decode("utf-8-sig", "replace"), result.stderr.decode(errors="replace")
        fault = self._fault(result, stderr)
        judgment = judge_error(fault) if fault else self._decide(stdout)
        failed = judgment.status is Status.JUDGE_ERROR
        judgment.evidence["sandbox"] = self._plan.sandbox
        for name, text in (("stdout", stdout), ("stderr", stderr)):
            if text or failed:
                judgment.evidence[name] = _cut(text)
        return judgment

    def _fault(self, result: Result, stderr: str) -> str | None:
        if result.ending == supervisor.TIMED_OUT:
            hint = " A streaming judge must answer each line with a line, and flush it." if self._plan.streaming else ""
            return f"The judge timed out after {self._plan.timeout:g} s.{hint}"
        if result.ending == supervisor.TOO_MUCH_OUTPUT or len(result.stdout) > supervisor.MAX_STDOUT:
            return f"The judge printed more than {supervisor.MAX_STDOUT >> 20} MiB."
        if result.ending == supervisor.OUT_OF_TURN:
            return "The streaming judge printed a line before it had read the record. It must print one for each."
        if result.status < 0:
            return f"The judge was ended by signal {-result.status} ({signal.strsignal(-result.status)})."
        if result.status:
            last = stderr.strip().rpartition("\n")[2][:300]
            if "MemoryError" in last:
                last += f" (its limit is {self._plan.memory_mb} MiB, set by memory_mb under [sandbox])"
            return f"The judge exited with status {result.status}" + (f": {last}" if last else ".")
        return None

    def _decide(self, stdout: str) -> Judgment:
        if not stdout.strip():
            return judge_error("The judge printed no decision.")
        try:
            decision = jsontext.loads(stdout)
        except ValueError as fault:
            return judge_error(
                f"The judge must print one JSON object, and any other text to stderr ({fault}). "
                f"It printed: {stdout.strip()[:200]}"
            )
        return read_decision(decision, self._gauge)


def _cut(text: str) -> str:
    """Keeps both ends: output starts with its cause, and a traceback ends with it."""
    half = EVIDENCE_CHARACTERS // 2
    return text if len(text) <= EVIDENCE_CHARACTERS else f"{text[:half]}\n[…]\n{text[-half:]}"
