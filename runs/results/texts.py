"""Reading the beginnings of stored JSON values, and searching them."""

import numpy as np
from django.db.models import CharField, Q, QuerySet
from django.db.models.functions import Substr
from pydantic_core import from_json

from gauges.core.jsontext import JSON, as_text, dumps, storable
from gauges.core.stats.sample import Ints, Mask
from gauges.database import raw_rows

STORED_CHARACTERS, SHOWN_CHARACTERS = 12_000, 1200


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


def among(ids: Ints, query: QuerySet) -> Mask:
    """Which of the ids a query gives. It reads only the stretch of the table that they span; 0 is no row."""
    if not (stored := ids[ids > 0]).size:
        return np.zeros(len(ids), bool)
    rows = raw_rows(query.filter(id__range=(int(stored.min()), int(stored.max()))).values_list("id"))
    return np.isin(ids, np.fromiter((id for chunk in rows for (id,) in chunk), np.int64))
