"""Asking a provider whether it answers."""

import asyncio

from django.conf import settings

from gauges.core.config_file import load_config
from gauges.core.providers import health


def check_provider(name: str) -> str | None:
    """Asks for its list of models, which costs nothing. Returns the problem, if there is one."""
    return asyncio.run(health.check(load_config(settings.WORKSPACE), name))
