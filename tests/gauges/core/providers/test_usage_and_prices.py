import pytest

from gauges.core.config import Config, Price
from gauges.core.errors import Refused
from gauges.core.providers.prices import find_price, spend, split_model
from gauges.core.providers.usage import read_usage
from gauges.core.usage import Usage

PRICE = Price(input=2, cached_input=0.5, output=10)
CONFIG = Config(providers={"hub": {"base_url": "http://localhost/v1", "prices": {"big": PRICE, "lab/tiny": PRICE}}})


@pytest.mark.parametrize(
    ("raw", "expected"),
    [
        ({"prompt_tokens": 9, "completion_tokens": 2, "prompt_tokens_details": {"cached_tokens": 4}}, Usage(9, 2, 4)),
        ({"prompt_tokens": 9, "completion_tokens": 2, "prompt_tokens_details": None}, Usage(9, 2, None)),
        ({"input_tokens": 9, "output_tokens": 2, "input_tokens_details": {"cached_tokens": 0}}, Usage(9, 2, 0)),
        ({"input_tokens": 9.0, "output_tokens": 2, "cached_tokens": 4}, Usage(9, 2, 4)),
        ({"prompt_tokens": 9, "completion_tokens": 2, "cache_read_input_tokens": 4}, Usage(9, 2, 4)),
        ({"output_tokens": 2}, Usage(None, 2, None)),
        ({}, None),
        (None, None),
    ],
)
def test_each_shape_of_usage_is_read(raw, expected):
    assert read_usage(raw) == expected


def test_anthropic_input_includes_cache_reads_and_writes():
    raw = {
        "input_tokens": 5,
        "cache_read_input_tokens": 128955,
        "cache_creation_input_tokens": 1253,
        "output_tokens": 1,
    }
    assert read_usage(raw) == Usage(130213, 1, 128955)


@pytest.mark.parametrize(
    ("raw", "field"),
    [
        *(({"prompt_tokens": bad}, "prompt_tokens") for bad in (-1, 1.5, "7", True, 2**53, float("nan"))),
        ({"input_tokens": 3, "cached_tokens": 4}, "cached_tokens"),
        ({"prompt_tokens": 3, "prompt_tokens_details": 4}, "prompt_tokens_details"),
        ({"tokens": 3}, "tokens"),
        (12, "usage"),
    ],
)
def test_nonsense_names_its_field(raw, field):
    with pytest.raises(ValueError, match=field):
        read_usage(raw)


def test_cached_tokens_are_not_also_charged_in_full():
    assert spend(PRICE, Usage(17903, 0, 17817)) == pytest.approx((86 * 2 + 17817 * 0.5) / 1e6)
    assert spend(Price(input=2, output=10), Usage(100, 10, 60)) == pytest.approx(0.0003)


def test_absent_is_not_zero():
    assert spend(None, Usage(1, 1)) is None
    assert spend(PRICE, None) is None
    assert spend(PRICE, Usage(1, None)) is None
    assert spend(Price(input=0, output=0), Usage(1, 1)) == 0


@pytest.mark.parametrize(
    ("model", "provider", "priced"),
    [
        ("hub/big", None, True),
        ("hub/lab/tiny", None, True),
        ("hub/big-2025-01-31", None, True),
        ("big", "hub", True),
        ("openai/big", "hub", True),
        ("lab/tiny", "hub", True),
        ("openai/lab/tiny", "hub", True),
        ("big", None, False),
        ("hub/big-mini", None, False),
        ("other/big", None, False),
        (None, "hub", False),
    ],
)
def test_a_price_is_found_by_the_names_that_programs_report(model, provider, priced):
    assert find_price(CONFIG, model, provider) == (PRICE if priced else None)


def test_an_unknown_provider_is_refused_with_the_lines_to_paste():
    assert split_model(CONFIG, "hub/lab/tiny") == ("hub", "lab/tiny")
    with pytest.raises(Refused, match=r"\[providers.local\]\nbase_url = "):
        split_model(CONFIG, "local/big")
    with pytest.raises(Refused, match="provider/model"):
        split_model(CONFIG, "big")
