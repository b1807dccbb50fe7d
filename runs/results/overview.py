"""How each program is doing: its standings on each dataset, and on its live runs."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import UTC, timedelta, tzinfo
from functools import cached_property

import numpy as np

from gauges.core.jsontext import fingerprint
from gauges.core.judges import KINDS
from gauges.models import Gauge
from runs.datasets.cases import active_datasets
from runs.models import Alert, Baseline, Dataset, Evaluation, Program, State
from runs.programs.versions import runnable_programs
from runs.results.alerts import AlertEntry
from runs.results.bodies import Evaluated, LiveWindow
from runs.results.evaluations import all_evaluations
from runs.results.falls import falls_since, ongoing_alerts
from runs.results.gauges import listed_gauges
from runs.results.history import History, bins_for, selection_history
from runs.results.selections import Part, Selection
from runs.results.standings import Standing, Standings
from runs.results.workspace import evidence_stamp

TREND = timedelta(days=30)
MOST_POINTS = 31
# The built-in gauges that are read on live runs even without a bar.
LIVE_LEDGER = ("std.latency", "std.spend")
UNFINISHED = (State.QUEUED, State.RUNNING, State.PAUSED, State.FAILED)


@dataclass(frozen=True)
class ProgramRow:
    """A program's latest evaluation, or a baseline that is no longer its program's latest, and so is `earlier`.

    `standings` are by gauge, and `evaluations` has by id those that they are on.
    `outdated` gauges have changed since they judged it.
    """

    evaluation: Evaluation
    standings: dict[str, Standing]
    evaluations: dict[int, Evaluation]
    outdated: list[str]
    program_errors: int
    is_baseline: bool
    earlier: bool


@dataclass(frozen=True)
class DatasetSection:
    """The baseline's row is the first. `gauges` are those that have something to say here."""

    dataset: Dataset
    split: str | None
    gauges: list[Gauge]
    rows: list[ProgramRow]

    @property
    def baseline(self) -> Evaluation | None:
        return self.rows[0].evaluation if self.rows[0].is_baseline else None


@dataclass(frozen=True)
class LiveSection:
    """`alerts` are those whose fall goes on, acknowledged or not."""

    window: LiveWindow
    runs: int
    program_errors: int
    with_failed_step: int
    standings: list[tuple[Gauge, Standing]]
    alerts: list[AlertEntry]


@dataclass(frozen=True)
class FirstSteps:
    """The newest of each thing that a first evaluation needs."""

    dataset: Dataset | None
    program: Program | None
    gauge: Gauge | None


class Overview:
    """`stamp` is cheap, and changes whenever the rest would."""

    def __init__(self) -> None:
        self._gauges = sorted(listed_gauges(), key=lambda gauge: (not gauge.spec.bar, gauge.built_in))
        self.unfinished = list(all_evaluations().filter(archived=False, status__in=UNFINISHED))
        self._baselines = set(Baseline.objects.values_list("evaluation", flat=True))

    @cached_property
    def stamp(self) -> str:
        shown = (
            Evaluation.objects.filter(archived=False).order_by("id").values_list("id", "status", "revision"),
            Program.objects.filter(archived=False).order_by("id").values_list("id", "current"),
            Dataset.objects.filter(archived=False).order_by("id").values_list("id", "current"),
        )
        declared = [[gauge.current_id, gauge.declaration] for gauge in self._gauges]
        return fingerprint([evidence_stamp(), declared, sorted(self._baselines), *map(list, shown)])

    @cached_property
    def _standings(self) -> Standings:
        return Standings()

    @cached_property
    def datasets(self) -> list[DatasetSection]:
        """A section for each dataset and split, the one that was last evaluated first."""
        tasks = defaultdict(list)
        for body in self._standings.evaluated:
            tasks[body.dataset, body.split].append(body)
        return [self._section(bodies) for bodies in tasks.values()]

    @cached_property
    def live(self) -> list[LiveSection]:
        snapshot, ongoing, sections = self._standings.snapshot, ongoing_alerts(), []

        def mishaps(part: Part) -> tuple[int, int]:
            stumbled = snapshot.attempts(snapshot.failed_steps, part.rows) >= 0
            crashed = part.column("failed") & part.column("eligible")
            return int(np.count_nonzero(crashed)), int(np.count_nonzero(stumbled))

        for window in self._standings.windows:
            found = [(gauge, self._standings.live(gauge, window)) for gauge in self._read_live]
            standings = [(gauge, standing) for gauge, standing in found if standing]
            # A run's steps are stored with it, so these change only if the runs do.
            errors, stumbled = map(sum, zip(*Selection(snapshot, window.scope).each("mishaps", mishaps), strict=True))
            alerts = [alert for alert in ongoing if alert.program == window.program]
            sections.append(LiveSection(window, self._standings.runs_in(window), errors, stumbled, standings, alerts))
        return sections

    def warming(self) -> Iterator[object]:
        """Works out the live figures one by one, which leaves their tallies to later requests."""
        for window in self._standings.windows:
            for gauge in self._read_live:
                yield (standing := self._standings.live(gauge, window))
                if standing and leads(gauge):
                    yield self.trend(gauge, window)

    @cached_property
    def _read_live(self) -> list[Gauge]:
        return [gauge for gauge in self._gauges if leads(gauge) or gauge.name in LIVE_LEDGER]

    def trend(self, gauge: Gauge, window: LiveWindow, zone: tzinfo = UTC) -> History | None:
        """The 30 days that end with the window, in steps that hold enough runs to show more than noise."""
        scope = replace(window.whole_scope, since=(window.until - TREND).timestamp())
        counted = self._standings.picks.counted(gauge.version, scope)
        return selection_history(counted, gauge.spec, zone, bins_for(counted.count(), MOST_POINTS))

    def falls(self, gauge: Gauge, window: LiveWindow) -> list[AlertEntry]:
        """Those to mark on the `trend`."""
        has_any = gauge.spec.bar and (gauge.version.pk, window.program) in self._alerted
        return falls_since(gauge.version, window.program, window.until - TREND) if has_any else []

    @cached_property
    def _alerted(self) -> set[tuple[int, str]]:
        return set(Alert.objects.order_by().values_list("gauge_version", "program__name").distinct())

    def first_steps(self) -> FirstSteps:
        gauge = next((gauge for gauge in self._gauges if gauge.version.kind in KINDS), None)
        return FirstSteps(active_datasets().last(), runnable_programs().order_by("id").last(), gauge)

    def _section(self, bodies: list[Evaluated]) -> DatasetSection:
        rows = [row for body in bodies for row in self._rows(body)]
        rows.sort(key=lambda row: not row.is_baseline)
        shown = [gauge for gauge in self._gauges if any(gauge.name in (*row.standings, *row.outdated) for row in rows)]
        return DatasetSection(rows[0].evaluation.dataset.dataset, bodies[0].split, shown, rows)

    def _rows(self, body: Evaluated) -> list[ProgramRow]:
        marked = next(body.among(self._baselines), None)
        # A rescore of the baseline has the baseline's runs.
        of_baseline = body.on_runs_of(marked) if marked else None
        if of_baseline is None or of_baseline.latest == body.latest:
            return [self._row(body, is_baseline=bool(marked), earlier=False)]
        return [
            self._row(body, is_baseline=False, earlier=False),
            self._row(of_baseline, is_baseline=True, earlier=True),
        ]

    def _row(self, body: Evaluated, *, is_baseline: bool, earlier: bool) -> ProgramRow:
        evaluation, found = body.latest, {gauge.name: self._standings.regen(gauge, body) for gauge in self._gauges}
        standings = {name: standing for name, standing in found.items() if standing}
        outdated = [
            gauge.name
            for gauge in self._gauges
            if gauge.name not in standings and self._standings.used_another_version(gauge, evaluation)
        ]
        on = {each.pk: each for each in body.among({evaluation.pk, *(each.evaluation for each in standings.values())})}
        return ProgramRow(evaluation, standings, on, outdated, program_errors(evaluation), is_baseline, earlier)


def leads(gauge: Gauge) -> bool:
    """Whether it gets a line or a column of its own. A built-in gauge does only with a bar."""
    return bool(gauge.spec.bar) or not gauge.built_in


def program_errors(evaluation: Evaluation) -> int:
    return max((reading["program_errors"] for reading in evaluation.summary.values()), default=0)
