"""Tells an exception that says "the server is not there for us" from a fault of one case."""

from __future__ import annotations

from collections.abc import Iterator

from .values import summarize

_MODEL_LIBRARIES = ("openai", "anthropic", "litellm", "dspy")
_NO_CONNECTION = ("APIConnectionError", "LMTransportError")


def find(fault: BaseException) -> str | None:
    """Why work should pause, if it should."""
    chain = list(_chain(fault, set()))
    for link in chain:
        if isinstance(link, ConnectionRefusedError):
            return f"A connection that the program made was refused. Start its server, then resume. {summarize(fault)}"
    if any("Timeout" in type(link).__name__ for link in chain):
        return None
    for link in chain:
        status = _status(link)
        # From a model library these concern every case. From another server, they may be this case's own.
        from_model = type(link).__module__.partition(".")[0] in _MODEL_LIBRARIES
        if status == 429:
            return f"The program was rate limited (429). Wait or lower its concurrency, then resume. {summarize(link)}"
        if status == 401 or (from_model and status in (402, 403)):
            return f"The program's key was not accepted ({status}). Correct it, then resume. {summarize(link)}"
        if from_model and (status == 404 or status >= 500):
            return f"The program's model server answered {status}. Check it and the model's name. {summarize(link)}"
        if from_model and type(link).__name__ in _NO_CONNECTION:
            return f"The program cannot reach its model server. Start it, then resume. {summarize(link)}"
    return None


def _chain(link: object, seen: set[int]) -> Iterator[BaseException]:
    """urllib and requests keep the cause in `reason` or `args`, and an exception group keeps a list there."""
    if isinstance(link, BaseException) and id(link) not in seen and len(seen) < 200:
        seen.add(id(link))
        yield link
        held = [*link.args, getattr(link, "reason", None), *getattr(link, "exceptions", ())]
        for cause in (link.__cause__, link.__context__, *held):
            yield from _chain(cause, seen)


def _status(link: BaseException) -> int:
    for holder in (link, getattr(link, "response", None)):
        for name in ("status_code", "status"):
            if isinstance(status := getattr(holder, name, None), int):
                return status
    return 0
