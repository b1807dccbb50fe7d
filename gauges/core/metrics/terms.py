"""Checks for terms that must, or must not, be in the candidate."""

import re
from functools import lru_cache

from pydantic import Field

from gauges.core.jsontext import JSON
from gauges.core.metrics.check import PASSED, Check, RecordPath, Result, Unscorable
from gauges.core.metrics.text import Texts, text_of
from gauges.core.metrics.words import caseless, comparable, stands_in
from gauges.core.wording import quoted

_LIST_IN_A_CELL = re.compile(r"^\s*\[|[;|\n]|,(?!\d)")
# A letter or digit of a script that puts spaces between words: not Thai, Lao, Myanmar, Khmer, Chinese or Japanese.
_SPACED = r"[^\W\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3000-\u9fff]"


def listed(value: JSON, path: str) -> list[str]:
    """The filled entries of a list. A lone value is a list of one."""
    if isinstance(value, str) and _LIST_IN_A_CELL.search(value):
        raise Unscorable(f'{path} may be one entry or several: write {quoted(value)} as a JSON list, like ["a", "b"]')
    if isinstance(value, dict):
        raise Unscorable(f"{path} must be a list, but it is an object")
    return [term for entry in (value if isinstance(value, list) else [value]) if (term := text_of(entry).strip())]


@lru_cache(maxsize=4096)
def _between_boundaries(term: str) -> re.Pattern[str]:
    return re.compile(rf"\b{re.escape(term)}\b")


@lru_cache(maxsize=4096)
def _standing_alone(term: str) -> re.Pattern[str]:
    before = rf"(?<!{_SPACED})" if re.match(_SPACED, term) else ""
    after = rf"(?!{_SPACED})" if re.match(_SPACED, term[-1]) else ""
    # So that "5" is found in neither "2.5" nor "5,000".
    before += r"(?<!\d[.,])" if term[0].isdigit() else ""
    after += r"(?![.,]\d)" if term[-1].isdigit() else ""
    return re.compile(before + re.escape(term) + after)


def _fold(text: str) -> str:
    return " ".join(comparable(caseless(text)).split())


def _occurs(term: str, text: str) -> bool:
    return stands_in(term, text, whole_words=True)


class _Terms(Check):
    """`fold` and `occurs` are edition 1's rules. Edition 2 has one rule for terms and literals."""

    terms: RecordPath | list[str] = Field(description="A list of terms, or the path to one.")

    def paths(self) -> list[str]:
        return super().paths() + ([self.terms] if isinstance(self.terms, str) else [])

    def fold(self, text: str) -> str:
        return text.lower()

    def occurs(self, term: str, text: str) -> bool:
        return term in text and (" " in term or _between_boundaries(term).search(text) is not None)

    def fail_on(self, texts: Texts, *, present: bool) -> Result:
        path = self.terms if isinstance(self.terms, str) else ""
        terms = listed(texts.record.at(path) if path else self.terms, path)
        fold, occurs = (self.fold, self.occurs) if texts.edition == 1 else (_fold, _occurs)
        candidate = texts[self.candidate]
        text = fold(candidate.text if texts.edition == 1 else candidate.prose)
        if faults := [quoted(term) for term in terms if occurs(fold(term), text) == present]:
            return 0.0, f"{'found' if present else 'missing'} {', '.join(faults)}"
        return PASSED


class _Literals(_Terms):
    def fold(self, text: str) -> str:
        return " ".join(text.casefold().replace("’", "'").split())

    def occurs(self, term: str, text: str) -> bool:
        return term in text and _standing_alone(term).search(text) is not None


class RequiredTerms(_Terms):
    """Every term is there, in any case. Edition 1 misses terms with a symbol at an end, such as C++."""

    def measure(self, texts: Texts) -> Result:
        return self.fail_on(texts, present=False)


class ForbiddenTerms(_Terms):
    """No term is there, in any case. Edition 1 misses terms with a symbol at an end, such as $5."""

    def measure(self, texts: Texts) -> Result:
        return self.fail_on(texts, present=True)


class RequiredLiterals(_Literals, RequiredTerms):
    """Every term is there as whole words, in any case, symbols included."""


class ForbiddenLiterals(_Literals, ForbiddenTerms):
    """No term is there as whole words, in any case, symbols included."""
