"""An evaluation's table of groups or cases. Only the rows that are shown are loaded."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, get_args

import numpy as np
from django.db.models.functions import Left

from gauges.core.gauge import BUILT_IN
from gauges.core.jsontext import JSON
from gauges.core.stats.reading import Reading
from gauges.core.stats.sample import Ints, Mask
from runs.evidence.excerpts import LENGTH, input_excerpt, led_by
from runs.models import Run
from runs.results.case_scores import CaseScores, Cell, case_scores, group_case_scores
from runs.results.cases import OpenCase, case_texts, open_case, search_cases, slots_of, worst_slots
from runs.results.evaluation_results import CASE_KINDS, CaseKind, EvaluationResults
from runs.results.failing import failed_runs
from runs.results.group_notes import group_notes
from runs.results.grouping import SMALLEST_GROUP, UNGROUPED, Grouping, group_fields, likely_grouping
from runs.results.groups import group_readings, group_scores, groups_in_order
from runs.results.lists import Listing
from runs.results.matches import Match, matches_in
from runs.results.ranking import badness, errors_first
from runs.results.readings import known
from runs.results.run_grouping import RunGrouping, grouping_by, run_fields
from runs.results.stuck_groups import StuckGroup, stuck_groups

Order = Literal["worst", "best", "name", "size", "errors"]
ORDERS = get_args(Order)
CASES_PER_GROUP, MOST_COMPONENTS = 10, 6
# A case, and the group in which it is listed.
Place = tuple[int, int | None]


@dataclass(frozen=True)
class TableQuery:
    """`gauge` orders the rows and says what failed. A search, or one group by itself (`within`), lists cases.

    Without `group_by` the grouping is automatic. Without `open_groups`, an automatic grouping's first group is open.
    """

    gauge: str = ""
    group_by: str = ""
    only: CaseKind | None = None
    order: str = "worst"
    text: str = ""
    within: int | None = None
    open_groups: Collection[int] | None = None
    open_case: int | None = None


@dataclass(frozen=True)
class CaseRow:
    """`run_id`, `output` and `error` are those of the case's worst repeat. `cells` has one for each of the gauges.

    Within a group, they are of the repeats in that group. `anchor` tells apart the rows of a case that is in several.
    """

    unit: int
    anchor: str
    key: str
    input: str
    group: str
    run_id: int
    output: str
    error: str
    cells: list[Cell]
    open: OpenCase | None
    match: Match | None


@dataclass(frozen=True)
class GroupRow:
    """`matching` counts the cases that pass the filter. The reading covers them all. An open row has `cases`."""

    code: int
    label: str
    size: int
    runs: int
    matching: int
    matching_runs: int
    reading: Reading
    components: list[float | None]
    stuck: StuckGroup | None
    level: bool
    cases: list[CaseRow] | None


def _errors_name(readings: list[Reading]) -> str:
    """Errors that are all of one kind go by its name, as they do in the readings."""
    of_program, of_judge = any(each.program_errors for each in readings), any(each.judge_errors for each in readings)
    return "Errors" if of_program == of_judge else "Program errors" if of_program else "Judge errors"


class CaseTable:
    def __init__(self, results: EvaluationResults, query: TableQuery) -> None:
        self._frame = frame = results.frame
        self.query = query
        self.focus = query.gauge if query.gauge in frame.gauges else results.lead_gauge
        self.gauges = [name for name in frame.gauges if name not in BUILT_IN or name == self.focus]
        self.spec = results.spec(self.focus)
        scores = case_scores(frame, self.focus)
        self.rule, self.has_passes = scores.rule, scores.has_passes
        is_named = query.group_by not in ("", UNGROUPED)
        grouping = grouping_by(frame, query.group_by) if is_named else likely_grouping(frame, query.group_by)
        self._grouping: Grouping | None = grouping
        self.group_by, self.by_runs = grouping and grouping.path, isinstance(grouping, RunGrouping)
        self.counts_runs = self.by_runs and frame.evaluation.repeats > 1
        self.fields = group_fields(frame.evaluation.dataset, None if self.by_runs else grouping)

        found = search_cases(frame, query.text) if query.text else None
        among = (frame.run_ids > 0) & (True if found is None else found[frame.unit])
        self.within, self._within = None, None
        if grouping and query.within is not None and query.within < len(grouping.values):
            self.within, self._within = grouping.label(query.within), query.within
            among &= grouping.of_slot == query.within
        self.grouped = bool(grouping) and not query.text and self.within is None

        # Errors count from every gauge, so that choosing one hides none.
        kinds = {kind: results.cases_of(kind, None if kind == "errors" else self.focus) for kind in CASE_KINDS}
        self._erred = kinds["errors"]
        self.errors_name = _errors_name([results.reading(name) for name in frame.gauges] if self._erred.any() else [])
        slots = {kind: cases[frame.unit] for kind, cases in kinds.items()}
        if self.counts_runs:
            # A case is listed as failed only in a group where one of its runs did fail.
            slots["failed"] &= failed_runs(frame.sample(self.focus), self.spec)
            slots["errors"] &= np.logical_or.reduce([frame.sample(name).erred for name in frame.gauges])
        self._chosen = among & slots[query.only] if query.only else among
        counted = {"all": among} | {kind: among & each for kind, each in slots.items()}
        self.counts = {kind: int(self._cases_of(each).sum()) for kind, each in counted.items()}

    def cases(self) -> Listing[CaseRow]:
        group = self._within
        return Listing(self._in_order(group), lambda units: self._case_rows([(unit, group) for unit in units]))

    @cached_property
    def run_fields(self) -> list[str]:
        return list(dict.fromkeys(run_fields(self._frame) + [self.query.group_by] * self.by_runs))

    @cached_property
    def notes(self) -> list[str]:
        return group_notes(self._frame, self.focus, self._grouping) if self._grouping and self.grouped else []

    def groups(self) -> Listing[GroupRow]:
        return Listing(self._groups, self._group_rows)

    @cached_property
    def open_groups(self) -> set[int]:
        """While rows still arrive, which group is first keeps changing, so none opens by itself."""
        if self.query.open_groups is not None:
            return set(self.query.open_groups)
        return set() if self.query.group_by or self._frame.evaluation.is_open else set(self._groups[:1].tolist())

    @cached_property
    def automatic_field(self) -> str | None:
        grouping = likely_grouping(self._frame, "") if self.query.group_by else self._grouping
        return grouping.path if grouping else None

    @property
    def unblamed(self) -> int:
        """How many groups look stuck, but are too small to say so when nobody chose the grouping."""
        return len(self._suspects) - len(self._stuck)

    @cached_property
    def components(self) -> list[str]:
        """The components of the gauge's decisions whose means a group's row has."""
        assert self._grouping is not None
        return list(group_scores(self._frame, self.focus, self._grouping).components)[:MOST_COMPONENTS]

    @cached_property
    def findings(self) -> list[tuple[int, str, StuckGroup]]:
        """Each stuck group's code and label. The metric's failures come first: they put every number in doubt."""
        found = [(code, self._label(code), stuck) for code, stuck in self._stuck.items()]
        return sorted(found, key=lambda finding: finding[2].blame != "metric")

    @cached_property
    def judged_key(self) -> str:
        """The key of the output that the gauge's metric reads, if it reads just one."""
        root, _, key = self._metric.get("candidate", "").partition(".")
        return key if root == "output" and "." not in key else ""

    @property
    def has_gate(self) -> bool:
        return bool(self._metric.get("gate"))

    @property
    def _metric(self) -> dict[str, JSON]:
        metric = self._frame.gauge(self.focus).version.metric
        return metric.definition if metric else {}

    @cached_property
    def _groups(self) -> Ints:
        """All of them once any case has run. Under a filter, those that hold any of its cases."""
        assert self._grouping is not None
        ordered = groups_in_order(self._frame, self.focus, self._grouping, self.query.order)
        return ordered if self.counts["all"] and not self.query.only else ordered[self._matching[ordered] > 0]

    @cached_property
    def _stuck(self) -> dict[int, StuckGroup]:
        if self.query.group_by or self._grouping is None:
            return self._suspects
        sizes = self._grouping.sizes
        return {code: stuck for code, stuck in self._suspects.items() if sizes[code] >= SMALLEST_GROUP}

    @cached_property
    def _suspects(self) -> dict[int, StuckGroup]:
        """None while rows still arrive: a group's first few cases often agree."""
        if self._grouping is None or self._frame.evaluation.is_open:
            return {}
        return stuck_groups(self._frame, self.focus, self._grouping)

    @cached_property
    def _matching(self) -> Ints:
        assert self._grouping is not None
        return self._grouping.count_cases(self._chosen)

    def _cases_of(self, slots: Mask) -> Mask:
        cases = np.zeros(len(self._frame.case_ids), bool)
        cases[self._frame.unit[slots]] = True
        return cases

    def _scores_in(self, name: str, group: int | None) -> CaseScores:
        if self._grouping is None or group is None:
            return case_scores(self._frame, name)
        return group_case_scores(self._frame, name, self._grouping, group)

    def _label(self, group: int) -> str:
        assert self._grouping is not None
        return self._grouping.label(group)

    def _in_order(self, group: int | None) -> Ints:
        """The chosen cases, of one group or of all. By name, they keep the dataset's order."""
        order, scores, grouping = self.query.order, self._scores_in(self.focus, group), self._grouping
        chosen = self._cases_of(self._chosen & (grouping.of_slot == group if grouping and group is not None else True))
        if order == "name":
            return np.flatnonzero(chosen)

        def rank() -> Ints:
            bad = badness(scores.mean, scores.erred, lower_is_better=self.spec.lower_is_better)
            return np.argsort(bad if order == "best" else -bad, kind="stable")

        part = (grouping.key, group) if grouping and grouping.spread_cases else None
        ranked = self._frame.remember(("case order", self._frame.stamp(self.focus), part, order == "best"), rank)
        ranked = ranked[chosen[ranked]]
        return errors_first(ranked, self._erred) if order == "errors" else ranked

    def _group_rows(self, groups: list[int]) -> list[GroupRow]:
        frame, grouping = self._frame, self._grouping
        assert grouping is not None
        inside = {
            group: self._in_order(group)[:CASES_PER_GROUP].tolist() for group in groups if group in self.open_groups
        }
        places: list[Place] = [(unit, group) for group, units in inside.items() for unit in units]
        cases = dict(zip(places, self._case_rows(places), strict=True))
        matching_runs = np.bincount(grouping.of_slot[self._chosen], minlength=len(grouping.values))
        scores, sizes = group_scores(frame, self.focus, grouping), grouping.sizes
        return [
            GroupRow(
                code=group,
                label=grouping.label(group),
                size=int(sizes[group]),
                runs=int(grouping.runs[group]),
                matching=int(self._matching[group]),
                matching_runs=int(matching_runs[group]),
                reading=reading,
                components=[known(scores.components[name][group]) for name in self.components],
                stuck=self._stuck.get(group),
                level=bool(scores.level[group]) and not frame.evaluation.is_open,
                cases=[cases[unit, group] for unit in inside[group]] if group in inside else None,
            )
            for group, reading in zip(groups, group_readings(frame, self.focus, grouping, groups), strict=True)
        ]

    def _worst_slot(self, unit: int, group: int | None) -> int:
        slots, grouping = worst_slots(self._frame, self.focus, unit), self._grouping
        return int((slots[grouping.of_slot[slots] == group] if grouping and group is not None else slots)[0])

    def _match_of_another_repeat(self, unit: int) -> Match | None:
        if not self.query.text:
            return None
        slots = slots_of(self._frame, unit)
        repeats = dict(zip(self._frame.run_ids[slots].tolist(), self._frame.repeat[slots].tolist(), strict=True))
        found = matches_in(list(repeats), self.query.text)
        return next((replace(found[id], repeat=repeat) for id, repeat in repeats.items() if id in found), None)

    def _case_rows(self, places: list[Place]) -> list[CaseRow]:
        frame, grouping = self._frame, self._grouping
        slots = [self._worst_slot(*place) for place in places]
        run_ids, texts = frame.run_ids[slots].tolist(), case_texts(frame, [unit for unit, _ in places])
        runs = Run.objects.filter(id__in=run_ids).values_list("id", "excerpt", Left("error", LENGTH))
        said = {id: (led_by(output, self.judged_key), error) for id, output, error in runs}
        matches = matches_in(run_ids, self.query.text)
        columns = {group: [self._scores_in(name, group) for name in self.gauges] for group in {at for _, at in places}}
        return [
            CaseRow(
                unit,
                f"{unit}-in-{group}" if self.counts_runs and self.grouped else str(unit),
                text.key,
                input_excerpt(text.input),
                grouping.label(grouping.of_slot[slot]) if grouping else "",
                run_id,
                *said.get(run_id, ("", "")),
                [scores.cell(unit) for scores in columns[group]],
                open_case(frame, self.focus, unit) if unit == self.query.open_case else None,
                matches.get(run_id) or self._match_of_another_repeat(unit),
            )
            for (unit, group), slot, text, run_id in zip(places, slots, texts, run_ids, strict=True)
        ]
