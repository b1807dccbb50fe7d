"""Where the email addresses, card numbers and phone numbers of a text are. Each search takes linear time."""

import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import TypeAlias

Place: TypeAlias = tuple[int, int]

# Scripts that put spaces between words. In Chinese, say, an address would take its whole sentence with it.
_LETTER = r"A-Za-z\u00c0-\u00d6\u00d8-\u00f6\u00f8-\u024f\u0300-\u052f"
_ESCAPED = r"\\u0[0-4][0-9a-fA-F]{2}"
_AT = re.compile(r"@|%40|\\u0040|\uff20")
_LOCAL = re.compile(rf"(?:\\[nrt])?((?:[{_LETTER}0-9_]|{_ESCAPED})(?:[{_LETTER}0-9_.%+'-]|{_ESCAPED})*)\Z")
_DOMAIN = re.compile(rf"(?!\dx\.)(?:(?:[{_LETTER}0-9-]|{_ESCAPED}){{1,63}}\.){{1,8}}[{_LETTER}]{{2,24}}")
LONGEST_LOCAL = 100

_GAP = r"[ .\-\u00a0\u202f\u2010-\u2013]"
# Every card and phone number lies within such a stretch, and most texts have none.
_STRETCH = re.compile(r"[0-9](?:[ ()/.\-\u00a0\u202f\u2010-\u2013]{0,3}[0-9]){6,}")
# Not within a word or a decimal. In a log, a line break may be spelled \n, and in a URL a space %20.
_START = r"(?:(?<![A-Za-z0-9])(?<![0-9]\.)|(?<=\\[nrt])|(?<=%20))"
_END = r"(?![A-Za-z0-9]|\.(?!0\b)[0-9])"

_CARD = re.compile(
    rf"(?=[2-6]){_START}(?:\d{{13,19}}|\d{{4}}({_GAP})(?:\d{{4}}\1\d{{4}}\1(?:\d{{4}}|\d)|\d{{6}}\1\d{{4,5}})){_END}",
    re.ASCII,
)
_CARD_TAIL = re.compile(rf"{_GAP}\d{{3}}{_END}", re.ASCII)
# Visa; Mastercard; Mir; American Express; Diners Club; JCB; Maestro; Discover, UnionPay and RuPay.
_ISSUED = re.compile(
    r"4(\d{12}|\d{15}|\d{18})|(5[1-5]\d\d|222[1-9]|22[3-9]\d|2[3-6]\d\d|27[01]\d|2720)\d{12}|220[0-4]\d{12}"
    r"|3[47]\d{13}|3(0[0-5]|[689]\d)\d{11}|35(2[89]|[3-8]\d)\d{12}|5(0|[6-8])\d{14}|6\d{15}(\d{3})?"
)

_GROUPS = rf"(?:{_GAP}?\(\d{{1,5}}\){_GAP}?\d{{1,12}}|(?:{_GAP}| ?/ ?)\d{{1,12}}){{0,6}}"
_ABROAD = re.compile(rf"(?=[+(%0]){_START}(?:\(\+\d{{1,3}}\)|(?:\+ ?|%2B|00)[1-9]\d{{0,14}}){_GROUPS}", re.ASCII)
_DECIMAL = re.compile(r"\+ ?\d+\.\d++(?!\.\d)")
_NOT_A_PART = r"(?<![A-Za-z0-9][-/])"
_AMERICAN = re.compile(
    rf"(?=[(1-9]){_START}{_NOT_A_PART}(?:1{_GAP})?(?:\([2-9]\d\d\){_GAP}?\d{{3}}{_GAP}?|[2-9]\d\d({_GAP})\d{{3}}\1)"
    rf"\d{{4}}{_END}(?!-\d)",
    re.ASCII,
)
_WITH_TRUNK = re.compile(
    rf"(?=[(0]){_START}{_NOT_A_PART}(?<![0-9][ :,])(?:\(0[1-9]\d{{0,3}}\) ?|0[1-9]\d{{0,3}}(?:{_GAP}| ?/ ?))"
    rf"\d{{2,8}}(?:{_GAP}\d{{2,4}}){{0,3}}{_END}(?![:-]\d| \d\d \d)",
    re.ASCII,
)
_ANY_PHONE = re.compile(rf"\+?\(?\d{{1,15}}\)?{_GROUPS}{_END}", re.ASCII)
_DATE = re.compile(r"(\d\d?([-./ ])\d\d?\2(19|20)\d\d|(19|20)\d\d([-./])\d\d?\5\d\d?|\d\d([-./])\d\d\6\d\d(?= |$))\b")
_NAMES = r"(?:(?:tele|cell)?phones?|telefon|tel|mobile|fax|msisdn|whatsapp)(?:[ _-]?(?:numbers?|num|no|nr))?"
_PHONE_KEY = re.compile(rf"(?:(?<![A-Za-z])|(?<=[a-z])(?=[A-Z]))(?i:{_NAMES})\Z")
_CUE = re.compile(
    rf"(?<![a-z])(?:{_NAMES}|my number|(?:call|text|reach) (?:me|us)(?: back)?)"
    r"(?: (?:is|at|on))?[\s\\\"':=.#]{0,6}\Z",
    re.IGNORECASE,
)
FEWEST_DIGITS, MOST_DIGITS = 7, 15


def emails(text: str) -> Iterator[Place]:
    if "@" in text or "%40" in text or "\\u0040" in text or "\uff20" in text:
        done = 0
        for at in _AT.finditer(text):
            if domain := _DOMAIN.match(text, at.end()):
                start = max(done, at.start() - LONGEST_LOCAL, text.rfind(" ", done, at.start()))
                if local := _LOCAL.search(text, start, at.start()):
                    yield local.start(1), domain.end()
            done = at.end()


def cards(text: str) -> Iterator[Place]:
    """An issuer's prefix and length, and Luhn's check. A number just before a card must not hide it."""
    for start, end in _stretches(text):
        while found := _CARD.search(text, start, end):
            start = found.start() + 1
            if (tail := _CARD_TAIL.match(text, found.end())) and _is_card(found[0] + tail[0]):
                yield found.start(), tail.end()
            elif _is_card(found[0]):
                yield found.span()


def phones(text: str) -> Iterator[Place]:
    """Bare digits could be anything, so they count only after a word such as "phone"."""
    for start, end in _stretches(text):
        at = start
        while found := _ABROAD.search(text, at, end):
            length = _international_length(found[0])
            at = found.start() + (length or 1)
            if length:
                yield found.start(), at
        yield from (found.span() for found in _AMERICAN.finditer(text, start, end))
        for found in _WITH_TRUNK.finditer(text, start, end):
            if 10 <= len(_digits(found[0])) <= 12 and not _DATE.match(found[0]):
                yield found.span()
        for found in _ANY_PHONE.finditer(text, start, end):
            if _could_be_phone(found[0]) and _CUE.search(text, max(0, found.start() - 40), found.start()):
                yield found.span()


def is_named_phone(key: str, text: str) -> bool:
    """Whether this is the whole value of a field such as `phone` or `mobileNumber`."""
    return bool(_ANY_PHONE.fullmatch(text) and _could_be_phone(text) and _PHONE_KEY.search(key[-40:]))


FINDERS: dict[str, Callable[[str], Iterator[Place]]] = {"email": emails, "card": cards, "phone": phones}


def _stretches(text: str) -> list[Place]:
    """With room for a prefix such as "(+", and for a look at what follows."""
    return [(max(0, found.start() - 4), found.end() + 3) for found in _STRETCH.finditer(text)]


def _digits(text: str) -> str:
    return re.sub(r"[^0-9]", "", text)


def _is_card(text: str) -> bool:
    if not _ISSUED.fullmatch(digits := _digits(text)):
        return False
    doubled = (sum(divmod(2 * int(digit), 10)) for digit in digits[-2::-2])
    return (sum(map(int, digits[::-2])) + sum(doubled)) % 10 == 0


def _could_be_phone(text: str) -> bool:
    return FEWEST_DIGITS <= len(_digits(text)) <= MOST_DIGITS and not _DATE.match(text) and text.count(".") != 1


def _international_length(text: str) -> int:
    """Of the longest start that is a number in use, or else has the length of one in its country. 0 if none has."""
    if _DECIMAL.match(text):
        return 0
    possible = 0
    for group in reversed(list(re.finditer(r"[0-9]+", text))):
        written = text[: group.end()]
        digits = _digits(written.removeprefix("%2B").replace("(0)", "")).removeprefix("00")
        if not FEWEST_DIGITS < len(digits) <= MOST_DIGITS or written.isdigit():
            continue
        is_valid, is_possible = _dialled(digits)
        if is_valid:
            return group.end()
        if is_possible and not written.startswith("00"):
            possible = possible or group.end()
    return possible


@lru_cache(maxsize=1024)
def _dialled(digits: str) -> tuple[bool, bool]:
    import phonenumbers

    try:
        number = phonenumbers.parse(f"+{digits}")
    except phonenumbers.NumberParseException:
        return False, False
    is_possible = phonenumbers.is_possible_number_with_reason(number) == phonenumbers.ValidationResult.IS_POSSIBLE
    return is_possible and phonenumbers.is_valid_number(number), is_possible
