"""Places the labels of a chart's dots so that none is printed over another, which Plotly does not see to."""

from collections.abc import Sequence
from typing import NamedTuple

# In pixels.
DOT, LETTER, LINE = 8, 8, 11
# Straight above and below are left to the error bars.
SIDES = {
    "middle right": (1, 0),
    "middle left": (-1, 0),
    "top right": (1, 1),
    "bottom right": (1, -1),
    "top left": (-1, 1),
    "bottom left": (-1, -1),
}


class _Box(NamedTuple):
    """By its centre."""

    x: float
    y: float
    width: float
    height: float

    def overlaps(self, other: "_Box") -> bool:
        across, up = 2 * abs(self.x - other.x), 2 * abs(self.y - other.y)
        return across < self.width + other.width and up < self.height + other.height


def label_sides(dots: Sequence[tuple[float, float]], labels: Sequence[str]) -> list[str | None]:
    """Each label's `textposition`, or None where there is no room. The first dots choose first."""
    taken = [_Box(x, y, DOT, DOT) for x, y in dots]
    sides = []
    for (x, y), label in zip(dots, labels, strict=True):
        width = LETTER * len(label)
        reach = (DOT + width) / 2 + 2
        boxes = {side: _Box(x + right * reach, y + up * (LINE + 1), width, LINE) for side, (right, up) in SIDES.items()}
        side = next((side for side, box in boxes.items() if not any(map(box.overlaps, taken))), None)
        taken += [boxes[side]] if side else []
        sides.append(side)
    return sides
