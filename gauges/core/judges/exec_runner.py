"""One sandbox, with a copy of the judge's files and a supervisor inside, seen from the event loop."""

import asyncio
import contextlib
import marshal
import py_compile
import shutil
import subprocess
import sys
import tempfile
import warnings
import weakref
from dataclasses import dataclass
from pathlib import Path

from gauges.core.judges.exec_plan import Plan
from gauges.core.judges.exec_supervisor import REPLY, REQUEST
from gauges.core.sandbox import bounds, launch
from gauges.core.sandbox.access import OWN_PYTHON, Access
from gauges.core.sandbox.scratch import remove

# The supervisor keeps a case's time. This much more covers its imports, should it hang itself.
_GRACE_SECONDS = 60
_LOOK_EVERY = 0.1


class SupervisorLost(Exception):
    """Holds what the sandbox wrote to stderr."""


class OutOfBounds(Exception):
    """Says what the judge had too much of."""


@dataclass(slots=True)
class Result:
    ending: int
    status: int
    stdout: bytes
    stderr: bytes


class Runner(asyncio.Protocol):
    """`usable` is false once the next case needs another runner. `replace` restarts a streaming judge."""

    def __init__(self, plan: Plan) -> None:
        self.usable = True
        self.replace = False
        self._patience = plan.timeout + _GRACE_SECONDS
        self._received = bytearray()
        self._reply: asyncio.Future[Result | None] | None = None
        self._reader: asyncio.ReadTransport | None = None
        self._writer: asyncio.WriteTransport | None = None
        self._plan = plan
        self._watcher: asyncio.Task[None] | None = None
        folder = Path(tempfile.mkdtemp(prefix="evalsite-")).resolve()
        self._remove_folder = weakref.finalize(self, remove, folder)
        stored, scratch = folder / "stored", folder / "writable" / "scratch"
        self._writable = scratch.parent
        scratch.parent.mkdir()
        _store(plan, stored, scratch)
        # Started with the judge's flags, a forking supervisor is the interpreter that the judge expects.
        python = plan.arguments[: plan.script] if plan.script else OWN_PYTHON
        self._process = launch.start(
            plan.sandbox,
            [*python, str(stored / "exec_supervisor.py"), str(stored / "plan")],
            Access((*plan.readable, stored), scratch.parent),
            plan.environment | {"HOME": str(scratch), "TMPDIR": str(scratch), "PWD": str(scratch)},
        )

    async def run(self, record: bytes) -> Result:
        loop = asyncio.get_running_loop()
        # Until a reply says otherwise: a case that is cancelled leaves its reply in the pipe.
        self.usable = False
        reply = self._reply = loop.create_future()
        if self._writer is None:
            self._writer, _ = await loop.connect_write_pipe(asyncio.Protocol, self._process.stdin)
            self._reader, _ = await loop.connect_read_pipe(lambda: self, self._process.stdout)
            if sys.platform == "linux":
                self._watcher = loop.create_task(self._watch())
        self._writer.write(REQUEST.pack(self.replace, len(record)) + record)
        self.replace = False
        watchdog = loop.call_later(self._patience, self._process.kill)
        try:
            result = await reply
        finally:
            watchdog.cancel()
        if result is None:
            raise SupervisorLost(await self.close())
        return result

    async def _watch(self) -> None:
        """A case that ends between two looks leaves nothing behind, and costs no look. A streaming judge stays up."""
        # bwrap stays as the supervisor's parent.
        own = int(self._plan.sandbox == "bubblewrap")
        while True:
            case = self._reply
            await asyncio.sleep(_LOOK_EVERY)
            if not self._plan.streaming and (case is None or case.done()):
                continue
            excess = await asyncio.to_thread(bounds.excess, self._process.pid, own, self._writable)
            case = self._reply if self._plan.streaming else case
            if excess and case and not case.done():
                case.set_exception(OutOfBounds(excess))
                return
            if excess and self._plan.streaming:
                self.usable = False
                self._hang_up()
                return

    def data_received(self, data: bytes) -> None:
        self._received += data
        if len(self._received) < REPLY.size:
            return
        ending, status, usable, printed, logged = REPLY.unpack_from(self._received)
        if len(self._received) >= REPLY.size + printed + logged:
            output = bytes(self._received[REPLY.size :])
            self._received.clear()
            self._settle(Result(ending, status, output[:printed], output[printed:]), usable)

    def connection_lost(self, exc: Exception | None) -> None:
        self._settle(None, usable=False)

    def _settle(self, result: Result | None, usable: bool) -> None:
        self.usable = False
        if self._reply and not self._reply.done():
            self.usable = usable
            self._reply.set_result(result)

    async def close(self) -> str:
        """Gives what the sandbox wrote to stderr."""
        if self._watcher:
            self._watcher.cancel()
        self._hang_up()
        if self._reader:
            self._reader.close()
        # Transports close their pipes on the loop's next turn.
        await asyncio.sleep(0)
        return await asyncio.to_thread(self._reap)

    def _hang_up(self) -> None:
        """The end of its input tells the supervisor to end the judge."""
        if self._writer and not self._writer.is_closing():
            self._writer.abort()

    def _reap(self) -> str:
        process = self._process
        assert process.stdin and process.stdout and process.stderr
        process.stdin.close()
        process.stdout.close()
        try:
            process.wait(5)
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()
        with process.stderr as pipe:
            stderr = b"" if pipe.closed else pipe.read()
        self._remove_folder()
        return stderr.decode(errors="replace")


def _store(plan: Plan, stored: Path, scratch: Path) -> None:
    files = stored / "files"
    files.mkdir(parents=True)
    for name, content in plan.files.items():
        path = files / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
        path.chmod(0o500)
    if len(plan.files) > 1:
        # The copy is read-only, so without this each case would compile the judge's modules again.
        for name in plan.files:
            if name.endswith(".py"):
                with contextlib.suppress(py_compile.PyCompileError), warnings.catch_warnings(action="ignore"):
                    py_compile.compile(str(files / name), doraise=True)
    # Copied, since evalsite itself may be installed where the sandbox must not look.
    for script in ("exec_supervisor.py", "exec_forking.py"):
        shutil.copyfile(Path(__file__).with_name(script), stored / script)
    instructions = {
        "arguments": plan.arguments,
        "script": plan.script,
        "preload": plan.preload,
        "streaming": plan.streaming,
        "timeout": plan.timeout,
        "memory": plan.memory_mb * 2**20,
        "tasks": bounds.task_ceiling(),
        "scratch": str(scratch),
        "links": {top: str(files / top) for top in {name.split("/")[0] for name in plan.files}},
    }
    # Every Python reads this version of marshal, with nothing to import.
    (stored / "plan").write_bytes(marshal.dumps(instructions, 4))
