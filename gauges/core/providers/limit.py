"""A bound on concurrent calls that can change while they run."""

import asyncio
from collections import deque

from gauges.core.errors import Unavailable


class Limit:
    """First come, first served. Shrinking it interrupts nothing: it admits no more until enough calls have left."""

    def __init__(self, size: int) -> None:
        self.size = size
        self.in_flight = 0
        self._waiting: deque[asyncio.Future[str | None]] = deque()

    def resize(self, size: int) -> None:
        self.size = size
        self._admit()

    def turn_away(self, reason: str) -> None:
        """Raise Unavailable in all who wait."""
        while self._waiting:
            if not (turn := self._waiting.popleft()).done():
                turn.set_result(reason)

    async def __aenter__(self) -> None:
        if self.in_flight < self.size:
            self.in_flight += 1
            return
        turn: asyncio.Future[str | None] = asyncio.get_running_loop().create_future()
        self._waiting.append(turn)
        try:
            reason = await turn
        except asyncio.CancelledError:
            # Cancelled between being given a place and taking it.
            if not turn.cancelled() and turn.result() is None:
                await self.__aexit__()
            raise
        if reason is not None:
            raise Unavailable(reason)

    async def __aexit__(self, *_: object) -> None:
        self.in_flight -= 1
        self._admit()

    def _admit(self) -> None:
        while self._waiting and self.in_flight < self.size:
            if not (turn := self._waiting.popleft()).done():
                self.in_flight += 1
                turn.set_result(None)
