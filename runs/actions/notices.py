"""What actions have to say on the way, for a front end that shows it as it happens."""

from collections.abc import Callable

from django.dispatch import Signal

from runs.results.estimates import Estimate

# Sent with `text`.
noted = Signal()
# Sent with `estimate` and `cap`, before any paid call.
estimated = Signal()


def note(text: str) -> None:
    noted.send(None, text=text)


def announce(estimate: Callable[[], Estimate], cap: float | None) -> None:
    if estimated.has_listeners():
        estimated.send(None, estimate=estimate(), cap=cap)
