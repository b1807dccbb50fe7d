"""Asking a model for a typed object, and finding that object in its reply."""

import json
import re
from collections.abc import Mapping

from gauges.core import jsontext
from gauges.core.jsontext import JSON

_TYPES: dict[str, tuple[str, type | tuple[type, ...]]] = {
    "string": ("string", str),
    "bool": ("boolean", bool),
    "int": ("integer", int),
    "float": ("number", (int, float)),
    "list": ("array", list),
    "object": ("object", dict),
}
_OBJECT_START = re.compile(r'\{\s*"')
_PUNCTUATION = re.compile(r"""[\s\\"']+""")
_BRACE_OR_END_OF_THOUGHT = re.compile(r"[{}]|(?=</think>)")
_THINKING_TAGS = (("<think>", "</think>"), ("[THINK]", "[/THINK]"), ("<thought>", "</thought>"))
_UNQUOTED_END_OF_THOUGHT = re.compile(r"""(?<![`"'])</think>|</think>(?![`"'])""")
_MOST_FALSE_STARTS = 100
ONLY_THINKING = "The model's reply was empty but for its thinking."


def has_type(value: JSON, kind: str) -> bool:
    if kind == "any":
        return True
    return isinstance(value, _TYPES[kind][1]) and isinstance(value, bool) == (kind == "bool")


def require_fields(found: dict[str, JSON], fields: Mapping[str, str]) -> None:
    """Raises ValueError unless each field is there, with its type."""
    for name, kind in fields.items():
        if name not in found:
            raise ValueError(f'The model\'s reply has no "{name}".')
        if not has_type(found[name], kind):
            raise ValueError(f'"{name}" must be of type {kind}, but the model gave {jsontext.dumps(found[name]):.200}.')


def object_schema(properties: dict[str, JSON]) -> dict[str, JSON]:
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


def response_schema(fields: Mapping[str, str]) -> dict[str, JSON]:
    """The `json_schema` of a request. Strict mode cannot express a list or object of unstated shape."""
    properties: dict[str, JSON] = {}
    for name, kind in fields.items():
        properties[name] = {} if kind == "any" else {"type": _TYPES[kind][0]}
        if kind == "list":
            properties[name]["items"] = {}
    strict = not {"list", "object", "any"} & set(fields.values())
    return {"name": "reply", "strict": strict, "schema": object_schema(properties)}


def format_instruction(fields: Mapping[str, str]) -> str:
    """Servers enforce a schema without showing it to the model, so the prompt has to describe it too."""
    listed = (f'"{name}" ({_TYPES[kind][0] if kind in _TYPES else "any JSON"})' for name, kind in fields.items())
    return f"Reply with one JSON object and nothing else. Its keys: {', '.join(listed)}."


def split_thinking(text: str) -> tuple[str, str]:
    """The thinking that a reply starts with, and its answer."""
    for opening, closing in _THINKING_TAGS:
        if (start := text.lstrip()).startswith(opening):
            thinking, _, answer = start.removeprefix(opening).partition(closing)
            return thinking.strip(), answer.lstrip()
    # Some chat templates open the block themselves. An answer that speaks of the tag quotes it, or has the other too.
    end = _UNQUOTED_END_OF_THOUGHT.search(text)
    if end and "<think>" not in text[: end.start()] and not _is_json(text):
        return text[: end.start()].strip(), text[end.end() :].lstrip()
    return "", text


def without_thinking(text: str) -> str:
    """Raises ValueError if thinking is all there is."""
    if not (answer := split_thinking(text)[1]):
        raise ValueError(ONLY_THINKING)
    return answer


def _is_json(text: str) -> bool:
    try:
        jsontext.loads(text)
    except ValueError:
        return False
    return True


def find_object(text: str, fields: Mapping[str, str], *, judged: str = "") -> dict[str, JSON]:
    """The one object in a reply that has any of the fields, and is not copied from `judged`. Raises ValueError."""
    # A lone closing tag may stand inside one of the object's strings, so that is left to `_objects`.
    is_opened = text.lstrip().startswith(tuple(opening for opening, _ in _THINKING_TAGS))
    objects, faults = _objects(without_thinking(text) if is_opened else text)
    found = [(written, value) for written, value in objects if value.keys() & fields.keys()]
    if not found and faults:
        raise ValueError(f"The JSON object in the model's reply is malformed ({faults[-1]}): {text:.200}")
    if not found:
        raise ValueError(f"The model's reply holds no JSON object with {', '.join(fields)}: {text:.200}")
    source = _bare(judged)
    own = [value for written, value in found if not _is_quoted(written, value, source)]
    if not own:
        raise ValueError(
            "The model's reply only repeats JSON from the text that it judged, which is never taken for a verdict."
        )
    if any(candidate != own[0] for candidate in own):
        raise ValueError("The model's reply holds several different JSON objects, so its answer is unclear.")
    return own[0]


def _objects(text: str) -> tuple[list[tuple[str, dict[str, JSON]]], list[str]]:
    """The outermost objects, each as it is written and as a value, and what is wrong with those that are broken."""
    decoder = json.JSONDecoder(object_pairs_hook=_without_repeats)
    objects: list[tuple[str, dict[str, JSON]]] = []
    faults: list[str] = []
    position = 0
    while start := _OBJECT_START.search(text, position):
        if len(faults) == _MOST_FALSE_STARTS:
            return [], faults
        # Some chat templates open the <think> block themselves, so that only its end is in the reply.
        if "</think>" in text[position : start.start()]:
            objects.clear()
        try:
            position = decoder.raw_decode(text, start.start())[1]
            written = text[start.start() : position]
            objects.append((written, jsontext.loads(written)))
        except (ValueError, RecursionError) as fault:
            position = _end_of_broken(text, start.start())
            faults.append(str(getattr(fault, "msg", fault)).removesuffix(" at"))
    return ([], []) if "</think>" in text[position:] else (objects, faults)


def _end_of_broken(text: str, start: int) -> int:
    """A broken object is passed over whole, or a sound part of it would be taken for the answer."""
    depth = 0
    for mark in _BRACE_OR_END_OF_THOUGHT.finditer(text, start):
        depth += 1 if mark[0] == "{" else -1
        if not (depth and mark[0]):
            return mark.end()
    return len(text)


def _without_repeats(pairs: list[tuple[str, JSON]]) -> dict[str, JSON]:
    if len(found := dict(pairs)) < len(pairs):
        raise ValueError("a key is repeated")
    return found


def _is_quoted(written: str, candidate: dict[str, JSON], source: str) -> bool:
    """As written or field by field, since a model that quotes may respace, reorder or undo escapes."""

    def occurs(key: str, value: JSON) -> bool:
        spellings = (jsontext.dumps(value), json.dumps(value, ensure_ascii=False))
        return any(_bare(f"{key}:{spelling.removesuffix('.0')}") in source for spelling in spellings)

    return _bare(written) in source or all(occurs(key, value) for key, value in candidate.items())


def _bare(text: str) -> str:
    return _PUNCTUATION.sub("", text).lower()
