"""Choosing and ordering an evaluation's cases and groups, on arrays alone."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gauges.core.gauge import BUILT_IN
from gauges.core.stats.sample import Floats, Ints, Mask
from runs.results.arrays.frame import Frame
from runs.results.case_scores import CaseScores, case_scores
from runs.results.grouping import Grouping
from runs.results.groups import alphabetical_ranks, group_scores

ORDERS = ("worst", "best", "name", "size", "errors")


@dataclass(eq=False)
class Browser:
    """`focus` is the gauge that orders the rows and says what failed. Errors count from every gauge."""

    frame: Frame
    focus: str

    @cached_property
    def scores(self) -> dict[str, CaseScores]:
        """The gauges that a row shows: a built-in one only while it is in focus."""
        names = [name for name in self.frame.gauges if name not in BUILT_IN or name == self.focus]
        return {name: case_scores(self.frame, name) for name in names}

    @cached_property
    def kinds(self) -> dict[str, Mask]:
        """A case is listed once the program has run on it."""
        ran = np.zeros(len(self.frame.case_ids), bool)
        ran[self.frame.unit[self.frame.run_ids > 0]] = True
        erred = np.logical_or.reduce([scores.erred for scores in self.scores.values()])
        focused = self.scores[self.focus]
        return {"all": ran, "failed": focused.failed, "errors": erred, "flaky": focused.flaky}

    def cases_in_order(self, chosen: Mask, order: str) -> Ints:
        """By name, cases keep the dataset's order."""
        if order == "name":
            return np.flatnonzero(chosen)
        scores = self.scores[self.focus]

        def rank() -> Ints:
            badness = self._badness(scores.mean, scores.erred)
            return np.argsort(badness if order == "best" else -badness, kind="stable")

        ranked = self.frame.remember(("case order", self.frame.stamp(self.focus), order == "best"), rank)
        ranked = ranked[chosen[ranked]]
        return ranked[np.argsort(~self.kinds["errors"][ranked], kind="stable")] if order == "errors" else ranked

    def groups_in_order(self, grouping: Grouping, chosen: Mask, order: str) -> Ints:
        """The groups that hold any of the chosen cases."""
        stats = group_scores(self.frame, self.focus, grouping).stats
        errors = stats.program_errors + stats.judge_errors
        badness = self._badness(stats.mean, errors > 0)
        if order == "name":
            key: np.ndarray = alphabetical_ranks(self.frame, grouping)
        else:
            key = {"worst": -badness, "best": badness, "size": -grouping.sizes, "errors": -errors}[order]
        groups = np.flatnonzero(np.bincount(grouping.of_case[chosen]))
        return groups[np.lexsort((-grouping.sizes[groups], key[groups]))]

    def _badness(self, means: Floats, erred: Mask) -> Floats:
        """What has errors and no score is the worst of all. What only lacks a score is NaN, which sorts last."""
        badness = means if self.frame.gauge(self.focus).spec.lower_is_better else -means
        return np.where(np.isnan(means) & erred, np.inf, badness)


def default_focus(frame: Frame) -> str:
    """The first gauge with a bar, else the first that looks at the output."""

    def rank(name: str) -> tuple[bool, bool, bool]:
        use = frame.gauge(name)
        return (
            name in BUILT_IN and name != "std.latency",
            name in BUILT_IN or use.version.kind == "labels",
            not use.spec.bar,
        )

    return min(frame.gauges, key=rank)
