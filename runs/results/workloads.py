"""The work that an estimate is about, and the few of its cases or runs that stand for all."""

import math
import random
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from django.db.models import QuerySet, Value
from django.db.models.functions import Coalesce, Length

from gauges.core.providers.forecast import NOTHING, Range
from gauges.database import in_chunks, raw_rows
from runs.models import Case, ProgramVersion, Run

MEASURED, LONGEST, AT_RANDOM = 5000, 20, 100


@dataclass(frozen=True)
class Draw:
    """Of `count` rows, `measured` were measured. `ids` has the `longest` of those, then others at random."""

    count: int
    measured: int
    longest: int
    ids: list[int]

    def total(self, amounts: Sequence[Range]) -> Range:
        """The sum over all rows, from an amount for each of `ids`, and widened by the luck of the draw."""
        if not self.ids:
            return NOTHING
        others, left = amounts[self.longest :], self.measured - self.longest
        total = sum(amounts[: self.longest], NOTHING)
        variance = 0.0
        if others:
            total += sum(others, NOTHING) * Range.around(left / len(others))
        if len(others) < left:
            variance += statistics.pvariance([each.likely for each in others]) * left * (left / len(others) - 1)
        if self.measured < self.count:
            variance += sum(each.likely**2 for each in amounts[: self.longest])
        luck = 1 + 3 * math.sqrt(variance) / total.likely if total.likely else 1
        return total * Range.around(1, luck) * Range.around(self.count / self.measured)

    def mean(self, amounts: Sequence[float]) -> float:
        return self.total([Range.around(amount) for amount in amounts]).likely / max(self.count, 1)


@dataclass(frozen=True)
class Workload:
    """`runs` in all. `program` is to run `repeats` times on each of `case_ids`, and `run_ids` are stored already."""

    runs: int
    program: ProgramVersion | None = None
    case_ids: QuerySet | None = None
    repeats: int = 1
    run_ids: Sequence[int] = ()

    @property
    def unmade(self) -> int:
        return self.runs - len(self.run_ids)

    @cached_property
    def draw(self) -> Draw:
        ids = [] if self.case_ids is None else [id for rows in raw_rows(self.case_ids) for (id,) in rows]
        return _draw(Case.objects.annotate(length=Length("input") + Length("reference") + Length("meta")), ids)

    @cached_property
    def cases(self) -> list[Case]:
        """Those of `draw`."""
        found = Case.objects.in_bulk(self.draw.ids)
        return [found[id] for id in self.draw.ids]


def draw_runs(ids: Sequence[int]) -> tuple[Draw, list[Run]]:
    parts = [Coalesce(Length(column), Value(0)) for column in ("output", "given", "case__input", "case__reference")]
    draw = _draw(Run.objects.annotate(length=sum(parts[1:], parts[0])), ids)
    found = Run.objects.select_related("case").in_bulk(draw.ids)
    return draw, [found[id] for id in draw.ids]


def _draw(rows: QuerySet, ids: Sequence[int]) -> Draw:
    """A few long rows can cost more than all the rest, so they are not left to chance."""
    chance = random.Random(0)
    pool = chance.sample(ids, min(len(ids), MEASURED))
    lengths = dict(
        pair for chunk in in_chunks(pool) for pair in rows.filter(id__in=chunk).order_by().values_list("id", "length")
    )
    pool = sorted((id for id in pool if id in lengths), key=lambda id: -(lengths[id] or 0))
    longest, others = pool[:LONGEST], pool[LONGEST:]
    return Draw(len(ids), len(pool), len(longest), longest + chance.sample(others, min(len(others), AT_RANDOM)))
