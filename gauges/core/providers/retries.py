"""When a request may start, and how long a failed one is tried again. Both go by the other requests to its server."""

import asyncio
import math
import random
import time

FIRST_WAIT, LONGEST_BACKOFF, LONGEST_WAIT = 0.5, 20.0, 60.0
# Quotas are by the minute, and many servers do not say when theirs opens again.
QUOTA_WINDOW = 65.0
PACE_MARGIN = 1.02


class Pace:
    """Spreads requests evenly. `share` is this process's part of the provider's allowance."""

    def __init__(self, per_minute: float | None) -> None:
        self._per_minute, self.share, self._next = per_minute, 1.0, 0.0

    async def turn(self) -> None:
        if self._per_minute:
            start = max(self._next, now := time.monotonic())
            self._next = start + PACE_MARGIN * 60 / (self._per_minute * self.share)
            await asyncio.sleep(start - now)


class Traffic:
    """How one server has treated the requests so far. With `patient`, a quota is waited out before any answer."""

    def __init__(self, retries: int, *, patient: bool) -> None:
        self.retries, self.patient = retries, patient
        self.answered = self.recovered = 0
        self.newest_answered = -math.inf
        self.limited_since: float | None = None


class Tries:
    """The attempts of one call. It is `singled_out` once a request that began after its first failure is answered."""

    def __init__(self, traffic: Traffic) -> None:
        self._traffic, self._count = traffic, 0
        self._answered, self._recovered = traffic.answered, traffic.recovered
        self._failed_at: float | None = None
        self._began, self._in_a_crowd = 0.0, False
        self.singled_out = False

    def begin(self) -> None:
        self._began = time.monotonic()
        self.singled_out = self._failed_at is not None and self._traffic.newest_answered > self._failed_at

    def answered(self) -> None:
        traffic = self._traffic
        traffic.answered += 1
        traffic.recovered += self._failed_at is not None
        traffic.newest_answered, traffic.limited_since = max(traffic.newest_answered, self._began), None

    def wait_after(self, *, limited: bool, asked: float | None = None) -> float | None:
        """Seconds until the next attempt, or None to give up. `limited` is a 429, and `asked` its Retry-After."""
        traffic, now = self._traffic, time.monotonic()
        self._failed_at = self._failed_at or now
        # Where other calls fail and then succeed, the server is busy or flaky, and this input is no worse than theirs.
        recovering = traffic.recovered > self._recovered
        self._in_a_crowd = self._in_a_crowd or recovering
        if (recovering and traffic.retries) or (limited and traffic.answered > self._answered):
            self._count = 0
        self._answered, self._recovered = traffic.answered, traffic.recovered
        backoff = min(FIRST_WAIT * 2 ** min(self._count, 16), LONGEST_BACKOFF) * random.uniform(0.75, 1)
        self._count += 1
        may_wait = self._quota_may_open(now) if limited else False
        if (asked or 0) > LONGEST_WAIT or not (self._count <= traffic.retries or may_wait):
            return None
        return max(asked or 0, backoff)

    def _quota_may_open(self, now: float) -> bool:
        traffic = self._traffic
        traffic.limited_since = traffic.limited_since or now
        # A request that is too large for the quota is refused while no other is.
        alone = self.singled_out and not self._in_a_crowd and not traffic.recovered
        return bool(traffic.patient or traffic.answered) and not alone and now - traffic.limited_since < QUOTA_WINDOW
