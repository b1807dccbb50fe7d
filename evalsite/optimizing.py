"""A gauge or a metric version as a function, so that an optimizer maximises exactly what the dashboard measures.

The work is done in a child process. The caller may have its own Django, or modules named `gauges` or `runs`.
"""

import json
import os
import subprocess
import threading
import weakref
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from evalsite.child_process import Workspace, folder_of, start_child
from evalsite.client.snapshot import snapshot

PARTS = ("input", "reference", "meta")
NAMED_FAULTS = 5


class OptimizingError(Exception):
    """A refused metric or dataset, or an example that cannot be scored. An optimizer may catch it, and score 0."""


class UnscorableExamples(OptimizingError):
    """`faults` says why, for the position of each such example."""

    def __init__(self, message: str, faults: dict[int, str] | None = None) -> None:
        super().__init__(message)
        self.faults = faults or {}


def metric(key: str, workspace: Workspace = None, *, guards: Iterable[str] = (), feedback: bool = False) -> "Metric":
    """A free gauge, or the metric version `name@version`, as `(example, prediction, trace=None) -> float`.

    A prediction that fails one of the `guards` scores 0. With `feedback`, each score carries the judges' reasons.
    """
    found = Metric(key, folder_of(workspace), [guards] if isinstance(guards, str) else list(guards), feedback)
    found.open()
    return found


def examples(
    dataset: str,
    split: str | None = None,
    workspace: Workspace = None,
    *,
    program: str | None = None,
    held_out: bool = False,
) -> list[dict[str, Any]]:
    """A dataset's cases, each as `{id, split, input, reference, meta}`.

    Unless they are `held_out`, they are remembered as tuned on: for later versions of `program`, or of any program.
    """
    child = _Child(folder_of(workspace))
    try:
        return child.ask({"dataset": dataset, "split": split, "program": program, "held_out": held_out})
    finally:
        child.close()


class Score(float):
    """A number with its reasons. GEPA reads `score` and `feedback` both as attributes and as keys."""

    def __init__(self, score: float) -> None:
        self.score, self.feedback = score, ""

    def __getitem__(self, key: str) -> Any:
        return vars(self)[key]

    def __setitem__(self, key: str, value: Any) -> None:
        vars(self)[key] = value


class Metric:
    """Threads take turns. A copy, whether pickled or forked, starts a process of its own.

    `errors` has the message of every call that raised, which an optimizer may have caught.
    """

    def __init__(
        self, key: str, workspace: Path, guards: Sequence[str] = (), feedback: bool = False, version: str | None = None
    ) -> None:
        self.__name__, self.workspace, self.guards, self.feedback = key, workspace, guards, feedback
        self.errors: list[str] = []
        self._version = version
        self._child: _Child | None = None
        self._lock, self._pid = threading.RLock(), os.getpid()

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        return Metric, (self.__name__, self.workspace, self.guards, self.feedback, self._version)

    def __call__(self, example: Any, prediction: Any, trace: Any = None, *hints: Any, **named_hints: Any) -> float:
        try:
            score, reasons = self._ask({"case": _case(snapshot(example)), "returned": snapshot(prediction)})
        except OptimizingError as error:
            self.errors.append(str(error))
            raise
        if self.feedback:
            score = Score(score)
            score.feedback = reasons
        return score

    def check(self, examples: Iterable[Any], prediction: Any = None) -> None:
        """Raise UnscorableExamples for those that are at fault themselves. A `prediction` is tried on each."""
        cases = [_case(snapshot(example)) for example in examples]
        samples = [] if prediction is None else [snapshot(prediction)]
        answers = (self._ask({"case": case, "samples": samples}) for case in cases)
        if not (faults := {position: fault for position, fault in enumerate(answers) if fault}):
            return
        lines = [
            f"{len(faults):,} of {len(cases):,} examples cannot be scored, and an optimizer would count 0 for each."
        ]
        for position, fault in list(faults.items())[:NAMED_FAULTS]:
            id = cases[position]["scenario"]
            lines.append(f"Example {position}{f' (case {id})' if id else ''}: {fault}")
        if len(faults) == len(cases) and not samples:
            lines.append("If an exec judge failed on the shape of the output, pass check() a typical prediction.")
        raise UnscorableExamples("\n".join(lines), faults)

    def open(self) -> "_Child":
        if self._child is None or not self._child.close.alive:
            child = _Child(self.workspace)
            version = child.ask({"metric": self.__name__, "guards": self.guards})
            if self._version not in (None, version):
                raise OptimizingError(
                    f"{self.__name__} or a guard has changed since metric() was called. Call it again."
                )
            self._child, self._version = child, version
        return self._child

    def _ask(self, question: dict[str, Any]) -> Any:
        if self._pid != os.getpid():
            self._child, self._lock, self._pid = None, threading.RLock(), os.getpid()
        with self._lock:
            return self.open().ask(question)


class _Child:
    def __init__(self, workspace: Path) -> None:
        self._process = start_child("evalsite.optimizing_child", workspace)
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
        # Asked first, so that it removes its judges' sandboxes.
        process.terminate()
        with suppress(subprocess.TimeoutExpired):
            process.wait(5)
        process.kill()
        process.communicate()


def _case(example: Any) -> dict[str, Any]:
    """A case, an example that carries one as `case`, or a flat example whose fields stand for every part."""
    if not isinstance(example, dict):
        raise OptimizingError("An example is a case from examples(), or a mapping of its fields.")
    for case in (example.get("case"), example):
        if isinstance(case, dict) and isinstance(case.get("input"), dict) and isinstance(case.get("reference"), dict):
            return {part: case.get(part, {}) for part in PARTS} | _scenario(case)
    return dict.fromkeys(PARTS, example) | _scenario(example)


def _scenario(case: dict[str, Any]) -> dict[str, str | None]:
    return {"scenario": str(case["id"]) if isinstance(case.get("id"), str | int) else None}
