"""Templates with {{ placeholders }}: no expressions and no escaping."""

import re
from collections.abc import Callable

from gauges.core.jsontext import JSON, as_text

# A name starts with a letter, so a JSON example such as {{"a": 1}} stays text.
_PLACEHOLDER = re.compile(r"\{\{\s*([^\W\d][^{}\n]*)\}\}")


def placeholders(template: str) -> tuple[str, ...]:
    """The names, each once, in order of first use."""
    return tuple(dict.fromkeys(name.strip() for name in _PLACEHOLDER.findall(template)))


def fill(template: str, lookup: Callable[[str], JSON]) -> str:
    """Substitute once: a placeholder inside a value stays as it is."""
    return _PLACEHOLDER.sub(lambda match: as_text(lookup(match[1].strip())), template)
