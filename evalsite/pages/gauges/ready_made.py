"""The prompts that the gauge form starts with. A gauge keeps its own copy, so a change here alters none."""

import re
from collections.abc import Iterable, Sequence
from string import Template

from gauges.core.errors import Refused
from gauges.core.gauge import Criterion
from gauges.core.typed import NAME_PATTERN
from gauges.core.wording import quoted
from runs.results.paths import Paths

CORRECT = """Decide whether the answer to this question is correct, going by the reference and not by what you know.

Question: {{ $question }}
Reference: {{ $reference }}
Answer: {{ $answer }}

- It is correct if it says what the reference says. Wording, language, length and format do not matter.
- If the reference lists alternatives, one of them is enough. If it has several parts, all are needed.
- More detail does no harm, unless it contradicts the reference.
- It is not correct if it declines, or offers several answers without choosing one."""
# As a rubric, the model gives one verdict. Asked for ok and a score, a small one may give two that disagree.
IS_CORRECT = Criterion("correct", "The answer is correct, by the rules above.")

CLAIMS = """Check whether this answer keeps to the passages that it was given.

Question: {{ $question }}
Passages: {{ $passages }}
Answer: {{ $answer }}

List every claim of fact that the answer makes, each once, as a short sentence that is clear by itself. \
Read a bare name or number as the claim that it answers the question. \
Greetings, questions and saying "I don't know" are no claims.

For each claim, give as the reason the words of the passages that bear on it, or say that there are none. \
It is supported only if the passages state it or it plainly follows from them. \
A claim that is true, but not in the passages, is not supported."""

RUBRIC = """Judge this answer by each of the criteria below.

Question: {{ $question }}
Answer: {{ $answer }}

Take each criterion by itself, so that a fault under one does not count under another. \
Point to what in the answer decides it. A criterion that is only partly met is not met. \
Length and a confident tone earn nothing unless a criterion asks for them."""

TEMPLATES = {"correct_template": CORRECT, "claims_template": CLAIMS, "rubric_template": RUBRIC}
PASSAGES = ("passages", "contexts", "context", "documents", "docs", "chunks", "sources", "retrieved")


def first_templates(paths: Paths) -> dict[str, str]:
    """By form field, with the likeliest of these paths in them."""
    inputs = [path for path in paths.case if path.startswith("input")]
    chosen = {
        "question": _named(inputs, ("question", "query", "prompt")) or "input",
        "answer": _named(paths.output, ("answer", "reply", "response", "text")) or "output",
        "reference": _named(paths.references, ("answer", "answers", "expected", "gold"))
        or (paths.references[0] if len(paths.references) == 1 else "reference"),
        "passages": _named(paths.output, PASSAGES) or _named(inputs, PASSAGES) or "output.passages",
    }
    return {field: Template(text).substitute(chosen) for field, text in TEMPLATES.items()}


def _named(paths: Sequence[str], names: Iterable[str]) -> str | None:
    return next((path for name in names for path in paths if path.rpartition(".")[2].lower() == name), None)


def read_criteria(typed: str) -> tuple[Criterion, ...]:
    """A line that is indented goes on with the criterion above it."""
    criteria = []
    for line in filter(str.strip, re.split(r"\n(?![ \t])", typed.strip())):
        name, _, text = map(str.strip, line.partition(":"))
        if not (re.fullmatch(NAME_PATTERN, name := name.removeprefix("- ").replace(" ", "_")) and text):
            raise Refused(f"Write {quoted(line)} as a short name, a colon and what must be true.")
        criteria.append(Criterion(name, re.sub(r"\n[ \t]{1,2}", "\n", text)))
    return tuple(criteria)


def criteria_text(criteria: Iterable[Criterion]) -> str:
    return "\n".join(f"{each.name}: {each.text}".replace("\n", "\n  ") for each in criteria)
