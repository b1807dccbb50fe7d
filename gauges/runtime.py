"""Opening judges in this workspace."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import TypeVar

from django.conf import settings

from gauges.core import judges
from gauges.core.config_file import load_config
from gauges.core.gauge import GaugeSpec, ViaMetric
from gauges.core.judges.contract import Frozen, JudgeFunction, Runtime
from gauges.core.metrics.definition import without_semantic
from gauges.core.providers.client import ModelClient
from gauges.models import MetricVersion


def open_runtime() -> Runtime:
    config = load_config(settings.WORKSPACE)
    return Runtime(config, ModelClient(config), settings.WORKSPACE)


T = TypeVar("T")


def with_judge(spec: GaugeSpec, frozen: Frozen, use: Callable[[JudgeFunction], Awaitable[T]]) -> T:
    runtime = open_runtime()
    judge = judges.open_judge(spec, frozen, runtime)

    async def session() -> T:
        try:
            return await use(judge.judge)
        finally:
            await judge.close()
            await runtime.models.close()

    return asyncio.run(session())


def metric_judge(metric: MetricVersion) -> tuple[GaugeSpec, Frozen]:
    """A metric version's judge, without the part that would call a model."""
    return GaugeSpec(metric.key, ViaMetric(metric.name, metric.version)), Frozen(without_semantic(metric.definition))
