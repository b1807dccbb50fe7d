"""One gauge's evidence: over time, by program version, and at its worst."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import tzinfo

import numpy as np
from django.db.models.functions import Substr

from gauges.core.decision import Status
from gauges.core.gauge import GaugeSpec
from gauges.core.judges import STD
from gauges.core.stats.intervals import Interval
from gauges.core.stats.reading import GroupStats, Reading, read_groups
from gauges.core.stats.sample import Ints, Sample
from gauges.core.wording import spent_text
from gauges.models import Gauge, GaugeVersion
from runs.models import Observation, Program, ProgramVersion, Run
from runs.results.arrays import columns
from runs.results.arrays.snapshot import Snapshot
from runs.results.gauges import pooled_reading
from runs.results.history import Distribution, History, distribution, over_time
from runs.results.ranking import badness, worst_first
from runs.results.readings import known, scale_of
from runs.results.scopes import RunScope, gauge_scope, rows_in
from runs.results.standings import Standing, Standings

WORST_RUNS, ERRED_RUNS = 10, 3


@dataclass(frozen=True)
class SideMean:
    n: int
    mean: float | None
    interval: Interval | None


@dataclass(frozen=True)
class ProgramScores:
    """`sides` has the live runs, then the regen."""

    version: ProgramVersion
    sides: list[SideMean]
    program_errors: int
    judge_errors: int


@dataclass(frozen=True)
class JudgedRun:
    id: int
    live: bool
    program: str
    scenario: str | None
    excerpt: str
    score: float | None
    reason: str


@dataclass(frozen=True)
class JudgeSpend:
    """`usd` sums the `calls` but for the `unknown` ones."""

    calls: int
    unknown: int
    usd: float

    @property
    def text(self) -> str:
        return spent_text(self.usd, self.unknown)


@dataclass(frozen=True)
class GaugeEvidence:
    """`history` and `distribution` are of the `charted` program alone. An earlier version's `spec` has no bar."""

    version: GaugeVersion
    spec: GaugeSpec
    standings: list[Standing]
    reading: Reading
    charted: str
    history: History | None
    distribution: Distribution | None
    by_program: list[ProgramScores]
    worst: list[JudgedRun]
    erred: list[JudgedRun]
    spend: JudgeSpend | None


@dataclass(frozen=True, eq=False)
class _Profile:
    """Group 2·i of `by_program` holds the regen runs of program version `program_versions[i]`, and 2·i + 1 the live."""

    charted: str
    history: History | None
    distribution: Distribution | None
    program_versions: list[int]
    by_program: GroupStats
    worst: dict[int, float]
    erred: list[int]


def gauge_evidence(gauge: Gauge, version: GaugeVersion, scope: RunScope, zone: tzinfo) -> GaugeEvidence:
    """Days begin at midnight in `zone`."""
    found = Standings(scope)
    snapshot, is_current = found.snapshot, version.pk == gauge.current_id
    spec = gauge.spec if is_current else version.spec.without_bar()
    profile = _profile(found, version, spec, gauge_scope(gauge, scope), zone)
    standings = found.of(gauge, version)
    return GaugeEvidence(
        version=version,
        spec=spec,
        standings=[
            each if is_current else replace(each, reading=replace(each.reading, bar=None)) for each in standings
        ],
        reading=pooled_reading(snapshot, gauge, scope, version),
        charted=profile.charted,
        history=profile.history,
        distribution=profile.distribution,
        by_program=list(_by_program(profile)),
        worst=_runs(version, profile.worst),
        erred=_runs(version, dict.fromkeys(profile.erred)),
        spend=_judge_spend(snapshot, version),
    )


def _profile(found: Standings, version: GaugeVersion, spec: GaugeSpec, scope: RunScope, zone: tzinfo) -> _Profile:
    snapshot = found.snapshot

    def compute() -> _Profile:
        rows = rows_in(snapshot, scope, version)
        sample = snapshot.sample(version, rows)
        of_run = snapshot.runs["program_version_id"][rows].astype(np.int64)
        present = np.flatnonzero(np.bincount(of_run))
        group = 2 * np.searchsorted(present, of_run) + sample.live
        worst = _worst(sample, spec)
        charted, own = _to_chart(found, version, rows[sample.scored])
        own_sample = snapshot.sample(version, own)
        return _Profile(
            charted,
            over_time(own_sample, snapshot.runs["started"][own], spec, zone),
            distribution(own_sample),
            present.tolist(),
            read_groups(sample, group, 2 * len(present), **scale_of(spec)),
            dict(zip(snapshot.ids_of(rows[worst]).tolist(), sample.score[worst].tolist(), strict=True)),
            snapshot.ids_of(rows[sample.having(Status.JUDGE_ERROR)][-ERRED_RUNS:]).tolist(),
        )

    return snapshot.remember(("profile", found.stamp(version), spec, scope, str(zone)), compute)


def _to_chart(found: Standings, version: GaugeVersion, scored: Ints) -> tuple[str, Ints]:
    """The program whose run was the last to arrive, a live one if there is any, and its rows but for the picked."""
    runs, rows = found.snapshot.runs, found.counted(version, scored)
    if not len(rows):
        return "", rows
    live = rows[runs["live"][rows] == 1]
    program = Program.objects.get(versions=int(runs["program_version_id"][(live if len(live) else rows)[-1]]))
    versions = list(program.versions.values_list("id", flat=True))
    return program.name, rows[np.isin(runs["program_version_id"][rows], versions)]


def _judge_spend(snapshot: Snapshot, version: GaugeVersion) -> JudgeSpend | None:
    """Of every attempt, since each was paid for. None for a judge that calls no model."""
    if version.model is None or version.kind == STD:
        return None
    query = Observation.objects.filter(gauge_version=version)
    names = ("id", "judged", "run_id", "spend", "input_tokens")
    table = columns.current(f"spend-{version.pk}", query, names, snapshot.epoch)
    priced = snapshot.shows(table["run_id"]) & ~np.isnan(table["spend"])
    unpriced = query.filter(spend=None, evidence__contains='"reply":').values_list("run_id", flat=True)
    unknown = 0 if priced.all() else int(snapshot.shows(np.array(list(unpriced), float)).sum())
    return JudgeSpend(int(priced.sum()) + unknown, unknown, float(table["spend"][priced].sum()))


def _worst(sample: Sample, spec: GaugeSpec) -> Ints:
    """The newest among equals."""
    scored, lower = np.flatnonzero(sample.scored)[::-1], spec.lower_is_better
    if len(scored) > WORST_RUNS:
        bad = badness(sample.score[scored], lower_is_better=lower)
        scored = scored[bad >= np.partition(bad, -WORST_RUNS)[-WORST_RUNS]]
    return scored[worst_first(sample.score[scored], lower_is_better=lower)[:WORST_RUNS]]


def _by_program(profile: _Profile) -> Iterator[ProgramScores]:
    def side(at: int) -> SideMean:
        interval = None if np.isnan(stats.lo[at]) else (float(stats.lo[at]), float(stats.hi[at]))
        return SideMean(int(stats.n[at]), known(stats.mean[at]), interval)

    stats = profile.by_program
    versions = ProgramVersion.objects.filter(id__in=profile.program_versions).select_related("program")
    for version in versions.defer("declaration", "files", "program__declaration").order_by("program__name", "-number"):
        regen = 2 * profile.program_versions.index(version.pk)
        errors = (int(counts[regen : regen + 2].sum()) for counts in (stats.program_errors, stats.judge_errors))
        yield ProgramScores(version, [side(regen + 1), side(regen)], *errors)


def _runs(version: GaugeVersion, scores: Mapping[int, float | None]) -> list[JudgedRun]:
    rows = Run.objects.filter(id__in=scores).values_list(
        "id", "live", "program_version__program__name", "scenario", "excerpt"
    )
    runs = {row[0]: row for row in rows}
    judged = Observation.objects.filter(run__in=scores, gauge_version=version).order_by("attempt")
    reasons = dict(judged.values_list("run", Substr("reason", 1, 300)))
    return [JudgedRun(*runs[id], score, reasons.get(id, "")) for id, score in scores.items() if id in runs]
