"""Sharing a provider's concurrency among all who call it, on any machine."""

import math
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from django.db import DatabaseError, connection

from gauges.core.config import Config
from gauges.core.errors import Unavailable
from gauges.database import requires_writing, writing
from runs.models import Lease, Permit
from runs.work import leases

POLL = 0.1


@requires_writing
def share(lease: Lease, provider: str, *, limit: int, allowed: int, in_flight: int, wanted: int = 1) -> int:
    """Returns how many calls this lease may now have in flight; so far it was `allowed`.

    A holder above its fair part first stops starting calls, and gives permits up in a later turn, as its calls end.
    Someone waits at a page for the calls outside any evaluation, so those reserve the places that are `wanted`.
    """
    others = list(
        Permit.objects.filter(provider=provider).exclude(lease=lease).values_list("count", "lease__evaluation")
    )
    unreserved = limit - sum(count for count, evaluation in others if evaluation is None)
    drains = sum(evaluation is not None for _, evaluation in others) + 1
    fair = min(wanted, unreserved) if lease.evaluation_id is None else math.ceil(unreserved / drains)
    granted = max(0, min(fair, limit - sum(count for count, _ in others)))
    held = max(granted, allowed, in_flight, fair if lease.evaluation_id is None else 0)
    Permit.objects.update_or_create(lease=lease, provider=provider, defaults={"count": held})
    return granted


@contextmanager
def single_call(config: Config, provider: str | None) -> Iterator[None]:
    """Holds one place at a provider, for a call outside any evaluation. Raises Unavailable if none comes free."""
    if provider is None:
        yield
        return
    section, ended = config.providers[provider], threading.Event()
    with writing():
        lease = leases.take(None)
    try:
        deadline = time.monotonic() + section.timeout
        while not _take_place(lease, provider, section.concurrency):
            if time.monotonic() > deadline:
                raise Unavailable(f'Provider "{provider}" has had no free place for {section.timeout:g} s. Try later.')
            time.sleep(POLL)
            leases.sweep()
        threading.Thread(target=_keep_alive, args=(lease, ended), daemon=True).start()
        yield
    finally:
        ended.set()
        with writing():
            leases.release(lease)


def _take_place(lease: Lease, provider: str, limit: int) -> bool:
    with writing():
        leases.renew(lease)
        return share(lease, provider, limit=limit, allowed=0, in_flight=0) > 0


def _keep_alive(lease: Lease, ended: threading.Event) -> None:
    with suppress(leases.LeaseLost, DatabaseError):
        while not ended.wait(leases.LEASE_SECONDS / leases.RENEWALS_PER_LEASE):
            with writing():
                leases.renew(lease)
    connection.close()
