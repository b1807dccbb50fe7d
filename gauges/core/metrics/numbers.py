"""The numbers in a text as edition 2 reads them. A notation that is not read is still found whole, and has no value."""

import re
import unicodedata
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from gauges.core.metrics.currencies import CODE, SYMBOL
from gauges.core.metrics.words import SIGN_PLACE, compiled, plain

LONGEST = 1000
SCALES = {"hundred": 2, "thousand": 3, "lakh": 5, "million": 6, "crore": 7, "billion": 9, "trillion": 12, "bn": 9}
SCALES |= {"k": 3, "m": 6, "b": 9, "百": 2, "千": 3, "万": 4, "萬": 4, "亿": 8, "億": 8, "만": 4, "억": 8}
SCALES |= {"백": 2, "천": 3}

_DIGITS = r"(?:[1-9]\d{0,2}(?:[\ _]\d{3}(?![\d/]))+(?:[.,]\d+)*|\d++(?:[.,]\d++)*+|(?<![\w.])\.\d++)"
_BRACES = r"\{(?:[^{}]|\{(?:[^{}]|\{[^{}]{0,80}+\}){0,80}+\}){0,80}+\}"
_ARGUMENT = rf"(?:{_BRACES}|\([^()]{{0,80}}+\)|-?\d++(?:\.\d++)?|\\?[a-zA-Z]++)"
_POWER = r"(?:\^|\*\*)(?:\{\ ?(?P<@>[-+]?\d++)\ ?\}|\((?P<@>[-+]?\d++)\)|(?P<@>[-+]?\d++)(?!\.\d))"
_FUNCTION = (
    r"(?:\\(?:sqrt(?:\[\d\])?|overline|bar|dot|[dt]?binom|frac|log|ln|exp|sin|cos|tan)(?![a-z])"
    r"|[√∛]|(?<![a-zA-Z])(?:sqrt|log\d*|ln|exp|sin|cos|tan)(?=\())"
    rf"(?:[_^]{_ARGUMENT})?\ ?{_ARGUMENT}(?:{_BRACES})?"
)
_PI = r"(?:\\pi|π|pi)(?![a-zA-Z])"
_UNIT = r"(?:[kcdmnµμ]?(?:m|s|g|mol|[lL]|Hz|J|W|Pa)|K|h|min|yr|ha)"
_TIMES = r"(?:[xX×*·⋅]|\\times|\\cdot)"
_OVER = r"(?:÷|\\div)"
_EASTERN_SCALE = "[百千万萬亿億백천만억]"
_NUMBER = rf"""(?x)
    (?P<skip>
        [\^_]{_BRACES} | \^{_ARGUMENT} | (?<=[\p{{L}}}}])_\d++
      | (?=\d)(?<=\p{{Latin}})(?<!\b{CODE}|\d\ ?[xX]|\\[a-zA-Z]+)\d++(?:\.\d++)*
      | (?=-[123])(?<=\d\ ?(?:\p{{Latin}}{{1,3}}[\ ·]){{0,2}}(?P<unit>{_UNIT}))
        -[123](?![.,]?\d|\ ?(?P=unit)\b)
    )
  | (?P<minus>
        (?:{SIGN_PLACE}[-—]|(?i:\bnegative\ |\b(?<![\d%)]\ )minus\ ))(?:(?:{SYMBOL}|{CODE})\ ?)?
      | (?<=[={{]\ ?|(?<!\S)\$)-\  | (?:[负負]|零下|マイナス|氷点下|영하|마이너스)\ ?
    )?
    (?:
        (?P<unread>
            (?<=[一二两三四五六七八九][十百千万亿])\d++ | \d{{4}}-\d\d-\d\d(?!\d) | \d++-\d++/\d++
          | \b0[xb][\da-fA-F]++\b
          | (?:±|\\pm|\+/-|\bplus\ or\ minus)\ ?{_DIGITS} | \((?=[^()]{{0,80}}\d)[^()]{{1,80}}+\)(?=\^|/\d)
          | (?:(?<![a-zA-Z])(?:{_PI}|[a-z]))(?=/\d) | \be(?=\^)
        )
      | (?:(?P<whole>\d++)\ ?)?\\frac\ ?
        (?:\{{\ ?(?P<top>-?{_DIGITS})\ ?\}}|(?P<top>\d))\ ?(?:\{{\ ?(?P<bottom>-?{_DIGITS})\ ?\}}|(?P<bottom>\d))
      | (?:(?P<whole>\d++)\ ?)?(?P<vulgar>[¼-¾⅐-⅞])
      | (?P<whole>\d++)\ (?:and\ )?(?P<top>\d++)/(?P<bottom>\d++)
      | (?P<unread>{_FUNCTION})
      | (?P<top>{_DIGITS})
        (?:[eE](?P<tens>[-+]?\d++)|{_POWER.replace("@", "power")})?
        (?:\ ?(?:/|{_OVER})\ ?(?P<bottom>-?{_DIGITS}))?
        (?P<half>\ and\ a\ half\b)?
    )
    (?:\ ?{_TIMES}\ ?10(?:{_POWER.replace("@", "tens")}|(?P<unread>-\d++)))?
    (?:\ ?(?P<scale>(?i:hundred|thousand|lakh|million|crore|billion|trillion|bn))s?\b
      |\ ?(?P<scale>{_EASTERN_SCALE})(?![克米瓦卡帕]|(?<=百)分)
      |(?P<scale>k)\b|(?<=\p{{Sc}}[\d.,]{{1,20}})(?P<scale>[KMBmb])\b
      |(?P<unread>(?<={_EASTERN_SCALE})\ ?零?{_DIGITS})
      |(?P<unread>(?<=(?i:hundred|thousand|lakh|illion|crore))\ (?:and\ )?(?>{_DIGITS})(?!\ (?P=scale))))*+
    (?P<unread>
        [KMB]\b | \ dozen\b
      | \^{_ARGUMENT} | [:/]\d++(?:\.\d++)? | (?:\ ?(?:[×*·/]|\\times|\\cdot))?\ ?(?:{_PI}|(?!\\frac){_FUNCTION})
      | \.{_FUNCTION} | \p{{M}} | /\([^()]{{0,80}}+\) | \ ?(?:分[之の]|분의|{_OVER})\ ?{_DIGITS}
    )*+
"""
_SUPERSCRIPT = re.compile("[⁻⁺]?[⁰¹²³⁴-⁹]+")
_ORNAMENT = re.compile(r"\^(?:\\circ|\{(?:\\circ|o|st|nd|rd|th|\\text\{(?:st|nd|rd|th)\})\})|\\(?:left|right)(?![a-z])")
_SPACING = re.compile(r"(?:\\[,;:! ]|[^\S\n])+")
_WORDED = re.compile(r"\\(?:text|textbf|mathrm|mathbf)\{([^{}]{0,80})\}")
_LABEL_BEFORE_SIGN = re.compile(r"(?<!\d)(?<!\d )(?<!\d\\[, ])\\(?:text|textbf|mathrm|mathbf)\{[^{}\d]{0,80}\}(?=-)")
# "42 [1]" and "42 apples.[2][3]" cite sources, but in "2 + 2 is [4]" and "[1, 2]" the brackets hold the answer.
_CITATIONS = (
    r"(?=[\[【])(?<=\d[^\n\d]{0,200})(?<!(?:\b(?:is|are|be|equals)|[:=\\\[,(是为]|\\sqrt)[ *]{0,3})"
    r"(?:[\[【]\^?\d{1,2}(?:(?:, ?|-)\d{1,2}){0,9}[\]】])+"
)
_WELL_FORMED = re.compile(r"(?:[1-9]\d{0,2}(?:(?:,\d{3})+|(?:,\d\d)+,\d{3})|\d*)(?:\.\d+)?")
_SWAP_MARKS = str.maketrans(",.", ".,")


@dataclass(frozen=True)
class Number:
    match: Any
    decimal_comma: bool

    @property
    def written(self) -> str:
        return str(self.match[0])

    @property
    def value(self) -> Fraction | None:
        """None for a notation that is not read."""
        return _value(self.match, self.decimal_comma)


def numbers_in(text: str, *, decimal_comma: bool) -> list[Number]:
    text = _SUPERSCRIPT.sub(lambda raised: f"^{{{unicodedata.normalize('NFKC', raised[0])}}}", text)
    text = _WORDED.sub(r"\1", _LABEL_BEFORE_SIGN.sub(r"\g<0> ", _ORNAMENT.sub("", plain(text))))
    text = re.sub(r"\\[dtc]frac", r"\\frac", _SPACING.sub(" ", text.replace("-\\,", "-")))
    text = compiled(_CITATIONS).sub("", text)
    found = (match for match in compiled(_NUMBER).finditer(text) if not match["skip"])
    return [Number(match, decimal_comma) for match in found]


def _value(match: Any, decimal_comma: bool) -> Fraction | None:
    if match["unread"] or len(match[0]) > LONGEST:
        return None
    try:
        if match["vulgar"]:
            value = Fraction(unicodedata.normalize("NFKC", match["vulgar"]).replace("⁄", "/"))
        else:
            value = _decimal(match["top"], decimal_comma)
        power, tens = int(match["power"] or 1), sum(map(int, match.captures("tens")))
        if abs(tens) > LONGEST or abs(power) * len(match["top"] or "") > LONGEST:
            return None
        value = value**power * Fraction(10) ** tens / _decimal(match["bottom"] or "1", decimal_comma)
    except (ValueError, ZeroDivisionError):
        return None
    if match["whole"] and not 0 < value < 1:
        return None
    value += int(match["whole"] or 0) + Fraction(bool(match["half"]), 2)
    value *= 10 ** sum(SCALES[scale.casefold()] for scale in match.captures("scale"))
    return -value if match["minus"] else value


def _decimal(written: str, decimal_comma: bool) -> Fraction:
    digits = re.sub("[ _]", "", written.translate(_SWAP_MARKS) if decimal_comma else written)
    if not _WELL_FORMED.fullmatch(digits.removeprefix("-")):
        raise ValueError(written)
    return Fraction(digits.replace(",", ""))
