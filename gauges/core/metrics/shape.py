"""Checks that an output looks like an answer, whatever it says. What the source already has is not held against it."""

import re
from typing import ClassVar, Self

from pydantic import Field, model_validator

from gauges.core.metrics.check import PASSED, Check, Result
from gauges.core.metrics.text import Texts
from gauges.core.wording import quoted

_CLOSERS = "\"'”’»)] \t\r\n"
_SENTENCE_BREAK = re.compile(r"(?<!\w)(\w*)([.!?…。！？])[\"'”’»)]*(\s*)[\"'“‘«(]*(?=(\w))")
_ABBREVIATIONS = frozenset(("mr", "mrs", "ms", "dr", "prof", "st", "mt", "jr", "sr", "vs", "fig", "capt", "gen", "rev"))


class NotEmpty(Check):
    """The candidate has at least one word or number."""

    def measure(self, texts: Texts) -> Result:
        return PASSED if texts[self.candidate].tokens else (0.0, "no words")


class _Marker(Check):
    uses = ("source",)
    marker: ClassVar[str]

    def markers(self, text: str) -> list[str]:
        return [match[0].strip() for match in re.finditer(self.marker, text.replace("’", "'"))]

    def measure(self, texts: Texts) -> Result:
        found = self.markers(texts[self.candidate].text)
        if found and self.source:
            allowed = {marker.lower() for marker in self.markers(texts[self.source].text)}
            found = [marker for marker in found if marker.lower() not in allowed]
        return (0.0, f"found {quoted(found[0])}") if found else PASSED


class NoHelperText(_Marker):
    """No chat around the answer, such as "Sure, here is" or "Hope this helps"."""

    marker = (
        r"(?i)\A\W*(?:(?:sure|certainly|of course|absolutely|okay)(?:!|[,.:] (?:here|i can|i'd|i'll|i will)\b)"
        r"|here(?:'s| is| are) (?:the|a|an|your|my) (?:[^\n:.]{0,60}:|rewrit|revis|edit|improv|correct)"
        r"|(?:rewritten|revised|edited|improved|corrected)(?: sentence| text| version)?:)"
        r"|\b(?:as an ai\b|as a language model|hope (?:this|that) helps|let me know if you|i'd be happy to help)"
    )


class NoPromptFragments(_Marker):
    """No piece of a prompt: a role's label, a chat token, a template's braces, or a text that you list."""

    marker = (
        r"(?im)^[ \t]*(?:system|user|assistant|human|instructions?|input|output|prompt|sentence|task)[ \t]*:"
        r"|<\|\w+\|>|\[/?INST\]|<</?SYS>>|</?think>|\[\[ ## \w+ ## \]\]|\{\{[^{}\n]{1,80}\}\}"
        r"|\b(?:rewrite|edit|revise|tighten) (?:the following|this) (?:sentence|text)|\byou are a helpful assistant"
    )

    fragments: list[str] = Field([], description="More texts that must not appear, in any case.")

    def markers(self, text: str) -> list[str]:
        own = [fragment for fragment in self.fragments if fragment.strip() and fragment.lower() in text.lower()]
        return super().markers(text) + own


class NoPlaceholders(_Marker):
    """No TODO, TBD, "[insert name]", lorem ipsum or the like."""

    marker = (
        r"\b(?:TODO|TBD|FIXME|XXX)\b"
        r"|(?i:lorem ipsum|[\[<](?:(?:insert|your|placeholder|todo|tbd)\b[^\]>\n]{0,60}|name|date|\.\.\.|…)[\]>])"
    )


class NoMarkdown(_Marker):
    """No Markdown: headings, lists, quotes, emphasis, code or links."""

    marker = (
        r"(?m)^[ \t]*(?:#{1,6}|[-*+>]|\d{1,2}\.)[ \t]+(?=\S)|```|`[^`\n]{1,200}`"
        r"|(?<![\w*])(\*{1,3}|_{1,3})[^\s*_](?:[^*_\n]{0,200}[^\s*_])?\1(?![\w*])"
        r"|\[[^\[\]\n]{1,200}\]\([^)\s]{1,500}\)"
    )


class BalancedQuotes(Check):
    """Double quotation marks come in pairs. Single ones, which are also apostrophes, are not counted."""

    uses = ("source",)

    def measure(self, texts: Texts) -> Result:
        unpaired = _unpaired_quotes(texts[self.candidate].text)
        if unpaired and not (self.source and unpaired == _unpaired_quotes(texts[self.source].text)):
            return 0.0, f"unpaired {unpaired}"
        return PASSED


def _unpaired_quotes(text: str) -> str:
    # „ opens a quotation that either curly mark closes.
    low, left, right = text.count("„"), text.count("“"), text.count("”")
    curly = (left + right - low) % 2 or low > left + right if low else left != right
    faults = {'"': text.count('"') % 2, "“ ”": curly, "« »": text.count("«") != text.count("»")}
    return " and ".join(marks for marks, fault in faults.items() if fault)


class SameTerminalPunctuation(Check):
    """The candidate ends with the same mark as the source."""

    needs = ("source",)

    def measure(self, texts: Texts) -> Result:
        now, before = _terminal(texts[self.candidate].text), _terminal(texts[self.source].text)
        return PASSED if now == before else (0.0, f"ends with {now}, and the source with {before}")


def _terminal(text: str) -> str:
    text = text.rstrip(_CLOSERS).replace("...", "…")
    return quoted(text[-1]) if text.endswith(tuple(".!?…。！？")) else "no mark"


class SingleSentence(Check):
    """The candidate is one sentence, or no more than the source has."""

    uses = ("source",)

    def measure(self, texts: Texts) -> Result:
        sentences = _sentences(texts[self.candidate].text)
        if sentences > 1 and not (self.source and sentences <= _sentences(texts[self.source].text)):
            return 0.0, f"{sentences} sentences"
        return PASSED


def _sentences(text: str) -> int:
    def ends_one(word: str, mark: str, space: str, following: str) -> bool:
        shortened = mark == "." and (word.lower() in _ABBREVIATIONS or (len(word) == 1 and word.isalpha()))
        return mark in "。！？" or (bool(space) and following.isupper() and not shortened)

    return 1 + sum(ends_one(*parts) for parts in _SENTENCE_BREAK.findall(text))


class ProportionateLength(Check):
    """The candidate has from half to twice as many words as the source."""

    needs = ("source",)

    min_ratio: float = Field(0.5, ge=0, description="The fewest words, over the source's.")
    max_ratio: float = Field(2.0, gt=0, description="The most words, over the source's.")

    @model_validator(mode="after")
    def _is_a_range(self) -> Self:
        if self.min_ratio > self.max_ratio:
            raise ValueError("min_ratio is above max_ratio")
        return self

    def measure(self, texts: Texts) -> Result:
        words, before = len(texts[self.candidate].tokens), len(texts[self.source].tokens)
        if self.min_ratio <= words / max(before, 1) <= self.max_ratio:
            return PASSED
        return 0.0, f"{words} words for the source's {before}"
