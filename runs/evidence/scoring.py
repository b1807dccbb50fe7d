"""The one path by which a run gets a judgment, live or regen."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from gauges.core.decision import Judgment, Status, judge_error, skipped
from gauges.core.gauge import BUILT_IN, GaugeSpec
from gauges.core.judges.contract import JudgeFunction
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
    binds_reference: bool
    calls_model: bool

    @classmethod
    def of(cls, spec: GaugeSpec, paths: list[str] | tuple[str, ...], model: str | None) -> "GaugeRules":
        return cls(spec, any(path.partition(".")[0] == "reference" for path in paths), model is not None)

    @classmethod
    def of_version(cls, version: GaugeVersion) -> "GaugeRules":
        return cls.of(version.spec, version.paths, version.model)

    async def score(
        self, judge: JudgeFunction, record: Record, outcome: Outcome, *, from_use: bool, earlier: Mapping[str, Judgment]
    ) -> Judgment:
        """`earlier` has this run's judgments by the gauges that this one is derived from."""
        if from_use and self.binds_reference and record.reference in (None, {}, [], ""):
            return skipped("This gauge needs a reference, and this run has none.")
        if outcome.error is not None:
            if self.spec.lower_is_better:
                reason = "The program failed. A 0 would count as good, so no score."
                return Judgment(Status.PROGRAM_ERROR, reason=reason)
            return Judgment(Status.PROGRAM_ERROR, FAILURE_SCORE, ok=False, reason="The program failed.")
        if self.calls_model and not outcome.eligible:
            return skipped("The run is ineligible, so no model was paid to judge it.")
        inputs = {}
        for name in self.spec.inputs:
            score = built_in_score(name, outcome) if name in BUILT_IN else earlier[name].score
            if score is None:
                return skipped(f"Its input {name} has no score: {_why_unscored(earlier.get(name))}")
            inputs[name] = score
        try:
            judgment = await judge(replace(record, inputs=inputs) if inputs else record)
        except MissingPath as missing:
            judgment = judge_error(f"{missing}.")
        if inputs:
            judgment.evidence["inputs"] = inputs
        return judgment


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
    )


def _why_unscored(judgment: Judgment | None) -> str:
    if judgment is None:
        return "the run's ledger does not report it."
    return f"{judgment.status.label.replace('_', ' ')}. {judgment.reason}"
