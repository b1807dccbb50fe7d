"""What a program returns or raises, as JSON."""

from __future__ import annotations

import json
from typing import Any


def encode(reply: dict[str, Any], limit: int) -> str:
    try:
        line = _encoder.encode(reply)
        if len(line) <= limit:
            return line
        error = f"The program's output is larger than {limit >> 20} MiB."
    except ValueError as fault:
        cause = "it holds NaN or an infinity" if "Out of range float" in str(fault) else fault
        error = f"What the program returned is not JSON: {cause}."
    except Exception as fault:
        error = f"What the program returned is not JSON: {fault}."
    reply.pop("value", None)
    return _encoder.encode({**reply, "error": error})


def summarize(fault: BaseException) -> str:
    return f"{type(fault).__name__}: {fault}".removesuffix(": ")[:8000]


def plain(value: Any) -> Any:
    """One step from an object towards JSON. Libraries are known by their methods, so none is imported."""
    kind = type(value)
    if hasattr(kind, "model_dump"):  # pydantic
        return value.model_dump(mode="json")
    if hasattr(kind, "__dataclass_fields__"):
        import dataclasses

        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if hasattr(kind, "keys") and hasattr(kind, "items"):  # Mappings, and DSPy's predictions.
        return dict(value.items())
    if hasattr(kind, "tolist"):  # NumPy
        return value.tolist()
    if hasattr(kind, "isoformat"):
        return value.isoformat()
    if hasattr(kind, "__members__"):  # Enum
        return value.value
    if kind.__module__.partition(".")[0] in ("uuid", "pathlib", "decimal"):
        return str(value)
    raise TypeError(f"it holds a {kind.__name__}")


_encoder = json.JSONEncoder(separators=(",", ":"), allow_nan=False, default=plain)
