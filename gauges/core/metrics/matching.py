"""Checks that look for a known text or pattern."""

import unicodedata
from functools import cached_property
from typing import Any

from pydantic import Field, field_validator

from gauges.core.jsontext import JSON
from gauges.core.metrics.check import PASSED, Check, Result, Unscorable
from gauges.core.metrics.text import Texts, is_blank, text_of
from gauges.core.wording import quoted

REGEX_TIMEOUT = 1.0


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


class _Expecting(Check):
    value: str | list[str] | None = Field(None, description="A fixed text to expect, in place of the reference.")
    ignore_case: bool = Field(False, description="Upper and lower case are the same.")
    any_of: bool = Field(False, description="A list holds alternatives, of which one is enough.")

    @field_validator("value")
    @classmethod
    def _is_filled(cls, value: str | list[str] | None) -> str | list[str] | None:
        if value is not None and all(map(is_blank, value if isinstance(value, list) else [value])):
            raise ValueError("a blank value would say nothing about the output")
        return value

    def required_roles(self) -> tuple[str, ...]:
        return ("candidate", "reference") if self.value is None else ("candidate",)

    def expected(self, texts: Texts, *, split_list: bool) -> list[str]:
        value: JSON = self.filled_reference(texts).value if self.value is None else self.value
        if not (split_list and isinstance(value, list)):
            return [text_of(value)]
        if not (entries := [text_of(entry) for entry in value if not is_blank(entry)]):
            raise Unscorable(f"{self.reference} is blank")
        return entries

    def fold(self, text: str) -> str:
        text = unicodedata.normalize("NFC", text.strip()).replace("\r\n", "\n")
        return text.casefold() if self.ignore_case else text


class ExactMatch(_Expecting):
    """The candidate equals the reference, but for white space around them."""

    def measure(self, texts: Texts) -> Result:
        expected, candidate = self.expected(texts, split_list=self.any_of), texts[self.candidate].text
        if self.fold(candidate) in map(self.fold, expected):
            return PASSED
        return 0.0, f"expected {' or '.join(map(quoted, expected))}, got {quoted(candidate)}"


class Label(ExactMatch):
    """The candidate is the reference's class. Scores as exact_match, and adds macro-F1 and a confusion matrix."""

    def classes(self, texts: Texts) -> dict[str, str]:
        """What was answered and what was expected, as they are compared."""
        accepted = [self.fold(entry) for entry in self.expected(texts, split_list=self.any_of)]
        label = self.fold(texts[self.candidate].text)
        return {"label": label, "expected": label if label in accepted else accepted[0]}


class Contains(_Expecting):
    """The reference, or each entry of a list, is somewhere in the candidate."""

    def measure(self, texts: Texts) -> Result:
        expected, candidate = self.expected(texts, split_list=True), self.fold(texts[self.candidate].text)
        missing = [quoted(entry) for entry in expected if self.fold(entry) not in candidate]
        if not missing or (self.any_of and len(missing) < len(expected)):
            return PASSED
        return 0.0, f"missing {', '.join(missing)}"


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

    def measure(self, texts: Texts) -> Result:
        match = search(self.compiled, texts[self.candidate].text, whole=self.whole)
        if self.absent:
            return (0.0, f"found {quoted(match[0])}") if match else PASSED
        return PASSED if match else (0.0, f"nothing matches {quoted(self.pattern)}")
