"""One gauge's evidence: over time, by program version, and at its worst."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import tzinfo
from functools import partial

import numpy as np
from django.db.models.functions import Substr

from gauges.core.decision import Status
from gauges.core.gauge import GaugeSpec
from gauges.core.judges import STD
from gauges.core.stats.intervals import Interval
from gauges.core.stats.reading import GroupStats, Reading
from gauges.core.stats.sample import Ints, Sample
from gauges.core.wording import spent_text
from gauges.models import Gauge, GaugeVersion
from runs.models import Observation, Program, ProgramVersion, Run
from runs.results.arrays import columns
from runs.results.arrays.snapshot import Snapshot
from runs.results.gauges import pooled_reading
from runs.results.history import Distribution, History, distribution, selection_history
from runs.results.ranking import badness, worst_first
from runs.results.readings import known
from runs.results.scopes import RunScope, gauge_scope
from runs.results.selections import NO_ROWS, Part, Selection
from runs.results.standings import Standing, Standings
from runs.results.tallied import Tallier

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
    snapshot, tallier = found.snapshot, Tallier(version, spec.without_bar())
    judged = Selection(snapshot, scope, version)
    present = judged.program_versions()
    groups = {
        2 * at + live: judged.within(program_versions=(id,)).side(live=live)
        for at, id in enumerate(present)
        for live in (False, True)
    }
    parts = [(part, group) for group, runs in groups.items() for part in runs.parts]
    by_group = tallier.added([tallier.whole(part) for part, _ in parts], len(groups), [group for _, group in parts])
    notable = judged.each(("notable", spec.lower_is_better), partial(_notable, version, spec))
    rows = np.sort(np.concatenate([NO_ROWS, *notable]))
    sample = snapshot.sample(version, rows)
    worst = _worst(sample, spec)
    charted, own = _to_chart(found.picks.counted(version, scope))
    sides = {name: tallier.over(own.side(live=name == "live")) for name in ("live", "regen")}
    scores = tallier.added([part for side in sides.values() for part in side.parts]).ordered()
    return _Profile(
        charted,
        selection_history(own, spec, zone),
        distribution({name: side.ordered() for name, side in sides.items()}, scores),
        present,
        by_group.stats,
        dict(zip(snapshot.ids_of(rows[worst]).tolist(), sample.score[worst].tolist(), strict=True)),
        snapshot.ids_of(rows[sample.having(Status.JUDGE_ERROR)][-ERRED_RUNS:]).tolist(),
    )


def _notable(version: GaugeVersion, spec: GaugeSpec, part: Part) -> Ints:
    """The rows of a part's worst runs, and of its latest judge errors."""
    sample = part.snapshot.sample(version, part.rows, part.rows)
    return np.union1d(part.rows[_worst(sample, spec)], part.rows[sample.having(Status.JUDGE_ERROR)][-ERRED_RUNS:])


def _to_chart(counted: Selection) -> tuple[str, Selection]:
    """The program whose scored run was the last to arrive, a live one if there is any, and its runs."""
    snapshot, version, chosen = counted.snapshot, counted.version, counted.scope.program_versions
    assert version

    def last_scored(part: Part) -> int:
        return int(part.rows[snapshot.sample(version, part.rows, part.rows).scored].max(initial=-1))

    for live in (True, False):
        if (last := max(counted.side(live=live).each("last scored", last_scored), default=-1)) >= 0:
            program = Program.objects.get(versions=int(snapshot.runs["program_version_id"][last]))
            own = program.versions.values_list("id", flat=True)
            return program.name, counted.within(
                program_versions=tuple(id for id in own if chosen is None or id in chosen)
            )
    return "", counted.within(program_versions=())


def _judge_spend(snapshot: Snapshot, version: GaugeVersion) -> JudgeSpend | None:
    """Of every attempt, since each was paid for. None for a judge that calls no model."""
    if version.model is None or version.kind == STD:
        return None
    query = Observation.objects.filter(gauge_version=version)
    names = ("id", "judged", "run_id", "spend", "input_tokens")
    table = columns.current(f"spend-{version.pk}", columns.Source(query, names), snapshot.epoch)
    priced = snapshot.shows(table["run_id"]) & ~np.isnan(table["spend"])
    unpriced = query.filter(spend=None, evidence__contains='"reply":').values_list("run_id", flat=True)
    unknown = 0 if priced.all() else int(snapshot.shows(np.array(list(unpriced), np.int64)).sum())
    return JudgeSpend(int(priced.sum()) + unknown, unknown, float(table["spend"][priced].sum(dtype=float)))


def _worst(sample: Sample, spec: GaugeSpec) -> Ints:
    """The newest among equals."""
    scored, lower = np.flatnonzero(sample.scored)[::-1], spec.lower_is_better
    if len(scored) > WORST_RUNS:
        bad = badness(sample.score[scored], lower_is_better=lower)
        line = np.sort(bad)[-WORST_RUNS]
        scored = np.append(scored[bad > line], scored[bad == line][:WORST_RUNS])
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
