"""Warnings about a prompt that would be sent otherwise than its author means."""

import re
from collections.abc import Collection, Iterable

from gauges.core.config import ProgramConfig
from gauges.core.tables.fields import find_field
from gauges.core.template import fill
from gauges.core.wording import quoted
from runs.programs import prompt

MOST_SLIPS, MOST_FIELDS = 5, 6

_NAME = r"(?P<name>[^\W\d][\w-]*(?:\.[\w-]+)*)"
# What can hardly be anything but a placeholder. Braces that follow a word or a brace are LaTeX's, as in \frac{a}{b}.
_SLIPS = [
    re.compile(pattern)
    for pattern in (
        r"\{%[^{}\n]*%\}|\{\{\s*[#/][^{}\n]*\}\}",
        rf"\{{\{{\s*[.$]{_NAME}\s*\}}\}}",
        rf"(?<![\w}}{{^\\])[$#]?[{{｛](?: ?[{{｛])? *{_NAME}(?:\[[^\]\n]*\]|![rsa])? *[}}｝](?: ?[}}｝])?",
        rf"%\({_NAME}\)[sdr]",
    )
]
# What is ordinary text, unless it names a field of the input.
_SLIPS_IF_NAMED = [
    re.compile(pattern)
    for pattern in (
        rf"(?:\[\[|<<|\(\() *{_NAME} *(?:\]\]|>>|\)\))",
        rf"\{{{{1,2}} *{_NAME}(?![\w-]) *(?:\}}|$|(?=\n))",
        r"\{\{ *(?P<name>input\.[\w.-]*\w)",
        rf"\${_NAME}",
    )
]


def prompt_slips(program: ProgramConfig, paths: Iterable[str] = ()) -> list[str]:
    """`paths` are those of the cases that it may get, such as input.ticket. Only a prompt program has slips."""
    if program.kind != "prompt":
        return []
    fields = list(dict.fromkeys(path.removeprefix("input.") for path in paths if path.startswith("input.")))
    named = [path.removeprefix("input.") for path in prompt.paths(program) if path != "input"]
    found = _near_misses(f"{program.system or ''}\n{program.prompt or ''}", [*fields, *named])
    slips = [_sentence(text, name, [*fields, *named]) for text, name in list(found.items())[:MOST_SLIPS]]
    if not prompt.paths(program):
        way = "" if found else f" Name a field, as in {_placeholder(next(iter(fields), 'text'))}."
        slips.append(f"The prompt uses no input, so every case sends the model the same text.{way}")
    return slips


def _near_misses(template: str, fields: Collection[str]) -> dict[str, str]:
    """Each as it is written, with the name inside it, if it has one."""
    rest, found = fill(template, lambda _: "\0"), {}
    for pattern in (*_SLIPS, *_SLIPS_IF_NAMED):
        for match in pattern.finditer(rest):
            name = match.groupdict().get("name") or ""
            if pattern in _SLIPS or name.startswith("input.") or find_field(fields, [name]):
                found[match[0]] = name
                rest = rest.replace(match[0], "\0")
    return found


def _sentence(text: str, name: str, fields: list[str]) -> str:
    said = f"{quoted(text)} in the prompt is no placeholder, and is sent as it stands."
    if not name:
        return f"{said} A prompt has no loops or conditions."
    bare = name.removeprefix("input.")
    if field := find_field(fields, [bare]):
        return f"{said} Write {_placeholder(field)}."
    if name == "input":
        return f"{said} Write {{{{ input }}}} for the whole input."
    if fields:
        known = ", ".join(map(_placeholder, list(dict.fromkeys(fields))[:MOST_FIELDS]))
        return f"{said} The input has no field of that name, but it has {known}."
    return f"{said} If it stands for a field of the input, write {_placeholder(bare)}."


def _placeholder(field: str) -> str:
    return f"{{{{ input.{field} }}}}"
