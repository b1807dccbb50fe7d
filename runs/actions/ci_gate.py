"""An evaluation that is run for the CI gate, and the baseline that it goes against."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from gauges.core.errors import Action, Advice, Refused
from gauges.core.gauge import BUILT_IN
from gauges.core.wording import counted, listing
from gauges.gauge_versions import active_gauges
from gauges.models import Gauge, MetricVersion
from gauges.selection import applies
from runs.actions.evaluations import start_planned, work_on
from runs.actions.notices import note
from runs.actions.plans import EvaluationPlan, EvaluationRequest, plan
from runs.actions.protocols import build_protocol, with_selection
from runs.actions.sync import require_sync
from runs.comparisons import matching
from runs.comparisons.ci_gate import CiGate, CiRules, ci_gate, weakened_gauges
from runs.comparisons.comparison import require_finished
from runs.models import Evaluation
from runs.results.evaluation_results import EvaluationResults
from runs.results.evaluations import find_baseline, find_evaluation
from runs.results.identity import ChosenCases, Pairing, pair_cases, replayed_fields
from runs.results.pairs import chosen_cases
from runs.results.unfiled import unfiled
from runs.work.queue import spec_for


def evaluate_for_gate(
    request: EvaluationRequest,
    against: str | Path | None,
    rules: CiRules,
    progress: Callable[[Evaluation], None] | None = None,
    checks: Sequence[Gauge] = (),
) -> CiGate:
    """Run it in this process. What the gate would refuse afterwards is refused before anything runs or is paid for."""
    require_sync()
    baseline = None if against is None else named_evaluation(against, request.dataset, request.split)
    if baseline and not checks:
        request = _with_gauges_of(baseline, request)
    planned = plan(request, sync=False, checks=checks)
    if baseline:
        _require_same_experiment(baseline, request, planned, rules, _replacing(against))
    evaluation = start_planned(request, planned, attended=True)
    work_on(evaluation, progress)
    return ci_gate(evaluation, baseline, rules)


def baseline_for(candidate: Evaluation, name: str | Path) -> Evaluation:
    dataset = None if candidate.is_scoring else candidate.dataset.dataset.name
    return named_evaluation(name, dataset, candidate.split)


def named_evaluation(name: str | Path, dataset: str | None = None, split: str | None = None) -> Evaluation:
    """By its id, as the word `baseline` for that of a dataset and split, or from a bundle's path."""
    if isinstance(name, Path):
        from runs.actions.bundles import import_bundle

        evaluation = import_bundle(name)
        note(f"{name} is evaluation {evaluation.pk} here.")
        return evaluation
    return find_baseline(dataset, split) if name == "baseline" and dataset else find_evaluation(name, "against")


def _with_gauges_of(baseline: Evaluation, request: EvaluationRequest) -> EvaluationRequest:
    """A request that names no gauge takes the baseline's, where they are declared here, beside the free ones."""
    if request.gauges or request.metrics:
        return request
    theirs = [use.spec.name for use in baseline.gauges.all() if use.spec.name not in BUILT_IN]
    usable = {gauge.name for gauge in active_gauges() if "@" not in gauge.name and applies(gauge, request.program)}
    usable |= {metric.key for metric in MetricVersion.objects.filter(archived=False)}
    fitting = plan(request, sync=False).gauges
    free = [gauge.name for gauge in fitting if applies(gauge, request.program) and not gauge.built_in]
    return replace(request, gauges=list(dict.fromkeys([name for name in theirs if name in usable] + free)))


def _require_same_experiment(
    baseline: Evaluation, request: EvaluationRequest, planned: EvaluationPlan, rules: CiRules, replacing: Advice
) -> None:
    require_finished(baseline, "baseline")
    unsaved = Evaluation(
        program_version=planned.program, dataset_version=planned.dataset, split=request.split, limit=request.limit
    )
    versions = [gauge.version for gauge in planned.gauges]
    unsaved.protocol = with_selection(build_protocol(unsaved, planned.selected, versions, False), request)
    specs = {gauge.name: spec_for(gauge, request.program, request.dataset) for gauge in planned.gauges}
    weakened = [text for _, text in weakened_gauges(baseline, specs)]
    mismatches = [
        found for found in matching.gauge_mismatches(baseline, unsaved) if found.field != "gauges" or not weakened
    ]
    pairing = _pairing(baseline, planned)
    other_cases, shares = list(matching.case_mismatches(baseline, unsaved, pairing)), bool(pairing.shared)
    if rules.shared_cases and shares:
        other_cases = []
    mismatches += other_cases
    if not rules.vary_model:
        mismatches += matching.model_mismatches(baseline, unsaved, observed=False)
    if mismatches or weakened:
        ways = dict.fromkeys(found.way for found in mismatches if found.way != "shared_cases" or shares)
        causes = [*map(str, mismatches), *(_case_changes(pairing) if other_cases else ()), *weakened]
        lines = [
            f"This would be a different experiment from evaluation {baseline.pk}, so nothing was run.",
            *(f"  {text}" for text in causes),
            *_undeclared_advice(baseline),
        ]
        rescoring = Advice(
            Action.RESCORE, "Judge the baseline by these gauge versions, and go against the result", (baseline.pk,)
        )
        advice = [rescoring if way == "rescore" else matching.WAYS[way] for way in ways]
        raise Refused("\n".join(lines), field="against", advice=[*advice, replacing])


def _replacing(against: str | Path | None) -> Advice:
    if isinstance(against, Path):
        text = f"If the change is meant, evaluate with no baseline, and export that over {against}"
        return Advice(Action.EXPORT_BUNDLE, text)
    return Advice(Action.REPLACE_BASELINE, "If the change is meant, make a new baseline")


def _undeclared_advice(baseline: Evaluation) -> Iterator[str]:
    declared = {*BUILT_IN, *(gauge.name for gauge in active_gauges())}
    missing = unfiled(use for use in baseline.gauges.all() if use.spec.name not in declared)
    if missing.names:
        yield f"No file here declares {', '.join(missing.names)}. What is made on a dashboard is in none."
        yield from missing.lines()


def _pairing(baseline: Evaluation, planned: EvaluationPlan) -> Pairing:
    """As the comparison will pair the cases afterwards."""
    results = EvaluationResults(baseline)
    gauges = [*(use.version for use in results.gauges.values()), *(gauge.version for gauge in planned.gauges)]
    chosen = ChosenCases(planned.dataset, list(planned.selected.values_list("id", flat=True)))
    return pair_cases(chosen_cases(results.frame), chosen, replayed_fields([baseline.dataset, planned.dataset], gauges))


def _case_changes(pairing: Pairing) -> Iterator[str]:
    if edited := pairing.changed:
        yield f"{counted(len(edited), 'case')} edited since the baseline: {listing(edited)}."
        yield f"The edits are in {listing(pairing.edited_fields)}."
    if not pairing.shared:
        reason = "" if edited else " They have no id in common."
        yield f"No case is unchanged in both, so there is nothing to compare.{reason}"
