"""Vendors' list prices, from the data that is installed with genai-prices. Nothing is ever fetched."""

from datetime import UTC, datetime
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from gauges.core.config import Price
from gauges.core.providers.vendors import Vendor

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo


class DefaultPrice(Price):
    """A price that evalsite.toml does not give. Each of `tiers` is for prompts of more than so many tokens."""

    source: str
    tiers: tuple[tuple[int, Price], ...] = ()


def list_price(vendor: Vendor, name: str) -> DefaultPrice | None:
    """The price at this moment, since some change with the date or the hour."""
    if (model := _find_model(vendor, name)) is None:
        return None
    from genai_prices import __version__

    source = f"{vendor.title}'s list in genai-prices {__version__}"
    listed = model.get_prices(datetime.now(UTC))
    if listed.requests_kcount:  # Tokens alone would understate its cost.
        return None
    rates = {"input": listed.input_mtok, "output": listed.output_mtok, "cached_input": listed.cache_read_mtok}
    if rates["input"] is None or rates["output"] is None:
        # The data leaves out the rates of a free model, but also those of one that is billed in another unit.
        return DefaultPrice(input=0, output=0, source=source) if model.id.endswith(":free") else None

    def at(tokens: int) -> dict[str, Any]:
        return {key: _rate(rate, tokens) for key, rate in rates.items() if rate is not None}

    starts = sorted({tier.start for rate in rates.values() for tier in getattr(rate, "tiers", ())})
    return DefaultPrice(**at(0), source=source, tiers=tuple((start, Price(**at(start + 1))) for start in starts))


@lru_cache(maxsize=1024)
def _find_model(vendor: Vendor, name: str) -> "ModelInfo | None":
    # The data matches many names by their start, and a run of several models is named "one + other".
    if not name or " " in name:
        return None
    from genai_prices.data import providers  # Slow to import.

    return next((found.find_model(name) for found in providers if found.id == vendor.price_list), None)


def _rate(rate: Any, tokens: int) -> float:
    if not hasattr(rate, "tiers"):
        return float(rate)
    return float(next((tier.price for tier in reversed(rate.tiers) if tokens > tier.start), rate.base))
