"""A run as the one text that a search reads: in one case, with single spaces, and a line for each value."""

import json
from collections.abc import Iterator, Sequence
from enum import Enum
from typing import Any

from gauges.core.jsontext import JSON, as_text, storable

PLAIN = ["excerpt", "scenario", "external_id", "error", "case__key"]
ENCODED = ["output", "given", "case__input", "case__reference", "case__meta"]


class Reach(Enum):
    """How far into the text a search looks. Each part ends with its mark, which no folded text holds.

    First come the run's own values, then its output as a list shows it, and last the rest of its case.
    The last two are in capitals. Otherwise a search of values for a key's name would have to read every run.
    """

    VALUES = "\t"
    SHOWN = "\v"
    ALL = "\f"

    def spellings(self, wanted: str) -> list[str]:
        return [wanted] if self is Reach.VALUES else list(dict.fromkeys([wanted, wanted.upper()]))


def folded(text: str) -> str:
    # Lower case spells a sigma by its place in the word, which a part of the word does not know.
    return " ".join(text.lower().replace("ς", "σ").split())


def search_text(columns: Sequence[Any]) -> str:
    """From a run's stored `PLAIN` and `ENCODED` columns. Two marks end it, so a trigram starts at every character."""
    excerpt, scenario, external_id, error, case_key, *stored = columns
    output, given, input, reference, meta = (each and json.loads(each) for each in stored)
    own = [scenario, external_id, error, output, input, *(given or {}).values()]
    values = dict.fromkeys(_texts(own))
    beside = [text for text in _texts([case_key, reference, meta]) if text not in values]
    shown = folded(excerpt) if isinstance(output, dict | list) and ": " in excerpt else ""
    parts = "\n".join(values), shown.upper(), "\n".join(beside).upper()
    return storable("{}\t{}\v{}\f\f".format(*parts))


def _texts(values: list[JSON]) -> Iterator[str]:
    while values:
        if isinstance(value := values.pop(), dict):
            values += value.values()
        elif isinstance(value, list):
            values += value
        elif value is not None and value != "":
            yield folded(as_text(value))
