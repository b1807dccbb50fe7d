"""Which provider a model's name means, and what its tokens cost."""

import re

from gauges.core.config import Config, Price
from gauges.core.errors import Action, Advice, Refused
from gauges.core.jsontext import dumps
from gauges.core.providers.price_lists import DefaultPrice, list_price
from gauges.core.providers.vendors import VENDORS, vendor_at
from gauges.core.usage import Usage

_SNAPSHOT_DATE = re.compile(r"-20\d\d-?\d\d-?\d\d$")
_ON_OLLAMA = DefaultPrice(input=0, output=0, source="Ollama running on this machine")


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
        if vendor := VENDORS.get(provider):
            needs = f", and set {vendor.api_key_env}" if vendor.api_key_env else ""
            advice = Advice(Action.EDIT_CONFIG, f"Add this line{needs}", lines=f"[providers.{key}]")
        raise Refused(f'evalsite.toml has no provider "{provider}"{known}.', field="model", advice=[advice])


def find_price(config: Config, model: str | None, provider: str | None = None) -> Price | None:
    """`model` is provider/model or, with `provider`, a name that may start with a vendor, as "openai/gpt-4o" does."""
    return declared_price(config, model, provider) or _default_price(config, model, provider)


def declared_price(config: Config, model: str | None, provider: str | None = None) -> Price | None:
    """As `find_price`, but only from evalsite.toml."""
    if model is None:
        return None
    prefix, _, rest = model.partition("/")
    if (section := config.providers.get(provider or prefix)) is None:
        return None
    names = [model, rest] if provider else [rest]
    names += [_SNAPSHOT_DATE.sub("", name) for name in names]
    return next((section.prices[name] for name in names if name in section.prices), None)


def _default_price(config: Config, model: str | None, provider: str | None) -> Price | None:
    prefix, _, rest = (model or "").partition("/")
    if model is None or (section := config.providers.get(provider or prefix)) is None:
        return None
    if (provider or prefix, section.base_url) == ("ollama", VENDORS["ollama"].base_url):
        # Ollama passes a model that is tagged "cloud" on to its paid service.
        is_its_own = not rest or prefix in ("ollama", "ollama_chat")
        return _ON_OLLAMA if is_its_own and not model.endswith("cloud") else None
    if (vendor := vendor_at(section.base_url)) is None:
        return None
    names = [model] if provider else []
    # Libraries put "openai/" before any server with its API. Another prefix, as in "ollama/", is another's bill.
    if not provider or prefix in (provider, "openai", "models") or VENDORS.get(prefix) == vendor:
        names.append(rest.removeprefix("models/"))
    return next(filter(None, (list_price(vendor, name) for name in names)), None)


def price_source(price: Price) -> str:
    return price.source if isinstance(price, DefaultPrice) else "evalsite.toml"


def price_text(price: Price) -> str:
    rates = f"${price.input:,g} in and ${price.output:,g} out per million tokens"
    return f"{rates if costs(price) else 'free'}, by {price_source(price)}"


def costs(price: Price) -> bool:
    return bool(price.input or price.output or price.cached_input)


def spend(price: Price | None, usage: Usage | None) -> float | None:
    """USD, or None if the price or a count is unknown."""
    if price is None or usage is None or usage.input_tokens is None or usage.output_tokens is None:
        return None
    if isinstance(price, DefaultPrice):
        price = next((tier for start, tier in reversed(price.tiers) if usage.input_tokens > start), price)
    cached = usage.cached_tokens or 0
    cached_price = price.input if price.cached_input is None else price.cached_input
    fresh = usage.input_tokens - cached
    return (fresh * price.input + cached * cached_price + usage.output_tokens * price.output) / 1e6
