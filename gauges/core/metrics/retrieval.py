"""Checks of a ranked list of ids against the relevant ones."""

import math
import re

from pydantic import Field

from gauges.core.jsontext import JSON
from gauges.core.metrics.check import PASSED, Check, Result, Unscorable
from gauges.core.metrics.text import Texts, is_blank, text_of
from gauges.core.metrics.words import composed
from gauges.core.wording import counted, quoted

GRADE_KEYS = ("grade", "relevance", "relevant", "rel", "gain", "rating", "score")


def _id(entry: JSON) -> str | None:
    """None for what is no id. An object stands for its `id`."""
    value = entry.get("id", entry) if isinstance(entry, dict) else entry
    return None if isinstance(value, dict | list) else composed(text_of(value).strip())


def ranked_ids(output: JSON) -> list[str] | None:
    ids = [_id(entry) for entry in (output if isinstance(output, list) else [output])]
    return None if None in ids else [id or "" for id in ids]


class OnRankedIds(Check):
    needs = ("reference",)

    k: int | None = Field(None, ge=1, strict=True, description="How many of the first ids count. Without it, all.")

    def score(self, found: dict[int, float], grades: list[float]) -> float:
        """`found` has the grade at each rank that holds a relevant id, and `grades` all of them, highest first."""
        raise NotImplementedError

    def measure(self, texts: Texts) -> Result:
        grades, ranked = self.grades(texts), ranked_ids(texts[self.candidate].data)
        if ranked is None:
            return 0.0, "the output is not a list of ids"
        lone = texts[self.reference].data
        if isinstance(lone, str) and grades.keys().isdisjoint(ranked):
            parts = {part.strip(" '\"") for part in re.split(r"[\[\],;|\n]", lone)} - {""}
            if lone.startswith("['") or not parts.isdisjoint(ranked):
                raise Unscorable(f'{self.reference} holds several ids: write {quoted(lone)} as a list, like ["a", "b"]')
        left = dict(grades)
        found = {rank: left.pop(id) for rank, id in enumerate(ranked[: self.k], 1) if id in left}
        if (score := self.score(found, list(grades.values()))) >= 1:
            return PASSED
        within = f" in the first {self.k}" if self.k else ""
        first = f", the first at rank {min(found)}" if found else ""
        return score, f"found {len(found)} of {counted(len(grades), 'relevant id')}{within}{first}"

    def grades(self, texts: Texts) -> dict[str, float]:
        """The relevant ids, best first."""
        stated = self._tabled(self.filled_reference(texts).data)
        if isinstance(stated, dict):
            for id, grade in stated.items():
                if not isinstance(grade, int | float) or abs(grade) > 1e100:
                    raise Unscorable(f"{self.reference} gives {quoted(id)} a grade that is not a number")
            grades = {_id(id) or "": float(grade) for id, grade in stated.items() if grade > 0}
        elif (ids := ranked_ids(stated)) is None:
            raise Unscorable(f"{self.reference} must be an id, a list of ids, or a table of grades by id")
        else:
            grades = dict.fromkeys(ids, 1.0)
        if not (grades := {id: grade for id, grade in grades.items() if not is_blank(id)}):
            raise Unscorable(f"{self.reference} has no relevant id")
        return dict(sorted(grades.items(), key=lambda entry: -entry[1]))

    def _tabled(self, stated: JSON) -> JSON:
        """A list of objects with grades, as a table of grades by id."""
        if not isinstance(stated, list) or (ids := ranked_ids(stated)) is None:
            return stated
        rows = [entry if isinstance(entry, dict) else {} for entry in stated]
        if not (key := next((key for key in GRADE_KEYS if any(key in row for row in rows)), None)):
            return stated
        table: dict[str, JSON] = {}
        for id, row in zip(ids, rows, strict=True):
            if table.setdefault(id, row.get(key)) != row.get(key):
                raise Unscorable(f"{self.reference} gives {quoted(id)} two grades")
        return table

    def right_answer(self, texts: Texts) -> JSON:
        return list(self.grades(texts))


class RecallAtK(OnRankedIds):
    """The share of the relevant ids that are among the first k."""

    def score(self, found: dict[int, float], grades: list[float]) -> float:
        return len(found) / len(grades)


class Mrr(OnRankedIds):
    """1 over the rank of the first relevant id. Its mean is the mean reciprocal rank."""

    def score(self, found: dict[int, float], grades: list[float]) -> float:
        return 1 / min(found) if found else 0.0


class Ndcg(OnRankedIds):
    """The grades that were found, discounted by rank, over those of the best order."""

    def score(self, found: dict[int, float], grades: list[float]) -> float:
        return _gain(found) / _gain(dict(enumerate(grades[: self.k], 1)))


def _gain(grades: dict[int, float]) -> float:
    return math.fsum(grade / math.log2(rank + 1) for rank, grade in grades.items())
