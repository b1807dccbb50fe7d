"""The classes in a decision: the `label` that was given, and the one that was `expected`."""

from gauges.core.decision import Status
from gauges.core.jsontext import JSON, as_text, digest, storable

LONGEST = 200


def class_name(value: JSON) -> str | None:
    """Text, a whole number or a boolean names a class. A long name ends in a digest, so that it stays its own."""
    if not isinstance(value, str | int) or not (name := storable(as_text(value))).strip():
        return None
    return name if len(name) <= LONGEST else f"{name[: LONGEST - 9]}…{digest(name.encode())[:8]}"


def classes_in(status: int, decision: dict[str, JSON] | None) -> tuple[str, str | None] | None:
    """The class that was expected, and the answer if it could be one. A program error has no answer."""
    if not decision or "label" not in decision or status not in (Status.SCORED, Status.PROGRAM_ERROR):
        return None
    expected = class_name(decision.get("expected"))
    return None if expected is None else (expected, class_name(decision["label"]))
