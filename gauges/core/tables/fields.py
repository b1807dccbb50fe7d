"""Finding a field by its name, and reading the ones that hold a key."""

import re
import unicodedata
from collections.abc import Collection, Iterable

from gauges.core.errors import Refused
from gauges.core.jsontext import JSON, as_text
from gauges.core.wording import quoted

MAX_KEY = 500

_UNSTORABLE = re.compile(r"[\x00\ud800-\udfff]")
_ROUNDED = re.compile(r"[0-9]([.,][0-9]+)?E\+[1-9][0-9]")


def loose(name: str) -> str:
    """A name without its case and spacing: "Task ID", taskId and task_id are alike."""
    return re.sub(r"[\s_-]+", "", unicodedata.normalize("NFKC", name).casefold())


def find_field(fields: Collection[str], names: Iterable[str]) -> str | None:
    """The field with the first of these names that any has. An exact match comes before a loose one."""
    for name in names:
        if name in fields:
            return name
        wanted = loose(name)
        for field in fields:
            if loose(field) == wanted:
                return field
    return None


def key_text(value: JSON, field: str, where: str) -> str:
    """An id, a split or a scenario as text, which is empty if there is none."""
    if isinstance(value, str):
        text = value.strip()
    elif value is None:
        return ""
    elif isinstance(value, int):
        text = as_text(value)
    elif isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        text = str(int(value))
    else:
        problem = "must be text or a whole number. Put it in quotes"
        raise Refused(f"{where}: {quoted(as_text(value))} in the field {quoted(field)} {problem}.", field=field)
    if len(text) > MAX_KEY:
        problem = f"is longer than {MAX_KEY} characters"
    elif _UNSTORABLE.search(text):
        problem = "holds a NUL or half of a surrogate pair"
    elif _ROUNDED.fullmatch(text):
        problem = "is a long number that a spreadsheet has rounded. Format the column as text and fill it again"
    else:
        return text
    raise Refused(f"{where}: {quoted(text)} in the field {quoted(field)} {problem}.", field=field)
