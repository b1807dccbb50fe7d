"""Checks that set an edit beside its source."""

from gauges.core.metrics.check import PASSED, Check, Result
from gauges.core.metrics.comparing import ComparingWords
from gauges.core.metrics.similarity import common_subsequence
from gauges.core.metrics.text import Text, Texts


class Changed(Check):
    """The candidate's words differ from the source's."""

    needs = ("source",)

    def measure(self, texts: Texts) -> Result:
        if texts[self.candidate].tokens == texts[self.source].tokens:
            return 0.0, "the words are the source's"
        return PASSED


class Scope(Check):
    """The candidate has words, and is not much longer than the source."""

    needs = ("source",)

    def measure(self, texts: Texts) -> Result:
        words, before = len(texts[self.candidate].tokens), len(texts[self.source].tokens)
        if not words:
            return 0.0, "no words"
        if words > before + 4 and 100 * words > 135 * before:
            return 0.0, f"{words} words for the source's {before}"
        return PASSED


class EditDecision(ComparingWords):
    """The candidate is changed exactly when the reference is."""

    needs = ("source", "reference")

    def compare(self, candidate: Text, reference: Text, texts: Texts) -> Result:
        source = texts[self.source].tokens
        needed = self.words_of(reference) != source
        if (candidate.tokens != source) == needed:
            return PASSED
        return 0.0, "left a source that needed an edit" if needed else "edited a source that needed no edit"


class EditProgress(ComparingWords):
    """The share of the way from the source to the reference that the candidate covers, in words added or removed."""

    needs = ("source", "reference")

    def compare(self, candidate: Text, reference: Text, texts: Texts) -> Result:
        wanted = self.words_of(reference)
        start, left = (
            len(tokens) + len(wanted) - 2 * common_subsequence(tokens, wanted)
            for tokens in (texts[self.source].tokens, candidate.tokens)
        )
        if not left:
            return PASSED
        return 1 - left / start if left < start else 0.0, f"{left} from the reference in words; the source was {start}"
