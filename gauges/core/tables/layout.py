"""What a file cannot say of itself: where its rows are, what its columns are called, and its encoding."""

import codecs
import io
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from gauges.core.errors import Refused
from gauges.core.wording import quoted

# Python lists these among its text encodings, but no file is saved in one.
_TRANSFORMS = ("idna", "punycode", "raw-unicode-escape", "undefined", "unicode-escape")


@dataclass(frozen=True)
class Layout:
    """`rows` is a path such as data.paragraphs.qas, and `columns` names those of a table with no header."""

    rows: str = ""
    columns: tuple[str, ...] = ()
    encoding: str = ""


AS_SAVED = Layout()


def stated_layout(rows: str | None = None, columns: Sequence[str] | None = None, encoding: str | None = None) -> Layout:
    """From flags, a form or a declaration. Each of `columns` may be several names, with commas between them."""
    names = tuple(name.strip() for text in columns or () if text.strip() for name in text.split(","))
    if not all(names):
        raise Refused(f"Column {names.index('') + 1} has no name. Give each column one.", field="columns")
    if twice := [name for name, count in Counter(names).items() if count > 1]:
        raise Refused(f"Two columns are named {quoted(twice[0])}. Rename one.", field="columns")
    if encoding := (encoding or "").strip():
        _require_known(encoding)
    return Layout((rows or "").strip(), names, encoding or "")


def _require_known(encoding: str) -> None:
    try:
        known = codecs.lookup(io.TextIOWrapper(io.BytesIO(), encoding).encoding).name not in _TRANSFORMS
    except (LookupError, ValueError):
        known = False
    if not known:
        problem = f"There is no encoding {quoted(encoding)}. Name one such as utf-8, windows-1252 or shift_jis."
        raise Refused(problem, field="encoding")
