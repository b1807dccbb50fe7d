"""Checks that look for a known text or pattern."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from itertools import islice
from typing import Any

from pydantic import Field, field_validator

from gauges.core.jsontext import JSON, loads
from gauges.core.metrics.check import PASSED, Check, Result, Unscorable
from gauges.core.metrics.comparing import Comparing
from gauges.core.metrics.text import Text, Texts, is_blank, spelled
from gauges.core.metrics.words import caseless, comparable, composed, stands_in
from gauges.core.wording import quoted

REGEX_TIMEOUT = 1.0
MOST_EMBEDDED_VALUES = 200


def compile_pattern(pattern: str, *, ignore_case: bool = False) -> Any:
    import regex

    try:
        return regex.compile(pattern, regex.IGNORECASE if ignore_case else 0)
    except (regex.error, RecursionError) as fault:
        raise ValueError(f"{quoted(pattern)} is not a regular expression: {fault}") from None


def search(pattern: Any, text: str, *, whole: bool = False) -> Any:
    try:
        return (pattern.fullmatch if whole else pattern.search)(text, timeout=REGEX_TIMEOUT)
    except TimeoutError:
        raise Unscorable(f"the pattern {quoted(pattern.pattern)} ran for more than {REGEX_TIMEOUT:g} s") from None


class _Expecting(Comparing):
    value: str | list[str] | None = Field(None, description="A fixed text to expect, in place of the reference.")
    ignore_case: bool = Field(False, description="Upper and lower case are the same.")

    @field_validator("value")
    @classmethod
    def _is_filled(cls, value: str | list[str] | None) -> str | list[str] | None:
        if value is not None and all(map(is_blank, value if isinstance(value, list) else [value])):
            raise ValueError("a blank value would say nothing about the output")
        return value

    def required_roles(self) -> tuple[str, ...]:
        return ("candidate", "reference") if self.value is None else ("candidate",)

    def right(self, texts: Texts) -> Text:
        return super().right(texts) if self.value is None else Text(self.value, texts.edition)

    def fold(self, text: str) -> str:
        text = composed(text).replace("\r\n", "\n")
        return text.casefold() if self.ignore_case else text

    def folded(self, text: Text) -> str:
        """As it is compared. From edition 2 on, equal JSON values give one text."""
        if text.edition == 1:
            return self.fold(text.text.strip())
        return self.folded_value(text.data).strip()

    def folded_value(self, value: JSON) -> str:
        return spelled(value, lambda text: caseless(self.fold(text)) if self.ignore_case else self.fold(text))


class ExactMatch(_Expecting):
    """The candidate equals the reference, but for white space around them."""

    ignore_full_stop: bool = Field(False, description="A closing full stop does not count.")

    def folded(self, text: Text) -> str:
        return without_full_stop(super().folded(text)) if self.ignore_full_stop else super().folded(text)

    def best(self, candidate: Text, accepted: list[Text], texts: Texts) -> Result:
        if self.matched(candidate, accepted):
            return PASSED
        return 0.0, f"expected {' or '.join(quoted(each.text) for each in accepted)}, got {quoted(candidate.text)}"

    def matched(self, candidate: Text, accepted: list[Text]) -> Text | None:
        folded = self.folded(candidate)
        return next((each for each in accepted if self.folded(each) == folded or _same_number(candidate, each)), None)


def without_full_stop(text: str) -> str:
    return text.removesuffix(".").removesuffix("。").rstrip() or text


def _same_number(first: Text, second: Text) -> bool:
    """A number equals a text that spells it in JSON. Two texts, such as "1.10" and "1.1", stay texts."""
    number, text = (first, second) if isinstance(second.value, str) else (second, first)
    if first.edition > 1 and type(number.value) in (int, float) and isinstance(text.value, str):
        with suppress(ValueError):
            value = loads(text.text.strip())
            return type(value) in (int, float) and value == number.value
    return False


class Label(ExactMatch):
    """The candidate is the reference's class. Scores as exact_match, and adds macro-F1 and a confusion matrix."""

    def classes(self, texts: Texts) -> dict[str, str]:
        """What was answered and what was expected, as they are compared."""
        candidate, accepted = self.answer(texts), self.accepted(texts)
        # A case's class is its first accepted label, or else the classes would depend on the program.
        if candidate and self.matched(candidate, accepted):
            return dict.fromkeys(("label", "expected"), self.folded(accepted[0]))
        return {"label": self.folded(candidate) if candidate else "", "expected": self.folded(accepted[0])}


class Contains(_Expecting):
    """The reference is somewhere in the candidate."""

    def accepted(self, texts: Texts) -> list[Text]:
        entries = self.entries(self.right(texts))
        return [self.unmarked(entry) for entry in entries] if self.after else entries

    def right_answer(self, texts: Texts) -> JSON:
        accepted = self.accepted(texts)
        return accepted[0].value if self.any_of or len(accepted) == 1 else self.right(texts).value

    def best(self, candidate: Text, accepted: list[Text], texts: Texts) -> Result:
        missing = [quoted(entry.text) for entry in accepted if not self._holds(candidate, entry)]
        if not missing or (self.any_of and len(missing) < len(accepted)):
            return PASSED
        return 0.0, f"missing {', '.join(missing)}"

    def _holds(self, candidate: Text, entry: Text) -> bool:
        wanted, folded = self.folded(entry), self.folded(candidate)
        if candidate.edition == 1:
            return wanted in folded
        if isinstance(entry.data, dict | list):
            return any(self.folded_value(value) == wanted for value in _values_in(candidate.text))
        wanted, as_written = comparable(wanted), self.folded_value(candidate.text)
        readings = {folded, as_written, self.folded_value(candidate.prose)}
        return any(stands_in(wanted, comparable(text), whole_words=False) for text in readings)


def _values_in(text: str) -> Iterator[JSON]:
    """The JSON objects and lists in a text, inner ones too."""
    for opening in islice(re.finditer(r"[\[{]", text), MOST_EMBEDDED_VALUES):
        with suppress(ValueError, RecursionError):
            yield json.JSONDecoder().raw_decode(text, opening.start())[0]


class Regex(Check):
    """A regular expression matches the candidate."""

    pattern: str = Field(min_length=1, description="The regular expression.")
    ignore_case: bool = Field(False, description="Upper and lower case are the same.")
    whole: bool = Field(False, description="It must match the whole candidate.")
    absent: bool = Field(False, description="Pass when it does not match.")

    @field_validator("pattern")
    @classmethod
    def _compiles(cls, pattern: str) -> str:
        compile_pattern(pattern)
        return pattern

    @cached_property
    def compiled(self) -> Any:
        return compile_pattern(self.pattern, ignore_case=self.ignore_case)

    @cached_property
    def compiled_composed(self) -> Any:
        with suppress(ValueError):
            return compile_pattern(composed(self.pattern), ignore_case=self.ignore_case)
        return self.compiled

    def measure(self, texts: Texts) -> Result:
        text = texts[self.candidate].text
        pattern, text = (self.compiled, text) if texts.edition == 1 else (self.compiled_composed, composed(text))
        match = search(pattern, text, whole=self.whole)
        if self.absent:
            return (0.0, f"found {quoted(match[0])}") if match else PASSED
        return PASSED if match else (0.0, f"nothing matches {quoted(self.pattern)}")
