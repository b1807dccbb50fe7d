"""What actions have to say on the way, for a front end that shows it as it happens."""

from collections.abc import Callable

from django.dispatch import Signal

# Sent with `text`.
noted = Signal()
# Sent with an Estimate as `estimate`, and `cap`, before any paid call.
estimated = Signal()


def note(text: str) -> None:
    noted.send(None, text=text)


def announce(estimate: Callable[[], object], cap: float | None) -> None:
    if estimated.has_listeners():
        estimated.send(None, estimate=estimate(), cap=cap)
