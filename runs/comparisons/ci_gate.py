"""The gate: may this evaluation ship? It asks of its bars, and of its comparison with a baseline."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Literal

from evalsite.eval_command import command_for
from gauges.choosing import applies, free_gauges
from gauges.core.decision import TOLERANCE
from gauges.core.errors import Refused
from gauges.core.gauge import BUILT_IN, Bar, GaugeSpec
from gauges.core.jsontext import JSON
from gauges.core.stats.precision import interval_text
from gauges.core.tables.fields import listing
from gauges.core.wording import counted
from gauges.gauge_versions import active_gauges
from gauges.models import MetricVersion
from runs.actions import protocols
from runs.actions.plans import EvaluationPlan, EvaluationRequest
from runs.actions.proposals import DRIFT_REPEATS, request_like
from runs.comparisons import matching
from runs.comparisons.comparison import Comparison, compare_evaluations, require_finished
from runs.comparisons.matching import Mismatch, may_call_model
from runs.models import Evaluation, State
from runs.reports import wording
from runs.results.arrays.frame import Frame
from runs.work.queue import spec_for

CheckKind = Literal["finished", "bar", "experiment", "regression", "drop"]


@dataclass(frozen=True)
class Check:
    kind: CheckKind
    gauge: str | None
    passed: bool
    text: str


@dataclass(frozen=True)
class CiGate:
    """A different experiment is neither a pass nor a no: it is refused."""

    evaluation: Evaluation
    checks: list[Check]
    comparison: Comparison | None = None
    advice: list[str] = field(default_factory=list)

    @property
    def failures(self) -> list[Check]:
        return [check for check in self.checks if not check.passed]

    @property
    def passed(self) -> bool:
        return not self.failures

    @property
    def exit_code(self) -> int:
        return 2 if any(check.kind == "experiment" for check in self.failures) else 0 if self.passed else 1

    def to_json(self) -> dict[str, JSON]:
        checks = [asdict(check) for check in self.checks]
        return {"passed": self.passed, "exit_code": self.exit_code, "checks": checks, "advice": self.advice}


def ci_gate(
    evaluation: Evaluation,
    baseline: Evaluation | None = None,
    *,
    vary_model: bool = False,
    shared_cases: bool = False,
    max_drop: float | None = None,
) -> CiGate:
    if evaluation.status != State.FINISHED:
        stopped = f"The evaluation is {evaluation.status}, at {evaluation.done:,} of {evaluation.total:,} runs."
        return CiGate(evaluation, [Check("finished", None, False, f"{stopped} {evaluation.reason}".strip())])
    frame = Frame(evaluation)
    checks = [Check("finished", None, True, f"All {evaluation.total:,} runs are done."), *_bar_checks(frame)]
    if baseline is None:
        return CiGate(evaluation, checks)
    comparison = compare_evaluations(baseline, evaluation, vary_model=vary_model, shared_cases=shared_cases)
    weakened = _weakened(baseline, {name: use.spec for name, use in frame.gauges.items()})
    checks += [Check("experiment", name, False, text) for name, text in weakened]
    return CiGate(evaluation, checks + comparison_checks(comparison, max_drop), comparison, advice(comparison))


def comparison_checks(comparison: Comparison, max_drop: float | None = None) -> list[Check]:
    require_max_drop(max_drop)
    checks = [Check("experiment", None, False, _mismatch_text(found)) for found in comparison.differences]
    for name, found in comparison.gauges.items():
        if not comparison.binds(name):
            continue
        if found.delta is None:
            # A judge that now fails on every run must not pass for "no regression".
            silent = bool(found.only_baseline)
            checks.append(Check("regression", name, not silent, f"{name}: no case has a score on both sides."))
            continue
        change = wording.change_text(found)
        evidence = f"{change} ({interval_text(found.interval)}), p = {wording.p_text(found.p_value)}"
        checks.append(Check("regression", name, found.verdict != "regression", f"{name}: {found.verdict}, {evidence}."))
        if max_drop is not None:
            drop = found.delta if comparison.candidate.gauge(name).spec.lower_is_better else -found.delta
            within = drop <= max_drop + TOLERANCE
            moved = f"got worse by {drop:.4g}" if drop > 0 else "did not get worse"
            checks.append(Check("drop", name, within, f"{name} {moved}, and --max-drop allows {max_drop:g}."))
    return checks


def require_max_drop(max_drop: float | None) -> None:
    if max_drop is not None and not (math.isfinite(max_drop) and max_drop >= 0):
        raise Refused("--max-drop is a number of 0 or more, in the gauge's own units.", field="max_drop")


def with_gauges_of(baseline: Evaluation, request: EvaluationRequest) -> EvaluationRequest:
    """A request that names no gauge takes the baseline's, where they are declared here, beside the free ones."""
    if request.gauges or request.metrics:
        return request
    theirs = [use.spec.name for use in baseline.gauges.all() if use.spec.name not in BUILT_IN]
    usable = {gauge.name for gauge in active_gauges() if "@" not in gauge.name and applies(gauge, request.program)}
    usable |= {metric.key for metric in MetricVersion.objects.filter(archived=False)}
    free = [gauge.name for gauge in free_gauges(request.program) if applies(gauge, request.program)]
    return replace(request, gauges=list(dict.fromkeys([name for name in theirs if name in usable] + free)))


def require_same_experiment(
    baseline: Evaluation,
    request: EvaluationRequest,
    planned: EvaluationPlan,
    *,
    vary_model: bool = False,
    shared_cases: bool = False,
) -> None:
    """Refuse, before anything runs or is paid for, what the gate would refuse afterwards."""
    require_finished(baseline, "baseline")
    unsaved = Evaluation(
        program_version=planned.program, dataset_version=planned.dataset, split=request.split, limit=request.limit
    )
    unsaved.protocol = protocols.build(unsaved, planned.selected, [gauge.version for gauge in planned.gauges], False)
    specs = {gauge.name: spec_for(gauge, request.program) for gauge in planned.gauges}
    weakened = [text for _, text in _weakened(baseline, specs)]
    mismatches = [
        found for found in matching.gauge_mismatches(baseline, unsaved) if found.field != "gauges" or not weakened
    ]
    other_cases = list(matching.case_mismatches(baseline, unsaved))
    shares = bool(other_cases) and _shares_a_case(baseline, planned)
    if shared_cases and shares:
        other_cases = []
    mismatches += other_cases
    if not vary_model:
        # What a program calls at run time is known only afterwards.
        mismatches += [
            found for found in matching.model_mismatches(baseline, unsaved) if found.field != "model.observed"
        ]
    if mismatches or weakened:
        ways = dict.fromkeys(found.way for found in mismatches if found.way != "shared_cases" or shares)
        causes = [*map(_mismatch_text, mismatches), *(_case_changes(baseline, planned) if other_cases else ())]
        rescoring = f"evalsite rescore {baseline.pk}, then give --against the new id"
        lines = [
            f"This would be a different experiment from evaluation {baseline.pk}, so nothing was run.",
            *(f"  {text}" for text in [*causes, *weakened]),
            *(wording.WAYS[way].format(rescores=rescoring) for way in ways),
            *_undeclared_advice(baseline),
            "If the change is meant, evaluate without --against and make that the baseline.",
        ]
        raise Refused("\n".join(lines), field="against")


def advice(comparison: Comparison) -> list[str]:
    """The ways out of a different experiment, and the commands that would settle a withheld gain."""
    sides = comparison.baseline.evaluation, comparison.candidate.evaluation
    rescores = " and ".join(f"evalsite rescore {side.pk}" for side in sides)
    lines = [wording.WAYS[way].format(rescores=rescores) for way in comparison.ways]
    withheld = {found.withheld for name, found in comparison.gauges.items() if comparison.binds(name)}
    if "one_repeat" in withheld:
        lines += [
            f"To settle the gain, repeat the {role}: {_repeat_command(side)}"
            for role, side in zip(("baseline", "candidate"), sides, strict=True)
            if may_call_model(side) and side.repeats == 1
        ]
    if "program_errors" in withheld:
        lines.append(f"To settle the gain, attempt the errors again: evalsite retry {sides[1].pk}")
    return lines


def _repeat_command(evaluation: Evaluation) -> str:
    assert evaluation.program_version and evaluation.dataset_version
    cap = None if evaluation.spend_cap is None else round(evaluation.spend_cap * DRIFT_REPEATS, 9)
    command = command_for(replace(request_like(evaluation), repeats=DRIFT_REPEATS, spend_cap=cap))
    program, dataset = evaluation.program_version, evaluation.dataset_version
    changed = ["program"] * (program.pk != program.program.current_id)
    changed += ["dataset"] * (dataset.pk != dataset.dataset.current_id)
    return command + "".join(f"  # with the {part} as it was then" for part in changed)


def _bar_checks(frame: Frame) -> Iterator[Check]:
    for name, reading in frame.readings().items():
        if bar := reading.bar:
            yield Check("bar", name, bar.state in ("established", "met"), f"{name}: {wording.bar_text(bar.to_json())}")


def _weakened(baseline: Evaluation, specs: Mapping[str, GaugeSpec]) -> Iterator[tuple[str, str]]:
    """Dropping a gauge or lowering a bar is the easiest way through a gate."""
    for old in (use.spec for use in baseline.gauges.all()):
        if old.name not in specs:
            yield old.name, f"The baseline's gauge {old.name} is missing."
        elif old.bar and not _as_strict(new := specs[old.name].bar, old.bar):
            fate = f"loosened or changed to {new.text}" if new else "removed"
            yield old.name, f"The bar of {old.name}, {old.bar.text} in the baseline, is {fate}."


def _undeclared_advice(baseline: Evaluation) -> Iterator[str]:
    declared = {*BUILT_IN, *(gauge.name for gauge in active_gauges())}
    if any(use.spec.name not in declared and "@" not in use.spec.name for use in baseline.gauges.all()):
        yield (
            "A gauge made on the dashboard is in no file: copy its text into a .gauges file, "
            "and any metric version behind it into evalsite.toml."
        )


def _as_strict(new: Bar | None, old: Bar) -> bool:
    """Whether all evidence that clears `new` clears `old`. A higher percentile is never under a lower one."""
    if new is None or (new.side, new.field) != (old.side, old.field):
        return False
    sign = 1 if old.side == "at least" else -1
    if new.statistic != old.statistic:
        if not (new.statistic.startswith("p") and old.statistic.startswith("p")):
            return False
        if sign * (float(old.statistic[1:]) - float(new.statistic[1:])) < 0:
            return False
    return sign * (new.threshold - old.threshold) >= 0


def _shares_a_case(baseline: Evaluation, planned: EvaluationPlan) -> bool:
    return planned.selected.filter(digest__in=baseline.slots.values("case__digest")).exists()


def _case_changes(baseline: Evaluation, planned: EvaluationPlan) -> Iterator[str]:
    before = dict(baseline.slots.values_list("case__key", "case__digest"))
    now = dict(planned.selected.values_list("key", "digest"))
    both = [key for key in now if key in before]
    if edited := [key for key in both if now[key] != before[key]]:
        yield f"{counted(len(edited), 'case')} edited since the baseline: {listing(edited)}."
    if len(edited) == len(both):
        reason = "" if both else " They have no id in common."
        yield f"No case is unchanged in both, so there is nothing to compare.{reason}"


def _mismatch_text(found: Mismatch) -> str:
    before, after = wording.value_text(found.baseline), wording.value_text(found.candidate)
    return f"{found.field}: {before} in the baseline, {after} here."
