"""The providers that evalsite knows by name."""

from dataclasses import dataclass
from urllib.parse import urlsplit


@dataclass(frozen=True)
class Vendor:
    """`price_list` is its id in genai-prices."""

    title: str
    base_url: str
    api_key_env: str | None = None
    price_list: str | None = None


_GEMINI = Vendor("Google", "https://generativelanguage.googleapis.com/v1beta/openai", "GEMINI_API_KEY", "google")
VENDORS = {
    "anthropic": Vendor("Anthropic", "https://api.anthropic.com/v1", "ANTHROPIC_API_KEY", "anthropic"),
    "deepseek": Vendor("DeepSeek", "https://api.deepseek.com", "DEEPSEEK_API_KEY", "deepseek"),
    "gemini": _GEMINI,
    "google": _GEMINI,
    "groq": Vendor("Groq", "https://api.groq.com/openai/v1", "GROQ_API_KEY", "groq"),
    "mistral": Vendor("Mistral", "https://api.mistral.ai/v1", "MISTRAL_API_KEY", "mistral"),
    "ollama": Vendor("Ollama", "http://localhost:11434/v1"),
    "openai": Vendor("OpenAI", "https://api.openai.com/v1", "OPENAI_API_KEY", "openai"),
    "openrouter": Vendor("OpenRouter", "https://openrouter.ai/api/v1", "OPENROUTER_API_KEY", "openrouter"),
    "together": Vendor("Together", "https://api.together.ai/v1", "TOGETHER_API_KEY", "together"),
    "xai": Vendor("xAI", "https://api.x.ai/v1", "XAI_API_KEY", "x-ai"),
}


def host_of(url: str) -> str:
    try:
        return urlsplit(url).hostname or ""
    except ValueError:
        return ""


_HOSTED = {host_of(vendor.base_url): vendor for vendor in VENDORS.values() if vendor.price_list}
_HOSTED["api.together.xyz"] = VENDORS["together"]


def vendor_at(base_url: str) -> Vendor | None:
    """Who bills for calls to this address. A provider's name cannot tell: "openai" may be a server on this machine."""
    return _HOSTED.get(host_of(base_url))
