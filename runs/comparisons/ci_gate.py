"""The CI gate: may this evaluation ship? It asks of its bars, and of its comparison with a baseline."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Literal

from gauges.core.decision import TOLERANCE
from gauges.core.errors import Advice, Refused
from gauges.core.gauge import PASS_ANY, Bar, GaugeSpec
from gauges.core.stats.comparison import Difference
from gauges.core.stats.precision import p_text, signed, with_interval
from runs.comparisons.comparison import Comparison, compare_evaluations
from runs.models import Evaluation
from runs.results.evaluation_results import EvaluationResults

CheckKind = Literal["finished", "bar", "experiment", "regression", "drop"]


@dataclass(frozen=True)
class CiRules:
    """How a baseline is held against a candidate. `max_drop_name` is what the caller's users call `max_drop`."""

    vary_model: bool = False
    shared_cases: bool = False
    max_drop: float | None = None
    max_drop_name: str = "max_drop"

    def __post_init__(self) -> None:
        if self.max_drop is not None and not (math.isfinite(self.max_drop) and self.max_drop >= 0):
            raise Refused(f"{self.max_drop_name} is a number of 0 or more, in the gauge's own units.", field="max_drop")

    def compare(self, baseline: Evaluation, candidate: Evaluation) -> Comparison:
        return compare_evaluations(baseline, candidate, vary_model=self.vary_model, shared_cases=self.shared_cases)


@dataclass(frozen=True)
class CiCheck:
    kind: CheckKind
    gauge: str | None
    passed: bool
    text: str


@dataclass(frozen=True)
class CiGateDetails:
    """`exit_code` is what `evalsite eval` exits with."""

    passed: bool
    exit_code: int
    checks: list[CiCheck]
    advice: list[str]


@dataclass(frozen=True)
class CiGate:
    """A different experiment is neither a pass nor a no: it is refused."""

    results: EvaluationResults
    checks: list[CiCheck]
    comparison: Comparison | None = None

    @property
    def failures(self) -> list[CiCheck]:
        return [check for check in self.checks if not check.passed]

    @property
    def passed(self) -> bool:
        return not self.failures

    @property
    def exit_code(self) -> int:
        return 2 if any(check.kind == "experiment" for check in self.failures) else 0 if self.passed else 1

    @property
    def advice(self) -> list[Advice]:
        return self.comparison.advice() if self.comparison else []

    def details(self, word: Callable[[Advice], str]) -> CiGateDetails:
        """`word` puts advice into a front end's words."""
        return CiGateDetails(self.passed, self.exit_code, self.checks, list(map(word, self.advice)))


def ci_gate(evaluation: Evaluation, baseline: Evaluation | None = None, rules: CiRules | None = None) -> CiGate:
    results, rules = EvaluationResults(evaluation), rules or CiRules()
    if not evaluation.is_finished:
        stopped = f"The evaluation is {evaluation.status}, at {evaluation.done:,} of {evaluation.total:,} runs."
        return CiGate(results, [CiCheck("finished", None, False, f"{stopped} {evaluation.reason}".strip())])
    checks = [CiCheck("finished", None, True, f"All {evaluation.total:,} runs are done.")]
    for name, reading in results.readings.items():
        if bar := reading.bar:
            checks.append(CiCheck("bar", name, bar.holds, f"{name}: {bar.sentence}"))
    if baseline is None:
        return CiGate(results, checks)
    compared = comparison_gate(baseline, evaluation, rules)
    weakened = weakened_gauges(baseline, {name: use.spec for name, use in results.gauges.items()})
    checks += [CiCheck("experiment", name, False, text) for name, text in weakened]
    checks += compared.checks
    had = {use.spec.name for use in baseline.gauges.all()}
    if all(check.passed or (check.kind == "bar" and check.gauge not in had) for check in checks):
        checks = [check if check.passed else _of_new_gauge(check, results) for check in checks]
    return CiGate(results, checks, compared.comparison)


def _of_new_gauge(check: CiCheck, results: EvaluationResults) -> CiCheck:
    """A gauge without `for` judges every program, so one that was written for another can fail unchanged code."""
    text = f"{check.text} The baseline never had this gauge, and none of its own fails."
    if check.gauge and not results.spec(check.gauge).programs:
        text += " If the gauge is meant for another program, add `for PROGRAM` to it."
    return replace(check, text=text)


def comparison_gate(baseline: Evaluation, candidate: Evaluation, rules: CiRules) -> CiGate:
    """The checks of the comparison alone, without those of the bars."""
    comparison = rules.compare(baseline, candidate)
    checks = [CiCheck("experiment", None, False, str(mismatch)) for mismatch in comparison.differences]
    if comparison.comparable and comparison.failed_sides == ["candidate"]:
        # On a few cases no verdict would catch it.
        checks.append(CiCheck("regression", None, False, "Every run of the candidate is a program error."))
    for name, found in comparison.binding.items():
        checks += _difference_checks(comparison.candidate.spec(name), found, rules)
        if comparison.binds_macro_f1(name):
            checks += _macro_f1_checks(name, found, rules)
    return CiGate(comparison.candidate, checks, comparison)


def _difference_checks(spec: GaugeSpec, found: Difference, rules: CiRules) -> Iterator[CiCheck]:
    name = spec.name
    if found.delta is None:
        # A judge that now fails on every run must not pass for "no regression".
        yield CiCheck("regression", name, not found.only_baseline, f"{name}: no case has a score on both sides.")
        return
    evidence = f"{signed(found.delta, found.interval)}, p = {p_text(found.p_value)}"
    text = f"{name}: {found.state}, {evidence}."
    if found.hinges_on_errors and found.without_errors:
        text += f" Without {found.program_errors.text}: {found.without_errors.state}."
    yield CiCheck("regression", name, found.verdict != "regression", text)
    if rules.max_drop is not None:
        yield _drop_check(name, name, found.delta if spec.lower_is_better else -found.delta, rules)


def _macro_f1_checks(name: str, found: Difference, rules: CiRules) -> Iterator[CiCheck]:
    if (change := found.classes) is None:
        return
    evidence = with_interval(change.delta, change.interval)
    state = "fell" if found.macro_f1_fell else "is undecided" if change.delta < 0 else "shows no regression"
    yield CiCheck("regression", name, not found.macro_f1_fell, f"{name}: macro-F1 {state}, {evidence}.")
    if rules.max_drop is not None:
        yield _drop_check(name, f"The macro-F1 of {name}", -change.delta, rules)


def _drop_check(name: str, subject: str, drop: float, rules: CiRules) -> CiCheck:
    assert rules.max_drop is not None
    moved = f"got worse by {drop:.4g}" if drop > 0 else "did not get worse"
    text = f"{subject} {moved}, and {rules.max_drop_name} allows {rules.max_drop:g}."
    return CiCheck("drop", name, drop <= rules.max_drop + TOLERANCE, text)


def weakened_gauges(baseline: Evaluation, specs: Mapping[str, GaugeSpec]) -> Iterator[tuple[str, str]]:
    """Dropping a gauge or lowering a bar is the easiest way through a gate."""
    for old in (use.spec for use in baseline.gauges.all()):
        if old.name not in specs:
            yield old.name, f"The baseline's gauge {old.name} is missing."
        elif old.bar and not _as_strict(new := specs[old.name].bar, old.bar):
            fate = f"loosened or changed to {new.text}" if new else "removed"
            yield old.name, f"The bar of {old.name}, {old.bar.text} in the baseline, is {fate}."


def _as_strict(new: Bar | None, old: Bar) -> bool:
    """Whether all evidence that clears `new` clears `old`. A higher percentile is never under a lower one."""
    if new is None or (new.side, new.field) != (old.side, old.field):
        return False
    sign = 1 if old.side == "at least" else -1
    if new.field:
        is_harder = _demand(new) >= _demand(old)
    elif new.percentile is not None and old.percentile is not None:
        is_harder = sign * (old.percentile - new.percentile) >= 0
    else:
        is_harder = new.statistic == old.statistic
    return is_harder and sign * (new.threshold - old.threshold) >= 0


def _demand(bar: Bar) -> int:
    """Orders chance bars: pass@3 is never under pass@2, that never under P, and so on to pass^2 and pass^3."""
    return (bar.repeats - 1) * (-1 if bar.statistic.startswith(PASS_ANY) else 1)
