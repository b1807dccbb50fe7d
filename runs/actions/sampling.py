"""Sending a random sample of live runs to a gauge, in a way that a schedule can repeat."""

from dataclasses import dataclass, replace

from django.db.models import Q, QuerySet

from gauges.core.errors import Refused
from gauges.database import writing
from gauges.models import Gauge
from gauges.selection import with_inputs
from runs.actions.evaluations import score_runs
from runs.actions.plans import JudgingPlan, require_within, scoring_gauge, where_it_fits
from runs.actions.sync import require_sync
from runs.models import Evaluation, Program, State
from runs.models.evaluations import MOST_RUNS
from runs.results.draws import LiveSample, draw_sample
from runs.results.scopes import RunScope, program_scope
from runs.work import leases
from runs.work.queue import CalledTwice

RACES = 3
REPLACED = "A later sample took its place."


@dataclass(frozen=True)
class SamplePlan:
    """`judging` has the runs of the `sample` that are left to judge, which may be none."""

    gauge: Gauge
    sample: LiveSample
    judging: JudgingPlan


@dataclass(frozen=True)
class NothingToScore:
    """The answer to a request for a sample that has no run left to judge. No scoring was made."""

    notes: list[str]
    id: None = None
    total: int = 0

    @property
    def sentence(self) -> str:
        return " ".join([*self.notes, "Nothing to score."])


def plan_sample(gauge: Gauge, size: int, scope: RunScope, *, attended: bool = False) -> SamplePlan:
    require_within("sample", size, 1, MOST_RUNS)
    if scope.live is False:
        raise Refused("A sample is drawn from live runs. For an evaluation's runs, rescore it.", field="provenance")
    if scope.since is not None and scope.until is not None and scope.since >= scope.until:
        raise Refused("The period ends before it begins.", field="since")
    series = _series(gauge, scope)
    fitting, notes = where_it_fits(gauge, program_scope(gauge, replace(scope, live=True)), None)
    stalled = list(_stalled(series, attended).values_list("id", flat=True))
    sample, run_ids = draw_sample(gauge, fitting, size, ignoring=stalled)
    notes = [sample.sentence, *notes]
    return SamplePlan(gauge, sample, JudgingPlan(with_inputs([gauge]), run_ids, notes=notes, sample_of=series))


def gauge_to_sample(name: str, *, named_runs: bool = False, any_metric: bool = False) -> Gauge:
    """It syncs, which may bring the program that a scope names."""
    if named_runs:
        raise Refused("Either name runs or draw a sample, not both.", field="sample")
    require_sync()
    return scoring_gauge(name, any_metric=any_metric)


def score_sample(
    gauge: Gauge, size: int, scope: RunScope, *, spend_cap: float | None = None, attended: bool = False
) -> Evaluation | NothingToScore:
    """See to it that `size` random live runs of the scope are judged. Those that are already cost nothing."""
    leases.sweep()
    races = 0
    while True:
        planned = plan_sample(gauge, size, scope, attended=attended).judging
        # Also with nothing to judge, so that a schedule without a cap fails on its first day.
        planned.require_cap(spend_cap)
        if not planned.run_ids:
            return NothingToScore(planned.notes)
        with writing():
            _stalled(planned.sample_of, attended).update(status=State.CANCELLED, reason=REPLACED)
        try:
            return score_runs(planned, spend_cap=spend_cap, attended=attended)
        except CalledTwice:
            # Another request drew the same runs at the same moment. The next draw leaves them to it.
            if (races := races + 1) == RACES:
                raise


def _series(gauge: Gauge, scope: RunScope) -> str:
    programs = Program.objects.filter(versions__in=scope.program_versions or ()).distinct().order_by("name")
    return " ".join([gauge.name, *programs.values_list("name", flat=True)])


def _stalled(series: str, attended: bool) -> QuerySet[Evaluation]:
    """The earlier samples that nobody is working on. Where a command does the work, there may be no worker to."""
    stopped = Q(status__in=(State.PAUSED, State.FAILED))
    if attended:
        stopped |= Q(status=State.QUEUED, attended=False)
    return Evaluation.objects.filter(stopped, sample_of=series, leases=None)
