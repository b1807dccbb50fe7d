"""Readings of a selection, from the tallies of its parts."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from gauges.core.gauge import GaugeSpec
from gauges.core.stats.reading import Reading
from gauges.core.stats.sample import Ints, Mask, Sample, places_of
from gauges.core.stats.tallies import Tallies
from gauges.core.stats.tally import KINDS, Tally, examples_of, kinds_of
from gauges.models import GaugeVersion
from runs.results.readings import reading_of, scale_of
from runs.results.selections import Part, Selection


class Tallier:
    """Tallies a gauge version's results under a spec. `key` says all that a tally depends on, beside its runs."""

    def __init__(self, version: GaugeVersion, spec: GaugeSpec) -> None:
        self.version, self.spec, self._scale = version, spec, scale_of(spec)
        self._bar = bar = spec.bar_on_runs
        self.key: object = bar and (bar.field is None, bar.side), self._scale["range"]

    def sample(self, part: Part) -> Sample:
        return part.sample(self.version)

    def whole(self, part: Part) -> Tally:
        return self.dated(part)[0]

    def dated(self, part: Part) -> tuple[Tally, float, float]:
        """With the starts of the earliest and of the latest scored run."""

        def compute(part: Part) -> tuple[Tally, float, float]:
            sample = self.sample(part)
            started = part.column("started")[places_of(sample.scored)]
            return self.of(sample, None), float(started.min(initial=np.inf)), float(started.max(initial=-np.inf))

        return part.kept(("tally", self.key), compute)

    def of(self, sample: Sample, group: Ints | None, *, ordered: bool = True, supposing: bool = True) -> Tally:
        return Tally.of(sample, group, bar=self._bar, range=self._scale["range"], ordered=ordered, supposing=supposing)

    def added(self, parts: Sequence[Tally], count: int = 1, shifts: Sequence[int] | None = None) -> Tallies:
        return Tallies(parts, count, shifts, bar=self._bar, **self._scale)

    def over(self, selection: Selection) -> Tallies:
        return self.added([self.whole(part) for part in selection.parts])

    def reading(self, tallies: Tallies, group: int = 0) -> Reading:
        return tallies.reading(group, version=self.version.fingerprint, lower_is_better=self.spec.lower_is_better)

    def of_one_side(self, reading: Reading, *, live: bool) -> Reading:
        """With `by_provenance`, of runs that are all live or all regen."""
        sides = (reading, self._of_no_run) if live else (self._of_no_run, reading)
        return replace(reading, by_provenance=dict(zip(("live", "regen"), sides, strict=True)))

    @cached_property
    def _of_no_run(self) -> Reading:
        return replace(reading_of(Sample.empty(), self.spec, self.version), by_provenance=None)


def needs_all_runs(selection: Selection, spec: GaugeSpec) -> bool:
    """A tally has no classes, whose intervals come from resampling the cases."""
    assert selection.version
    return selection.snapshot.has_classes(selection.version) or bool(spec.bar and spec.bar.is_on_classes)


def selection_reading(selection: Selection, spec: GaugeSpec, *, brief: bool = True) -> Reading:
    """The spec has no bar on repeats."""
    snapshot, version = selection.snapshot, selection.version
    assert version

    def compute() -> Reading:
        if needs_all_runs(selection, spec) or len(selection.parts) < 2:
            return reading_of(snapshot.sample(version, selection.rows), spec, version, brief=brief)
        tallier = Tallier(version, spec)
        pooled = tallier.reading(tallies := tallier.over(selection))
        if (live := tallies.examples.live).all() or not live.any():
            return tallier.of_one_side(pooled, live=bool(live.any()))
        sides = {"live": selection.side(live=True), "regen": selection.side(live=False)}
        return replace(pooled, by_provenance={name: tallier.reading(tallier.over(at)) for name, at in sides.items()})

    # A program error's class may be read from the judgments of other runs.
    others = snapshot.stamp(version) if snapshot.has_classes(version) else None
    return selection.remember(("reading", version.fingerprint, spec, brief), compute, others)


class Census:
    """A version's results on some parts, by kind of run. `examples` has one run of each kind that there is."""

    def __init__(self, parts: Sequence[Part], version: GaugeVersion) -> None:
        def count(part: Part) -> Ints:
            return np.bincount(kinds_of(part.snapshot.sample(version, part.rows, part.rows)), minlength=KINDS)

        found = (part.kept(("kinds", version.pk), count, part.stamp_of(version)) for part in parts)
        runs = sum(found, np.zeros(KINDS, np.int64))
        self.examples, self._runs = examples_of(np.flatnonzero(runs)), runs[runs > 0]

    def count(self, like: Mask) -> int:
        """The runs that are like these of the `examples`."""
        return int(self._runs[like].sum())


def examples_in(selection: Selection) -> Sample:
    """One run of each kind that the version's results are of."""
    assert selection.version
    return Census(selection.parts, selection.version).examples
