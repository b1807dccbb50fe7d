"""Looking after the workspace's providers and workers."""

from django.conf import settings

from runs.work import leases


def check_provider(name: str) -> str | None:
    """Asks for its list of models, which costs nothing. Returns the problem, if there is one."""
    # `list` and `show` load this module, and need no model client.
    import asyncio

    from gauges.core.config_file import load_config
    from gauges.core.providers import health

    return asyncio.run(health.check(load_config(settings.WORKSPACE), name))


def recover_work() -> None:
    """Queue again what dead processes held. Workers do so every few seconds, and a command may be alone."""
    leases.sweep()
