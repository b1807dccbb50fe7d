"""Exec judges in a temporary workspace, under the real sandboxes."""

import asyncio
import os
import sys
import textwrap

from gauges.core.config import Config, SandboxConfig
from gauges.core.gauge import GaugeSpec, ViaExec
from gauges.core.judges import exec as exec_judge
from gauges.core.judges.contract import Runtime, Sources
from gauges.core.record import Record
from gauges.core.sandbox import probe
from tests.support.needs import missing

SANDBOXES = ["seatbelt"] if sys.platform == "darwin" else ["bubblewrap", "landlock"]


class Workspace:
    def __init__(self, folder, monkeypatch, sandbox="auto"):
        found = probe.detect(SandboxConfig(use=sandbox))
        if found.name is None:
            missing(f"the sandbox does not work here: {found.reasons}")
        self.folder = folder.resolve() / "workspace"
        self.folder.mkdir()
        self.sandbox = found.name
        monkeypatch.setenv("PATH", os.path.dirname(sys.executable), prepend=os.pathsep)

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text), encoding="utf-8")
        return path

    def open(self, command="python3 judge.py", *, streaming=False, fork=True, memory_mb=2048, **clauses):
        config = Config(exec_allow=["*"], sandbox=SandboxConfig(use=self.sandbox, fork=fork, memory_mb=memory_mb))
        gauge = GaugeSpec("checked", ViaExec(command, streaming), **clauses)
        frozen = exec_judge.freeze(gauge, Sources(self.folder, config, metric=None))
        return exec_judge.open_judge(gauge, frozen, Runtime(config, None, self.folder))

    def judge(self, source, outputs=(None,), **options):
        """Judges the outputs one after another, so that they share a sandbox."""
        self.write("judge.py", source)
        return judge_in_turn(self.open(**options), outputs)


def judge_in_turn(judge, outputs=(None,)):
    async def run():
        try:
            return [await judge.judge(Record(output=output)) for output in outputs]
        finally:
            await judge.close()

    return asyncio.run(run())


def judge_at_once(judge, records):
    async def run():
        try:
            return await asyncio.gather(*map(judge.judge, records))
        finally:
            await judge.close()

    return asyncio.run(run())
