"""What the checks that set a candidate beside a right answer share: a marker, and a list of accepted answers."""

import re
from functools import cached_property
from typing import ClassVar

from pydantic import Field

from gauges.core.jsontext import JSON, parsed
from gauges.core.metrics.check import Check, Result, Unscorable
from gauges.core.metrics.text import Text, Texts, is_blank
from gauges.core.metrics.words import composed
from gauges.core.record import MissingPath
from gauges.core.wording import quoted

_FENCED = re.compile(r"[\s*_]*+(?P<fence>`{3,}+|~{3,}+)[\w+#-]*+[ \t\r]*+\n(?P<code>.*?)(?:(?P=fence)|\Z)", re.DOTALL)
_DELIMITER = re.compile(r"\$\$?|\\[\[\]()]|\\(?:begin|end)\{(?:equation|align|aligned|displaymath)\*?\}")


class Comparing(Check):
    """`any_of` is None only until a metric binds the check, and gives it the default of its edition."""

    needs: ClassVar[tuple[str, ...]] = ("reference",)

    any_of: bool | None = Field(None, description="A list holds accepted answers, and the best one counts.")
    after: str = Field("", description="Judge only the line after the last such marker, such as Answer:")

    def compare(self, candidate: Text, reference: Text, texts: Texts) -> Result:
        raise NotImplementedError

    def measure(self, texts: Texts) -> Result:
        """A reference that cannot be used is a judge error, even if the output lacks its field or its marker."""
        accepted = self.accepted(texts)
        try:
            if candidate := self.answer(texts):
                return self.best(candidate, accepted, texts)
        except MissingPath:
            self.best(Text(None, texts.edition), accepted, texts)
            raise
        self.best(Text(None, texts.edition), accepted, texts)
        return 0.0, f"the output has no {quoted(self.after)}"

    def best(self, candidate: Text, accepted: list[Text], texts: Texts) -> Result:
        """An entry that the check cannot use is passed over, unless all are such."""
        results, faults = [], []
        for reference in accepted:
            try:
                results.append(self.compare(candidate, reference, texts))
            except Unscorable as fault:
                faults.append(fault)
        if not results:
            raise faults[0]
        return max(results, key=lambda result: result[0])

    def right(self, texts: Texts) -> Text:
        return self.listed(self.filled_reference(texts))

    def listed(self, reference: Text) -> Text:
        """From edition 2 on, a list of accepted answers may arrive as JSON text."""
        if self.any_of and reference.edition > 1 and isinstance(data := reference.data, list) and data:
            return Text(data, reference.edition)
        return reference

    def entries(self, right: Text) -> list[Text]:
        if right.edition > 1 and (spans := _answer_spans(right.value)):
            right = Text(spans, right.edition)
        if not isinstance(right.value, list):
            return [right]
        if not (entries := [Text(entry, right.edition) for entry in right.value if not is_blank(entry)]):
            raise Unscorable(f"{self.reference} is blank")
        return entries

    def accepted(self, texts: Texts) -> list[Text]:
        right = self.right(texts)
        accepted = self.entries(right) if self.any_of else [right]
        if self.any_of and texts.edition > 1 and isinstance(right.value, list):
            answer = self.answer(texts) or texts[self.candidate]
            accepted += [right] if isinstance(answer.data, list) else []
        return [self.unmarked(each) for each in accepted] if self.after else accepted

    def answer(self, texts: Texts) -> Text | None:
        """None if the marker is missing."""
        return self.marked(texts[self.candidate]) if self.after else texts[self.candidate]

    def unmarked(self, reference: Text) -> Text:
        """A reference may have the marker, or be the answer alone."""
        if not isinstance(reference.value, str):
            return reference
        whole = reference.text if reference.edition == 1 else _code(reference.text) or reference.text
        answer = self.marked(reference) or Text(_bare(whole), reference.edition)
        if is_blank(answer.value):
            raise Unscorable(f"{self.reference} has nothing after {quoted(self.after)}")
        return answer

    def right_answer(self, texts: Texts) -> JSON:
        self.filled_reference(texts)
        return self.accepted(_without_output(texts, self.candidate))[0].value

    @cached_property
    def marker(self) -> re.Pattern[str]:
        """In any case, not within a word, and with Markdown's emphasis before its colon."""
        marker = composed(self.after.strip() or self.after)
        start, end = (edge.isascii() and edge.isalnum() for edge in (marker[0], marker[-1]))
        body = re.escape(marker).replace(":", "[*_]{0,3}[:：]")
        return re.compile(r"(?<![^\W_])" * start + body + r"(?![^\W_]):?" * end, re.IGNORECASE)

    def marked(self, text: Text) -> Text | None:
        *before, rest = self.marker.split(composed(text.text))
        if not before:
            return None
        if text.edition > 1 and (code := _code(rest)):
            rest = code
        elif isinstance(parsed(rest, any_depth=True), str):
            lines = [line for line in rest.splitlines() if _bare(line)]
            rest = next((line for line in lines if _is_answer(line, text.edition)), lines[0] if lines else "")
        return Text(_bare(rest), text.edition)


class ComparingWords(Comparing):
    def right(self, texts: Texts) -> Text:
        return self.listed(texts[self.reference])

    def words_of(self, reference: Text) -> list[str]:
        if not reference.tokens:
            raise Unscorable(f"{self.reference} has no words")
        return reference.tokens


def _code(text: str) -> str:
    """What is in the fenced block that a text starts with, if it does."""
    return block["code"] if (block := _FENCED.match(text)) else ""


def _is_answer(line: str, edition: int) -> bool:
    return bool(re.search(r"\w", line)) if edition == 1 else not _DELIMITER.fullmatch(_bare(line))


def _bare(answer: str) -> str:
    """Without Markdown's emphasis and a closing full stop."""
    around = "*_` \t\r\n"
    return answer.strip(around).removesuffix(".").removesuffix("。").strip(around)


def _without_output(texts: Texts, candidate: str) -> Texts:
    blank = Texts(texts.record, texts.edition)
    blank[candidate] = Text(None, texts.edition)
    return blank


def _answer_spans(value: JSON) -> list[JSON]:
    """The texts of SQuAD's answers: a list of objects, or an object of lists."""
    spans = value if isinstance(value, list) else [value]
    if not all(isinstance(span, dict) and span.keys() == {"text", "answer_start"} for span in spans):
        return []
    return [text for span in spans for text in (span["text"] if isinstance(span["text"], list) else [span["text"]])]
