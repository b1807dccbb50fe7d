"""Choosing runs in words: a moment such as 24h or 2025-03-01, and a condition such as meta.region=de."""

import re
import time
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from gauges.core.errors import Refused

META, MODEL = "meta.", "model"
SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}
SPAN = re.compile(r"(\d{1,9}(?:\.\d{1,9})?) ?([smhdw])", re.ASCII)
MOMENTS = "a span back from now such as 90m, 24h or 7d, a day such as 2025-03-01, or a time such as 2025-03-01T09:30Z"


def span_seconds(text: str) -> float | None:
    """None if the text is no span."""
    return float(span[1]) * SECONDS[span[2]] if (span := SPAN.fullmatch(text.strip())) else None


def parse_moment(text: str, field: str = "since") -> float:
    """In seconds since 1970. A day is its first moment, and without a zone it is UTC."""
    if (span := span_seconds(text)) is not None:
        return max(0.0, time.time() - span)
    with suppress(ValueError):
        moment = datetime.fromisoformat(text.strip())
        if 1 < moment.year < 9999:
            return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    raise Refused(f"{text[:60]!r} is not a time. Give {MOMENTS}.", field=field)


def parse_cutoff(text: str) -> float:
    """The moment before which runs are removed. 6m, meant as months, would take all but the last six minutes."""
    if (span := SPAN.fullmatch(text.strip())) and span[2] == "m":
        raise Refused(f"{span[0]} could be minutes or months. Write it in days or hours, such as 180d.", field="before")
    return parse_moment(text, "before")


def full_path(path: str) -> str:
    """`region` is short for `meta.region`. `model` is the run's own, so a field of that name is `meta.model`."""
    return path if path == MODEL or path.startswith(META) else META + path


def parse_where(text: str) -> tuple[str, str]:
    """The full path and the value of PATH=VALUE."""
    path, equals, value = text.partition("=")
    if not equals or full_path(path.strip()) == META:
        raise Refused(f"{text[:60]!r} is not a condition. Write it like meta.region=de or model=NAME.", field="where")
    if path.rstrip().endswith(("!", "<", ">")):
        raise Refused(f"{text[:60]!r} is not a condition: only = compares, as in meta.region=de.", field="where")
    return full_path(path.strip()), value


def conditions_in(query: Iterable[tuple[str, Any]]) -> tuple[tuple[str, str], ...]:
    """Each `meta.PATH=VALUE` of a query string, and its `model=NAME`."""
    return tuple(
        (name, value) for name, value in query if (name.startswith(META) and name != META) or (name == MODEL and value)
    )
