"""Whose fault a refusal is: its input's if other inputs get through, and the provider's if several in a row do not.

A refused call's result is held back meanwhile. If the provider is to blame, it is dropped and its slot stays open.
"""

import asyncio
import math
import re
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Literal

from gauges.core.providers.bill import Bill, Doubt, Refusal
from gauges.core.wording import counted

# "again" is for a failure that may have passed: one more try tells a short outage from an input that always fails.
Verdict = Literal["input", "again", "unknown"]

IN_A_ROW, IN_ANY_WORDS = 5, 4
# Where many inputs are refused, the row must be so long that chance would give it this rarely.
BY_CHANCE, HIGHEST_RATE = 1e-5, 0.9
# At the end of the work, how many refusals pass for their inputs' own: before any answer, and after one.
AT_THE_END: dict[Doubt, tuple[int, int]] = {
    "input": (2, 2),
    "slow": (4, 4),
    "forbidden": (0, 2),
    "passing": (0, 1),
    "cut": (0, 0),
    "account": (0, 0),
}


@dataclass(frozen=True)
class _Held:
    at: float
    subject: int
    gist: str
    refusal: Refusal
    verdict: asyncio.Future[Verdict]


class Doubts:
    """The refused calls of one program or gauge. Only the loop's thread may use it.

    `halt` gets the reason to pause, and how many inputs were refused. After a pause the row must be longer than it was,
    or the same few bad inputs would pause every resume.
    """

    def __init__(self, refused_before: int, halt: Callable[[str, int], None]) -> None:
        self._refused_before, self._halt = refused_before, halt
        self._held: list[_Held] = []
        self._calling = self._answered = self._blamed = 0
        self._open = asyncio.Event()
        self._open.set()

    @property
    def count(self) -> int:
        return len(self._held)

    async def admit(self) -> None:
        """Once the row is long enough, no call starts until those in flight have had their say."""
        await self._open.wait()

    @contextmanager
    def calling(self) -> Iterator[float]:
        self._calling += 1
        try:
            yield time.monotonic()
        finally:
            self._calling -= 1
            if not self._is_long():
                self._open.set()
            elif self._calling:
                self._open.clear()
            else:
                self._pause()

    def note(
        self, bill: Bill, began: float, subject: int, error: str, *, failed_with: str | None, again: bool
    ) -> asyncio.Future[Verdict] | None:
        """Takes every call's end. Returns None if its result stands, and else the verdict to wait for."""
        if (refusal := bill.refusal) is None:
            if bill.answered:
                self._answered += 1
                # A call that was under way already says nothing of the server since.
                self._decide([each for each in self._held if each.at <= began], "again")
            return None
        # An input that had this error before is no worse off for having it again.
        was_known = failed_with is not None and _gist(failed_with) == _gist(error)
        is_new_cut = refusal.kind == "cut" and not self._refused_before
        if was_known or (not is_new_cut and (again or refusal.confirmed)):
            self._blamed += 1
            return None
        verdict: asyncio.Future[Verdict] = asyncio.get_running_loop().create_future()
        self._held.append(_Held(time.monotonic(), subject, _gist(error), refusal, verdict))
        if is_new_cut:
            self._pause()
        return verdict

    def settle(self, *, has_answered: bool) -> None:
        """For when no more calls are to come."""
        if not self._held:
            return
        inputs, has_answered = self._inputs(), has_answered or self._answered > 0
        allowed = min(AT_THE_END[each.refusal.kind][has_answered] for each in self._held)
        all_differ = inputs > 1 and allowed > 0 and self._longest_row() == 1
        is_usual = has_answered and self._rate() ** inputs > 0.001
        is_repeated = has_answered and inputs <= min(self._refused_before, IN_A_ROW - 1)
        if inputs <= allowed or all_differ or is_usual or is_repeated:
            self._decide(self._held, "input")
        else:
            self._pause()

    def drop(self) -> None:
        self._decide(self._held, "unknown")

    def _decide(self, chosen: list[_Held], verdict: Verdict) -> None:
        self._held = [each for each in self._held if each not in chosen] if chosen else self._held
        for each in chosen:
            own = "input" if verdict == "again" and each.refusal.kind not in ("passing", "cut") else verdict
            self._blamed += own == "input"
            if not each.verdict.done():
                each.verdict.set_result(own)
        if not self._held:
            self._open.set()

    def _pause(self) -> None:
        inputs, reason = self._inputs(), self._held[-1].refusal.pause
        if inputs > 1:
            reason += f" That befell {counted(inputs, 'input')} in a row, which a resume runs again."
        self._halt(reason, inputs)

    def _is_long(self) -> bool:
        if not self._held:
            return False
        rate = self._rate()
        needed = max(IN_A_ROW + self._refused_before, math.log(BY_CHANCE, rate) if rate else 0)
        return self._longest_row() >= needed or self._inputs() >= IN_ANY_WORDS * needed

    def _rate(self) -> float:
        """The share of inputs that have been refused for their own sake."""
        return min(self._blamed / (self._blamed + self._answered + IN_A_ROW), HIGHEST_RATE)

    def _inputs(self) -> int:
        return len({each.subject for each in self._held})

    def _longest_row(self) -> int:
        return max(Counter(gist for gist, _ in {(each.gist, each.subject) for each in self._held}).values())


def _gist(error: str) -> str:
    """Without the ids and counts that differ from one refusal to the next."""
    return re.sub(r"\S*\d\S*", "#", error[:400])
