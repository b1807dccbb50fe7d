"""Tells an exception that says "the server is not there for us" from a fault of one case."""

from __future__ import annotations

import re
from collections.abc import Iterator

from .values import summarize

_MODEL_LIBRARIES = ("openai", "anthropic", "litellm", "dspy")
_NO_CONNECTION = ("APIConnectionError", "LMTransportError")
_DROPPED = ("RemoteProtocolError", "RemoteDisconnected", "ReadError", "ServerDisconnectedError", "ConnectionResetError")
# The model answered, and the library could not use the answer.
_ABOUT_THE_REPLY = re.compile(r"Parse|FinishReason|Validation")
_ABOUT_THE_ACCOUNT = re.compile(r"api[ _-]?key|credentials|credit balance|decommissioned|no LM is loaded", re.I)


def find(fault: BaseException) -> dict[str, object]:
    """For the case's reply: `unavailable` is why work should pause, and `refused` a failure that other cases decide."""
    chain = list(_chain(fault, set()))
    names = [type(link).__name__ for link in chain]
    if any(isinstance(link, ConnectionRefusedError) for link in chain):
        said = "A connection that the program made was refused. Start its server, then resume."
        return {"unavailable": f"{said} {summarize(fault)}"}
    vague: dict[str, object] = {} if any(map(_is_from_model, chain)) else {"vague": True}
    if any("Timeout" in name for name in names):
        return _refused("slow", "The program's calls time out. Check its server.", fault) | vague
    if any(name in _DROPPED for name in names):
        return _refused("passing", "The program's server drops its connections. Check it, then resume.", fault) | vague
    for link in chain:
        if found := _by_status(link):
            return found
    if any(map(_ABOUT_THE_REPLY.search, names)):
        return {}
    if _ABOUT_THE_ACCOUNT.search(summarize(fault)):
        return _refused("account", "The program cannot call its model. Check its key, then resume.", fault) | vague
    if not vague:
        return _refused("input", "The program's model library fails. Check its settings, then resume.", fault)
    return {}


def _by_status(link: BaseException) -> dict[str, object]:
    # From a model library these concern every case. From another server, they may be this case's own.
    status, from_model = _status(link), _is_from_model(link)
    answered = f"The program's {'model ' * from_model}server answered {status}. Check it, the key and the model's name."
    if status == 401 or (from_model and status == 402):
        return {"unavailable": f"The program's key was not accepted ({status}). Correct it. {summarize(link)}"}
    if from_model and (status == 404 or "insufficient_quota" in str(link)):
        return {"unavailable": f"{answered} {summarize(link)}"}
    if from_model and type(link).__name__ in _NO_CONNECTION:
        return {"unavailable": f"The program cannot reach its model server. Start it, then resume. {summarize(link)}"}
    if status == 429:
        said = "The program was rate limited (429). Wait or lower its concurrency, then resume."
        return _refused("passing", said, link) | {"limited": True}
    if status < 400:
        return {}
    # DSPy goes on to advise checking the key, whatever the server said.
    if _ABOUT_THE_ACCOUNT.search(_said(link).partition("\n\n")[0]):
        return _refused("account", answered, link)
    if from_model and (status == 403 or status >= 500):
        return _refused({403: "forbidden", 503: "cut", 529: "cut"}.get(status, "passing"), answered, link)
    return _refused("input", answered, link)


def _refused(kind: str, advice: str, fault: BaseException) -> dict[str, object]:
    return {"refused": [kind, f"{advice} {_said(fault)}"]}


def _said(fault: BaseException) -> str:
    """The openai SDK leaves out of its message a body that is no object, such as Gemini's."""
    body = getattr(fault, "body", None)
    return summarize(fault) + (f" {body!s:.500}" if isinstance(body, list) else "")


def _is_from_model(link: BaseException) -> bool:
    return type(link).__module__.partition(".")[0] in _MODEL_LIBRARIES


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
