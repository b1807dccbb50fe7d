"""Using one judge for a moment, outside any drain."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import TypeVar

from gauges.core import judges
from gauges.core.gauge import GaugeSpec
from gauges.core.judges.contract import Frozen
from runs.evidence.scoring import Judging
from runs.work.equipment import open_runtime

T = TypeVar("T")


def with_judge(spec: GaugeSpec, frozen: Frozen, use: Callable[[Judging], Awaitable[T]]) -> T:
    runtime = open_runtime()
    judge = judges.open_judge(spec, frozen, runtime)

    async def session() -> T:
        try:
            return await use(judge.judge)
        finally:
            await judge.close()
            await runtime.models.close()

    return asyncio.run(session())
