"""Metric judges made the way a gauge makes them, and the demo workspace's metric and cases."""

import asyncio
import json
import tomllib
from pathlib import Path

from gauges.core.case import CaseData
from gauges.core.config import Config
from gauges.core.gauge import GaugeSpec, ViaMetric
from gauges.core.judges import metric
from gauges.core.judges.contract import Runtime, Sources
from gauges.core.metrics.definition import resolve_versions
from gauges.core.record import Record

DEMO = Path(__file__).parents[2] / "evalsite" / "demo"
DEMO_CONFIG = Config.model_validate(tomllib.loads((DEMO / "evalsite.toml").read_text()))
EDITORIAL = {
    version: resolved.definition
    for version, resolved in resolve_versions("editorial_metric", DEMO_CONFIG.metrics["editorial_metric"]).items()
}


def demo_cases(name):
    return [CaseData(**json.loads(line)) for line in (DEMO / f"{name}.jsonl").read_text().splitlines()]


def define(declaration):
    return resolve_versions("m", {"v1": declaration})["v1"].definition


def freeze(declaration, config=None, bar=None):
    gauge = GaugeSpec("g", ViaMetric("m", "v1"), bar)
    return gauge, metric.freeze(gauge, Sources(DEMO, config or Config(), lambda *_: define(declaration)))


def judge_of(declaration, config=None, models=None):
    return metric.open_judge(*freeze(declaration, config), Runtime(config or Config(), models)).judge


def judged(declaration, record):
    return asyncio.run(judge_of(declaration)(record))


def record_of(case, output):
    return Record(case.id, input=case.input, output=output, reference=case.reference, meta=case.meta)


def edit(candidate, source, reference, required=(), forbidden=(), constraints=()):
    """A record of the editorial task."""
    return Record(
        input={"sentence": source},
        output={"rewritten_text": candidate},
        reference={
            "reference_rewrite": reference,
            "required_entities": list(required),
            "forbidden_terms": list(forbidden),
            "semantic_constraints": list(constraints),
        },
    )
