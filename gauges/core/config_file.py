"""Reading evalsite.toml, and writing parts of it."""

import json
import os
import re
import tomllib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar, get_args, get_origin

from pydantic import BaseModel, ValidationError

from gauges.core.config import Config
from gauges.core.errors import Refused
from gauges.core.providers.vendors import VENDORS
from gauges.core.typed import MAX_NAME, NAME_PATTERN, decode, unix_lines
from gauges.core.wording import quoted, suggestion

FILE_NAME = "evalsite.toml"
MAX_BYTES = 10 * 2**20
ALLOW_VARIABLES = ("EVALSITE_EXEC_ALLOW", "WHIPPLESCRIPT_EXEC_ALLOW")

T = TypeVar("T", bound=BaseModel)

_HINTS = (
    (r"=\s*<USD>", "Replace each <USD> with the price of a million tokens, such as 2.5."),
    (r"[“”„‘’]", 'Replace the curly quotes with straight ones (").'),
    (r"=\s*-?\d+,\d", "Write numbers with a decimal point and no other marks, such as 0.9 or 1200."),
    ("[\u00a0\u202f\u200b]", "The line holds a no-break or invisible space. Type it again."),
    (r"^\s*```", "Remove the code fence."),
    (r"=\s*(True|False|TRUE|FALSE)\b", "Write true and false in lower case."),
    (r'"[^"]*\\[^"\\nt]', "Double each backslash, or put the text in single quotes."),
    (r"=\s*(?!true|false)[A-Za-z./]", "Put text in double quotes."),
)


def load_config(workspace: Path) -> Config:
    return read_config(config_text(workspace))


def read_config(text: str) -> Config:
    config = validate(Config, _parse(text), FILE_NAME)
    try:
        for section in ("dataset", "provider", "program", "judge", "metric"):
            for name in getattr(config, f"{section}s"):
                check_name(name, section)
        for versions in config.metrics.values():
            for version in versions:
                check_name(version, "metric version")
    except Refused as refusal:
        raise Refused(f"{FILE_NAME}: {refusal}") from None
    granted = [entry.strip() for variable in ALLOW_VARIABLES for entry in os.environ.get(variable, "").split(":")]
    return config.model_copy(update={"exec_allow": [*config.exec_allow, *filter(None, granted)]})


def config_text(workspace: Path) -> str:
    """Empty if there is no evalsite.toml."""
    path = workspace / FILE_NAME
    try:
        if path.stat().st_size > MAX_BYTES:
            raise Refused(f"{FILE_NAME} is larger than the limit of {MAX_BYTES >> 20} MiB.")
        return unix_lines(decode(path.read_bytes(), FILE_NAME))
    except FileNotFoundError:
        return ""
    except OSError as fault:
        raise Refused(f"{FILE_NAME} cannot be read: {fault.strerror}.") from None


def _parse(text: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except RecursionError:
        raise Refused(f"{FILE_NAME} is nested too deeply.") from None
    except ValueError as fault:
        place = re.search(r"at line (\d+)", str(fault))
        line = text.split("\n")[int(place[1]) - 1][:1000] if place else ""
        hint = next((hint for pattern, hint in _HINTS if re.search(pattern, line)), "")
        raise Refused(f"{FILE_NAME}: {fault}. {hint}".strip()) from None


def validate(model: type[T], data: object, where: str) -> T:
    """Build a model from someone's data. The refusal names each field at fault, and its `field` is the first."""
    try:
        return model.model_validate(data)
    except ValidationError as invalid:
        # A misspelt key also shows up as a missing one, so it goes first.
        errors = sorted(invalid.errors(), key=lambda error: error["type"] != "extra_forbidden")
    sentences = " ".join(_explain(model, error) for error in errors[:5])
    raise Refused(f"{where}: {sentences}", field=_dotted(errors[0]["loc"]) or None)


def _explain(model: type[BaseModel], error: Mapping[str, Any]) -> str:
    place = _dotted(error["loc"])
    if error["type"] == "extra_forbidden":
        if model is Config and error["loc"][-1] in Config.model_fields:
            return f"unknown key {place}. Move {error['loc'][-1]} above the first [table], as it belongs to none."
        known = keys_at(model, error["loc"][:-1])
        advice = suggestion(str(error["loc"][-1]), known) or (f" The keys are {', '.join(known)}." if known else "")
        return f"unknown key {place}.{advice}"
    if error["type"] == "missing":
        if model is Config and error["loc"][-1] == "base_url":
            return f"{place} is missing. Only these providers need none: {', '.join(VENDORS)}."
        return f"{place} is missing."
    if error["type"] in ("model_type", "dict_type"):
        message = "should be a table of keys and values"
    else:
        message = error["msg"].removeprefix("Value error, ").removeprefix("Input ").rstrip(".")
    if error["type"] != "value_error" and isinstance(error["input"], str | int | float):
        given = error["input"]
        message += f", but it is {quoted(given) if isinstance(given, str) else given}"
    return f"{place}: {message}." if place else f"{message}."


def _dotted(location: Sequence[str | int]) -> str:
    return ".".join(str(step) if re.fullmatch(r"[\w-]{1,100}", str(step)) else quoted(str(step)) for step in location)


def keys_at(annotation: Any, location: Sequence[str | int]) -> list[str]:
    """The keys that a type allows at a place inside it."""
    if get_origin(annotation) in (dict, list, tuple):
        return keys_at(get_args(annotation)[get_origin(annotation) is dict], location[1:])
    if members := get_args(annotation):
        return [key for member in members for key in keys_at(member, location)]
    fields = {field.alias or key: field for key, field in getattr(annotation, "model_fields", {}).items()}
    if not location:
        return list(fields)
    return keys_at(fields[location[0]].annotation, location[1:]) if location[0] in fields else []


def check_name(name: str, what: str, field: str = "name") -> str:
    """Returns the name if it can stand in a URL's path and in the gauge language. `what` is such as "dataset"."""
    if not name:
        raise Refused(f"The {what} needs a name.", field=field)
    if len(name) > MAX_NAME:
        raise Refused(f"The {what} name {quoted(name)} is longer than {MAX_NAME} characters.", field=field)
    if not re.fullmatch(NAME_PATTERN, name):
        example = re.sub(r"[^\w.-]+", "_", name).strip("_.-") or "first_try"
        raise Refused(
            f"The {what} name {quoted(name)} may hold only letters, digits, _, - and dots, "
            f"and cannot start with - or a dot. Try {example}.",
            field=field,
        )
    return name


def to_toml(table: Sequence[str], values: dict[str, Any]) -> str:
    """One table of evalsite.toml, such as ("programs", "qwen"). TOML has no null, so None is left out."""
    import tomli_w

    document = _without_none(values)
    for key in reversed(table):
        document = {key: document}
    # A multi-line string would lose its carriage returns.
    return tomli_w.dumps(document, multiline_strings="\\r" not in repr(document))


def program_toml(name: str, declaration: dict[str, Any]) -> str:
    """Tools are written as JSON, which keeps a schema's nulls, in a literal string, which needs no escapes."""
    table = ("programs", name)
    if not isinstance(tools := declaration.get("tools"), list):
        return to_toml(table, declaration)
    text = json.dumps(tools, ensure_ascii=False, indent=2).replace("\x7f", r"\u007f").replace("''", r"'\u0027")
    tables = {key: value for key, value in declaration.items() if isinstance(value, dict)}
    plain = {key: value for key, value in declaration.items() if key not in (*tables, "tools")}
    return f"{to_toml(table, plain)}tools = '''\n{text}'''\n" + (f"\n{to_toml(table, tables)}" if tables else "")


def _without_none(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_none(item) for key, item in value.items() if item is not None}
    if isinstance(value, list | tuple):
        return [_without_none(item) for item in value if item is not None]
    return value
