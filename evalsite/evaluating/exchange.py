"""The caller's end of one evaluation. child.py describes the messages."""

import json
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path
from queue import SimpleQueue
from subprocess import TimeoutExpired
from typing import Any

from evalsite.child_process import start_child
from evalsite.client import ClientError, Evaluation
from evalsite.client.rows import HeldRuns
from evalsite.console import printable
from evalsite.evaluating.calls import Calls

SECONDS_TO_STOP, QUIET_SECONDS = 10, 1.0


class Exchange:
    def __init__(self, order: str, calls: Calls | None, workspace: Path) -> None:
        self._order, self._calls, self._workspace = order, calls, workspace
        self._inbox: SimpleQueue[dict[str, Any] | BaseException] = SimpleQueue()
        self._writing = threading.Lock()
        self._id: int | None = None
        self._began, self._drawn = time.monotonic(), 0
        if calls:
            calls.answer, calls.stop = self._answer, self.interrupt

    def interrupt(self, fault: BaseException) -> None:
        """From any thread: pause the evaluation, and have `run` raise this."""
        self._inbox.put(fault)

    def run(self) -> Evaluation:
        self._child = start_child("evalsite.evaluating.child", self._workspace)
        threading.Thread(target=self._read, name="evalsite-reader", daemon=True).start()
        try:
            self._send(self._order)
            return self._serve()
        except BaseException as fault:
            if self._id and not isinstance(fault, ClientError):
                fault.add_note(f"Evaluation {self._id} keeps what had finished. {self._way_on}")
            raise
        finally:
            self._draw("")
            self._end()

    @property
    def _way_on(self) -> str:
        return f"To go on: evaluate(program, resume={self._id})"

    def _serve(self) -> Evaluation:
        runs: list[dict[str, Any]] = []
        while True:
            match self._inbox.get():
                case BaseException() as fault:
                    raise fault
                case {"call": id, "input": given, "alone": alone} if self._calls:
                    self._calls.begin(id, given, alone=alone)
                case {"call": id, "examples": inputs} if self._calls:
                    self._answer(id, json.dumps(self._calls.misfit(inputs)), [])
                case {"id": id, "done": done, "total": total}:
                    self._id = id
                    self._draw(f"Evaluation {self._id}: {done:,} of {total:,}")
                case {"say": text}:
                    self._say(text)
                case {"runs": more}:
                    runs += more
                case {"evaluation": raw, "failed": failed}:
                    if raw["status"] != "finished":
                        extent = f"{raw['status']} at {raw['done']:,} of {raw['total']:,} runs"
                        self._say(" ".join(filter(None, [f"Evaluation {raw['id']} is {extent}.", raw["reason"]])))
                        self._say(self._way_on)
                    return Evaluation.from_json(raw).with_runs(HeldRuns(runs, failed))
                case {"error": message, "field": field}:
                    raise ClientError(message, field=field)

    def _read(self) -> None:
        assert self._child.stdout
        with self._child.stdout as lines, suppress(ValueError):
            for line in lines:
                self._inbox.put(json.loads(line))
        kept = f" Evaluation {self._id} keeps what had finished. {self._way_on}" if self._id else ""
        self.interrupt(ClientError(f"evalsite's process ended before the evaluation did.{kept}"))

    def _answer(self, id: int, reply: str, steps: list[dict[str, Any]]) -> None:
        self._send(json.dumps({"call": id, "reply": reply, "steps": "\n".join(map(json.dumps, steps))}))

    def _send(self, line: str) -> None:
        """If the child has gone, the reader says so."""
        with self._writing, suppress(OSError, ValueError):
            print(line, file=self._child.stdin, flush=True)

    def _end(self) -> None:
        assert self._child.stdin
        if self._calls:
            self._calls.cancel()
        try:
            # Closing alone would go unseen while a fork of this process holds the pipe.
            self._send("\n")
            with self._writing, suppress(OSError):
                self._child.stdin.close()
            with suppress(TimeoutExpired):
                self._child.wait(SECONDS_TO_STOP)
        finally:
            self._child.kill()
            self._child.wait()

    def _say(self, text: str) -> None:
        self._draw("")
        print(printable(text), file=sys.stderr)

    def _draw(self, text: str) -> None:
        """Only where someone watches, and only for work that takes a while."""
        is_watched = "ipykernel" in sys.modules or sys.stdout.isatty()
        if is_watched and (self._drawn or text) and time.monotonic() - self._began > QUIET_SECONDS:
            print(f"\r{text:<{self._drawn}}", end="" if text else "\r", flush=True)
            self._drawn = len(text)
