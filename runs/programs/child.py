"""Our end of the processes that host a Python program. host/__main__.py describes the messages."""

import asyncio
import socket
import subprocess
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from gauges.core import jsontext
from gauges.core.config import ProgramConfig
from gauges.core.errors import Unavailable
from gauges.core.jsontext import JSON
from gauges.core.providers.secrets import Secrets
from runs.programs.collector import own_servers
from runs.programs.contract import Launch
from runs.programs.envelope import MAX_OUTPUT_BYTES
from runs.programs.processes import LOG_BYTES, SPAN_MARK, Log, Processes, describe_exit, present_log
from runs.programs.step_file import MOST_BYTES, VARIABLE, StepFile

HOST = Path(__file__).with_name("host") / "__main__.py"
LOAD_TIMEOUT = 300.0
EXIT_TIMEOUT = 2.0
_TICK = 0.1


class Child:
    """One process that runs one case at a time. It is a fresh interpreter (`process`) or a fork of one (`parent`)."""

    pid: int
    process: asyncio.subprocess.Process | None = None
    parent: "Child | None" = None
    batch = 1  # How many cases it is sent at once.
    last_steps = ""  # What its file held when it was ended.

    def __init__(self) -> None:
        self.log = Log()
        # One socket each way: a failed write to a dead child must not discard the replies that it left.
        self._request_socket, their_requests = socket.socketpair()
        self._reply_socket, their_replies = socket.socketpair()
        self.theirs = [their_requests, their_replies]
        self.steps = StepFile()
        self._writers: list[asyncio.StreamWriter] = []
        self._lines: deque[bytes] = deque()
        self._partial = bytearray()
        self._asking = asyncio.Lock()

    async def connect(self) -> None:
        for theirs in self.theirs:
            theirs.close()
        self._writers.append((await asyncio.open_unix_connection(sock=self._request_socket))[1])
        self._reader, writer = await asyncio.open_unix_connection(sock=self._reply_socket, limit=2**20)
        self._writers.append(writer)

    @property
    def gone(self) -> bool:
        return self._reader.at_eof()

    def send(self, lines: bytes) -> None:
        self._writers[0].write(lines)

    async def receive(self, timeout: float) -> bytes:
        """The next line. Raises EOFError if the child has ended, and TimeoutError if it stays silent."""
        heard = time.monotonic()
        while not self._lines:
            # A whole quiet tick must follow the deadline, so that a stall of our own is never the program's timeout.
            overdue = time.monotonic() - heard > timeout
            try:
                async with asyncio.timeout(_TICK):
                    data = await self._reader.read(2**20)
            except TimeoutError:
                if overdue:
                    raise
                self.log.trim()
                self.steps.trim()
                continue
            if not data:
                raise EOFError
            heard = time.monotonic()
            self._partial += data
            if b"\n" in data:
                *lines, rest = bytes(self._partial).split(b"\n")
                self._lines.extend(lines)
                self._partial = bytearray(rest)
        return self._lines.popleft()

    async def ask(self, request: JSON, descriptors: list[int]) -> JSON:
        """Ask a child that forks. None if it no longer answers."""
        async with self._asking:
            try:
                socket.send_fds(self._request_socket, [jsontext.dumps(request).encode()], descriptors)
                return jsontext.loads((await self.receive(LOAD_TIMEOUT)).decode())
            except (OSError, EOFError):
                return None

    async def leave(self) -> None:
        """Let an idle child exit as a script would, flushing its files and running its exit handlers."""
        self._writers[0].close()
        with suppress(EOFError, TimeoutError):
            await self.receive(EXIT_TIMEOUT)

    def release(self) -> None:
        for writer in self._writers:
            if not writer.is_closing():
                writer.transport.abort()
        for unwrapped in [*self.theirs, *[self._request_socket, self._reply_socket][len(self._writers) :]]:
            unwrapped.close()
        self.log.file.close()
        self.steps.close()


class Children:
    """Starts and ends the children of one pass.

    With concurrency, the program is loaded once and forked, unless what it loaded cannot be shared.
    """

    def __init__(self, program: ProgramConfig, launch: Launch, interpreter: str, secrets: Secrets) -> None:
        self._launch = launch
        self._interpreter = interpreter
        self._secrets = secrets
        self._load_timeout = max(LOAD_TIMEOUT, program.timeout)
        self._order = program.model_dump(mode="json", include={"python", "args", "timeout"})
        self._order |= {"log_bytes": LOG_BYTES, "output_bytes": MAX_OUTPUT_BYTES, "steps_bytes": MOST_BYTES + 1}
        self._order["spans"] = {"mark": SPAN_MARK, "servers": own_servers(launch.workspace)}
        self._processes = Processes(launch)
        self._all: set[Child] = set()
        self._may_fork = launch.concurrency > 1
        self._parent: Child | None = None
        self._starting = asyncio.Lock()

    async def start(self, *, wanted: Callable[[], bool]) -> Child | None:
        """None if, when its turn comes, a child is no longer wanted. Raises Unavailable if none can be loaded."""
        async with self._starting:
            if not wanted():
                return None
            if self._may_fork and (self._parent is None or self._parent.gone):
                child, self._may_fork = await self._load(may_fork=True)
                if not self._may_fork:
                    return child
                self._parent = child
            if self._may_fork and self._parent:
                return await self._fork(self._parent)
        return (await self._load(may_fork=False))[0]

    async def end(self, child: Child) -> tuple[int | None, str]:
        """End a child with its descendants. Gives its exit status and its last prints."""
        self._processes.end(child.pid, running=not child.gone)
        status = None
        if child.process:
            status = await child.process.wait()
        elif child.parent:
            status = await child.parent.ask({"reap": child.pid}, [])
        printed, child.last_steps = child.log.tail(), child.steps.read()
        child.release()
        self._all.discard(child)
        return status, printed

    async def close(self, idle: list[Child]) -> None:
        await self._processes.close(self._let_leave(idle))
        for child in self._all:
            child.release()
            if child.process:
                await child.process.wait()
        self._all.clear()
        self._parent = None

    async def _let_leave(self, idle: list[Child]) -> None:
        await asyncio.gather(*(child.leave() for child in idle))
        if self._parent:
            await self._parent.leave()

    async def _load(self, *, may_fork: bool) -> tuple[Child, bool]:
        """A fresh interpreter with the program loaded, and whether it waits to be forked."""
        self._launch.verify()
        child = self._new_child()
        descriptors = [theirs.fileno() for theirs in child.theirs]
        command = [self._interpreter, "-u", str(HOST), *map(str, descriptors)]
        child.process = await self._processes.start(
            command,
            {VARIABLE: child.steps.path},
            stdin=subprocess.DEVNULL,
            stdout=child.log.file,
            stderr=child.log.file,
            pass_fds=descriptors,
        )
        child.pid = child.process.pid
        await child.connect()
        child.send(jsontext.dumps(self._order | {"may_fork": may_fork}).encode() + b"\n")
        try:
            reply = jsontext.loads((await child.receive(self._load_timeout)).decode())
        except TimeoutError:
            reply = {"error": f"it was still loading after {self._load_timeout:g} s"}
        except EOFError:
            reply = {}
        if "forks" in reply:
            return child, reply["forks"]
        status, printed = await self.end(child)
        cause = self._secrets.hide(reply.get("error") or f"its interpreter {describe_exit(status)}")
        log = present_log(printed, self._secrets)[-2000:]
        raise Unavailable(f"The program {self._order['python']} cannot be loaded: {cause}\n{log}".strip())

    async def _fork(self, parent: Child) -> Child:
        child = self._new_child()
        descriptors = [*(theirs.fileno() for theirs in child.theirs), child.log.file.fileno()]
        pid = await parent.ask({VARIABLE: child.steps.path}, descriptors)
        if pid is None:
            raise Unavailable("No further process could be started for the program. Lower its concurrency.")
        child.pid, child.parent = pid, parent
        self._processes.adopt(pid)
        await child.connect()
        return child

    def _new_child(self) -> Child:
        try:
            child = Child()
        except OSError as fault:
            raise Unavailable(f"No process could be started for the program: {fault.strerror}.") from None
        self._all.add(child)
        return child
