"""Which provider a model's name means, and what its tokens cost."""

import re

from gauges.core.config import Config, Price
from gauges.core.errors import Action, Advice, Refused
from gauges.core.jsontext import dumps
from gauges.core.usage import Usage

_SNAPSHOT_DATE = re.compile(r"-20\d\d-?\d\d-?\d\d$")


def split_model(config: Config, model: str) -> tuple[str, str]:
    """The provider, and the name by which it knows the model."""
    provider, _, name = model.partition("/")
    if not provider or not name:
        example = next(iter(config.providers), "local")
        raise Refused(f'Write the model "{model}" as provider/model, such as "{example}/qwen3:latest".', field="model")
    require_provider(config, provider)
    return provider, name


def require_provider(config: Config, provider: str) -> None:
    if provider not in config.providers:
        key = provider if re.fullmatch(r"[\w-]+", provider, re.ASCII) else dumps(provider)
        known = f" (it has {', '.join(config.providers)})" if config.providers else ""
        example = f'[providers.{key}]\nbase_url = "http://localhost:11434/v1"'
        advice = Advice(Action.EDIT_CONFIG, "Add these lines, with your server's address", lines=example)
        raise Refused(f'evalsite.toml has no provider "{provider}"{known}.', field="model", advice=[advice])


def find_price(config: Config, model: str | None, provider: str | None = None) -> Price | None:
    """`model` is provider/model or, with `provider`, a name that may start with a vendor, as "openai/gpt-4o" does."""
    if model is None:
        return None
    prefix, _, rest = model.partition("/")
    if (section := config.providers.get(provider or prefix)) is None:
        return None
    names = [model, rest] if provider else [rest]
    names += [_SNAPSHOT_DATE.sub("", name) for name in names]
    return next((section.prices[name] for name in names if name in section.prices), None)


def spend(price: Price | None, usage: Usage | None) -> float | None:
    """USD, or None if the price or a count is unknown."""
    if price is None or usage is None or usage.input_tokens is None or usage.output_tokens is None:
        return None
    cached = usage.cached_tokens or 0
    cached_price = price.input if price.cached_input is None else price.cached_input
    fresh = usage.input_tokens - cached
    return (fresh * price.input + cached * cached_price + usage.output_tokens * price.output) / 1e6
