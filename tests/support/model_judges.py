"""Freezes and runs model judges, and lends a model client that is closed afterwards."""

import asyncio
from importlib import import_module
from pathlib import Path

from gauges.core.judges.contract import Runtime, Sources
from gauges.core.providers.client import ModelClient


def freeze(gauge, config):
    return import_module(f"gauges.core.judges.{gauge.judge.kind}").freeze(gauge, Sources(Path(), config, metric=None))


def judge(gauge, config, record):
    async def work(models):
        kind = import_module(f"gauges.core.judges.{gauge.judge.kind}")
        return await kind.open_judge(gauge, freeze(gauge, config), Runtime(config, models)).judge(record)

    return with_models(config, work)


def with_models(config, work):
    async def main():
        models = ModelClient(config)
        try:
            return await work(models)
        finally:
            await models.close()

    return asyncio.run(main())
