"""A standing is a gauge's reading for one program on one body of evidence. Only it or an evaluation judges a bar."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Literal

import numpy as np
from django.db.models import Max, Sum

from gauges.core.gauge import GaugeSpec
from gauges.core.judges import REVIEW, STD
from gauges.core.stats.intervals import Interval
from gauges.core.stats.reading import Reading
from gauges.core.stats.sample import PENDING
from gauges.models import Gauge, GaugeVersion
from gauges.selection import applies
from runs.datasets.gauge_fit import Reach
from runs.models import Amendment, Evaluation, EvaluationGauge, State
from runs.models.evaluations import SCORINGS
from runs.results.arrays.frame import Frame
from runs.results.arrays.memo import Memo
from runs.results.arrays.snapshot import Snapshot
from runs.results.bodies import Evaluated, LiveWindow, evaluated_in, live_windows
from runs.results.disputes import Dispute, Disputes
from runs.results.picks import Picks
from runs.results.readings import reading_of
from runs.results.scopes import EVERYTHING, RunScope
from runs.results.selections import Selection
from runs.results.tallied import selection_reading
from runs.results.tilt import sampled_versions, selection_tilt

WORST_FIRST = ("missed", "incomplete", "met", "established")
_memo = Memo(1024)


@dataclass(frozen=True)
class Standing:
    """A regen standing has its `evaluation`, and a live one its days. `unjudged` runs of these are not in `reading`.

    With a `variant_model`, it is about the program on that model, not as it is declared.
    `tilt` says where days that were sampled at different rates make a live reading unlike the traffic.
    `dispute` says where labels go against the state of the bar.
    """

    program: str
    provenance: Literal["live", "regen"]
    reading: Reading
    unjudged: int = 0
    evaluation: int | None = None
    dataset: str | None = None
    split: str | None = None
    program_version: int | None = None
    since: datetime | None = None
    until: datetime | None = None
    variant_model: str = ""
    tilt: str | None = None
    dispute: Dispute | None = None

    @property
    def judged(self) -> tuple[float | None, Interval | None]:
        """The number that the bar judges, or else the mean, with its interval."""
        bar = self.reading.bar
        return (bar.value, bar.interval) if bar else (self.reading.mean, self.reading.interval)


class Standings:
    """Make one for a request, and ask it about many gauges. `brief` ones lack the figures of each class."""

    def __init__(self, scope: RunScope = EVERYTHING, snapshot: Snapshot | None = None, *, brief: bool = True) -> None:
        # Before the judgments, so that what is kept under it lacks none of that work.
        self._later_work = _later_work()
        self.scope, self.snapshot, self.brief = scope, snapshot or Snapshot(), brief
        self.evaluated, self.windows = evaluated_in(scope), live_windows(self.snapshot, scope)
        self.picks = Picks(self.snapshot)
        self._disputes = Disputes(self.snapshot, self.picks)
        self._reaches: dict[int, Reach] = {}
        self._checks: dict[int, dict[str, GaugeVersion]] = {}
        self._versions_used: dict[int, dict[int, int]] = {}
        self._versions_of_program: dict[str, set[int]] = {}
        self._evaluations_using: dict[int, set[int]] = {}

    def of(self, gauge: Gauge, version: GaugeVersion | None = None, *, variants: bool = False) -> list[Standing]:
        """The live ones first. An earlier version is read under its own bar. `variants` adds those on other models."""
        live = (self.live(gauge, window, version) for window in self.windows)
        regen = (self.regen(gauge, body, version) for body in self.evaluated if variants or not body.model)
        return [standing for standing in (*live, *regen) if standing]

    def live(self, gauge: Gauge, window: LiveWindow, version: GaugeVersion | None = None) -> Standing | None:
        version = version or gauge.version
        spec = gauge.spec_at(version).without_repeats()
        if not self._is_about(gauge, window.program, None):
            return None

        counted = self.picks.counted(version, window.scope)
        if not (
            counted.parts and _says_something(reading := selection_reading(counted, spec, brief=self.brief), version)
        ):
            return None
        unjudged = self.runs_in(window) - reading.total
        tilt = selection_tilt(counted, spec, reading) if unjudged and version.pk in self._sampled else None
        dispute = self._disputes.live(gauge, reading, window) if version == gauge.version else None
        return Standing(
            window.program,
            "live",
            reading,
            unjudged,
            since=window.since,
            until=window.until,
            tilt=tilt,
            dispute=dispute,
        )

    def runs_in(self, window: LiveWindow) -> int:
        return self.snapshot.once(("count", window.scope), Selection(self.snapshot, window.scope).count)

    def regen(self, gauge: Gauge, body: Evaluated, version: GaugeVersion | None = None) -> Standing | None:
        """On the latest evaluation that the version has judged. Only the very latest is searched for later scorings."""
        version = version or self._version_on(gauge, body.dataset)
        latest = self.on(gauge, body.latest, version)
        if latest or self._used(body.latest).get(gauge.pk) == version.pk:
            return latest
        earlier = next(body.among(self._users(version)), None) if version.pk in self._ever_used(body.program) else None
        return self.on(gauge, earlier, version) if earlier else None

    def on(self, gauge: Gauge, evaluation: Evaluation, version: GaugeVersion | None = None) -> Standing | None:
        """Under the bar that is in force, which may not be the one that the evaluation began with."""
        version = version or gauge.version
        program, dataset = evaluation.program, evaluation.dataset.dataset.name
        used = self._used(evaluation).get(gauge.pk) == version.pk
        if not (used or version.kind == REVIEW or version.pk in self._scored_later):
            return None
        if not self._is_about(gauge, program.program.name, dataset):
            return None
        spec = gauge.spec_at(version)
        reading = (used and _stored(evaluation, spec)) or self._computed(evaluation, version, spec)
        # A summary is brief, and one from release 1 lacks pass^k.
        if reading and not self.brief and (reading.classes or _lacks_chances(evaluation, reading)):
            reading = self._computed(evaluation, version, spec) or reading
        # A bar that its evaluation left without any score is incomplete, and must not look absent.
        if reading is None or not (_says_something(reading, version) or (used and spec.bar)):
            return None
        unjudged = evaluation.total - reading.total
        subject = evaluation.pk, dataset, evaluation.split or None, program.number
        dispute = self._disputes.regen(gauge, reading, evaluation) if version == gauge.version else None
        name, model = program.program.name, program.variant_model
        return Standing(name, "regen", reading, unjudged, *subject, variant_model=model, dispute=dispute)

    def used_another_version(self, gauge: Gauge, evaluation: Evaluation) -> bool:
        program, dataset = evaluation.program.program.name, evaluation.dataset.dataset.name
        current = self._version_on(gauge, dataset).pk
        return self._used(evaluation).get(gauge.pk, current) != current and self._is_about(gauge, program, dataset)

    def _version_on(self, gauge: Gauge, dataset: str) -> GaugeVersion:
        """The current one. A check has one for each dataset: the last that was used on it."""
        if not gauge.is_check:
            return gauge.version
        if gauge.pk not in self._checks:
            uses = EvaluationGauge.objects.filter(version__gauge=gauge, evaluation__status=State.FINISHED)
            last = dict(uses.order_by("id").values_list("evaluation__dataset_version__dataset__name", "version"))
            versions = gauge.versions.in_bulk(set(last.values()))
            self._checks[gauge.pk] = {name: versions[id] for name, id in last.items()}
        return self._checks[gauge.pk].get(dataset, gauge.version)

    def _is_about(self, gauge: Gauge, program: str, dataset: str | None) -> bool:
        if gauge.pk not in self._reaches:
            self._reaches[gauge.pk] = Reach(gauge)
        return applies(gauge, program) and self._reaches[gauge.pk].misfit(program, dataset) is None

    def _computed(self, evaluation: Evaluation, version: GaugeVersion, spec: GaugeSpec) -> Reading | None:
        """A judge must have seen all of its runs, or someone has picked among them. People label what they can."""

        def compute() -> Reading | None:
            frame = Frame(evaluation, self.snapshot)
            sample = frame.sample_of(version)
            judged = sample.status != PENDING
            if version.kind == REVIEW:
                return reading_of(sample.where(judged & ~self.picks.apart(version, frame.rows)), spec, version)
            return reading_of(sample, spec, version, brief=self.brief) if judged.all() else None

        later = self.snapshot.stamp(version) if version.kind == REVIEW else self._later_work
        key = self.snapshot.epoch, evaluation.uid, evaluation.revision, later, version.pk, spec, self.brief
        return _memo.get(key, compute)

    def _used(self, evaluation: Evaluation) -> dict[int, int]:
        """Its version of each gauge. The first call loads those of every latest evaluation too."""
        if evaluation.pk not in self._versions_used:
            wanted = {evaluation.pk, *(body.latest.pk for body in self.evaluated)} - self._versions_used.keys()
            self._versions_used |= {id: {} for id in wanted}
            uses = EvaluationGauge.objects.filter(evaluation__in=wanted)
            for id, gauge, version in uses.values_list("evaluation", "version__gauge", "version"):
                self._versions_used[id][gauge] = version
        return self._versions_used[evaluation.pk]

    def _ever_used(self, program: str) -> set[int]:
        """The versions that any evaluation of a program used, so that the other gauges take no query."""
        if program not in self._versions_of_program:
            uses = EvaluationGauge.objects.filter(evaluation__program_version__program__name=program)
            self._versions_of_program[program] = set(uses.order_by().values_list("version", flat=True).distinct())
        return self._versions_of_program[program]

    def _users(self, version: GaugeVersion) -> set[int]:
        if version.pk not in self._evaluations_using:
            self._evaluations_using[version.pk] = set(version.uses.values_list("evaluation", flat=True))
        return self._evaluations_using[version.pk]

    @cached_property
    def _scored_later(self) -> set[int]:
        scorings = Evaluation.objects.filter(SCORINGS)
        return set(EvaluationGauge.objects.filter(evaluation__in=scorings).values_list("version", flat=True))

    @cached_property
    def _sampled(self) -> set[int]:
        return sampled_versions()


def _later_work() -> tuple[int, ...]:
    """Changes whenever the runs of a finished evaluation may have been judged again."""
    judging = Evaluation.objects.exclude(~SCORINGS, rescore_of=None)
    amended = Amendment.objects.aggregate(Max("id"), Sum("runs"))
    return *judging.aggregate(Max("id"), Sum("revision")).values(), *amended.values()


def worst_first(standings: Iterable[Standing]) -> list[Standing]:
    """By the bar's state, and then by the number that it judges; without a bar, by the mean."""

    def rank(standing: Standing) -> Iterator[float]:
        reading, bar, value = standing.reading, standing.reading.bar, standing.judged[0]
        yield WORST_FIRST.index(bar.state) if bar else len(WORST_FIRST)
        yield -np.inf if value is None else -value if reading.lower_is_better else value

    return sorted(standings, key=lambda standing: tuple(rank(standing)))


def _stored(evaluation: Evaluation, spec: GaugeSpec) -> Reading | None:
    """Its own reading, unless the bar has changed since."""
    reading = Reading.from_json(stored) if (stored := evaluation.summary.get(spec.name)) else None
    return reading if reading and (reading.bar and reading.bar.text) == (spec.bar and spec.bar.text) else None


def _lacks_chances(evaluation: Evaluation, reading: Reading) -> bool:
    return evaluation.repeats > 1 and reading.passes is not None and reading.pass_all is None


def _says_something(reading: Reading, version: GaugeVersion) -> bool:
    """A gauge that skipped every run does not apply to them, and neither does a ledger that reports nothing."""
    return bool(reading.n or reading.judge_errors or (reading.program_errors and version.kind != STD))
