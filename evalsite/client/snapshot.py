"""A JSON copy of any value, taken before its owner can change it."""

import inspect
import math
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from datetime import date, time
from enum import Enum
from numbers import Number
from os import PathLike
from typing import Any
from uuid import UUID

DEEPEST = 50


def snapshot(value: Any, within: tuple[int, ...] = ()) -> Any:
    """What has no JSON form becomes its type's name. A repr could be slow, or show a key that the object holds."""
    if value is None or type(value) in (str, int, bool):
        return value
    if id(value) not in within and len(within) < DEEPEST:
        try:
            return _copy(value, (*within, id(value)))
        except Exception:
            pass
    return f"<{type(value).__name__}>"


def by_name(signature: inspect.Signature, args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, Any]:
    """The arguments as the keywords that would make the same call, which is how an evaluation passes an input."""
    named = signature.bind_partial(*args).arguments | kwargs
    if (first := next(iter(signature.parameters), None)) in ("self", "cls"):
        named.pop(first, None)
    return named


def _copy(value: Any, within: tuple[int, ...]) -> Any:
    match value:
        case Enum():
            return snapshot(value.value, within)
        case float():
            return float(value) if math.isfinite(value) else str(value)
        case str() | int():
            return value
        case Mapping():
            return {str(key): snapshot(item, within) for key, item in value.items()}
        case list() | tuple() | set() | frozenset():
            return [snapshot(item, within) for item in value]
        case date() | time():
            return value.isoformat()
    if is_dataclass(value):
        return {part.name: snapshot(getattr(value, part.name), within) for part in fields(value)}
    # pydantic, DSPy and NumPy. Asking the type keeps a lazy object's __getattr__ out of it.
    for method in ("model_dump", "toDict", "tolist"):
        if hasattr(type(value), method):
            return snapshot(getattr(value, method)(), within)
    if isinstance(value, Number | UUID | PathLike):
        return str(value)
    raise TypeError
