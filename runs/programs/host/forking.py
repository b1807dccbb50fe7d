"""Gives each concurrent case a process of its own, for the price of loading the program once."""

from __future__ import annotations

import gc
import json
import os
import sys
from contextlib import suppress


def open_descriptors() -> set[str]:
    # The listing's own descriptor is closed by the time that it is tested.
    return {name for name in os.listdir("/dev/fd") if os.path.exists(f"/dev/fd/{name}")}


def is_safe(opened_before: set[str]) -> bool:
    """Forks would share open files and connections, and lose threads. Apple's libraries do not survive one at all."""
    if sys.platform != "linux" or open_descriptors() - opened_before:
        return False
    # A library that is ready for forks, such as OpenBLAS, stops its threads at the first.
    if (pid := os.fork()) == 0:
        os._exit(0)
    os.waitpid(pid, 0)
    return len(os.listdir("/proc/self/task")) == 1


def fork_on_request(requests: int, replies: int) -> tuple[int, int] | None:
    """Returns in each fork with its own channel, and in the parent with None when the requests end.

    A request that carries descriptors (requests, replies, log) is answered with the new fork's pid,
    and holds its own environment variables. {"reap": pid} is answered with that fork's exit status.
    """
    import socket

    gc.freeze()
    with socket.socket(fileno=requests) as orders:
        while True:
            message, descriptors, _, _ = socket.recv_fds(orders, 8192, 3)
            if not message:
                return None
            if not descriptors:
                answer = os.waitstatus_to_exitcode(os.waitpid(json.loads(message)["reap"], 0)[1])
            elif (answer := os.fork()) == 0:
                os.close(replies)
                os.environ.update(json.loads(message))
                return _become_fork(*descriptors)
            else:
                with suppress(OSError):
                    os.setpgid(answer, answer)
                for descriptor in descriptors:
                    os.close(descriptor)
            os.write(replies, b"%d\n" % answer)


def withhold_from_forks(*descriptors: int) -> None:
    """If a process that the program forks kept the channel open, the program's crash would go unseen."""
    held = list(descriptors)

    def drop() -> None:
        while held:
            os.close(held.pop())

    os.register_at_fork(after_in_child=drop)


def _become_fork(requests: int, replies: int, log: int) -> tuple[int, int]:
    os.dup2(log, 1)
    os.dup2(log, 2)
    os.close(log)
    os.set_inheritable(requests, False)
    os.set_inheritable(replies, False)
    # Python reseeds `random` itself; NumPy would give every fork the same numbers.
    if "numpy.random" in sys.modules:
        sys.modules["numpy.random"].seed()
    return requests, replies
