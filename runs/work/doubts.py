"""Whose fault a refusal is: its input's if a later call gets through, and otherwise the provider's.

A refused call's result is held back meanwhile. If the provider is to blame, it is dropped and its slot stays open.
When no later call is coming, or several in a row are refused, a *probe* repeats a call that succeeded earlier.
"""

import asyncio
import math
import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Literal

from gauges.core.providers.bill import Bill, Refusal
from gauges.core.wording import counted

# "again" is for a failure that may have passed: one more try tells a short outage from an input that always fails.
Verdict = Literal["input", "again", "unknown"]

IN_A_ROW = 5
# Where many inputs are refused for their own sake, a row must be so long that chance gives it this rarely.
BY_CHANCE, HIGHEST_RATE = 0.01, 0.9
# So few inputs, with nothing else to go by, are not taken for an outage.
TOO_FEW = 2


@dataclass(frozen=True)
class _Held:
    at: float
    subject: int
    refusal: Refusal
    is_second: bool
    verdict: asyncio.Future[Verdict]


class Doubts:
    """The refused calls of one program or gauge. Only the loop's thread may use it.

    `halt` gets the reason to pause, and how many inputs were refused. Until a call succeeds, a row must be longer than
    the one that last paused the evaluation, or the same few bad inputs would pause every resume.
    """

    def __init__(self, refused_before: int, halt: Callable[[str, int], None]) -> None:
        self._refused_before, self._halt = refused_before, halt
        self._held: list[_Held] = []
        self._calling = self._answered = self._blamed = self._answered_before_probe = 0
        # Once the row is long enough, no call starts until those in flight, or a probe, have had their say.
        self.open = asyncio.Event()
        self.open.set()
        self.is_probing = False

    @property
    def count(self) -> int:
        return len(self._held)

    @property
    def is_stuck(self) -> bool:
        return not (self.open.is_set() or self._calling or self.is_probing)

    @contextmanager
    def calling(self) -> Iterator[float]:
        self._calling += 1
        try:
            yield time.monotonic()
        finally:
            self._calling -= 1
            (self.open.clear if self._is_long() else self.open.set)()

    def note(
        self, bill: Bill, began: float, subject: int | None, error: str, *, failed_with: str | None, again: bool
    ) -> asyncio.Future[Verdict] | None:
        """Takes every call's end; a probe has no `subject`. Returns the verdict to wait for, if the result must."""
        if bill.answered:
            self._answered += 1
            # A call that was under way already says nothing of the server since.
            self._decide([each for each in self._held if each.at <= began], "again")
        if (refusal := bill.refusal) is None or subject is None:
            return None
        # An input that had this error before is no worse off for having it again.
        if failed_with is not None and _gist(failed_with) == _gist(error):
            return None
        verdict: asyncio.Future[Verdict] = asyncio.get_running_loop().create_future()
        self._held.append(_Held(time.monotonic(), subject, refusal, again, verdict))
        if refusal.kind == "cut" and not self._refused_before:
            self._pause()
        return verdict

    def begin_probe(self) -> None:
        self.is_probing, self._answered_before_probe = True, self._answered

    def blame_a_loner(self) -> None:
        """One input that went on failing while others got through needs no probe."""
        if self._inputs() == 1 and all(each.is_second or each.refusal.confirmed for each in self._held):
            self._decide(self._held, "input")

    def conclude(self, *, was_probed: bool) -> None:
        """After a probe, or where nothing has succeeded that one could repeat."""
        self.is_probing = False
        # A call that the probe set free may be refused again before this. It has yet to have its own probe.
        if self._answered > self._answered_before_probe:
            return
        if not was_probed and self._inputs() <= TOO_FEW and not any(each.refusal.pauses_alone for each in self._held):
            self._decide(self._held, "input")
        elif self._held:
            self._pause(
                "" if was_probed else " No call has succeeded, so if these inputs are at fault, resume to try others."
            )

    def drop(self) -> None:
        self._decide(self._held, "unknown")

    def _decide(self, chosen: list[_Held], verdict: Verdict) -> None:
        self._held = [each for each in self._held if each not in chosen] if chosen else self._held
        for each in chosen:
            may_have_passed = each.refusal.kind in ("passing", "cut", "account") and not each.is_second
            own = "input" if verdict == "again" and not may_have_passed else verdict
            self._blamed += own == "input"
            if not each.verdict.done():
                each.verdict.set_result(own)
        if not self._held:
            self.open.set()

    def _pause(self, advice: str = "") -> None:
        inputs, reason = self._inputs(), self._held[-1].refusal.pause
        if inputs > 1:
            reason += f" That happened to {counted(inputs, 'input')} in a row, which a resume runs again.{advice}"
        self._halt(reason, inputs)

    def _is_long(self) -> bool:
        if not self._held:
            return False
        rate = min(self._blamed / (self._blamed + self._answered + IN_A_ROW), HIGHEST_RATE)
        fewest = IN_A_ROW + (0 if self._answered else 2 * self._refused_before)
        return self._inputs() >= max(fewest, math.log(BY_CHANCE, rate) if rate else 0)

    def _inputs(self) -> int:
        return len({each.subject for each in self._held})


def _gist(error: str) -> str:
    """Without the ids and counts that differ from one refusal to the next."""
    return re.sub(r"\S*\d\S*", "#", error[:400])
