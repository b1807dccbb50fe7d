"""What to propose for an evaluation that has yet to start."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from enum import IntEnum, auto

from gauges.core.jsontext import storable
from gauges.core.judges import KINDS
from gauges.core.record import CASE_ROOTS
from gauges.gauge_versions import active_gauges
from gauges.models import MetricVersion, Owner
from gauges.selection import applies
from runs.actions.plans import EvaluationRequest, program_paths, require_cases
from runs.datasets.cases import may_have_field
from runs.datasets.gauge_fit import Subject
from runs.models import Case, Dataset, DatasetVersion, Evaluation, Program
from runs.models.programs import CALLABLE
from runs.programs.added_outputs import added_to
from runs.programs.parameters import input_misfit
from runs.programs.recorded_repeats import held_repeats
from runs.programs.variants import is_as_declared
from runs.programs.versions import runnable_version
from runs.results.evaluations import SHELVES, all_evaluations, find_evaluation

DRIFT_REPEATS = 3


@dataclass(frozen=True)
class Offer:
    """A gauge, or a metric version under its key. `misfit` says why it is not proposed for these cases."""

    name: str
    kind: str
    model: str | None
    paid: bool
    misfit: str | None

    @property
    def proposed(self) -> bool:
        return not (self.paid or self.misfit or "@" in self.name)


def offers(program: str, dataset: DatasetVersion, also: Collection[str] = ()) -> list[Offer]:
    """The gauges for the program and the dataset, then the metric versions that fit and that no gauge stands for.

    What `also` names is offered in any case, so that its refusal can give the reason.
    """
    pinned_from = list(dataset.splits) if dataset.dataset.is_pinned else []
    # Any of the pins may be chosen, so it is enough that a gauge fits those of one program.
    subjects = [Subject(program, dataset, [maker]) for maker in pinned_from] or [Subject(program, dataset)]
    gauges = [
        gauge
        for gauge in active_gauges()
        if gauge.version.kind in KINDS and gauge.owner != Owner.PRODUCT and applies(gauge, program)
    ]
    found = []
    for gauge in gauges:
        misfits = [subject.misfit(gauge, named=False) for subject in subjects]
        misfit, version = misfits[0] if all(misfits) else None, gauge.version
        is_elsewhere = misfit and gauge.spec.datasets and dataset.dataset.name not in gauge.spec.datasets
        if gauge.name in also or not is_elsewhere:
            found.append(Offer(gauge.name, version.kind, version.model, version.paid, misfit))
    used = {gauge.version.metric_id for gauge in gauges}
    for metric in MetricVersion.objects.filter(archived=False).order_by("name", "id"):
        paths = [path for role in ("source", "reference") if (path := metric.definition.get(role))]
        if metric.key in also or (metric.pk not in used and _may_have(dataset, paths)):
            model = (metric.definition.get("semantic") or {}).get("model")
            found.append(Offer(metric.key, "metric", model, bool(metric.definition.get("semantic")), None))
    return found


def _may_have(dataset: DatasetVersion, paths: Iterable[str]) -> bool:
    """Starting checks the cases themselves."""
    in_cases = [path for path in paths if path.partition(".")[0] in CASE_ROOTS and not dataset.dataset.is_pinned]
    return all(may_have_field(dataset, path) for path in in_cases)


def proposed_repeats(program: Program) -> int:
    """A program that may call a model can drift, and one repeat could never show it to be better."""
    if program.current and program.current.uses_model is False:
        return held_repeats(program.current) or 1
    return DRIFT_REPEATS


def default_repeats(program: str) -> int:
    """Those of an evaluation that does not say."""
    found = Program.objects.filter(name=program).select_related("current").first()
    return held_repeats(found.current if found else None) or 1


class Fit(IntEnum):
    """How well a dataset suits a program, the worst first. From `UNJUDGED` on, the program can take its cases."""

    NONE = auto()
    UNJUDGED = auto()
    SOME_GAUGES = auto()
    ALL_GAUGES = auto()


def can_take(program: Program, dataset: DatasetVersion) -> bool:
    """Whether the dataset has what the program reads, as far as that is known without running it."""
    assert program.current is not None
    if own_dataset := added_to(program.current):
        return own_dataset == dataset.dataset.name
    cases = Case.objects.filter(version=dataset)
    return _may_have(dataset, program_paths(program.current)) and not input_misfit(program.current, cases)


def fit(program: Program, dataset: Dataset) -> Fit:
    """The gauges that count are the free ones that are meant for the program."""
    if not (dataset.current and can_take(program, dataset.current)):
        return Fit.NONE
    own = [gauge.name for gauge in active_gauges() if program.name in gauge.spec.programs]
    free = [offer for offer in offers(program.name, dataset.current, also=own) if not offer.paid]
    if (program.current and added_to(program.current)) or not any(offer.misfit for offer in free):
        return Fit.ALL_GAUGES
    return Fit.SOME_GAUGES if any(offer.proposed for offer in free) else Fit.UNJUDGED


def proposed_program(programs: list[Program], dataset: Dataset | None) -> Program:
    """The one last evaluated, or else the newest, among those that fit the dataset best."""
    fits = {program: fit(program, dataset) if dataset else Fit.NONE for program in programs}
    best = max(fits.values())
    by_id = {program.pk: program for program in programs if fits[program] == best}
    last = (
        all_evaluations()
        .filter(SHELVES["current"])
        .filter(program_version__program__in=by_id)
        .values_list("program_version__program")
    )
    return by_id[(last.first() or [max(by_id)])[0]]


def refuse_callables(names: Collection[str], earlier: str | None) -> None:
    """A link may ask for a program that only `evaluate` can run. No other must be proposed in its place."""
    if earlier and not (evaluation := find_evaluation(earlier)).is_scoring:
        names = [*names, evaluation.program.program.name]
    for program in Program.objects.filter(name__in=list(map(storable, names)), current__kind=CALLABLE):
        runnable_version(program.name)


def proposed_cases(program: Program, datasets: list[Dataset]) -> tuple[Dataset, str | None]:
    """The dataset and split last used by the program, or else by its gauges, or else the newest that fits best."""
    if program.current and (added := [each for each in datasets if each.name == added_to(program.current)]):
        datasets = added
    by_id = {dataset.pk: dataset for dataset in datasets if not dataset.is_pinned}
    evaluations = all_evaluations().filter(SHELVES["current"]).filter(dataset_version__dataset__in=by_id)
    own = [gauge.pk for gauge in active_gauges() if program.name in gauge.spec.programs]
    earlier = (
        evaluations.filter(program_version__program=program).first()
        or evaluations.filter(gauges__version__gauge__in=own).first()
    )
    if earlier and (last := by_id[earlier.dataset.dataset_id].current) and can_take(program, last):
        return by_id[earlier.dataset.dataset_id], earlier.split
    newest = sorted(datasets, key=lambda dataset: (dataset.is_pinned, -dataset.pk))
    fits: dict[Dataset, Fit] = {}
    for dataset in newest:
        fits[dataset] = fit(program, dataset)
        if fits[dataset] == Fit.ALL_GAUGES:
            break
    return max(fits, key=fits.__getitem__), None


def request_like(earlier: Evaluation) -> EvaluationRequest:
    """The same cases, gauges and settings, for the program as it is now."""
    require_cases(earlier)
    protocol, dataset = earlier.protocol, earlier.dataset
    # An input that is for other programs cannot be named. It comes along with the gauge that needs it.
    specs = [use.spec for use in earlier.gauges.all() if use.spec.name in protocol.gauges.versions]
    return EvaluationRequest(
        program=protocol.program.name,
        dataset=dataset.dataset.name,
        version=dataset.number,
        split=earlier.split,
        gauges=[spec.name for spec in specs if not spec.programs or protocol.program.name in spec.programs],
        repeats=earlier.repeats,
        seed=earlier.seed,
        limit=earlier.limit,
        sample=earlier.sample,
        concurrency=earlier.concurrency,
        spend_cap=earlier.spend_cap,
        optimization_allowed=protocol.optimization.optimization_allowed,
        model=earlier.program.variant_model or None,
    )


def request_with_repeats(earlier: Evaluation) -> EvaluationRequest:
    """The same again with enough repeats to measure drift, under a cap that grows with them."""
    cap = None if earlier.spend_cap is None else round(earlier.spend_cap * DRIFT_REPEATS, 9)
    return replace(request_like(earlier), repeats=DRIFT_REPEATS, spend_cap=cap)


def changed_since(evaluation: Evaluation) -> list[str]:
    """Which of its "program" and its "dataset" now has another version."""
    program, dataset = evaluation.program, evaluation.dataset
    changed = {"program": not is_as_declared(program), "dataset": dataset.pk != dataset.dataset.current_id}
    return [part for part in changed if changed[part]]
