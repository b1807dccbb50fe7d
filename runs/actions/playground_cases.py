"""Opening a playground, and choosing its cases."""

from collections.abc import Sequence

from django.conf import settings

from gauges.core.config import ProgramConfig
from gauges.core.config_file import load_config
from gauges.core.conversations import messages_in
from gauges.core.errors import NotFound, Refused
from gauges.core.jsontext import JSON, fingerprint
from gauges.core.template import placeholders
from gauges.database import requires_writing, writing
from runs.actions.plans import program_paths, require_cases
from runs.actions.proposals import Fit, fit, proposed_cases
from runs.actions.sync import sync
from runs.datasets.cases import active_datasets, find_version, may_have_field, select_cases
from runs.datasets.tuned_on import note_tuned_on
from runs.evidence.expiry import require_content
from runs.evidence.scoring import outcome_of
from runs.evidence.try_results import judgment_to_json, outcome_to_json
from runs.models import DatasetVersion, Evaluation, Playground, PlaygroundCase, ProgramVersion, Run
from runs.models.playground import MOST_CASES, START
from runs.models.programs import CALLABLE, EXTERNAL
from runs.programs.launch import config_of
from runs.programs.versions import find_program, runnable_version
from runs.results.evaluation_results import EvaluationResults
from runs.results.evaluations import SHELVES, all_evaluations
from runs.results.playground import find_playground
from runs.results.playground_picks import Picked, Picker, Which
from runs.results.runs import latest_observations

FIRST_CASES, FIRST_FAILING, FIRST_FIELDS = 6, 4, 12


def open_on_program(name: str, dataset: str | None = None) -> Playground:
    """With the failures of its latest evaluation, or else with any cases of a dataset that fits."""
    sync()
    # A callable cannot be run here, but a draft can be held against its outputs.
    current = find_program(name).current
    version = current if current and current.kind == CALLABLE else runnable_version(name)
    chosen = find_version(dataset) if dataset else None
    source = _latest_evaluation(version, chosen)
    chosen = source.dataset if source else chosen or _fitting_dataset(version)
    return _open(Playground(original=version, dataset_version=chosen, evaluation=source))


def open_on_evaluation(evaluation: Evaluation, gauge: str | None = None) -> Playground:
    """With cases that failed on a gauge, or else on the lead gauge, and some that passed."""
    require_cases(evaluation)
    gauge = EvaluationResults(evaluation).chosen_gauge(gauge)
    dataset = evaluation.dataset
    return _open(Playground(original=evaluation.program, dataset_version=dataset, evaluation=evaluation, gauge=gauge))


def open_on_run(run: Run) -> Playground:
    """A run that was sent in does not say what made it, so its program's declared version stands for that."""
    version = run.program_version
    version = (version.program.current or version) if version.kind == EXTERNAL else version
    dataset: DatasetVersion | None
    if run.case:
        source, dataset = all_evaluations().filter(slots__run=run, slots__case=run.case).first(), run.case.version
    else:
        source = _latest_evaluation(version, None)
        dataset = source.dataset if source else _fitting_dataset(version)
    return _open(Playground(original=version, dataset_version=dataset, evaluation=source, opened_on=run.pk), run)


def _latest_evaluation(version: ProgramVersion, dataset: DatasetVersion | None) -> Evaluation | None:
    found = all_evaluations().filter(SHELVES["current"], program_version=version, done__gt=0)
    found = found.filter(dataset_version=dataset) if dataset else found
    return next((each for each in found[:20] if not each.is_hand_picked), None)


def _fitting_dataset(version: ProgramVersion) -> DatasetVersion | None:
    """The one that an evaluation would propose, or else the newest that has all that the prompt reads."""
    program, datasets = version.program, list(active_datasets().select_related("current").order_by("-id"))
    if not (datasets and program.current):
        return None
    proposed = proposed_cases(program, datasets)[0]
    if fit(program, proposed) >= Fit.SOME_GAUGES:
        return proposed.current
    paths, stored = program_paths(program.current), (each.current for each in datasets if each.current)
    return next((each for each in stored if paths and all(may_have_field(each, path) for path in paths)), None)


def _open(playground: Playground, run: Run | None = None) -> Playground:
    """One that was opened on the same and has not been touched is used again, as after a second click."""
    picker, picked = Picker(playground), [Picked(run.case, run)] if run else []
    wanted: tuple[tuple[Which, int], ...] = (("failing", FIRST_FAILING), ("passing", FIRST_CASES), ("any", FIRST_CASES))
    for which, up_to in wanted:
        picked += picker.pick(which, up_to - len(picked), {each.case.pk for each in picked if each.case})
    declaration = _first_draft(playground.original, picked)
    same = {name: getattr(playground, name) for name in ("original", "dataset_version", "evaluation", "gauge")}
    untouched = Playground.objects.filter(**same, opened_on=playground.opened_on, revision=0)
    with writing():
        if earlier := untouched.first():
            return find_playground(earlier.pk)
        playground.save()
        playground.tries.create(number=0, declaration=declaration, fingerprint=fingerprint(declaration), status=START)
        _add(playground, picked)
    return find_playground(playground.pk)


def _first_draft(original: ProgramVersion, picked: Sequence[Picked]) -> dict[str, JSON]:
    """The original, if it is a prompt. Otherwise a prompt that shows a model the input."""
    if original.kind == "prompt":
        return config_of(original).model_dump(exclude_defaults=True)
    models, stated = offered_models(), original.declaration.get("model")
    given = _given(picked[0])["input"] if picked else None
    fields = given if isinstance(given, dict) else {}
    turns = next((f"input.{name}" for name, value in fields.items() if messages_in(value)), None)
    lines = [f"{name}: {{{{ input.{name} }}}}" for name in list(fields)[:FIRST_FIELDS]]
    prompt = None if turns else "\n".join(filter(placeholders, lines)) or "{{ input }}"
    model = stated if stated in models else next(iter(models), None)
    return ProgramConfig(model=model, prompt=prompt, messages=turns).model_dump(exclude_defaults=True)


def offered_models() -> list[str]:
    """Those that evalsite.toml names. A provider that names none is offered with the model left open."""
    config = load_config(settings.WORKSPACE)
    used = [each.model for each in config.programs.values() if each.kind == "prompt" and each.model]
    priced = [f"{name}/{model}" for name, provider in config.providers.items() for model in provider.prices or [""]]
    return list(dict.fromkeys([*used, *priced]))


def add_cases(
    playground: Playground, *, keys: Sequence[str] = (), runs: Sequence[Run] = (), pick: Which | None = None
) -> None:
    """Cases of its dataset by id, the inputs of any runs, or one more that is picked. Nothing is run."""
    picker, dataset = Picker(playground), playground.dataset_version
    picked = [Picked(run.case, run) for run in runs]
    if (keys or pick) and dataset is None:
        raise Refused("This playground has no dataset to take cases from. Add a run by its number.", field="cases")
    if keys and dataset:
        picked += map(picker.of_case, select_cases(dataset, ids=keys[: MOST_CASES + 1]))
    if pick:
        if not (more := picker.pick(pick, 1, set(playground.cases.values_list("case", flat=True)))):
            kind = "" if pick == "any" else f"{pick} "
            raise Refused(f"There is no other {kind}case to add.", field="pick")
        picked += more
    with writing():
        _add(playground, picked)
        if playground.cases.filter(removed=False).count() > MOST_CASES:
            raise Refused(f"A playground shows at most {MOST_CASES} cases. Remove one first.", field="cases")
        playground.touch()
        if playground.tries.count() > 1:
            note_seen(playground)


def remove_case(playground: Playground, id: int) -> None:
    """It still counts as tuned on, and adding it again brings its results back."""
    with writing():
        if not (id < 2**63 and playground.cases.filter(pk=id).update(removed=True)):
            raise NotFound(f"Playground {playground.pk} has no case {id}.")
        playground.touch()


def note_seen(playground: Playground, saved: ProgramVersion | None = None) -> None:
    """For the original's later versions, since a draft may be copied back by hand, or for a version that was saved."""
    program = (saved or playground.original).program
    note_tuned_on(playground.cases.values_list("input", flat=True), "playground", program, saved)


def _given(picked: Picked) -> dict[str, JSON]:
    given = picked.case.data.to_json() if picked.case else picked.run and picked.run.given
    assert given, "a run has a case or its own input"
    return {name: given[name] for name in ("input", "reference", "meta")}


@requires_writing
def _add(playground: Playground, picked: Sequence[Picked]) -> None:
    start = playground.tries.get(number=0)
    for each in picked:
        case, run = each.case, each.run
        if run:
            require_content(run)
        run_id, scenario = (run.pk, run.scenario) if run else (None, None)
        same = playground.cases.filter(case=case) if case else playground.cases.filter(run=run_id)
        if same.update(removed=False):
            continue
        added = PlaygroundCase.objects.create(
            playground=playground,
            case=case,
            run=run_id,
            key=case.key if case else f"run {run_id}",
            scenario=case.key if case else scenario,
            from_use=case is None or case.version.dataset.is_pinned,
            **_given(each),
        )
        if run:
            judged = latest_observations([run.pk])[run.pk].values()
            judgments = {str(each.gauge_version_id): judgment_to_json(each) for each in judged}
            start.results.create(case=added, outcome=outcome_to_json(outcome_of(run)), judgments=judgments)
