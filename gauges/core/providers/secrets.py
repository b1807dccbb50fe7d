"""Keeps the keys in the environment out of everything that is stored or shown."""

import os
import re
from functools import lru_cache
from urllib.parse import quote

from gauges.core.config import Config
from gauges.core.jsontext import JSON, dumps

HIDDEN = "[hidden]"
_SECRET_NAME = re.compile(r"(^|_)(API_?KEY|KEY|TOKEN|SECRET|PASSWORD|PASSWD)(_\d+)?$", re.IGNORECASE)
# Hiding a stand-in such as "ollama" or "EMPTY" would rewrite honest outputs that hold the word.
_SHORTEST = 8


class Secrets:
    """The secrets as they stand now, for a caller that has many texts to scrub."""

    def __init__(self, config: Config) -> None:
        declared = ["EVALSITE_TOKEN", *(p.api_key_env for p in config.providers.values() if p.api_key_env)]
        values = [os.environ.get(name, "").strip() for name in declared + config.own_secrets]
        for provider in config.providers.values():
            for header in (os.environ.get(name, "").strip() for name in provider.headers_env.values()):
                values += [header, header.rpartition(" ")[2]]  # A server may repeat the token without its "Bearer".
        values += filter(_looks_secret, (os.environ.get(name, "").strip() for name in _named(tuple(os.environ))))
        self._forms = _forms(tuple(values))

    def appear_in(self, text: str) -> bool:
        return any(map(text.__contains__, self._forms))

    def hide(self, text: str) -> str:
        for form in self._forms:
            text = text.replace(form, HIDDEN)
        return text

    def hide_within(self, value: JSON) -> JSON:
        if isinstance(value, dict):
            return {self.hide(key): self.hide_within(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self.hide_within(item) for item in value]
        return self.hide(value) if isinstance(value, str) else value


def scrub(text: str, config: Config) -> str:
    return Secrets(config).hide(text) if text else text


@lru_cache(maxsize=1)
def _named(names: tuple[str, ...]) -> list[str]:
    return [name for name in names if _SECRET_NAME.search(name)]


def _looks_secret(value: str) -> bool:
    """A word, a number or a path is a setting, as in SORT_KEY=priority."""
    plain = len(value) < 20 and (value.replace("_", "").isalpha() or value.isdigit())
    return not plain and not (value.startswith("/") and os.path.exists(value))


@lru_cache(maxsize=8)
def _forms(values: tuple[str, ...]) -> list[str]:
    """Each value as it is, in JSON and in a URL. The longest come first, since one may hold another."""
    kept = [value for value in values if len(value) >= _SHORTEST]
    forms = {form for value in kept for form in (value, dumps(value)[1:-1], quote(os.fsencode(value), safe=""))}
    return sorted(forms, key=len, reverse=True)
