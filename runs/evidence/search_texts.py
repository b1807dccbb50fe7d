"""A run as the one text that a search reads: in one case, with single spaces, and a line for each value."""

import json
from collections.abc import Iterator, Sequence
from enum import Enum
from typing import Any

from gauges.core.jsontext import JSON, as_text, storable

PLAIN = ["excerpt", "scenario", "external_id", "error", "case__key"]
ENCODED = ["output", "given", "case__input", "case__reference", "case__meta"]
LONGEST_PATH = 200
Fields = list[tuple[str, JSON]]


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
    own, shown, beside = ([folded(text) for _, text in values_of(part)] for part in searched_fields(columns))
    values = dict.fromkeys(own)
    rest = "\n".join(text for text in beside if text not in values)
    return storable("{}\t{}\v{}\f\f".format("\n".join(values), "".join(shown).upper(), rest.upper()))


def searched_fields(columns: Sequence[Any]) -> tuple[Fields, Fields, Fields]:
    """Those that each `Reach` adds."""
    excerpt, scenario, external_id, error, case_key, *stored = columns
    output, given, input, reference, meta = (each and json.loads(each) for each in stored)
    own = [("output", output), ("error", error), ("input", input), *(given or {}).items()]
    return (
        [*own, ("scenario", scenario), ("id", external_id)],
        [("output", excerpt)] if isinstance(output, dict | list) and ": " in excerpt else [],
        [("case", case_key), ("reference", reference), ("meta", meta)],
    )


def values_of(fields: Fields) -> Iterator[tuple[str, str]]:
    """In order, each with the start of its keys' path. Values may be nested too deeply for recursion."""
    waiting = fields[::-1]
    while waiting:
        path, value = waiting.pop()
        if isinstance(value, dict):
            waiting += [(f"{path}.{key}"[:LONGEST_PATH], each) for key, each in reversed(value.items())]
        elif isinstance(value, list):
            waiting += [(path, each) for each in reversed(value)]
        elif value is not None and value != "":
            yield path, as_text(value)
