"""What one run or judgment did at its provider, whether it ended in a result, an exception or a cancellation."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Literal

# From the likeliest to be the input's own fault to the least: a bad request, a timeout, a 403, a failure that may pass,
# a server that cut the call short, and words about the key, the credit or the model.
Doubt = Literal["input", "slow", "forbidden", "passing", "cut", "account"]


@dataclass(frozen=True)
class Refusal:
    """A failure that may be one input's, or every input's. Only the calls around it can tell.

    `pause` is what to say if it is every input's. It is `confirmed` if others got through between its tries.
    A `limited` one is a 429 that has yet to be waited out. A `vague` one names no server: it counts only for a
    program that is known to call a model.
    """

    kind: Doubt
    pause: str
    confirmed: bool = False
    limited: bool = False
    vague: bool = False

    @property
    def pauses_alone(self) -> bool:
        """Whether it is taken for an outage where there are no other calls to go by."""
        return self.kind not in ("input", "slow")


@dataclass(frozen=True)
class UnknownCost:
    """A call that may have been billed. It cost about `usd` at the most if that is `bounded`, and else at the least.

    `unpriced` names a model that reported its tokens and has no price. A `refused` call was probably free.
    """

    usd: float = 0.0
    bounded: bool = False
    unpriced: str | None = None
    refused: bool = False


@dataclass(slots=True)
class Bill:
    """`usd` is what is known to be spent. A program that reports no usage is `silent`, and may have spent nothing."""

    usd: float = 0.0
    unknown: list[UnknownCost] = field(default_factory=list)
    silent: bool = False
    answered: bool = False
    refusal: Refusal | None = None
    warning: str = ""


_current: ContextVar[Bill | None] = ContextVar("bill", default=None)


def current_bill() -> Bill | None:
    """None outside an evaluation, where a call stands alone."""
    return _current.get()


@contextmanager
def new_bill() -> Iterator[Bill]:
    token = _current.set(bill := Bill())
    try:
        yield bill
    finally:
        _current.reset(token)
