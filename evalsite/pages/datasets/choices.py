"""What someone has chosen on an upload's form, which stays when the file is read in another way.

uploads.js puts each choice into the address. It goes by its column's name, since positions change with the reading.
"""

from typing import Any

from django import forms
from django.http import QueryDict

from gauges.core.jsontext import storable

PREFIX = "chosen."


def keep(field: forms.Field, key: str, guess: Any, query: QueryDict) -> Any:
    """Mark the field for uploads.js, and give what was chosen, or else the guess. An option goes by its label."""
    parameter = PREFIX + " ".join(storable(key).split())
    options: Any = getattr(field, "choices", ())
    labels = {value: " ".join(label.split()) for value, label in options}
    is_tick = isinstance(field, forms.BooleanField)
    field.widget.attrs |= {"data-keep": parameter, "data-guess": "on" * guess if is_tick else labels.get(guess, guess)}
    if parameter not in query:
        return guess
    chosen = storable(str(query[parameter]))
    if labels:
        return next((value for value in labels if labels[value] == " ".join(chosen.split())), guess)
    return bool(chosen) if is_tick else chosen


def kept_choices(query: QueryDict) -> dict[str, str]:
    return {storable(name): storable(str(query[name])) for name in query if name.startswith(PREFIX)}
