"""Ends programs' processes. As a script, it does so for an evalsite process that was killed before it could.

It reads `+PID` and `-PID` lines from evalsite. When that pipe closes, whatever is still listed is ended.
"""

import os
import signal
import sys
from collections.abc import Collection, Iterable
from contextlib import suppress


def descendants(pids: Collection[int]) -> list[int]:
    """Found by parentage, since a descendant may have left its process group."""
    if not pids:
        return []
    import psutil

    children: dict[int, list[int]] = {}
    for pid in psutil.pids():
        with suppress(psutil.Error):
            children.setdefault(psutil.Process(pid).ppid(), []).append(pid)
    family = list(pids)
    for pid in family:
        family += children.pop(pid, [])
    return family[len(pids) :]


def kill(groups: Iterable[int], others: Iterable[int] = ()) -> None:
    for target in [*(-group for group in groups), *others]:
        with suppress(ProcessLookupError, PermissionError):
            os.kill(target, signal.SIGKILL)


if __name__ == "__main__":
    listed: set[int] = set()
    for line in sys.stdin:
        (listed.add if line.startswith("+") else listed.discard)(int(line[1:]))
    kill(listed, descendants(listed))
