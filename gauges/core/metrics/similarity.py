"""Graded checks of the words that the candidate shares with the reference."""

from collections.abc import Callable
from functools import cache

from gauges.core.metrics.check import PASSED, Result
from gauges.core.metrics.comparing import ComparingWords
from gauges.core.metrics.text import Text, Texts


@cache
def _subsequence_function() -> Callable[[list[str], list[str]], int]:
    from rapidfuzz.distance import LCSseq

    return LCSseq.similarity


def common_subsequence(first: list[str], second: list[str]) -> int:
    return _subsequence_function()(first, second)


def _f_measure(shared: int, candidate: list[str], reference: list[str], how: str) -> Result:
    if shared == len(candidate) == len(reference):
        return PASSED
    detail = f"{shared} of {len(candidate)} words match the reference's {len(reference)}{how}"
    return 2 * shared / (len(candidate) + len(reference)), detail


class Overlap(ComparingWords):
    """The share of the reference's distinct words that the candidate has, in any order."""

    def compare(self, candidate: Text, reference: Text, texts: Texts) -> Result:
        wanted = set(self.words_of(reference))
        found = len(wanted.intersection(candidate.tokens))
        if found == len(wanted):
            return PASSED
        return found / len(wanted), f"has {found} of the reference's {len(wanted)} distinct words"


class _FMeasure(ComparingWords):
    def measure(self, texts: Texts) -> Result:
        # For these checks, a missing output counts before a reference without words.
        self.answer(texts)
        return super().measure(texts)


class TokenF1(_FMeasure):
    """F1 of the words shared with the reference, in any order. Extra and missing words both cost."""

    def compare(self, candidate: Text, reference: Text, texts: Texts) -> Result:
        given, wanted = candidate.tokens, self.words_of(reference)
        # Counter's intersection takes three times as long on sentences.
        unmatched = dict.fromkeys(wanted, 0)
        for token in wanted:
            unmatched[token] += 1
        for token in given:
            if unmatched.get(token):
                unmatched[token] -= 1
        return _f_measure(len(wanted) - sum(unmatched.values()), given, wanted, "")


class RougeL(_FMeasure):
    """ROUGE-L: F1 of the longest run of words, gaps allowed, that is in the reference's order."""

    def compare(self, candidate: Text, reference: Text, texts: Texts) -> Result:
        given, wanted = candidate.tokens, self.words_of(reference)
        return _f_measure(common_subsequence(given, wanted), given, wanted, " in order")
