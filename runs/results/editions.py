"""Where an evaluation's metrics are of an earlier edition, and the newest would score its runs differently."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from gauges.core.config_file import to_toml
from gauges.core.decision import TOLERANCE, Status
from gauges.core.jsontext import fingerprint
from gauges.core.metrics.check import EDITION, Unscorable
from gauges.core.metrics.definition import MetricDefinition, in_newest_edition
from gauges.core.metrics.scorer import Scorer
from gauges.core.record import MissingPath, Record
from gauges.core.wording import counted, quoted
from gauges.gauge_versions import active_gauges
from gauges.models import MetricVersion, Owner
from runs.results.arrays.frame import Frame
from runs.results.cases import evenly, records_at
from runs.results.metrics import next_version_name

SAMPLED_RUNS = 200


@dataclass(frozen=True)
class EditionOffer:
    """`new_metric` is `metric` under the newest edition, as NAME@VERSION, whether it is stored yet or not.

    `lines` declare it in evalsite.toml, where that must be done before a rescore. `gauge_file` declares the gauge, if
    a file does and has yet to name the new version.
    """

    gauge: str
    metric: str
    new_metric: str
    sampled: int
    differing: int
    warning: str
    lines: str | None
    gauge_file: str | None


@dataclass(frozen=True)
class _Change:
    case: str
    before: float
    after: float | None


def edition_offers(frame: Frame, names: Iterable[str]) -> list[EditionOffer]:
    offers: list[EditionOffer] = []
    for name in names:
        metric = frame.gauge(name).version.metric
        if metric and is_outdated(metric) and (offer := _offer(frame, name, metric)):
            offers.append(offer)
    return offers


def is_outdated(metric: MetricVersion) -> bool:
    return bool(metric.definition.get("edition", 1) < EDITION)


def successor(metric: MetricVersion) -> tuple[str, bool]:
    """The name of the version that differs only by its edition, and whether it is declared."""
    equal = MetricVersion.objects.filter(
        name=metric.name, fingerprint=fingerprint(in_newest_edition(metric.definition))
    )
    if found := equal.order_by("archived", "id").first():
        return found.version, not found.archived
    return next_version_name(metric.name), False


def _offer(frame: Frame, name: str, metric: MetricVersion) -> EditionOffer | None:
    sampled, changes = frame.remember(("edition", frame.stamp(name)), lambda: _changes(frame, name, metric))
    if not changes:
        return None
    first = changes[0]
    after = "a judge error" if first.after is None else f"{first.after:.3g}"
    warning = (
        f"Gauge {name} reads answers by the older rules of edition 1 ({metric.key}). Edition {EDITION} would "
        f"score {len(changes):,} of {counted(sampled, 'sampled run')} differently: case {quoted(first.case)} would go "
        f"from {first.before:.3g} to {after}."
    )
    gauge = active_gauges().filter(name=name).first()
    if gauge and (present := gauge.version.metric) and not is_outdated(present):
        return EditionOffer(name, metric.key, present.key, sampled, len(changes), warning, None, None)
    version, is_declared = successor(metric)
    lines = None
    if metric.owner == Owner.FILE and not metric.archived and not is_declared:
        lines = to_toml(("metrics", metric.name, version), {"extends": metric.version, "edition": EDITION})
    file = gauge.file if gauge and gauge.owner == Owner.FILE else None
    return EditionOffer(name, metric.key, f"{metric.name}@{version}", sampled, len(changes), warning, lines, file)


def _changes(frame: Frame, name: str, metric: MetricVersion) -> tuple[int, list[_Change]]:
    """How many runs were scored both ways, with no semantic factor, and those that differ."""
    slots = np.flatnonzero(frame.sample(name).having(Status.SCORED))
    records = records_at(frame, evenly(slots, SAMPLED_RUNS))
    old, new = (
        Scorer(MetricDefinition.model_validate(each))
        for each in (metric.definition, in_newest_edition(metric.definition))
    )
    scores = ((record, _score(old, record), _score(new, record)) for record in records)
    return len(records), [
        _Change(str(record.scenario), before, after)
        for record, before, after in scores
        if before is not None and (after is None or abs(after - before) > TOLERANCE)
    ]


def _score(scorer: Scorer, record: Record) -> float | None:
    try:
        return float(scorer.decide(record)["score"])
    except (Unscorable, MissingPath):
        return None
