"""A trace's session, user and metadata."""

from gauges.core.jsontext import JSON
from gauges.core.traces.attributes import Attributes, decoded, first, under
from gauges.core.traces.otlp import Span

PREFIXES = ("metadata", "traceloop.association.properties", "ai.telemetry.metadata")
# For each key of the meta: the attributes that state it, and its names among the metadata.
IDS = {
    "session": (("session.id",), ("session", "session_id", "sessionId")),
    "user": (("user.id", "enduser.id"), ("user", "user_id", "userId")),
}


def meta_of(ordered: list[Span]) -> dict[str, JSON] | None:
    """The metadata is that of the outermost span that has any, since inner ones add their library's own."""
    meta = next(filter(None, (_metadata(span.attributes) for span in ordered)), {})
    for key, (attributes, names) in IDS.items():
        id = first(setting(ordered, attribute) for attribute in attributes)
        if id is None:
            id = first(meta.pop(name, None) for name in names)
        if id is not None:
            meta[key] = id
    # Last, because pydantic-ai makes one up for a run that was given none.
    if "session" not in meta and (conversation := setting(ordered, "gen_ai.conversation.id")):
        meta["session"] = conversation
    return meta or None


def setting(ordered: list[Span], key: str) -> JSON:
    """Of the outermost span that has it, or else of the resource."""
    return first([*(span.attributes.get(key) for span in ordered), *(span.resource.get(key) for span in ordered)])


def _metadata(attributes: Attributes) -> dict[str, JSON]:
    found = dict(whole) if isinstance(whole := decoded(attributes.get("metadata")), dict) else {}
    for prefix in PREFIXES:
        found |= under(attributes, prefix)
    return found
