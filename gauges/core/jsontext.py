"""Strict JSON, and the fingerprints made from its canonical form."""

import hashlib
import json
import math
from contextlib import suppress
from datetime import datetime
from itertools import chain
from typing import Any, NoReturn, TypeAlias

JSON: TypeAlias = Any
MAX_DEPTH = 100


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not a JSON number")


def _finite(text: str) -> float:
    number = float(text)
    if not math.isfinite(number):
        raise ValueError(f"{text[:40]} is too large for a number")
    return number


_decoder = json.JSONDecoder(parse_constant=_refuse_constant, parse_float=_finite)
# Escaping to ASCII lets NUL and lone surrogates through every pipe and database unchanged.
_compact = json.JSONEncoder(separators=(",", ":"), allow_nan=False, check_circular=False)
_canonical = json.JSONEncoder(separators=(",", ":"), allow_nan=False, sort_keys=True)


def loads(text: str) -> JSON:
    """Parse one JSON value. Raises ValueError, also for NaN, Infinity and runaway nesting."""
    try:
        return _decoder.decode(text)
    except RecursionError:
        raise ValueError("the JSON is nested too deeply") from None


def is_too_deep(value: JSON, text: str) -> bool:
    """`text` is the value's JSON. Counting its brackets spares nearly every value the walk."""
    if text.count("{") + text.count("[") <= MAX_DEPTH:
        return False
    level = [value]
    for _ in range(MAX_DEPTH):
        children = chain.from_iterable([item.values() if isinstance(item, dict) else item for item in level])
        if not (level := [child for child in children if isinstance(child, (dict, list))]):
            return False
    return True


def parsed(value: JSON, *, any_depth: bool = False) -> JSON:
    """The object or list that a text spells. Any other value, and one nested too deeply to store, stays as it is.

    Metrics that compare values read `any_depth`, and their stored scores depend on that.
    """
    if isinstance(value, str) and value.lstrip().startswith(("{", "[")):
        with suppress(ValueError):
            read = loads(value.strip())
            return read if any_depth or not is_too_deep(read, value) else value
    return value


def first_of(values: dict[str, JSON], *keys: str) -> JSON:
    """The value of the first of these keys that holds more than null."""
    return next((values[key] for key in keys if values.get(key) is not None), None)


def dumps(value: JSON) -> str:
    return _compact.encode(value)


def fields_of(value: Any) -> dict[str, Any]:
    """A dataclass's fields by name. Unlike `asdict`, it copies nothing."""
    return {name: getattr(value, name) for name in value.__dataclass_fields__}


def dumps_typed(value: object) -> str:
    """Like `dumps`, for a value that may hold dataclasses and times."""
    return json.dumps(value, separators=(",", ":"), allow_nan=False, check_circular=False, default=_untyped)


def _untyped(value: object) -> JSON:
    return value.isoformat() if isinstance(value, datetime) else fields_of(value)


def canonical(value: JSON) -> str:
    return _canonical.encode(value)


def fingerprint(value: JSON) -> str:
    return digest(canonical(value).encode())


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def as_text(value: JSON) -> str:
    """A string as it is, and anything else as readable JSON."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def storable(text: str) -> str:
    """Text for a plain column. PostgreSQL refuses NUL, and no database takes a lone surrogate."""
    return text.replace("\0", "\ufffd").encode(errors="replace").decode()
