"""Words as edition 2 reads them: marks stay on their letters, and a number keeps its sign and its decimals."""

import re
import unicodedata
from functools import cache, lru_cache
from typing import Any

from gauges.core.metrics.currencies import SYMBOL

# A letter of a script that puts no spaces between words.
UNSPACED = r"[[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}ー]&&[\p{L}\p{Nl}]]"
SPACED = rf"[[\p{{L}}\p{{N}}_]--{UNSPACED}]"
# Where a hyphen is a minus sign. After a word, a number or a number's unit it joins, or makes a range.
SIGN_PLACE = rf"(?<!{SPACED}\p{{M}}{{0,4}}|[-)\]}}%°]|\d\p{{Sc}}|\d[{UNSPACED}--[是为為はが]])"

_WORD = (
    rf"{UNSPACED}\p{{M}}*"
    rf"|(?:{SIGN_PLACE}-\p{{Sc}}?(?=\d))?{SPACED}[{SPACED}\p{{M}}]*+"
    rf"(?:(?:'|(?<=\d)[.,/:](?=\d)){SPACED}[{SPACED}\p{{M}}]*+)*"
)
_GROUPED = re.compile(r"(?<![\d.])(?<!\d,)[1-9]\d{0,2}(?:(?:,\d{3})+|(?:,\d\d)+,\d{3})(?!,?\d)")
_GROUP_GAP = re.compile(r"(?<=\d)(?:\\[,;:! ]|[\u00a0\u2009\u202f'٬])(?=\d{3}(?!\d))")
_BARE_POINT = re.compile(r"(?<![^\s(=$-])\.(?=\d)")
_SERIES = re.compile(r"(?<![\d.])\d++(?:\.\d++)?(?:,\d++(?:\.\d++)?){2,}")
_DECIMAL = re.compile(r"(?<![\d.])\d++\.\d++(?!\.\d)")
_YEARS = re.compile(r"(?<![\d./])((?:1\d|20)\d\d)/(\d{4}|\d\d)(?![./]?\d)")
_DIGIT = re.compile(r"\d")
_PLAIN = (
    {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F) if chr(code) not in "，："}
    | dict.fromkeys(map(ord, "‐‑‒–−﹣"), ord("-"))
    | {ord("’"): ord("'"), ord("٫"): ord("."), ord("⁄"): ord("/")}
)
_INVISIBLE = dict.fromkeys(map(ord, "\u00ad\u200c\u200d\u200e\u200f\u2060\ufe0e\ufe0f\ufeff"))


@cache
def compiled(pattern: str) -> Any:
    import regex

    return regex.compile(pattern, regex.VERSION1)


def composed(text: str) -> str:
    return unicodedata.normalize("NFC", text)


def caseless(text: str) -> str:
    return composed(composed(text).casefold())


def plain(text: str) -> str:
    """One spelling for digits, dashes, accents and the marks that LaTeX puts inside a number."""
    if not text.isascii():
        text = composed(text.translate(_INVISIBLE)).translate(_PLAIN)
        text = _DIGIT.sub(lambda digit: str(int(digit[0])), text)
    for written, meant in (("{,}", ","), ("{.}", "."), (",\\!", ","), ("\\$", "$"), ("\\%", "%")):
        text = text.replace(written, meant)
    return _GROUP_GAP.sub("", text)


def comparable(text: str) -> str:
    """`plain`, with 3,000 as 3000, .50 as 0.5, 1,2,3 as three numbers, and 2019/2020 as two."""
    text = plain(text)
    if "," in text:
        text = _GROUPED.sub(lambda number: number[0].replace(",", ""), text)
        text = _SERIES.sub(lambda series: series[0].replace(",", ", "), text)
    text = _YEARS.sub(_parted, _BARE_POINT.sub("0.", text))
    return _DECIMAL.sub(lambda number: number[0].rstrip("0").removesuffix("."), text)


def _parted(years: re.Match[str]) -> str:
    first, second = years.groups()
    is_span = 0 < int(first[: 4 - len(second)] + second) - int(first) <= 10
    return f"{first} / {second}" if is_span else years[0]


def words(text: str) -> list[str]:
    found = compiled(_WORD).findall(comparable(caseless(text)))
    return [compiled(r"\p{Sc}").sub("", word) if word[0] == "-" else word for word in found]


def stands_in(part: str, text: str, *, whole_words: bool) -> bool:
    """Whether `part` is there without cutting a number, or a letter from its marks. Both are `comparable`."""
    if (start := text.find(part)) < 0:
        return False
    before, after = _edges(part, whole_words)
    while start >= 0:
        if before.match(text, start) and after.match(text, start + len(part)):
            return True
        start = text.find(part, start + 1)
    return False


@lru_cache(maxsize=4096)
def _edges(part: str, whole_words: bool) -> tuple[Any, Any]:
    """What must hold at its start and at its end. Few such patterns exist, so each is compiled once."""
    before, after = "", r"(?!\p{M})"
    if whole_words and compiled(SPACED).match(part):
        before += rf"(?<!{SPACED}\p{{M}}{{0,4}})"
    if whole_words and compiled(rf"{SPACED}\p{{M}}*\Z").search(part):
        after += f"(?!{SPACED})"
    if compiled(r"\p{Sc}?\d").match(part):
        before += rf"(?<!{SIGN_PLACE}-(?:{SYMBOL}|[A-Za-z]{{1,3}}(?=\p{{Sc}}))?)"
    elif compiled(r"-\p{Sc}?\d").match(part):
        before += SIGN_PLACE
    if part[:1].isdecimal():
        before += r"(?<!\d[.,/]?)"
    if part[-1:].isdecimal():
        after += r"(?![.,/]?\d| ?[¼-¾⅐-⅞]|(?<!\d{4}|[./]\d+) (?:and )?\d\d?/\d\d?(?![\d/]))"
    if re.match(r"\d\d?/\d\d?(?![\d/])", part):
        before += r"(?<!(?<![\d./])\d{1,3} )"
    return compiled(before), compiled(after)
