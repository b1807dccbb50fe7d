"""The script that stays up inside the sandbox and runs a judge's cases, one at a time.

It may run under the judge's own Python, so it keeps to the standard library of 3.9. Its argument is a file that holds
the plan. It reads a REQUEST and a record on stdin, and writes a REPLY, the judge's stdout and its stderr.
"""

from __future__ import annotations

import contextlib
import ctypes
import fcntl
import gc
import marshal
import os
import resource
import select
import signal
import struct
import sys
import termios
import time

# Whether to replace a streaming judge first; the record's length.
REQUEST = struct.Struct("=?Q")
# How the case ended; the exit status; whether this supervisor can go on; the lengths of stdout and stderr.
REPLY = struct.Struct("=Bi?II")
EXITED, ANSWERED, TIMED_OUT, TOO_MUCH_OUTPUT, OUT_OF_TURN, NOT_BEGUN = range(6)

MAX_STDOUT = 4 * 2**20
MAX_FILE = 2**30
STDERR_TAIL = 2**16
CLOCK_TICK = 0.025
_PR_SET_DUMPABLE, _PR_SET_CHILD_SUBREAPER = 4, 36


class Child:
    """One process of the judge, with what it has written since its last record."""

    def __init__(self, pid: int, stdin: int, stdout: int, stderr: int) -> None:
        self.pid, self.stdin, self.stdout, self.stderr = pid, stdin, stdout, stderr
        self.status: int | None = None
        self.has_answered = False
        self.output = {stdout: bytearray(), stderr: bytearray()}
        self.open = {stdin, stdout, stderr}
        self.events = select.poll()
        # With no events asked for, poll still tells when evalsite has gone.
        self.events.register(0, 0)
        os.set_blocking(stdin, False)
        for pipe in self.output:
            self.events.register(pipe, select.POLLIN)

    def exchange(self, record: bytes, timeout: float, streaming: bool) -> int:
        if self.has_answered:
            self.drain()
            if self.output[self.stdout].strip():
                return OUT_OF_TURN
        deadline = time.monotonic() + timeout
        unsent = self.write(memoryview(record), streaming)
        pause = 0.00005
        while (left := deadline - time.monotonic()) > 0:
            # A descendant may hold the pipes open, so their end is not the only cue to look for the exit.
            reading = self.stdout in self.open or self.stderr in self.open
            ready = self.events.poll(min(left * 1000, 20) if reading else 0)
            for pipe, _ in ready:
                if pipe == 0:
                    raise EOFError
                if pipe == self.stdin:
                    self.events.unregister(pipe)
                    unsent = self.write(unsent, streaming)
                else:
                    self.read(pipe)
            printed = self.output[self.stdout]
            if len(printed) > MAX_STDOUT:
                return TOO_MUCH_OUTPUT
            if streaming and b"\n" in printed.lstrip():
                self.has_answered = True
                return OUT_OF_TURN if unsent or self.unread() > 1 else ANSWERED
            if self.has_exited():
                return EXITED
            if not reading:
                time.sleep(pause)
                pause = min(pause * 2, 0.02)
        return TIMED_OUT

    def write(self, unsent: memoryview, streaming: bool) -> memoryview:
        try:
            unsent = unsent[os.write(self.stdin, unsent) :]
        except BlockingIOError:
            pass
        except BrokenPipeError:
            return unsent[:0]
        if unsent:
            self.events.register(self.stdin, select.POLLOUT)
        elif not streaming:
            self.close(self.stdin)
        return unsent

    def read(self, pipe: int) -> None:
        chunk = os.read(pipe, 2**16)
        if not chunk:
            self.events.unregister(pipe)
            self.close(pipe)
        self.output[pipe] += chunk
        del self.output[self.stderr][:-STDERR_TAIL]

    def unread(self) -> int:
        return int.from_bytes(fcntl.ioctl(self.stdin, termios.FIONREAD, bytes(4)), sys.byteorder)

    def has_exited(self) -> bool:
        """It also reaps the orphans that have ended, which would count among a streaming judge's processes."""
        while self.status is None:
            pid, status = os.waitpid(-1, os.WNOHANG)
            if not pid:
                break
            if pid == self.pid:
                self.status = os.waitstatus_to_exitcode(status)
        return self.status is not None

    def drain(self) -> None:
        # No pipe holds more than 16 reads' worth, unless something is still writing to it.
        for _ in range(16):
            if not (ready := [pipe for pipe, _ in self.events.poll(0) if pipe in self.output]):
                return
            for pipe in ready:
                self.read(pipe)

    def take_output(self) -> tuple[bytearray, bytearray]:
        taken, self.output = self.output, {pipe: bytearray() for pipe in self.output}
        return taken[self.stdout], taken[self.stderr]

    def close(self, pipe: int) -> None:
        self.open.remove(pipe)
        os.close(pipe)


class Supervisor:
    def __init__(self, plan: dict) -> None:
        self.plan = plan
        self.child: Child | None = None
        self.root, self.scratch = os.path.dirname(plan["scratch"]), plan["scratch"]
        self.limit(resource.RLIMIT_CORE, 0)
        self.limit(resource.RLIMIT_FSIZE, MAX_FILE)
        self.prctl = ctypes.CDLL(None).prctl if sys.platform == "linux" else None
        if self.prctl:
            # Orphans come to this process, which the judge can neither inspect nor alter.
            self.prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
            self.prctl(_PR_SET_DUMPABLE, 0, 0, 0, 0)
        self.make_scratch()
        self.untouched: list[int] | None = self.change_times()
        self.script = None
        if plan["script"]:
            import exec_forking

            self.script = exec_forking.prepare(plan["arguments"], plan["script"], plan["preload"])
        # Process 1 of a namespace takes only the signals that it handles.
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        # This also empties the interpreter's lists of free objects, whose pages each fork would copy.
        gc.collect()
        gc.freeze()
        # A change shows in those times only once the file system's clock has moved on, and some keep whole seconds.
        time.sleep(CLOCK_TICK)
        if not any(changed % 10**9 for changed in self.untouched):
            self.untouched = None

    @staticmethod
    def limit(kind: int, most: int) -> None:
        present = resource.getrlimit(kind)[1]
        most = most if present == resource.RLIM_INFINITY else min(most, present)
        resource.setrlimit(kind, (most, most))

    def serve(self) -> None:
        with open(0, "rb", closefd=False) as requests:
            while header := requests.read(REQUEST.size):
                replace, length = REQUEST.unpack(header)
                reply = memoryview(self.run_case(requests.read(length), replace))
                while reply:
                    reply = reply[os.write(1, reply) :]

    def run_case(self, record: bytes, replace: bool) -> bytes:
        if self.child and (replace or self.child.has_exited()):
            self.end_child()
            if not self.renew_scratch():
                return REPLY.pack(NOT_BEGUN, 0, False, 0, 0)
        child = self.child = self.child or self.start_child()
        ending = child.exchange(record, self.plan["timeout"], self.plan["streaming"])
        usable = True
        if ending != ANSWERED:
            self.end_child()
            usable = self.renew_scratch()
        stdout, stderr = child.take_output()
        return REPLY.pack(ending, child.status or 0, usable, len(stdout), len(stderr)) + stdout + stderr

    def start_child(self) -> Child:
        stdin, stdout, stderr = os.pipe(), os.pipe(), os.pipe()
        pid = os.fork()
        if pid == 0:
            try:
                self.become_judge(stdin[0], stdout[1], stderr[1])
            except BaseException as fault:
                os.write(2, f"{self.plan['arguments'][0]} could not be started: {fault}\n".encode())
            finally:
                os._exit(127)
        for pipe in (stdin[0], stdout[1], stderr[1]):
            os.close(pipe)
        return Child(pid, stdin[1], stdout[0], stderr[0])

    def become_judge(self, stdin: int, stdout: int, stderr: int) -> None:
        os.setsid()
        os.dup2(stdin, 0)
        os.dup2(stdout, 1)
        os.dup2(stderr, 2)
        os.closerange(3, max(stderr + 1, 256))
        if self.prctl:
            self.prctl(_PR_SET_DUMPABLE, 1, 0, 0, 0)
            # Unlike the address space, this leaves out what runtimes such as Node reserve and never use.
            self.limit(resource.RLIMIT_DATA, self.plan["memory"])
            if self.plan["tasks"]:
                self.limit(resource.RLIMIT_NPROC, self.plan["tasks"])
        if self.script:
            self.script.run()
        for ignored in (signal.SIGPIPE, signal.SIGXFSZ):
            signal.signal(ignored, signal.SIG_DFL)
        os.execv(self.plan["arguments"][0], self.plan["arguments"])

    def end_child(self) -> None:
        """End the judge and all its descendants, on Linux even those that left its process group."""
        child, self.child = self.child, None
        if child is None:
            return
        if not child.has_exited():
            os.kill(child.pid, signal.SIGKILL)
            os.waitpid(child.pid, 0)
        if not self.prctl:
            _end_group(child.pid)
        try:
            while True:
                if os.waitpid(-1, os.WNOHANG)[0] == 0:
                    self.end_orphans()
        except ChildProcessError:
            child.drain()
        for pipe in child.open:
            os.close(pipe)

    def end_orphans(self) -> None:
        with open(f"/proc/self/task/{os.getpid()}/children", "rb") as listing:
            orphans = [int(pid) for pid in listing.read().split()]
        for pid in orphans:
            _end_group(os.getpgid(pid))
            os.kill(pid, signal.SIGKILL)
        for pid in orphans:
            os.waitpid(pid, 0)

    def renew_scratch(self) -> bool:
        """It is kept until a case changes it. What is too deep or locked is left to evalsite to remove from outside."""
        with contextlib.suppress(OSError):
            if self.untouched and self.untouched == self.change_times():
                return True
        self.untouched = None
        try:
            _empty(self.root)
            self.make_scratch()
        except (OSError, RecursionError):
            return False
        return True

    def change_times(self) -> list[int]:
        """The kernel moves one at any change to the folders or the links, and no process can set it back."""
        return [os.lstat(path).st_ctime_ns for path in (self.root, self.scratch, *self.plan["links"])]

    def make_scratch(self) -> None:
        """Links let the judge open its stored files by their usual paths, and still write where it stands."""
        os.mkdir(self.scratch)
        os.chdir(self.scratch)
        for name, target in self.plan["links"].items():
            os.symlink(target, name)


def _end_group(group: int) -> None:
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(group, signal.SIGKILL)


def _empty(folder: str) -> None:
    # Importing shutil for this would slow every fork.
    for entry in list(os.scandir(folder)):
        if entry.is_dir(follow_symlinks=False):
            _empty(entry.path)
            os.rmdir(entry.path)
        else:
            os.unlink(entry.path)


def main() -> None:
    with open(sys.argv[1], "rb") as plan:
        supervisor = Supervisor(marshal.load(plan))
    try:
        supervisor.serve()
    finally:
        supervisor.end_child()
    os._exit(0)


if __name__ == "__main__":
    main()
