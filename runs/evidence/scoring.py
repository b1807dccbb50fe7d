"""The one path by which a run gets a judgment, live or regen."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from gauges.core.decision import Judgment, Status, judge_error, skipped
from gauges.core.gauge import BUILT_IN, GaugeSpec
from gauges.core.judges.contract import JudgeFunction
from gauges.core.judges.metric import LabelCheck, expected_class, label_check
from gauges.core.metrics.definition import MetricDefinition
from gauges.core.record import MissingPath, Record
from gauges.models import GaugeVersion
from runs.evidence.ledger import built_in_score
from runs.models import Run
from runs.programs.contract import Outcome

FAILURE_SCORE = 0.0


@dataclass(frozen=True)
class GaugeRules:
    """A gauge version's rules for a run, around its judge."""

    spec: GaugeSpec
    references: tuple[str, ...]
    calls_model: bool
    label: LabelCheck | None = None

    @classmethod
    def of(cls, spec: GaugeSpec, paths: list[str] | tuple[str, ...], model: str | None) -> "GaugeRules":
        return cls(spec, tuple(path for path in paths if path.partition(".")[0] == "reference"), model is not None)

    @classmethod
    def of_version(cls, version: GaugeVersion) -> "GaugeRules":
        label = label_check(MetricDefinition.model_validate(version.definition)) if version.kind == "metric" else None
        return replace(cls.of(version.spec, version.paths, version.model), label=label)

    async def score(
        self, judge: JudgeFunction, record: Record, outcome: Outcome, *, from_use: bool, earlier: Mapping[str, Judgment]
    ) -> Judgment:
        """`earlier` has this run's judgments by the gauges that this one is derived from."""
        if record.is_expired:
            return skipped("The content of this run has expired.")
        if from_use and self.references:
            if record.reference in (None, {}, [], ""):
                return skipped("This gauge needs a reference, and this run has none.")
            if not any(map(record.has, self.references)):
                return skipped(f"This gauge needs {self.references[0]}, which this run's reference lacks.")
        # Also if it failed, or the gauge would have only the failures. Its steps may lack tool calls and their errors.
        if record.lacks_content:
            return skipped("No content captured: the trace of this run leaves out what was said.")
        if outcome.error is not None:
            if self.spec.lower_is_better:
                reason = "The program failed. A 0 would count as good, so no score."
                return Judgment(Status.PROGRAM_ERROR, reason=reason)
            expected = expected_class(self.label, record) if self.label else None
            decision = None if expected is None else {"label": None, "expected": expected}
            return Judgment(Status.PROGRAM_ERROR, FAILURE_SCORE, False, "The program failed.", decision)
        if self.calls_model and not outcome.eligible:
            return skipped("The run is ineligible, so no model was paid to judge it.")
        inputs: dict[str, float] = {}
        for name in self.spec.inputs:
            if (score := built_in_score(name, outcome) if name in BUILT_IN else earlier[name].score) is not None:
                inputs[name] = score
        if len(inputs) < len(self.spec.inputs):
            return _without_inputs([name for name in self.spec.inputs if name not in inputs], earlier)
        try:
            judgment = await judge(replace(record, inputs=inputs) if inputs else record)
        except MissingPath as missing:
            judgment = judge_error(f"{missing}.")
        return replace(judgment, evidence=judgment.evidence | {"inputs": inputs}) if inputs else judgment


def outcome_of(run: Run) -> Outcome:
    return Outcome(
        output=run.output,
        error=run.error if run.failed else None,
        facts=run.facts,
        eligible=run.eligible,
        latency_ms=run.latency_ms,
        model=run.model,
        usage=run.usage,
        spend=run.spend,
        log=run.log,
        thinking=run.thinking,
        served_model=run.served_model,
        steps=run.stated_steps,
        step_spend=run.step_spend,
    )


def _without_inputs(unscored: list[str], earlier: Mapping[str, Judgment]) -> Judgment:
    """A score was due, and so is an error, only if judge errors are all that stand in its way."""
    erred = [name for name in unscored if name in earlier and earlier[name].status == Status.JUDGE_ERROR]
    name = next((name for name in unscored if name not in erred), unscored[0])
    if judgment := earlier.get(name):
        why = f"{judgment.status.label.replace('_', ' ')}. {judgment.reason}"
    else:
        why = "the run does not report it."
    return (judge_error if name in erred else skipped)(f"Its input {name} has no score: {why}")
