"""Reading the beginnings of stored JSON values, and searching them."""

import re

from django.db.models import CharField, Q, QuerySet
from django.db.models.functions import Substr
from pydantic_core import from_json

from gauges.core.jsontext import JSON, as_text, dumps, storable
from runs.evidence.excerpts import excerpt as excerpt
from runs.evidence.excerpts import holds_conversation as holds_conversation
from runs.evidence.excerpts import input_excerpt as input_excerpt

STORED_CHARACTERS, SHOWN_CHARACTERS = 12_000, 1200
# A quote within a stored text is escaped, so these are keys.
MAY_BE_CONVERSATION = re.compile(r'"(?:role|messages|system|tools|content|parts)":')


def start_of(column: str) -> Substr:
    return Substr(column, 1, STORED_CHARACTERS, output_field=CharField())


def preview(stored: str | None) -> JSON:
    """As much of a value as the start of its JSON holds."""
    if stored is None:
        return None
    try:
        return from_json(stored, allow_partial="trailing-strings")
    except ValueError:
        # Lone surrogates and very deep nesting are stored, but this parser refuses them.
        return stored


def previews(rows: QuerySet, column: str) -> dict[int, JSON]:
    """By id, the `preview` of a column. A conversation is whole, since its end says the most."""
    starts = dict(rows.values_list("id", start_of(column)))
    found = {id: preview(start) for id, start in starts.items()}
    cut = [id for id, start in starts.items() if len(start or "") == STORED_CHARACTERS]
    if wanted := [id for id in cut if MAY_BE_CONVERSATION.search(starts[id])]:
        for id, whole in rows.filter(id__in=wanted).values_list("id", column).iterator(10):
            if holds_conversation(whole, depth=4):
                found[id] = whole
    return found


def shown(value: JSON, length: int = SHOWN_CHARACTERS) -> JSON:
    """`readable`, but a conversation stays as it is, for a page to lay out."""
    return value if holds_conversation(value) else readable(value, length)


def readable(value: JSON, length: int = SHOWN_CHARACTERS) -> str:
    """An object as a line for each key."""
    is_object = isinstance(value, dict)
    text = "\n".join(f"{key}: {as_text(part)}" for key, part in value.items()) if is_object else as_text(value)
    return "" if value is None else storable(text if len(text) <= length else text[:length] + "…")


def holding(text: str, plain: list[str], encoded: list[str]) -> Q:
    """JSON is stored with escapes, which no database folds the case of, so the usual spellings are each tried."""
    spellings = [text] if text.isascii() else dict.fromkeys([text, text.lower(), text.capitalize(), text.upper()])
    lookups = [(f"{column}__icontains", storable(spelling)) for column in plain for spelling in spellings]
    lookups += [(f"{column}__icontains", dumps(spelling)[1:-1]) for column in encoded for spelling in spellings]
    return Q(*lookups, _connector=Q.OR)
