"""Looking after the workspace's providers and workers."""

from django.conf import settings

from runs.work import leases


def check_provider(name: str, model: str | None = None) -> str | None:
    """Asks for its list of models, which costs nothing. Returns the problem, if there is one.

    The list must hold `model`, or without one, every model that the workspace asks of this provider.
    """
    # `list` and `show` load this module, and need no model client.
    import asyncio

    from gauges.core.config_file import load_config
    from gauges.core.providers import health
    from runs.results.providers import asked_of, declared_models, stored_models

    config = load_config(settings.WORKSPACE)
    models = [model] if model else asked_of(name, declared_models(config) | stored_models())
    return asyncio.run(health.check(config, name, models))


def recover_work() -> None:
    """Queue again what dead processes held. Workers do so every few seconds, and a command may be alone."""
    leases.sweep()
