"""Numbers, names and text as people type and save them."""

import json
import math
import re

from gauges.core.errors import Refused
from gauges.core.wording import quoted

MAX_NAME = 100
NAME_PATTERN = r"\w[\w.-]*"

_PLAIN = re.compile(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?")
_GROUPED = re.compile(r"[-+]?[1-9][0-9]{0,2}(?P<mark>[,. '])[0-9]{3}((?P=mark)[0-9]{3})*((?!(?P=mark))[.,][0-9]+)?")
_AMBIGUOUS = re.compile(r"[-+]?[1-9][0-9]{0,2},[0-9]{3}")
_LOOKALIKES = str.maketrans("−–\u00a0\u202f’０１２３４５６７８９．", "--  '0123456789.")


def parse_number(text: str) -> float:
    """A finite number, written with a decimal point or a decimal comma."""
    typed = text.strip().translate(_LOOKALIKES)
    if _AMBIGUOUS.fullmatch(typed):
        raise Refused(f"{typed} is ambiguous. Write {typed.replace(',', '')} or {typed.replace(',', '.')}.")
    if not _PLAIN.fullmatch(typed) and (grouped := _GROUPED.fullmatch(typed)):
        typed = typed.replace(grouped["mark"], "")
    typed = typed.replace(",", ".")
    if typed.endswith("%"):
        raise Refused(f"{quoted(text)} is a percentage. Write a plain number, such as 0.9 for 90%.")
    if not _PLAIN.fullmatch(typed):
        raise Refused(f"{quoted(text)} is not a number. Write one such as 0.9 or 800.")
    if not math.isfinite(number := float(typed)):
        raise Refused(f"{quoted(text)} is too large a number.")
    return number


def decode(content: bytes, name: str) -> str:
    """A file's text, without its byte-order mark. Line ends stay as they are."""
    try:
        return content.decode(json.detect_encoding(content))
    except UnicodeDecodeError as fault:
        raise undecodable(name, fault) from None


def undecodable(name: str, fault: UnicodeError, encoding: str = "") -> Refused:
    """A code page is never guessed: the bytes of Czech "ř" are those of Danish "ø"."""
    near = ""
    if isinstance(fault, UnicodeDecodeError):
        near = ", near " + quoted(fault.object[max(0, fault.start - 20) : fault.end + 20].decode(errors="replace"))
    return Refused(f'{name} is not {encoding or "UTF-8"} text{near}. Save it as UTF-8, which in Excel is "CSV UTF-8".')


def unix_lines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")
