"""Whether a provider answers, found without spending a token."""

from gauges.core.config import Config
from gauges.core.errors import Refused
from gauges.core.providers.failures import NoAnswer, read_failure, unreachable
from gauges.core.providers.prices import require_provider
from gauges.core.providers.secrets import scrub

TIMEOUT = 5.0


async def check(config: Config, provider: str) -> str | None:
    """None if the provider lists its models; otherwise what is wrong, and what to do."""
    from gauges.core.providers.connection import Connection

    try:
        require_provider(config, provider)
        connection = Connection(provider, config.providers[provider])
    except Refused as fault:
        return str(fault)
    try:
        response = await connection.send("models", None, TIMEOUT)
    except TimeoutError:
        return f"{connection.address} did not answer within {TIMEOUT:g} s."
    except NoAnswer as fault:
        failure = unreachable(fault)
    else:
        if response.status == 200 and response.text.lstrip().startswith(("{", "[")):
            return None
        failure = read_failure(response.status, {}, scrub(response.text, config), config.providers[provider])
    finally:
        await connection.close()
    return scrub(f"{connection.address} {failure.what}. {failure.advice}".strip(), config)
