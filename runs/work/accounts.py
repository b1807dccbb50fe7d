"""Counting every call that may have been billed: at its cost, or else at a cautious estimate."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple

from gauges.core.providers.bill import Bill, UnknownCost
from runs.work.jobs import Charge

UNSEEN = (
    "It uses a model library and reports no usage, so the spend cap does not count its calls. "
    "Declare its model, and return its usage with its output."
)


@dataclass(frozen=True)
class Meter:
    """What limits the calls of one program or gauge: its provider's concurrency, and the spend cap.

    Under a cap a `costly` call keeps its place until its spend is stored, so the cap is overshot by no more than the
    calls in flight. A `suspect` program uses a model library and does not say on what. `dearest` is the highest cost
    among its earlier calls. `refused_before` is the number of inputs whose refusals last paused the evaluation.
    One that is `among_others` is the program of one variant of a set.
    """

    who: str
    provider: str | None = None
    costly: bool = False
    is_program: bool = False
    suspect: bool = False
    dearest: float = 0.0
    refused_before: int = 0
    among_others: bool = False

    def stopped_by(self, reason: str) -> str:
        """A provider's reason names no model, so a set's says which variant met it."""
        return f"{self.who} could not go on. {reason}" if self.among_others else reason


class Budget(NamedTuple):
    """An evaluation's spend cap, and what is stored so far as counting against it."""

    cap: float
    spent: float


class Account:
    """One meter's calls in one drain. Only the loop's thread may use it."""

    def __init__(self, meter: Meter) -> None:
        self.meter, self._dearest = meter, meter.dearest
        self.spends, self._suspect = meter.costly, meter.suspect
        self.unestimated: list[UnknownCost] = []
        self._calling, self._ended = 0, asyncio.Event()

    @property
    def is_unseen(self) -> bool:
        return self.meter.suspect and not (self._suspect or self.spends)

    @contextmanager
    def calling(self) -> Iterator[None]:
        self._calling += 1
        try:
            yield
        finally:
            self._calling -= 1
            self._ended.set()

    def enter(self, bill: Bill) -> Charge | None:
        """The charge also covers earlier calls, if this one brings the first cost to estimate them from."""
        self._dearest = max(self._dearest, bill.usd)
        self.spends = self.spends or bill.usd > 0
        unknown = [*bill.unknown, *self._unreported(bill)]
        assumed, waiting, self.unestimated = 0.0, [*self.unestimated, *unknown], []
        for cost in waiting:
            if cost.unpriced or not (cost.bounded or self._dearest):
                # One is enough to say why, and without a cap there may be a million.
                self.unestimated += [cost] if not cost.unpriced or not self.unestimated else []
            else:
                assumed += max(cost.usd, self._dearest) + (0 if cost.bounded else self._dearest)
        return Charge(self.meter.is_program, bill.usd, len(unknown), assumed) if bill.usd or waiting else None

    def _unreported(self, bill: Bill) -> list[UnknownCost]:
        """A program that fails may have called its model first. One that succeeds in silence has never said."""
        if not bill.silent:
            return []
        self._suspect = self._suspect and not bill.answered
        if bill.refusal and bill.refusal.kind not in ("slow", "passing") and not self._dearest:
            return []
        return [UnknownCost()] * (self.spends or self._suspect)

    async def cannot_estimate(self) -> str | None:
        """Why the cap cannot be kept. It first waits for the calls in flight, since one may bring a cost to go by."""
        while self.unestimated and self._calling and not any(cost.unpriced for cost in self.unestimated):
            self._ended.clear()
            await self._ended.wait()
        if not self.unestimated:
            return None
        if model := next((cost.unpriced for cost in self.unestimated if cost.unpriced), None):
            return f"{self.meter.who} called {model}, which has no price, so the spend cap cannot be kept."
        return (
            f"{self.meter.who} reported no token usage for a call that may have been billed, and there is no other "
            "call to estimate its cost from, so the spend cap cannot be kept."
        )
