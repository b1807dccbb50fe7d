"""Whether a provider answers and has the models that are asked of it, found without spending a token."""

import re
from collections.abc import Iterable
from contextlib import suppress
from typing import TYPE_CHECKING

from gauges.core import jsontext
from gauges.core.config import Config
from gauges.core.errors import Refused
from gauges.core.jsontext import JSON
from gauges.core.providers.failures import NoAnswer, read_failure, unreachable
from gauges.core.providers.prices import require_provider
from gauges.core.providers.secrets import scrub
from gauges.core.providers.vendors import VENDORS, host_of, vendor_at
from gauges.core.wording import quoted, suggestion

if TYPE_CHECKING:
    from gauges.core.providers.connection import Connection, Response

TIMEOUT = 5.0
MOST_NAMED = 5
_FITS_A_PATH = re.compile(r"\w[\w.:@-]*(/\w[\w.:@-]*)*")


async def check(config: Config, provider: str, models: Iterable[str] = ()) -> str | None:
    """None if the provider lists its models, with `models` among them; otherwise what is wrong, and what to do."""
    from gauges.core.providers.connection import Connection

    try:
        require_provider(config, provider)
        connection = Connection(provider, config.providers[provider])
    except Refused as fault:
        return str(fault)
    try:
        problem = await _examine(connection, config, provider, sorted(set(models)))
    except TimeoutError:
        problem = f"did not answer within {TIMEOUT:g} s."
    except NoAnswer as fault:
        failure = unreachable(fault)
        problem = f"{failure.what}. {failure.advice}"
    finally:
        await connection.close()
    return problem and scrub(f"{connection.address} {problem}".strip(), config)


async def _examine(connection: "Connection", config: Config, provider: str, models: list[str]) -> str | None:
    section = config.providers[provider]

    def refusal(response: "Response") -> str:
        failure = read_failure(response.status, {}, scrub(response.text, config), section)
        return f"{failure.what}. {failure.advice}"

    response = await connection.send("models", None, TIMEOUT)
    if response.status in (400, 401, 403) and section.api_key_env:
        # Anthropic takes a bearer token for chat, but not for its list, and so does a proxy in front of it.
        connection.use_anthropic_headers()
        if (again := await connection.send("models", None, TIMEOUT)).status == 200:
            response = again
    if (listed := _names(_json(response))) is None:
        return refusal(response)
    if (vendor_at(section.base_url) or VENDORS.get(provider)) == VENDORS["openrouter"]:
        # Its list is public, so it proves nothing of the key. It lists no variant, such as model:nitro.
        if (about_key := await connection.send("key", None, TIMEOUT)).status in (401, 403):
            return refusal(about_key)
        models = [name if name.endswith(":free") else name.partition(":")[0] for name in models]
    if models and host_of(section.base_url).endswith(".azure.com"):
        return f"answers, but Azure does not list deployments, so only a call can show that it has {quoted(models[0])}."
    match _json(response):
        case {"data": [{"owned_by": "llamacpp"}]}:  # With one model, llama.cpp answers to any name.
            return None
    if not (lacking := [name for name in models if not await _has(connection, listed, name)]):
        return None
    offered = ", ".join(map(quoted, listed[:MOST_NAMED])) + (" and more" if len(listed) > MOST_NAMED else "")
    advice = suggestion(lacking[0], listed) or f" It lists {offered or 'no model'}."
    return f"answers, but does not list {', '.join(map(quoted, lacking))}.{advice}"


async def _has(connection: "Connection", listed: list[str], name: str) -> bool:
    """Ollama lists a name with its tag, and Gemini after "models/". An alias, or a later page, is asked for by name."""
    if {name, f"{name}:latest", f"models/{name}"}.intersection(listed):
        return True
    if not _FITS_A_PATH.fullmatch(name):
        return False
    found = _json(await connection.send(f"models/{name}", None, TIMEOUT))
    return isinstance(found, dict) and "id" in found


def _json(response: "Response") -> JSON:
    with suppress(ValueError):
        return jsontext.loads(response.text) if response.status == 200 else None
    return None


def _names(listing: JSON) -> list[str] | None:
    """None if this is no list of models."""
    match listing:
        case {"data": list(entries)} | {"models": list(entries)} | list(entries):
            names = (entry.get("id", entry.get("name")) if isinstance(entry, dict) else entry for entry in entries)
            return [name for name in names if isinstance(name, str)]
        case {"data": None}:  # Ollama, before its first model.
            return []
    return None
