"""How often watching raises a false alarm, and how soon it finds a fall: python -m benchmarks.watch_simulation"""

import sys
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from gauges.core.stats.watch_causes import Part, Stream
from gauges.core.stats.watch_falls import Fall, Watch

BAR, HEALTHY = 0.9, 0.95
STREAMS, STEADY_RUNS, BEFORE, AFTER = 300, 100_000, 2000, 6000
FALLEN = Part("region", 0)


@dataclass(frozen=True)
class Steady:
    rate: float
    most_alarms: float
    segments: int = 0

    def row(self, random: np.random.Generator) -> tuple[str, str, bool]:
        streams = (_stream(np.full(STEADY_RUNS, self.rate), self.segments, random) for _ in range(STREAMS))
        share = np.mean([bool(Watch().falls(stream)) for stream in streams])
        name = f"A steady {self.rate:.2f}" + (f" in each of {self.segments} segments" if self.segments else "")
        return name, f"An alarm in {share:.1%} of streams of {STEADY_RUNS:,} runs", share <= self.most_alarms


@dataclass(frozen=True)
class Falling:
    """With `segments`, all of them fall unless `in_one`."""

    rate: float
    longest_median: int
    segments: int = 0
    in_one: bool = False

    def row(self, random: np.random.Generator) -> tuple[str, str, bool]:
        found = list(self._falls(random))
        delay = np.median([falls[0].detected - BEFORE + 1 if falls else np.inf for falls in found])
        name, result = f"From {HEALTHY} to {self.rate:g}", f"Found after a median of {delay:,.0f} runs"
        if not self.segments:
            return name, result, delay <= self.longest_median
        cause = FALLEN if self.in_one else None
        right = np.mean([[fall.part for fall in falls] == [cause] for falls in found])
        name += " in one segment, a tenth of the traffic" if self.in_one else f" in all of {self.segments} segments"
        result += f"; one alert, on {'that segment' if self.in_one else 'the whole program'}, in {right:.1%}"
        return name, result, delay <= self.longest_median and right >= 0.95

    def _falls(self, random: np.random.Generator) -> Iterator[list[Fall]]:
        for _ in range(STREAMS):
            stream = _stream(np.full(BEFORE + AFTER, HEALTHY), self.segments, random)
            fallen = (np.arange(BEFORE + AFTER) >= BEFORE) & (stream.inside(FALLEN) if self.in_one else True)
            stream.x[fallen] = random.random(np.count_nonzero(fallen)) < self.rate
            yield Watch().falls(stream)


def _stream(rates: np.ndarray, segments: int, random: np.random.Generator) -> Stream:
    """Each ten segments are one field's, and every run is in one segment of each field."""
    fields = {name: random.integers(10, size=len(rates)) for name in ("region", "plan")[: segments // 10]}
    return Stream((random.random(len(rates)) < rates).astype(np.float64), BAR, fields)


SITUATIONS: list[Steady | Falling] = [
    Steady(0.92, 0.02),
    Steady(0.90, 0.12),
    Falling(0.8, 320),
    Falling(0.7, 90),
    Falling(0.5, 31),
    Falling(0, 7),
    Steady(0.92, 0.02, segments=20),
    Steady(0.90, 0.15, segments=20),
    Falling(0.7, 1200, segments=20, in_one=True),
    Falling(0.5, 400, segments=20, in_one=True),
    Falling(0, 100, segments=20, in_one=True),
    Falling(0.7, 90, segments=20),
]


def main() -> int:
    print(f"| Simulated, bar {BAR}, {STREAMS} streams a row | Result |\n|---|---|")
    held = True
    for seed, situation in enumerate(SITUATIONS):
        name, result, holds = situation.row(np.random.default_rng(seed))
        held &= holds
        print(f"| {name} | {result}{'' if holds else ' (misses its target)'} |", flush=True)
    return 0 if held else 1


if __name__ == "__main__":
    sys.exit(main())
