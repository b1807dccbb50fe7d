"""How text is quoted in the gauge language."""

import re

PATTERN = r'"""[\s\S]*?"""|"(?!"")(?:[^"\\]|\\[\s\S])*+"|[“„”][^“”"\n]*[“”"]'

_UNESCAPED = {'"': '"', "\\": "\\", "n": "\n", "r": "\r", "t": "\t"}
_ESCAPED = {char: f"\\{letter}" for letter, char in _UNESCAPED.items()}


def unquote(literal: str) -> str:
    """Triple quotes have no escapes. Elsewhere, a backslash that starts no escape stays."""
    if literal.startswith('"""'):
        return literal[3:-3]
    return re.sub(r'\\(["\\nrt]|u[0-9a-fA-F]{4})', _unescape, literal[1:-1])


def _unescape(match: re.Match[str]) -> str:
    return _UNESCAPED.get(match[1]) or chr(int(match[1][1:], 16))


def quote(text: str) -> str:
    if "\n" in text and not re.search(r'"""|"\Z|[\x00-\x08\x0b-\x1f\ud800-\udfff]', text):
        return f'"""{text}"""'
    return '"' + re.sub(r'["\\\x00-\x1f\ud800-\udfff]', _escape, text) + '"'


def _escape(match: re.Match[str]) -> str:
    return _ESCAPED.get(match[0]) or f"\\u{ord(match[0]):04x}"
