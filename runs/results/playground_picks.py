"""What a playground starts with: its cases, the runs that they start from, and its gauges."""

import json
import random
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from django.db.models import Q, QuerySet

from gauges.core.jsontext import JSON, canonical
from gauges.core.judges import KINDS
from gauges.core.record import Record
from gauges.database import raw_rows
from gauges.gauge_versions import active_gauges
from gauges.models import Gauge, Owner
from gauges.selection import applies
from runs.datasets.gauge_fit import Reach, Subject
from runs.models import Case, EvaluationGauge, Playground, Run
from runs.results.case_scores import case_scores
from runs.results.cases import worst_slots
from runs.results.evaluation_results import EvaluationResults

Which = Literal["failing", "passing", "any"]


@dataclass(frozen=True)
class Picked:
    """A case, with the run that it starts from if there is one; or a live run, which has no case."""

    case: Case | None
    run: Run | None


class Picker:
    """Picks at random, so that the first rows of a file are not all that anyone looks at."""

    def __init__(self, playground: Playground) -> None:
        self.playground = playground
        source = playground.evaluation
        # One that is being deleted has lost its dataset.
        self.results = EvaluationResults(source) if source and source.dataset_version_id else None

    def pick(self, which: Which, count: int, without: Collection[int | None]) -> list[Picked]:
        """Fewer if there are no more. Wrong answers come before program errors, which a prompt seldom mends."""
        chance = random.Random(f"{self.playground.evaluation_id}/{len(without)}")
        chosen: list[int] = []
        for ids in self._pools(which):
            left = [id for id in ids if id not in without]
            chosen += chance.sample(left, max(0, min(len(left), count - len(chosen))))
        cases = Case.objects.in_bulk(chosen)
        return [self.of_case(cases[id]) for id in chosen]

    def of_case(self, case: Case) -> Picked:
        """It starts from its worst repeat."""
        if self.results:
            frame = self.results.frame
            for unit in np.flatnonzero(frame.case_ids == case.pk).tolist():
                for slot in worst_slots(frame, self._gauge(self.results), unit)[:1]:
                    return Picked(case, Run.objects.filter(pk=frame.run_ids[slot]).first())
        return Picked(case, None)

    def _gauge(self, results: EvaluationResults) -> str:
        return results.chosen_gauge(self.playground.gauge)

    def _pools(self, which: Which) -> list[list[int]]:
        if self.results is None:
            cases = Case.objects.filter(version=self.playground.dataset_version_id or 0).order_by("id")
            return [list(cases.values_list("id", flat=True))] if which == "any" else []
        ids, scores = self.results.frame.case_ids, case_scores(self.results.frame, self._gauge(self.results))
        masks = {
            "failing": [scores.failed & ~scores.erred, scores.failed & scores.erred],
            "passing": [~scores.failed & (scores.scored > 0)],
            "any": [np.ones(len(ids), bool)],
        }
        return [ids[mask].tolist() for mask in masks[which]]


def held_cases(playground: Playground, cases: QuerySet[Case], paths: Sequence[str]) -> set[int]:
    """The row ids of those that the playground has held, also as edited since, or that equal one at a draft's `paths`.

    An id that is a number may be a row's, which says nothing of the case that has it in another version.
    """
    own = list(playground.cases.values_list("input", "case", "key", "case__version__dataset"))
    same = Q(id__in=[case for _, case, _, _ in own if case])
    for _, case, key, dataset in own:
        if case and not key.isdigit():
            same |= Q(version__dataset=dataset, key=key)
    found = set(cases.filter(same).values_list("id", flat=True))

    def read(input: JSON) -> str | None:
        record = Record(input=input)
        return canonical([record.at(path) for path in paths]) if paths and all(map(record.has, paths)) else None

    if seen := {read(input) for input, *_ in own} - {None}:
        for rows in raw_rows(cases.order_by().values_list("id", "input"), chunk=2000):
            found.update(id for id, text in rows if read(json.loads(text)) in seen)
    return found


def input_fields(playground: Playground) -> list[str]:
    inputs = playground.cases.values_list("input", flat=True)
    return list(dict.fromkeys(f"input.{name}" for input in inputs if isinstance(input, dict) for name in input))


def offered_gauges(playground: Playground) -> list[Gauge]:
    """Those that look at the output, and are for the original's program on these cases. The paid ones need a tick."""
    program, dataset = playground.original.program.name, playground.dataset_version
    uses = EvaluationGauge.objects.filter(evaluation=playground.evaluation_id or 0)
    used, gauges = {use.version.gauge_id: use for use in uses.select_related("version")}, list(active_gauges())
    for gauge in gauges:
        # The current version of a check may be about another dataset's fields.
        if gauge.is_check and (use := used.get(gauge.pk)):
            gauge.current, gauge.declaration = use.version, use.declaration

    def misfit(gauge: Gauge) -> str | None:
        if dataset is None:
            return Reach(gauge).misfit(program, None)
        makers = list(dataset.splits) if dataset.dataset.is_pinned else []
        return Subject(program, dataset, makers).misfit(gauge, named=False)

    return [
        gauge
        for gauge in gauges
        if gauge.version.kind in KINDS
        and gauge.version.kind != "labels"
        and (gauge.owner != Owner.PRODUCT or gauge.pk in used)
        and applies(gauge, program)
        and not misfit(gauge)
    ]
