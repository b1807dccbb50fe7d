"""Live runs group by group, with the figures and in the order of an evaluation's groups."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from datetime import UTC, tzinfo
from functools import cached_property

import numpy as np

from gauges.core.errors import Refused
from gauges.core.jsontext import JSON, as_text
from gauges.core.stats.reading import Reading
from gauges.core.stats.sample import Ints
from gauges.core.wording import counted, some
from runs.evidence.excerpts import excerpt
from runs.results.arrays.meta import meta_column
from runs.results.arrays.meta_codes import hash_of
from runs.results.arrays.snapshot import Snapshot
from runs.results.case_table import CASES_PER_GROUP, MOST_COMPONENTS
from runs.results.disputes import Disputes
from runs.results.failing import states_passes
from runs.results.gauges import find_gauge, listed_gauges
from runs.results.grouping import LONGEST_LABEL, group_label, ranks_by_name
from runs.results.groups import Group, by_results
from runs.results.lists import Listing
from runs.results.live_grouping import DAY, GaugeGroups, LiveGrouping, live_fields, programs_in
from runs.results.picks import Picks
from runs.results.ranking import badness, lead_rank
from runs.results.readings import known
from runs.results.run_search import RunFilter, search_runs
from runs.results.runs import RunRow, run_rows
from runs.results.scopes import RunScope, gauge_scope, rows_in
from runs.results.selections import NO_ROWS, Selection
from runs.results.tilt import sampled_versions, selection_tilt

# To order groups by name, each one's value is read from a run.
MOST_BY_NAME = 20_000


@dataclass(frozen=True)
class LiveGroupDetails:
    """`groups` is a stretch of the `total`, ordered by `gauge`. `runs` counts those of all groups.

    A gauge's readings have no bar if they mix programs. `next_offset` is null after the last group.
    """

    group_by: str
    gauge: str
    programs: list[str]
    runs: int
    total: int
    next_offset: int | None
    groups: list[Group]
    notes: list[str]


@dataclass(frozen=True)
class LiveGroupRow:
    """`code` stands for the value, whatever runs come and go. An open row has the worst of its `matching` runs."""

    code: int
    value: JSON
    label: str
    runs: int
    matching: int
    reading: Reading
    components: list[float | None]
    worst: list[RunRow] | None


class LiveGroups:
    """The live runs of a scope. As in a standing, a gauge counts the runs that it judged, but for hand-picked ones."""

    def __init__(self, scope: RunScope, path: str, gauge: str = "", order: str = "worst", zone: tzinfo = UTC) -> None:
        self._scope, self._snapshot = replace(scope, live=True), Snapshot()
        everything, self._grouping = Selection(self._snapshot, self._scope), LiveGrouping(self._snapshot, path, zone)
        self._runs, self._cases = self._grouping.sizes(everything)
        self._picks, self._by_gauge = Picks(self._snapshot), dict[str, GaugeGroups]()
        listed = [find_gauge(gauge, "gauge")] if gauge else listed_gauges()
        self._gauges = {each.name: each for each in listed}
        self.group_by, self.runs = self._grouping.path, int(self._runs.sum())
        self.total, self.programs = int(np.count_nonzero(self._runs)), programs_in(everything)
        self._too_many = order == "name" and self.total > MOST_BY_NAME
        self.order = "worst" if self._too_many else order
        self.focus = self._lead()

    def details(self, offset: int, limit: int) -> LiveGroupDetails:
        """Under every gauge that has results for these runs, unless one was named."""
        if self._lacking and not self._snapshot.latest[meta_column(self._snapshot, self.group_by).codes >= 0].any():
            raise Refused(self._lacking, field="group_by")
        groups = self._in_order[offset : offset + limit].tolist()
        names = [name for name in self._gauges if name == self.focus or self._judged(name).with_results.any()]
        readings = {name: self._judged(name).readings(groups) for name in names}
        failed = {name: self._judged(name).failures() for name in names}
        found = [
            Group(
                value=value,
                cases=int(self._cases[group]),
                gauges={name: readings[name][at] for name in names},
                label=group_label(value),
                gap=None,
                runs=int(self._runs[group]),
                failed={name: int(failed[name][group]) for name in names},
            )
            for at, (group, value) in enumerate(zip(groups, self._grouping.values(groups), strict=True))
        ]
        following = offset + limit if offset + limit < self.total else None
        return LiveGroupDetails(
            self.group_by, self.focus, self.programs, self.runs, self.total, following, found, self.notes
        )

    def rows(self, among: RunFilter | None = None, opened: Collection[int] = ()) -> Listing[LiveGroupRow]:
        """With `among`, the groups that hold any of its runs. Their figures still cover all of theirs."""
        rows = rows_in(self._snapshot, self._scope) if among or opened else NO_ROWS
        if among:
            rows = rows[np.isin(self._snapshot.ids_of(rows), search_runs(among).id_array, kind="table")]
        codes = self._grouping.codes(rows)
        matching = np.bincount(codes, minlength=len(self._runs)) if among else self._runs

        def load(groups: list[int]) -> list[LiveGroupRow]:
            judged, values = self._judged(self.focus), self._grouping.values(groups)
            return [
                LiveGroupRow(
                    code := _code_of(value),
                    value,
                    excerpt(group_label(value), LONGEST_LABEL),
                    int(self._runs[group]),
                    int(matching[group]),
                    reading,
                    [known(judged.components[name][group]) for name in self.components],
                    self._worst(rows[codes == group]) if code in opened else None,
                )
                for group, value, reading in zip(groups, values, judged.readings(groups), strict=True)
            ]

        return Listing(self._in_order[matching[self._in_order] > 0], load)

    @property
    def components(self) -> list[str]:
        return list(self._judged(self.focus).components)[:MOST_COMPONENTS]

    @property
    def overall(self) -> Reading:
        return self._judged(self.focus).overall

    @property
    def has_passes(self) -> bool:
        return states_passes(self._judged(self.focus).tallies.examples)

    @property
    def mixed_programs(self) -> list[str]:
        """Those whose runs the figures of `focus` mix, if they do."""
        programs = self._judged(self.focus).programs
        return programs if len(programs) > 1 else []

    @cached_property
    def notes(self) -> list[str]:
        notes = []
        if mixed := self.mixed_programs:
            notes.append(f"These figures mix the programs {some(mixed)}, so no bar is judged.")
        if self._lacking:
            notes.append(self._lacking)
        if left := self.runs - self._judged(self.focus).runs.count():
            notes.append(f"Left out: {counted(left, 'run')} that {self.focus} has not judged, or only as picks.")
        if self._too_many:
            notes.append(f"Over {MOST_BY_NAME:,} groups are not ordered by name, so the worst come first.")
        return [*notes, *self._warnings()]

    def _warnings(self) -> Iterator[str]:
        """Those that a standing on these runs would have. A day's own figures do not lean to any other day."""
        gauge, judged = self._gauges[self.focus], self._judged(self.focus)
        is_sampled = self.group_by != DAY and gauge.version.pk in sampled_versions()
        if is_sampled and (tilt := selection_tilt(judged.runs, judged.spec, self.overall)):
            yield f"Uneven sample. {tilt}"
        if len(judged.programs) == 1 and judged.spec.bar:
            disputes = Disputes(self._snapshot, self._picks)
            if dispute := disputes.among(gauge, self.overall, judged.programs[0], judged.runs.parts):
                yield f"{dispute.heading} {dispute.text}"

    @cached_property
    def _lacking(self) -> str:
        if self.group_by == DAY or self.total != 1 or not self._runs[0]:
            return ""
        known = ", ".join(live_fields(self._scope, self._snapshot))
        return f"None of these runs has {self.group_by}. Live runs can be grouped by: {known}."

    @cached_property
    def _in_order(self) -> Ints:
        """Those in which the gauge counts no run come last, except by name and by size."""
        held = np.flatnonzero(self._runs)
        if self.order == "size":
            return held[np.argsort(-self._runs[held], kind="stable")]
        if self.order == "name":
            return held[np.argsort(ranks_by_name(self._grouping.values(held.tolist())))]
        judged = self._judged(self.focus)
        runs, cases = judged.sizes
        ranked = by_results(judged.stats, cases, self.order, lower_is_better=judged.spec.lower_is_better)
        return np.concatenate([ranked[runs[ranked] > 0], held[runs[held] == 0]])

    def _judged(self, name: str) -> GaugeGroups:
        if name not in self._by_gauge:
            gauge = self._gauges[name]
            runs = self._picks.counted(gauge.version, gauge_scope(gauge, self._scope), among=self._scope)
            self._by_gauge[name] = GaugeGroups(gauge, runs, self._grouping, len(self._runs))
        return self._by_gauge[name]

    def _lead(self) -> str:
        """Of the gauges that rank alike, the first with at least half the most results on runs with the field."""
        valued = slice(1 if self.group_by != DAY and self.total > 1 else 0, None)
        ranks = {name: lead_rank(gauge.spec, gauge.version) for name, gauge in self._gauges.items()}
        for rank in sorted(set(ranks.values())):
            counts: dict[str, int] = {}
            for name in (name for name in ranks if ranks[name] == rank):
                counts[name] = int(self._judged(name).with_results[valued].sum())
                # None can have more than all, so the others need not be counted.
                if len(counts) == 1 and 2 * counts[name] >= max(int(self._runs[valued].sum()), 1):
                    return name
            if most := max(counts.values()):
                return next(name for name, count in counts.items() if 2 * count >= most)
        return min(ranks, key=lambda name: ranks[name])

    def _worst(self, rows: Ints) -> list[RunRow]:
        """The latest first among equals."""
        gauge = self._gauges[self.focus]
        sample = self._snapshot.sample(gauge.version, rows, rows)
        scores = np.where(sample.scored, sample.score, np.nan)
        bad = badness(scores, sample.erred, lower_is_better=gauge.spec.lower_is_better)
        line = np.sort(-bad)[:CASES_PER_GROUP].max(initial=-np.inf)
        rows, bad = (rows, bad) if np.isnan(line) else (rows[-bad <= line], bad[-bad <= line])
        first = np.lexsort((-self._snapshot.runs["started"][rows], -bad))[:CASES_PER_GROUP]
        return run_rows(self._snapshot.ids_of(rows[first]).tolist())


def _code_of(value: JSON) -> int:
    """Short enough for an address."""
    return 0 if value is None else hash_of(as_text(value)) >> 23
