"""What an evaluation, a rescore or a scoring would do, checked and priced before it starts.

A plan syncs first. A preview that follows someone's typing passes `sync=False`, and works on what is stored.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from django.conf import settings
from django.db.models import QuerySet

from gauges.core.config_file import load_config
from gauges.core.errors import Action, Advice, Refused
from gauges.core.gauge import MOST_REPEATS
from gauges.database import raw_rows
from gauges.gauge_versions import active_gauges, find_gauge, metric_gauge
from gauges.models import Gauge
from gauges.selection import require_judge, with_inputs
from runs.actions.cautions import cautions, moved_labels
from runs.actions.enough_repeats import repeat_shortfalls, require_repeats
from runs.actions.shapes import expected_records, shape_warnings, stored_records
from runs.actions.sync import require_sync
from runs.datasets.cases import find_version, require_fields, sample_cases, select_cases
from runs.datasets.gauge_fit import Reach, Subject, choose_gauges
from runs.models import Case, DatasetVersion, Evaluation, ProgramVersion
from runs.models.evaluations import MOST_CONCURRENCY, MOST_RUNS
from runs.programs import prompt
from runs.programs.added_outputs import require_answered
from runs.programs.launch import config_of
from runs.programs.recorded_repeats import repeat_warnings, repeats_for
from runs.programs.variants import on_model
from runs.programs.versions import runnable_version
from runs.results import estimates
from runs.results.scopes import Exclusion, RunScope, program_scope, sources_in
from runs.results.unjudged import unjudged_runs
from runs.results.workloads import Workload

QUICK_CASES = 500
UNJUDGED = "No gauge will judge these outputs, so only time and spend are read. You can declare one and rescore later."


@dataclass(frozen=True)
class EvaluationRequest:
    """Without `version`, the dataset's current one. Without gauges or metrics, every free gauge that fits.

    With None for `repeats`, all that a recorded program holds, or else 1. With `model`, a prompt program runs
    on that one in place of its own.
    """

    program: str
    dataset: str
    version: int | None = None
    split: str | None = None
    gauges: Sequence[str] = ()
    metrics: Sequence[str] = ()
    repeats: int | None = 1
    seed: int = 0
    limit: int | None = None
    concurrency: int | None = None
    spend_cap: float | None = None
    optimization_allowed: bool = False
    case_ids: Sequence[str] = ()
    sample: int | None = None
    model: str | None = None


@dataclass(frozen=True)
class EvaluationPlan:
    """What a request would do, for showing before it starts."""

    program: ProgramVersion
    dataset: DatasetVersion
    gauges: list[Gauge]
    selected: QuerySet[Case]
    cases: int
    runs: int
    notes: list[str]
    optimizing: bool
    repeats: int

    @cached_property
    def cautions(self) -> list[str]:
        """The warnings that stay with the evaluation. That about shapes is made again from its real outputs."""
        return self._cautions(None)

    def _cautions(self, first: int | None) -> list[str]:
        versions = [gauge.version for gauge in self.gauges]
        found = cautions(self.program, self.selected, versions, self.optimizing, first)
        return [
            *found,
            *repeat_warnings(self.program, self.selected, self.repeats),
            *moved_labels(self.dataset, versions),
        ]

    def estimate(self, *, quick: bool = False) -> estimates.Estimate:
        """A `quick` one follows someone's typing, and so does not read every case of a large dataset."""
        versions = [gauge.version for gauge in self.gauges]
        config = load_config(settings.WORKSPACE)
        work = Workload(self.runs, self.program, self.selected.values_list("id"), self.repeats)
        priced = estimates.estimate(config, versions, work)
        has_metric = any(version.metric_id for version in versions)
        shapes = shape_warnings(self.gauges, expected_records(self.program, self.selected)) if has_metric else []
        found = self._cautions(QUICK_CASES) if quick and self.cases > QUICK_CASES else self.cautions
        unjudged = [UNJUDGED] if all(gauge.built_in for gauge in self.gauges) else []
        return replace(priced, warnings=found + shapes + unjudged, notes=self.notes)


@dataclass(frozen=True)
class JudgingPlan:
    """Gauges and the stored runs that they would judge, for showing before it starts. `picked` runs were named."""

    gauges: list[Gauge]
    run_ids: list[int]
    picked: bool = False
    notes: list[str] = field(default_factory=list)
    sample_of: str = ""

    def estimate(self) -> estimates.Estimate:
        work = Workload(len(self.run_ids), run_ids=self.run_ids)
        versions = [gauge.version for gauge in self.gauges]
        priced = estimates.estimate(load_config(settings.WORKSPACE), versions, work)
        return replace(priced, warnings=shape_warnings(self.gauges, stored_records(self.run_ids)), notes=self.notes)

    def require_cap(self, cap: float | None) -> None:
        estimates.require_cap(load_config(settings.WORKSPACE), cap, [gauge.version for gauge in self.gauges])


def plan(
    request: EvaluationRequest,
    *,
    sync: bool = True,
    program: ProgramVersion | None = None,
    checks: Sequence[Gauge] = (),
) -> EvaluationPlan:
    """Check all of a request but whether its spend cap can hold it. A caller may bring a `program` and `checks`."""
    if sync:
        require_sync()
    require_within("repeats", request.repeats, 1, MOST_REPEATS)
    require_within("limit", request.limit, 1, 2**31 - 1)
    require_within("sample", request.sample, 1, 2**31 - 1)
    if request.limit and request.sample:
        raise Refused("Take either the first cases (limit) or a sample of them, not both.", field="sample")
    estimates.require_amount(request.spend_cap)
    require_within("concurrency", request.concurrency, 1, MOST_CONCURRENCY)
    require_within("seed", request.seed, -(2**53), 2**53)
    require_within("version", request.version, 1, 2**31 - 1)
    program = program or on_model(runnable_version(request.program), request.model)
    repeats = repeats_for(program, request.repeats)
    dataset = find_version(request.dataset, request.version)
    if dataset.dataset.archived and not dataset.dataset.is_pinned:
        raise Refused(f"Dataset {request.dataset} is archived. Declare or import it again to use it.", field="dataset")
    selected = select_cases(dataset, split=request.split, limit=request.limit, ids=request.case_ids)
    if not dataset.size:
        raise Refused(f"Dataset {request.dataset} has no cases.", field="dataset")
    if request.sample:
        selected = sample_cases(selected, request.sample, request.seed)
    require_answered(program, dataset, selected)
    subject = _subject(request.program, dataset, selected)
    if not (request.gauges or request.metrics or checks):
        subject.require_own_bars()
    choice = choose_gauges(subject, request.gauges, request.metrics, checks=checks)
    # No bar judges a supposition on one pin.
    if not (dataset.dataset.is_pinned and len(request.case_ids) == 1):
        require_repeats(program, choice.gauges, repeats)
    require_fields(dataset, program_paths(program), f"Program {request.program}")
    cases = selected.count()
    if (runs := cases * repeats) > MOST_RUNS:
        raise Refused(f"That is {runs:,} runs, and one evaluation holds at most {MOST_RUNS:,}.", field="repeats")
    return EvaluationPlan(
        program, dataset, choice.gauges, selected, cases, runs, choice.notes, request.optimization_allowed, repeats
    )


def plan_rescore(
    source: Evaluation, *, gauges: Sequence[str] = (), metrics: Sequence[str] = (), sync: bool = True
) -> JudgingPlan:
    """With none named: the present versions of the source's free gauges, and every other free gauge that fits."""
    require_cases(source)
    if sync:
        require_sync()
    run_ids = [id for rows in raw_rows(source.slots.values_list("run_id")) for (id,) in rows]
    require_outputs(source, run_ids)
    used = active_gauges().filter(versions__uses__evaluation=source, name__contains="@", current__paid=False)
    choice = choose_gauges(subject_of(source), gauges, metrics, also=[*used, *_checks_of(source)])
    return JudgingPlan(choice.gauges, run_ids, notes=choice.notes + repeat_shortfalls(choice.gauges, source.repeats))


def _checks_of(source: Evaluation) -> Iterator[Gauge]:
    """As the source used them. The current version of a check may be about another dataset's fields."""
    for use in source.gauges.select_related("version__gauge"):
        if (gauge := use.version.gauge).is_check:
            gauge.current, gauge.declaration = use.version, use.declaration
            yield gauge


def plan_scoring(
    name: str,
    *,
    run_ids: Sequence[int] | None = None,
    scope: Callable[[], RunScope] = RunScope,
    any_metric: bool = False,
    sync: bool = True,
) -> JudgingPlan:
    """The past runs that a gauge is for and has not judged: among `run_ids`, or else all within a scope.

    `scope` is called after the sync, which may bring the program that it names. With `any_metric`, a metric version
    that has no gauge yet is given one.
    """
    if sync:
        require_sync()
    gauge = scoring_gauge(name, any_metric=any_metric)
    # A run that was skipped because an input erred is still to be judged, too.
    gauges = with_inputs([gauge])
    fitting, notes = where_it_fits(gauge, program_scope(gauge, scope()), run_ids)
    left = unjudged_runs(gauges, fitting, run_ids)
    return JudgingPlan(gauges, left[-MOST_RUNS:], picked=run_ids is not None, notes=notes)


def scoring_gauge(name: str, *, any_metric: bool = False) -> Gauge:
    gauge = metric_gauge(name) if any_metric and "@" in name else find_gauge(name, "gauge")
    require_judge(gauge)
    if gauge.built_in:
        raise Refused(f"{gauge.name} reads the ledger of every run already.", field="gauge")
    return gauge


def where_it_fits(gauge: Gauge, scope: RunScope, among: Sequence[int] | None) -> tuple[RunScope, list[str]]:
    """The scope without the runs that the gauge is not for or whose dataset lacks its fields, and notes on those."""
    reach, sources = Reach(gauge), sources_in(scope, among)
    programs = dict(ProgramVersion.objects.values_list("id", "program__name"))
    datasets = DatasetVersion.objects.select_related("dataset").in_bulk({id for _, id in sources})
    lacks = {id: reach.lack(version) for id, version in datasets.items()}
    excluded: dict[int, list[int]] = {}
    misfits: dict[str, None] = {}
    for program, id in sources:
        dataset = datasets[id].dataset.name if id in datasets else None
        if misfit := reach.misfit(programs[program], dataset, guess=among is not None) or lacks.get(id):
            excluded.setdefault(id, []).append(program)
            misfits[misfit] = None
    without = (Exclusion((id,), tuple(versions)) for id, versions in excluded.items())
    notes = [f"Some runs are left out: {gauge.name} {misfit}." for misfit in misfits]
    return replace(scope, without=(*scope.without, *without)), notes


def subject_of(evaluation: Evaluation) -> Subject:
    cases = Case.objects.filter(id__in=evaluation.slots.values("case"))
    return _subject(evaluation.program.program.name, evaluation.dataset, cases)


def _subject(program: str, dataset: DatasetVersion, cases: QuerySet[Case]) -> Subject:
    """A pinned case's split is the program that made its run."""
    makers = cases.values_list("split", flat=True) if dataset.dataset.is_pinned else ()
    return Subject(program, dataset, {maker for maker in makers if maker})


def program_paths(program: ProgramVersion) -> Sequence[str]:
    declared = config_of(program)
    if declared.kind == "prompt":
        return prompt.paths(declared)
    return [declared.recorded] if declared.recorded and not program.files else []


def require_within(name: str, value: int | None, least: int, most: int) -> None:
    if value is not None and not least <= value <= most:
        raise Refused(f"{name.capitalize()} must be from {least:,} to {most:,}, not {value:,}.", field=name)


def require_cases(evaluation: Evaluation) -> None:
    if evaluation.is_scoring:
        raise Refused(f"{evaluation.pk} is a scoring of past runs. Start another from the gauge's page.")


def require_outputs(source: Evaluation, run_ids: Sequence[int | None]) -> None:
    if None in run_ids:
        advice = Advice(Action.RESUME, "Finish it first", (source.pk,))
        raise Refused(f"Evaluation {source.pk} has cases with no output yet.", advice=[advice])
