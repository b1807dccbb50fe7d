"""Runs a program through its runner, with no store."""

import asyncio
import time
from importlib import import_module

import psutil

from gauges.core.config import Config, ProgramConfig
from runs.programs.contract import Launch
from tests.support.model_judges import with_models

CONFIG = Config(exec_allow=["python3 *"])


def freeze(workspace, config=CONFIG, **declared):
    program = ProgramConfig(**declared)
    return import_module(f"runs.programs.{program.kind}").freeze(program, workspace, config)


def with_runner(workspace, work, config=CONFIG, concurrency=1, verify=lambda: None, **declared):
    program = ProgramConfig(**declared)

    async def main(models):
        launch = Launch(workspace, config, models, concurrency, verify)
        runner = import_module(f"runs.programs.{program.kind}").open_runner(program, launch)
        try:
            return await work(runner)
        finally:
            await runner.close()

    return with_models(config, main)


def run(workspace, inputs, config=CONFIG, **options):
    """An Outcome for each input, or the exception that it raised."""
    return with_runner(
        workspace, lambda runner: asyncio.gather(*map(runner.run, inputs), return_exceptions=True), config, **options
    )


def eventually(condition, seconds=20):
    deadline = time.monotonic() + seconds
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.01)
    return condition()


def has_ended(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
