"""Live runs group by group, with the figures and in the order of an evaluation's groups."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from datetime import UTC, tzinfo
from functools import cached_property

import numpy as np

from gauges.core.errors import Refused
from gauges.core.gauge import BUILT_IN
from gauges.core.jsontext import JSON, as_text
from gauges.core.stats.reading import Reading
from gauges.core.stats.sample import Ints
from gauges.core.wording import counted, some
from gauges.models import Gauge
from runs.models import ProgramVersion
from runs.results.arrays.live_frame import LiveFrame
from runs.results.arrays.meta import meta_column
from runs.results.arrays.meta_codes import hash_of
from runs.results.arrays.snapshot import Snapshot
from runs.results.case_table import CASES_PER_GROUP, MOST_COMPONENTS
from runs.results.disputes import Disputes
from runs.results.failing import failed_runs, states_passes
from runs.results.gauges import find_gauge, listed_gauges
from runs.results.groups import Group, group_readings, group_scores, groups_in_order
from runs.results.lists import Listing
from runs.results.live_grouping import DAY, LiveGrouping, group_live, live_fields
from runs.results.picks import Picks
from runs.results.ranking import badness, lead_rank
from runs.results.readings import known
from runs.results.run_search import RunFilter, search_runs
from runs.results.runs import RunRow, run_rows
from runs.results.scopes import RunScope, gauge_scope, rows_in
from runs.results.tilt import reading_tilt, sampled_versions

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


@dataclass(frozen=True, eq=False)
class _Judged:
    """The runs that count for one gauge. `slots` are their places among all."""

    frame: LiveFrame
    grouping: LiveGrouping
    slots: Ints
    programs: list[str]


class LiveGroups:
    """The live runs of a scope. As in a standing, a gauge counts the runs that it judged, but for hand-picked ones."""

    def __init__(self, scope: RunScope, path: str, gauge: str = "", order: str = "worst", zone: tzinfo = UTC) -> None:
        self._scope, self._snapshot = replace(scope, live=True), Snapshot()
        self._rows = rows_in(self._snapshot, self._scope)
        self._grouping = group_live(self._snapshot, self._rows, path, zone)
        self._picks, self._by_gauge = Picks(self._snapshot), dict[str, _Judged]()
        listed = [find_gauge(gauge, "gauge")] if gauge else listed_gauges()
        self._gauges = {each.name: each for each in listed}
        self.group_by, self.runs, self.total = self._grouping.path, len(self._rows), len(self._grouping.values)
        self.programs = self._programs_of(self._rows)
        self._too_many = order == "name" and self.total > MOST_BY_NAME
        self.order = "worst" if self._too_many else order
        self.focus = self._lead()

    def details(self, offset: int, limit: int) -> LiveGroupDetails:
        """Under every gauge that has results for these runs, unless one was named."""
        if self._lacking and not len(meta_column(self._snapshot, self.group_by).values):
            raise Refused(self._lacking, field="group_by")
        groups, grouping = self._in_order[offset : offset + limit].tolist(), self._grouping
        names = [name for name in self._gauges if name == self.focus or self._has_results(name)]
        readings = {name: self._readings(name, groups) for name in names}
        failed = {name: self._failures(name) for name in names}
        grouping.load(groups)
        found = [
            Group(
                value=grouping.values[group],
                cases=int(grouping.sizes[group]),
                gauges={name: readings[name][at] for name in names},
                label=grouping.full_label(group),
                gap=None,
                runs=int(grouping.runs[group]),
                failed={name: int(failed[name][group]) for name in names},
            )
            for at, group in enumerate(groups)
        ]
        following = offset + limit if offset + limit < self.total else None
        return LiveGroupDetails(
            self.group_by, self.focus, self.programs, self.runs, self.total, following, found, self.notes
        )

    def rows(self, among: RunFilter | None = None, opened: Collection[int] = ()) -> Listing[LiveGroupRow]:
        """With `among`, the groups that hold any of its runs. Their figures still cover all of theirs."""
        matches = np.ones(self.runs, bool)
        if among:
            matches = np.isin(self._snapshot.ids_of(self._rows), search_runs(among).id_array, kind="table")
        matching = np.bincount(self._grouping.of_slot[matches], minlength=self.total)

        def load(groups: list[int]) -> list[LiveGroupRow]:
            grouping, judged = self._grouping, self._judged(self.focus)
            means = group_scores(judged.frame, self.focus, judged.grouping).components
            grouping.load(groups)
            return [
                LiveGroupRow(
                    code := _code_of(grouping.values[group]),
                    grouping.values[group],
                    grouping.label(group),
                    int(grouping.runs[group]),
                    int(matching[group]),
                    reading,
                    [known(means[name][group]) for name in self.components],
                    self._worst(np.flatnonzero(matches & (grouping.of_slot == group))) if code in opened else None,
                )
                for group, reading in zip(groups, self._readings(self.focus, groups), strict=True)
            ]

        return Listing(self._in_order[matching[self._in_order] > 0], load)

    @cached_property
    def components(self) -> list[str]:
        judged = self._judged(self.focus)
        return list(group_scores(judged.frame, self.focus, judged.grouping).components)[:MOST_COMPONENTS]

    @property
    def overall(self) -> Reading:
        return self._judged(self.focus).frame.reading()

    @property
    def has_passes(self) -> bool:
        frame = self._judged(self.focus).frame
        return bool(len(frame.rows)) and states_passes(frame.sample())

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
        if left := self.runs - len(self._judged(self.focus).slots):
            notes.append(f"Left out: {counted(left, 'run')} that {self.focus} has not judged, or only as picks.")
        if self._too_many:
            notes.append(f"Over {MOST_BY_NAME:,} groups are not ordered by name, so the worst come first.")
        return [*notes, *self._warnings()]

    def _warnings(self) -> Iterator[str]:
        """Those that a standing on these runs would have. A day's own figures do not lean to any other day."""
        gauge, judged, snapshot = self._gauges[self.focus], self._judged(self.focus), self._snapshot
        frame, started = judged.frame, snapshot.runs["started"]
        if self.group_by != DAY and gauge.version.pk in sampled_versions():
            traffic = rows_in(snapshot, gauge_scope(gauge, self._scope))
            if tilt := reading_tilt(started[traffic], started[frame.rows], frame.sample(), frame.spec.bar):
                yield f"Uneven sample. {tilt}"
        if len(judged.programs) == 1 and frame.spec.bar:
            dispute = Disputes(snapshot, self._picks).among(gauge, self.overall, judged.programs[0], frame.rows)
            if dispute:
                yield f"{dispute.heading} {dispute.text}"

    @cached_property
    def _lacking(self) -> str:
        if self.group_by == DAY or self.total != 1 or self._grouping.values[0] is not None:
            return ""
        known = ", ".join(live_fields(self._scope, self._snapshot))
        return f"None of these runs has {self.group_by}. Live runs can be grouped by: {known}."

    @cached_property
    def _in_order(self) -> Ints:
        """Those in which the gauge counts no run come last, except by name and by size."""
        judged, runs = self._judged(self.focus), self._grouping.runs
        if self.order == "size":
            return np.argsort(-runs, kind="stable")
        if self.order == "name":
            self._grouping.load(range(self.total))
            return np.argsort(self._grouping.ranks_by_name)
        ranked = groups_in_order(judged.frame, self.focus, judged.grouping, self.order)
        return np.concatenate([ranked, np.flatnonzero(judged.grouping.runs == 0)])

    def _judged(self, name: str) -> _Judged:
        if name not in self._by_gauge:
            gauge = self._gauges[name]
            slots = self._counted(gauge)
            programs, spec = self._programs_of(self._rows[slots]), gauge.spec.without_repeats()
            spec = spec.without_bar() if len(programs) > 1 else spec
            frame = LiveFrame(self._snapshot, self._rows[slots], spec, gauge.version)
            grouping = self._grouping if len(slots) == self.runs else self._grouping.of(slots)
            self._by_gauge[name] = _Judged(frame, grouping, slots, programs)
        return self._by_gauge[name]

    def _counted(self, gauge: Gauge) -> Ints:
        own = np.zeros(len(self._snapshot.runs), bool)
        own[rows_in(self._snapshot, gauge_scope(gauge, self._scope), gauge.version)] = True
        return np.flatnonzero(own[self._rows] & ~self._picks.apart(gauge.version, self._rows))

    def _lead(self) -> str:
        """Of the gauges that rank alike, the first with at least half the most results on runs with the field."""
        valued = np.ones(self.runs, bool)
        if self.group_by != DAY and self.total > 1:
            valued = meta_column(self._snapshot, self.group_by).codes[self._rows] >= 0
        ranks = {name: lead_rank(gauge.spec, gauge.version) for name, gauge in self._gauges.items()}
        for rank in sorted(set(ranks.values())):
            counts = {name: int(valued[self._with_results(name)].sum()) for name in ranks if ranks[name] == rank}
            if most := max(counts.values()):
                return next(name for name, count in counts.items() if 2 * count >= most)
        return min(ranks, key=lambda name: ranks[name])

    def _has_results(self, name: str) -> bool:
        return bool(len(self._with_results(name)))

    def _with_results(self, name: str) -> Ints:
        """A gauge that skipped every run does not apply to them, and neither does a ledger that reports nothing."""
        judged = self._judged(name)
        sample = judged.frame.sample()
        return judged.slots[sample.scored if name in BUILT_IN else sample.scored | sample.erred]

    def _readings(self, name: str, groups: list[int]) -> list[Reading]:
        judged = self._judged(name)
        return group_readings(judged.frame, name, judged.grouping, groups)

    def _failures(self, name: str) -> Ints:
        judged = self._judged(name)
        failed = failed_runs(judged.frame.sample(), judged.frame.spec)
        return np.bincount(judged.grouping.of_slot[failed], minlength=self.total)

    def _worst(self, slots: Ints) -> list[RunRow]:
        """The latest first among equals."""
        rows, gauge = self._rows[slots], self._gauges[self.focus]
        sample = self._snapshot.sample(gauge.version, rows)
        scores = np.where(sample.scored, sample.score, np.nan)
        bad = badness(scores, sample.erred, lower_is_better=gauge.spec.lower_is_better)
        first = np.lexsort((-self._snapshot.runs["started"][rows], -bad))[:CASES_PER_GROUP]
        return run_rows(self._snapshot.ids_of(rows[first]).tolist())

    def _programs_of(self, rows: Ints) -> list[str]:
        ids = np.flatnonzero(np.bincount(self._snapshot.runs["program_version_id"][rows].astype(np.int64)))
        return sorted(set(ProgramVersion.objects.filter(id__in=ids.tolist()).values_list("program__name", flat=True)))


def _code_of(value: JSON) -> int:
    """Short enough for an address."""
    return 0 if value is None else hash_of(as_text(value)) >> 23
