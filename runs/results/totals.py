"""An evaluation's figures over all of its runs: the cases that pass, tokens, spend and models."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from gauges.core.gauge import BUILT_IN
from gauges.core.wording import counted
from runs.models import Evaluation
from runs.results.arrays.frame import Frame
from runs.results.arrays.table import take
from runs.results.case_scores import CaseScores, case_scores


@dataclass(frozen=True)
class Passes:
    """Cases, by how all of their runs did on all of `gauges`: those that look at the output and say pass or fail.

    A case is `undecided` if none failed, but one has a judge error or is pending, or none has a score.
    `judge_errors` counts those of them that have a judge error.
    """

    gauges: list[str]
    passed: int
    failed: int
    undecided: int
    judge_errors: int

    @property
    def text(self) -> str:
        """As in a reading, what lacks a score is counted beside the rate, and not in it."""
        cases = counted(self.passed + self.failed, "case")
        on = self.gauges[0] if len(self.gauges) == 1 else "all of " + ", ".join(self.gauges)
        gaps = {"a judge error": self.judge_errors, "a run without a score": self.undecided - self.judge_errors}
        more = (f", and {n:,} more {'has' if n == 1 else 'have'} {gap}" for gap, n in gaps.items() if n)
        return f"{self.passed:,} of {cases} on {on}{''.join(more)}"


@dataclass(frozen=True)
class Tokens:
    """The program's, summed over the `runs` that report any."""

    total: int
    input: int
    output: int
    runs: int

    @property
    def text(self) -> str:
        return f"{self.total:,} over {counted(self.runs, 'run')} ({self.input:,} in, {self.output:,} out)"


@dataclass(frozen=True)
class Spend:
    """In USD. `program` is unknown, and not 0, if the program may have called a model and no run has a price.

    `unknown_calls` may have been billed too, so with any the sum is a lower bound. The cap counts them as `assumed`.
    """

    cap: float | None
    program: float | None
    judges: float
    unknown_calls: int
    assumed: float


def passes_of(frame: Frame) -> Passes | None:
    """None for a scoring, which has no cases, and where no gauge says pass or fail."""
    if frame.evaluation.is_scoring:
        return None
    looking = (name for name, use in frame.gauges.items() if name not in BUILT_IN and use.version.kind != "labels")
    gauges = {name: scores for name in looking if _can_pass(scores := case_scores(frame, name))}
    if not gauges:
        return None
    failed = _any(scores.failures > 0 for scores in gauges.values())
    erred, pending = (_any(scores.gaps[gap] > 0 for scores in gauges.values()) for gap in ("judge_error", "pending"))
    undecided = ~failed & (erred | pending | ~_any(scores.scored > 0 for scores in gauges.values()))
    return Passes(
        list(gauges), *(int(cases.sum()) for cases in (~failed & ~undecided, failed, undecided, undecided & erred))
    )


def _can_pass(scores: CaseScores) -> bool:
    """A gauge that gave nothing but errors may say pass or fail, so its cases are undecided."""
    return scores.has_passes or bool(scores.gaps["judge_error"].any() and not scores.scored.any())


def _any(masks: Iterable[np.ndarray]) -> np.ndarray:
    return np.logical_or.reduce(list(masks))


def tokens_of(frame: Frame) -> Tokens | None:
    """None if no run reports any. Failed and ineligible runs used theirs too."""
    sent, received = (take(frame.snapshot.runs[name], frame.rows) for name in ("input_tokens", "output_tokens"))
    if not (runs := int(np.count_nonzero(~(np.isnan(sent) & np.isnan(received))))):
        return None
    input, output = int(np.nansum(sent)), int(np.nansum(received))
    return Tokens(input + output, input, output, runs)


def may_pay_for_runs(evaluation: Evaluation) -> bool:
    return evaluation.makes_runs and evaluation.may_call_model


def spend_of(evaluation: Evaluation, priced_runs: int) -> Spend:
    unknown = may_pay_for_runs(evaluation) and not evaluation.program_spend and not priced_runs
    program = None if unknown else evaluation.program_spend
    return Spend(
        evaluation.spend_cap, program, evaluation.judge_spend, evaluation.unknown_calls, evaluation.assumed_spend
    )


def models_of(evaluation: Evaluation) -> list[str]:
    """The program's models: the one that it declares, or else those seen at run time."""
    if declared := evaluation.protocol.model.model:
        return [declared]
    return list(dict.fromkeys(seen["model"] for seen in evaluation.observed.get("models", []) if seen.get("model")))
