"""Nothing here opens a connection to a vendor: these tests read configurations and installed prices."""

import subprocess
import sys

import genai_prices
import pytest

from gauges.core.config_file import load_config
from gauges.core.errors import Refused
from gauges.core.providers.prices import find_price, price_text, spend, split_model
from gauges.core.usage import Usage


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "evalsite.toml").write_text(text)
        return load_config(tmp_path)

    return read


def test_a_name_gives_the_address_and_the_keys_variable(read):
    providers = read('[providers.openai]\n[providers.groq]\napi_key_env = "MINE"\n[providers.ollama]').providers
    assert {name: (section.base_url, section.api_key_env) for name, section in providers.items()} == {
        "openai": ("https://api.openai.com/v1", "OPENAI_API_KEY"),
        "groq": ("https://api.groq.com/openai/v1", "MINE"),
        "ollama": ("http://localhost:11434/v1", None),
    }


@pytest.mark.parametrize("url", ["http://127.0.0.1:1/v1", "https://api.openai.com/v1"])
def test_a_section_with_its_own_address_gets_no_default_key(read, url):
    assert read(f'[providers.openai]\nbase_url = "{url}"').providers["openai"].api_key_env is None


def test_a_known_name_must_still_be_declared_and_another_needs_an_address(read):
    with pytest.raises(Refused, match=r"set OPENAI_API_KEY:\n\[providers.openai\]$"):
        split_model(read(""), "openai/gpt-4o")
    assert find_price(read(""), "openai/gpt-4o") is None
    with pytest.raises(Refused, match=r"providers\.opnai\.base_url is missing.* openai,"):
        read("[providers.opnai]")


@pytest.mark.parametrize(
    ("provider", "listed_as", "model"),
    [
        ("openai", "openai", "gpt-4o-mini"),
        ("anthropic", "anthropic", "claude-sonnet-4-5"),
        ("gemini", "google", "gemini-2.5-flash"),
        ("google", "google", "gemini-2.5-pro"),
        ("groq", "groq", "llama-3.3-70b-versatile"),
        ("openrouter", "openrouter", "openai/gpt-4o"),
        ("mistral", "mistral", "mistral-large-latest"),
        ("deepseek", "deepseek", "deepseek-chat"),
        ("together", "together", "meta-llama/Llama-3.3-70B-Instruct-Turbo"),
        ("xai", "x-ai", "grok-4"),
    ],
)
def test_spend_is_what_the_library_works_out_for_short_and_long_prompts(read, provider, listed_as, model):
    price = find_price(read(f"[providers.{provider}]"), f"{provider}/{model}")
    for tokens in (1000, 200_000, 200_001):
        usage = genai_prices.Usage(input_tokens=tokens, output_tokens=70, cache_read_tokens=300)
        expected = genai_prices.calc_price(usage, model, provider_id=listed_as).total_price
        assert spend(price, Usage(tokens, 70, 300)) == pytest.approx(float(expected))


SECTIONS = """
[providers.openai]
prices."gpt-4o-mini" = { input = 7, output = 8 }
[providers.work]
base_url = "https://api.openai.com/v1"
[providers.groq]
base_url = "http://localhost:8080/v1"
[providers.alike]
base_url = "https://api.openai.com.example/v1"
[providers.anthropic]
[providers.ollama]
"""
LISTED = f"$2.5 in and $10 out per million tokens, by OpenAI's list in genai-prices {genai_prices.__version__}"


@pytest.mark.parametrize(
    ("model", "provider", "expected"),
    [
        ("openai/gpt-4o", None, LISTED),
        ("work/gpt-4o", None, LISTED),
        ("openai/gpt-4o", "work", LISTED),
        ("gpt-4o-2024-08-06", "openai", LISTED),
        ("openai/gpt-4o-mini-2024-07-18", None, "$7 in and $8 out per million tokens, by evalsite.toml"),
        ("ollama/llama3", None, "free, by Ollama running on this machine"),
        ("ollama/gpt-oss:120b-cloud", None, None),
        ("openai/gpt-4o", "ollama", None),
        ("groq/llama-3.3-70b-versatile", None, None),
        ("alike/gpt-4o", None, None),
        ("ollama/gpt-4o", "openai", None),
        ("openai/llama3", None, None),
        ("openai/whisper-1", None, None),
        ("claude-sonnet-4-5 + gpt-4o", "anthropic", None),
    ],
)
def test_the_address_decides_whose_list_applies_and_a_declared_price_wins(read, model, provider, expected):
    price = find_price(read(SECTIONS), model, provider)
    assert (price and price_text(price)) == expected


def test_the_library_is_loaded_only_for_a_missing_price_and_opens_no_socket(read, tmp_path):
    read(SECTIONS)
    script = f"""
import pathlib, sys
from gauges.core.config_file import load_config
from gauges.core.providers.prices import find_price

def forbid(event, _):
    assert event not in ("socket.connect", "socket.getaddrinfo")

sys.addaudithook(forbid)
config = load_config(pathlib.Path({str(tmp_path)!r}))
for model in ("openai/gpt-4o-mini", "groq/llama3", "ollama/llama3", "openai/gpt-4o"):
    find_price(config, model)
    print("genai_prices" in sys.modules)
"""
    printed = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert printed.split() == ["False", "False", "False", "True"]


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ('headers = { "X-Team: a" = "b" }', "a header's name"),
        ('headers = { X-Team = "a\\nb" }', "printable ASCII"),
        ('headers = { api-key = "hunter2-hunter2" }', "name its variable in headers_env"),
        ('headers_env = { authorization = "MINE" }', "set twice"),
        ('headers = { Content-Length = "1" }', "set by evalsite"),
        ("prices.m = { input = <USD>, output = <USD> }", "Replace each <USD>"),
    ],
)
def test_a_bad_line_is_refused_without_its_value(read, line, complaint):
    with pytest.raises(Refused, match=complaint) as refusal:
        read(f"[providers.openai]\n{line}")
    assert "hunter2" not in str(refusal.value)
