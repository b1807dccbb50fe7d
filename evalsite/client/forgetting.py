"""What a request to forget has counted, or removed."""

from dataclasses import dataclass
from typing import Any

from evalsite.client.results import _Result


@dataclass(frozen=True)
class Forgotten(_Result):
    """`forgotten` is False for a mere count. `pinned` runs go only with `pins`. `copies` may still hold them."""

    forgotten: bool
    runs: int
    observations: int
    labels: int
    traces: int
    pinned: list[dict[str, Any]]
    evaluations: list[int]
    copies: list[str]
    cautions: list[str]
    counted: str
