"""Sharing a provider's concurrency among all who call it, on any machine."""

import math

from gauges.database import requires_writing
from runs.models import Lease, Permit


@requires_writing
def share(lease: Lease, provider: str, *, limit: int, allowed: int, in_flight: int) -> int:
    """Returns how many calls this lease may now have in flight; so far it was `allowed`.

    A holder above its fair part first stops starting calls, and gives permits up in a later turn, as its calls end.
    """
    others = list(Permit.objects.filter(provider=provider).exclude(lease=lease).values_list("count", flat=True))
    fair = math.ceil(limit / (len(others) + 1))
    granted = max(0, min(fair, limit - sum(others)))
    held = max(granted, allowed, in_flight)
    Permit.objects.update_or_create(lease=lease, provider=provider, defaults={"count": held})
    return granted
