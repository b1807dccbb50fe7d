"""Graded checks of the words that the candidate shares with the reference."""

from collections.abc import Callable
from functools import cache

from gauges.core.metrics.check import PASSED, Check, Result
from gauges.core.metrics.text import Texts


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


class Overlap(Check):
    """The share of the reference's distinct words that the candidate has, in any order."""

    needs = ("reference",)

    def measure(self, texts: Texts) -> Result:
        wanted = set(self.reference_tokens(texts))
        found = len(wanted.intersection(texts[self.candidate].tokens))
        if found == len(wanted):
            return PASSED
        return found / len(wanted), f"has {found} of the reference's {len(wanted)} distinct words"


class TokenF1(Check):
    """F1 of the words shared with the reference, in any order. Extra and missing words both cost."""

    needs = ("reference",)

    def measure(self, texts: Texts) -> Result:
        candidate, reference = texts[self.candidate].tokens, self.reference_tokens(texts)
        # Counter's intersection takes three times as long on sentences.
        unmatched = dict.fromkeys(reference, 0)
        for token in reference:
            unmatched[token] += 1
        for token in candidate:
            if unmatched.get(token):
                unmatched[token] -= 1
        return _f_measure(len(reference) - sum(unmatched.values()), candidate, reference, "")


class RougeL(Check):
    """ROUGE-L: F1 of the longest run of words, gaps allowed, that is in the reference's order."""

    needs = ("reference",)

    def measure(self, texts: Texts) -> Result:
        candidate, reference = texts[self.candidate].tokens, self.reference_tokens(texts)
        return _f_measure(common_subsequence(candidate, reference), candidate, reference, " in order")
