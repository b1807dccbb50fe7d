"""An evaluation's table as its address describes it. Only the rows that are shown are loaded."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from django.http import HttpRequest

from evalsite.pages.evaluations import charts
from evalsite.pages.query import Page, paginate, query_choice, query_int, query_ints, query_text, query_with
from gauges.core.audit.stuck import Stuck
from gauges.core.stats.intervals import Interval
from gauges.core.stats.reading import repeat_means
from gauges.core.stats.sample import PENDING, Ints, Mask
from runs.evidence.excerpts import led_by
from runs.results.arrays.frame import Frame
from runs.results.case_table import ORDERS, Browser, default_focus
from runs.results.cases import case_rows, open_case, search_cases
from runs.results.grouping import Grouping, default_field, group_cases, group_fields
from runs.results.groups import GroupScores, group_label, group_scores, known
from runs.results.stuck_groups import stuck_groups

UNGROUPED = "-"
GROUPS_PER_PAGE, CASES_PER_PAGE, CASES_PER_GROUP, MOST_COMPONENTS = 40, 50, 10, 6


@dataclass(frozen=True)
class GroupRow:
    code: int
    label: str
    size: int
    matching: int
    scored: int
    mean: float | None
    interval: Interval | None
    passes: int | None
    runs: int
    program_errors: int
    judge_errors: int
    components: list[float | None]
    pinned: Stuck | None
    level: bool
    toggle: str
    cases: list[dict[str, Any]] | None


def chosen_grouping(request: HttpRequest, frame: Frame) -> tuple[list[str], Grouping | None]:
    """The fields on offer, and the cases grouped by the one in the address or else by a likely one."""
    version = frame.evaluation.dataset_version
    assert version is not None
    path = query_text(request, "group") or default_field(frame.evaluation) or UNGROUPED
    grouping = None if path == UNGROUPED else group_cases(frame, path)
    return list(dict.fromkeys([*group_fields(version), *([grouping.path] if grouping else [])])), grouping


class Table:
    """A search, or one group by itself (`in`), is a plain list of cases."""

    def __init__(self, request: HttpRequest, frame: Frame) -> None:
        self.request, self.frame = request, frame
        self.focus = query_choice(request, "gauge", frame.gauges) or default_focus(frame)
        self.browser = Browser(frame, self.focus)
        self.fields, self.grouping = chosen_grouping(request, frame)
        self.show = query_choice(request, "show", self.browser.kinds, "all")
        self.order = query_choice(request, "sort", ORDERS, "worst")
        self.text = query_text(request, "q")
        self.found = search_cases(frame, self.text) if self.text else None
        self.within = query_int(request, "in")
        within = self.found.cases if self.found else np.ones(len(frame.case_ids), bool)
        if self.grouping and self.within is not None and self.within < len(self.grouping.values):
            self.within_label = group_label(self.grouping.values[self.within])
            within = within & (self.grouping.of_case == self.within)
        else:
            self.within = None
        self.counts = {kind: int(np.count_nonzero(cases & within)) for kind, cases in self.browser.kinds.items()}
        self.chosen: Mask = self.browser.kinds[self.show] & within
        self.grouped = bool(self.grouping) and not self.text and self.within is None
        self.spec = frame.gauge(self.focus).spec
        self.rule = self.browser.scores[self.focus].rule

    @cached_property
    def ordered(self) -> Ints:
        if self.grouped and self.grouping:
            return self.browser.groups_in_order(self.grouping, self.chosen, self.order)
        return self.browser.cases_in_order(self.chosen, self.order)

    @cached_property
    def page(self) -> Page:
        return paginate(self.request, len(self.ordered), GROUPS_PER_PAGE if self.grouped else CASES_PER_PAGE)

    @cached_property
    def cases(self) -> list[dict[str, Any]]:
        return self._cases(self.ordered[self.page.rows].tolist())

    @cached_property
    def scores(self) -> GroupScores:
        assert self.grouping is not None
        return group_scores(self.frame, self.focus, self.grouping)

    @cached_property
    def components(self) -> list[str]:
        return list(self.scores.components)[:MOST_COMPONENTS]

    @cached_property
    def pinned(self) -> dict[int, Stuck]:
        """None while rows still arrive: a group's first few cases often agree."""
        if not self.grouping or self.frame.evaluation.is_open:
            return {}
        return {finding.group: finding.pinned for finding in stuck_groups(self.frame, self.focus, self.grouping)}

    @cached_property
    def findings(self) -> list[tuple[int, str, Stuck]]:
        """The metric's failures first, since they put every other number in doubt."""
        values = self.grouping.values if self.grouping else []
        found = [(group, group_label(values[group]), pinned) for group, pinned in self.pinned.items()]
        return sorted(found, key=lambda finding: finding[2].blame != "metric")

    @cached_property
    def groups(self) -> list[GroupRow]:
        assert self.grouping is not None
        grouping, scores, stats = self.grouping, self.scores, self.scores.stats
        shown, opened = self.ordered[self.page.rows].tolist(), set(query_ints(self.request, "open"))
        inside = {
            group: self.browser.cases_in_order(self.chosen & (grouping.of_case == group), self.order)[:CASES_PER_GROUP]
            for group in opened.intersection(shown)
        }
        cases = {case["row"].unit: case for case in self._cases([int(u) for units in inside.values() for u in units])}
        sizes, matching = grouping.sizes, np.bincount(grouping.of_case[self.chosen])
        return [
            GroupRow(
                code=group,
                label=group_label(grouping.values[group]),
                size=int(sizes[group]),
                matching=int(matching[group]),
                scored=int(stats.cases[group]),
                mean=scores.mean(group),
                interval=scores.interval(group),
                passes=None if stats.passes[group] < 0 else int(stats.passes[group]),
                runs=int(stats.n[group]),
                program_errors=int(stats.program_errors[group]),
                judge_errors=int(stats.judge_errors[group]),
                components=[known(scores.components[name][group]) for name in self.components],
                pinned=self.pinned.get(group),
                level=bool(scores.level[group]) and not self.frame.evaluation.is_open,
                toggle=self._opening(opened ^ {group}),
                cases=[cases[unit] for unit in inside[group].tolist()] if group in inside else None,
            )
            for group in shown
        ]

    @cached_property
    def precision(self) -> Interval | None:
        """The widest interval on the page. It rounds whole columns, so that their digits line up."""
        return max(
            filter(None, (row.interval for row in self.groups)), key=lambda ends: ends[1] - ends[0], default=None
        )

    @cached_property
    def judged_key(self) -> str:
        """The key of the output that the gauge's metric reads, if it reads just one."""
        metric = self.frame.gauge(self.focus).version.metric
        root, _, key = (metric.definition.get("candidate", "") if metric else "").partition(".")
        return key if root == "output" and "." not in key else ""

    @cached_property
    def has_passes(self) -> bool:
        return self.browser.scores[self.focus].has_passes

    @cached_property
    def has_gate(self) -> bool:
        metric = self.frame.gauge(self.focus).version.metric
        return bool(metric and metric.definition.get("gate"))

    @cached_property
    def columns(self) -> int:
        return 5 + (self.show != "all") + self.has_passes + len(self.components)

    @cached_property
    def repeats(self) -> dict[str, Any] | None:
        if self.frame.evaluation.repeats == 1:
            return None
        sample = self.frame.sample(self.focus)
        # The mean of a repeat's first few runs would pass for drift.
        unfinished = set(np.unique(sample.repeat[sample.having(PENDING)]).tolist())
        means = [None if repeat in unfinished else mean for repeat, mean in enumerate(repeat_means(sample), 1)]
        scored = [mean for mean in means if mean is not None]
        span = max(scored) - min(scored) if len(scored) > 1 else None
        return {"means": means, "span": span, "interval": self.frame.reading(self.focus).interval}

    @cached_property
    def dot_plot(self) -> dict[str, Any] | None:
        if not self.grouped:
            return None
        scored = [(row.label, row.mean, row.interval) for row in self.groups if row.mean is not None]
        return charts.dot_plot(scored, self.spec, self.frame.reading(self.focus).mean) if scored else None

    @cached_property
    def histogram(self) -> dict[str, Any] | None:
        sample = self.frame.sample(self.focus)
        return charts.histogram(sample.score[sample.scored], self.spec) if sample.scored.any() else None

    def _opening(self, groups: set[int]) -> str:
        query = self.request.GET.copy()
        query.setlist("open", [str(group) for group in sorted(groups)])
        return f"?{query.urlencode()}"

    def _cases(self, units: list[int]) -> list[dict[str, Any]]:
        opened, grouping = query_int(self.request, "case"), self.grouping
        return [
            {
                "row": row,
                "output": led_by(row.output, self.judged_key),
                "group": group_label(grouping.values[grouping.of_case[row.unit]]) if grouping else "",
                "cells": [scores.cell(row.unit) for scores in self.browser.scores.values()],
                "toggle": query_with(self.request, case=None if row.unit == opened else row.unit),
                "open": open_case(self.frame, self.focus, row.unit) if row.unit == opened else None,
            }
            for row in case_rows(self.frame, self.focus, units)
        ]
