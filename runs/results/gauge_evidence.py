"""All that a gauge's page reads from its evidence, computed once until more evidence arrives."""

from dataclasses import dataclass
from datetime import tzinfo

import numpy as np

from gauges.core.decision import Status
from gauges.core.gauge import GaugeSpec
from gauges.core.judges import STD
from gauges.core.stats.reading import GroupStats, read_groups
from gauges.core.stats.sample import Ints, Sample
from gauges.models import Gauge, GaugeVersion
from runs.models import Observation
from runs.results.arrays import columns
from runs.results.arrays.snapshot import Snapshot
from runs.results.history import Distribution, History, distribution, over_time
from runs.results.readings import scale_of
from runs.results.scopes import RunScope, gauge_scope, rows_in

WORST_RUNS, ERRED_RUNS = 10, 3


@dataclass(frozen=True, eq=False)
class Profile:
    """Group 2·i of `by_program` holds the regen runs of program version `program_versions[i]`, and 2·i + 1 the live."""

    history: History | None
    distribution: Distribution | None
    program_versions: list[int]
    by_program: GroupStats
    worst: dict[int, float]
    erred: list[int]


@dataclass(frozen=True)
class JudgeSpend:
    """`calls` are those whose tokens were reported. `usd` sums the `priced` ones."""

    calls: int
    priced: int
    usd: float


def gauge_profile(snapshot: Snapshot, gauge: Gauge, version: GaugeVersion, scope: RunScope, zone: tzinfo) -> Profile:
    spec = gauge.spec if version.pk == gauge.current_id else version.spec
    scope = gauge_scope(gauge, scope)

    def compute() -> Profile:
        rows = rows_in(snapshot, scope, version)
        sample = snapshot.sample(version, rows)
        of_run = snapshot.runs["program_version_id"][rows].astype(np.int64)
        present = np.flatnonzero(np.bincount(of_run))
        group = 2 * np.searchsorted(present, of_run) + sample.live
        worst = _worst(sample, spec)
        return Profile(
            over_time(sample, snapshot.runs["started"][rows], spec, zone),
            distribution(sample),
            present.tolist(),
            read_groups(sample, group, 2 * len(present), **scale_of(spec)),
            dict(zip(snapshot.ids_of(rows[worst]).tolist(), sample.score[worst].tolist(), strict=True)),
            snapshot.ids_of(rows[sample.having(Status.JUDGE_ERROR)][-ERRED_RUNS:]).tolist(),
        )

    return snapshot.remember(("profile", snapshot.stamp(version), spec, scope, str(zone)), compute)


def judge_spend(snapshot: Snapshot, version: GaugeVersion) -> JudgeSpend | None:
    """Of every attempt, since each was paid for. None for a judge that calls no model."""
    if version.model is None or version.kind == STD:
        return None
    query, names = Observation.objects.filter(gauge_version=version), ("id", "judged", "spend", "input_tokens")
    table = columns.current(f"spend-{version.pk}", query, names, snapshot.epoch)
    priced = ~np.isnan(table["spend"])
    calls = priced | ~np.isnan(table["input_tokens"])
    return JudgeSpend(int(calls.sum()), int(priced.sum()), float(table["spend"][priced].sum()))


def _worst(sample: Sample, spec: GaugeSpec) -> Ints:
    """The newest among equals."""
    scored = np.flatnonzero(sample.scored)[::-1]
    merit = -sample.score[scored] if spec.lower_is_better else sample.score[scored]
    if len(merit) > WORST_RUNS:
        near = merit <= np.partition(merit, WORST_RUNS)[WORST_RUNS]
        scored, merit = scored[near], merit[near]
    return scored[np.argsort(merit, kind="stable")[:WORST_RUNS]]
