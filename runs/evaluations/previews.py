"""The beginnings of stored JSON values, so that a page of rows never loads a huge one whole."""

from django.db.models import CharField
from django.db.models.functions import Substr
from pydantic_core import from_json

from gauges.core.jsontext import JSON, as_text
from gauges.database import storable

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
