"""A metric version as a function, so that an optimizer maximises exactly what the dashboard measures.

The work is done in a child process. The caller may have its own Django, or modules named `gauges` or `runs`.
"""

import json
import os
import subprocess
import sys
import threading
import weakref
from pathlib import Path
from typing import Any

from evalsite.client.snapshot import snapshot

Workspace = str | os.PathLike[str] | None
PARTS = ("input", "reference", "meta")


class OptimizingError(Exception):
    """A refused metric or dataset, or an example that cannot be scored. The latter is never passed off as a 0."""


def metric(key: str, workspace: Workspace = None) -> "Metric":
    """The metric version `name@version`, as `(example, prediction, trace=None) -> float`."""
    found = Metric(key, _folder(workspace))
    found.open()
    return found


def examples(dataset: str, split: str | None = None, workspace: Workspace = None) -> list[dict[str, Any]]:
    """A dataset's cases, each as `{id, split, input, reference, meta}`."""
    child = _Child(_folder(workspace))
    try:
        return child.ask({"dataset": dataset, "split": split})
    finally:
        child.close()


class Metric:
    """Threads take turns. A copy, whether pickled or forked, starts a process of its own."""

    def __init__(self, key: str, workspace: Path) -> None:
        self.__name__, self.workspace = key, workspace
        self._child: _Child | None = None
        self._lock, self._pid = threading.RLock(), os.getpid()

    def __reduce__(self) -> tuple[type, tuple[str, Path]]:
        return Metric, (self.__name__, self.workspace)

    def __call__(self, example: Any, prediction: Any, trace: Any = None, *hints: Any, **named_hints: Any) -> float:
        question = {"case": _case(snapshot(example)), "returned": snapshot(prediction)}
        if self._pid != os.getpid():
            self._child, self._lock, self._pid = None, threading.RLock(), os.getpid()
        with self._lock:
            return self.open().ask(question)

    def open(self) -> "_Child":
        if self._child is None or not self._child.close.alive:
            child = _Child(self.workspace)
            child.ask({"metric": self.__name__})
            self._child = child
        return self._child


class _Child:
    def __init__(self, workspace: Path) -> None:
        ours = os.pathsep.join(filter(None, [str(Path(__file__).resolve().parents[1]), os.environ.get("PYTHONPATH")]))
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "evalsite.optimizing_child"],
            env=os.environ | {"EVALSITE_WORKSPACE": str(workspace), "PYTHONPATH": ours},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )
        self.close = weakref.finalize(self, _end, self._process, os.getpid())

    def ask(self, question: dict[str, Any]) -> Any:
        assert self._process.stdin and self._process.stdout
        line = json.dumps(question)
        try:
            print(line, file=self._process.stdin, flush=True)
            reply = json.loads(self._process.stdout.readline())
        except (OSError, ValueError):
            self.close()
            raise OptimizingError("evalsite's scoring process ended. The next call starts another.") from None
        except BaseException:
            # After Ctrl-C, the answer that is still to come would be taken for the next question's.
            self.close()
            raise
        if "error" in reply:
            raise OptimizingError(reply["error"])
        return reply["answer"]


def _end(process: subprocess.Popen[str], owner: int) -> None:
    if os.getpid() == owner:
        process.kill()
        process.communicate()


def _folder(workspace: Workspace) -> Path:
    return Path(workspace or os.environ.get("EVALSITE_WORKSPACE") or ".").expanduser().resolve()


def _case(example: Any) -> dict[str, Any]:
    """A case, an example that carries one as `case`, or a flat example whose fields stand for every part."""
    if not isinstance(example, dict):
        raise OptimizingError("An example is a case from examples(), or a mapping of its fields.")
    for case in (example.get("case"), example):
        if isinstance(case, dict) and isinstance(case.get("input"), dict) and isinstance(case.get("reference"), dict):
            return {part: case.get(part, {}) for part in PARTS}
    return dict.fromkeys(PARTS, example)
