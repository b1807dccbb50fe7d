"""What a file cannot say of itself: where its rows are, which of them count, its columns' names and its encoding."""

import codecs
import io
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from gauges.core.errors import Refused
from gauges.core.wording import quoted

# Python lists these among its text encodings, but no file is saved in one.
_TRANSFORMS = ("idna", "punycode", "raw-unicode-escape", "undefined", "unicode-escape")


@dataclass(frozen=True)
class Layout:
    """`rows` is a path such as data.paragraphs.qas, and `columns` names those of a table with no header.

    `where` has the fields and values that a row needs in order to count. `moved` and `copied` are paths within a row
    that are read as fields of their own.
    """

    rows: str = ""
    columns: tuple[str, ...] = ()
    encoding: str = ""
    where: tuple[tuple[str, str], ...] = ()
    moved: tuple[str, ...] = ()
    copied: tuple[str, ...] = ()

    def naming(self, keys: Iterable[str | None], parts: Iterable[str]) -> "Layout":
        """A key, such as the id, also stays where it is. A part leaves its object, so no input keeps a reference."""
        return replace(self, copied=_paths(keys), moved=_paths(parts))


def _paths(names: Iterable[str | None]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(name for name in names if name and "." in name))


AS_SAVED = Layout()


def stated_layout(
    rows: str | None = None,
    columns: Sequence[str] | None = None,
    encoding: str | None = None,
    where: Sequence[str] = (),
) -> Layout:
    """From flags, a form or a declaration. Each of `columns` may be several names, with commas between them."""
    names = tuple(name.strip() for text in columns or () if text.strip() for name in text.split(","))
    if not all(names):
        raise Refused(f"Column {names.index('') + 1} has no name. Give each column one.", field="columns")
    if twice := [name for name, count in Counter(names).items() if count > 1]:
        raise Refused(f"Two columns are named {quoted(twice[0])}. Rename one.", field="columns")
    if encoding := (encoding or "").strip():
        _require_known(encoding)
    return Layout(
        (rows or "").strip(), names, encoding or "", tuple(_condition(text) for text in where if text.strip())
    )


def _condition(text: str) -> tuple[str, str]:
    field, equals, value = text.partition("=")
    if not (field.strip() and equals):
        raise Refused(f"{quoted(text)} is no condition. Write FIELD=VALUE, such as model=small.", field="where")
    return field.strip(), value.strip()


def _require_known(encoding: str) -> None:
    try:
        known = codecs.lookup(io.TextIOWrapper(io.BytesIO(), encoding).encoding).name not in _TRANSFORMS
    except (LookupError, ValueError):
        known = False
    if not known:
        problem = f"There is no encoding {quoted(encoding)}. Name one such as utf-8, windows-1252 or shift_jis."
        raise Refused(problem, field="encoding")
