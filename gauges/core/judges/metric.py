"""`judge via metric`: a frozen metric version as a judge."""

from dataclasses import asdict, dataclass
from functools import lru_cache

from gauges.core.decision import Judgment, judge_error, read_decision
from gauges.core.errors import Refused
from gauges.core.gauge import GaugeSpec, ViaMetric
from gauges.core.judges.contract import Frozen, Judge, Runtime, Sources
from gauges.core.judges.model import WORDING, choose_model
from gauges.core.judges.semantic import check_constraints
from gauges.core.metrics.check import Unscorable
from gauges.core.metrics.definition import MetricDefinition, Semantic
from gauges.core.metrics.matching import Label
from gauges.core.metrics.scorer import Findings, Scorer
from gauges.core.metrics.text import Text, Texts, is_blank, text_of
from gauges.core.record import MissingPath, Record

SHARED_JUDGMENTS = 256


def freeze(gauge: GaugeSpec, sources: Sources) -> Frozen:
    """The frozen definition is the metric version's own, with its semantic factor's model and wording filled in."""
    assert isinstance(gauge.judge, ViaMetric)
    label = f"{gauge.judge.name}@{gauge.judge.version}"
    definition = sources.metric(gauge.judge.name, gauge.judge.version)
    metric = MetricDefinition.model_validate(definition)
    booleans = ("gate_passed",) if metric.pass_at is None else ("gate_passed", "ok", "passed")
    if gauge.bar and gauge.bar.is_on_repeats and metric.pass_at is None:
        raise Refused(f"{label} passes no run, as {gauge.bar.subject} needs. Use a version with pass_at.", field="bar")
    if gauge.chance_field not in (None, *booleans):
        raise Refused(
            f'{label} gives no "{gauge.chance_field}" for the bar. Use P(gate_passed), a bar on the mean, '
            "or P(ok) with a version that declares pass_at."
        )
    if gauge.bar and gauge.bar.is_on_classes and label_check(metric) is None:
        raise Refused(f"{label} gives no classes for a bar on macro_f1. Use the check label.", field="bar")
    if metric.semantic is None:
        return Frozen(definition, paths=metric.paths)
    model = choose_model(metric.semantic.model, sources.config, where=f"a model to the semantic table of {label}")
    semantic = definition["semantic"] | {"model": model, "wording": WORDING}
    return Frozen(definition | {"semantic": semantic}, model=model, paths=metric.paths)


@dataclass(frozen=True)
class LabelCheck:
    check: Label
    edition: int


def label_check(metric: MetricDefinition) -> LabelCheck | None:
    return next((LabelCheck(check, metric.edition) for check in metric.checks if isinstance(check, Label)), None)


def expected_class(label: LabelCheck, record: Record) -> str | None:
    """For a run that has no output to judge."""
    try:
        return label.check.folded(Text(label.check.right_answer(Texts(record, label.edition)), label.edition))
    except (Unscorable, MissingPath):
        return None


def open_judge(gauge: GaugeSpec, frozen: Frozen, runtime: Runtime) -> Judge:
    metric = MetricDefinition.model_validate(frozen.definition)
    if metric.semantic is None:
        return MetricJudge(gauge, metric)
    runtime.models.prepare_for(metric.semantic.model or "")
    return SemanticJudge(gauge, metric, metric.semantic, runtime)


class MetricJudge:
    """The gate and the weights. It leaves out any semantic factor.

    Runs with equal findings, such as all that pass, share one judgment, which is then made and encoded only once.
    """

    def __init__(self, gauge: GaugeSpec, metric: MetricDefinition) -> None:
        self._gauge = gauge
        self._scorer = Scorer(metric)
        self._shared = lru_cache(SHARED_JUDGMENTS)(self._judgment)

    async def judge(self, record: Record) -> Judgment:
        try:
            return self._shared(self._scorer.examine(record))
        except Unscorable as fault:
            return judge_error(str(fault))

    def _judgment(self, findings: Findings) -> Judgment:
        return read_decision(self._scorer.weigh(findings), self._gauge)

    async def close(self) -> None:
        pass


class SemanticJudge(MetricJudge):
    def __init__(self, gauge: GaugeSpec, metric: MetricDefinition, semantic: Semantic, runtime: Runtime) -> None:
        super().__init__(gauge, metric)
        self._metric, self._semantic, self._runtime = metric, semantic, runtime

    async def judge(self, record: Record) -> Judgment:
        try:
            decision = self._scorer.decide(record)
        except Unscorable as fault:
            return judge_error(str(fault))
        if not decision["gate_passed"]:
            return read_decision(decision | {"constraints": [], "semantic_factor": None}, self._gauge)
        stated = record.at(self._semantic.constraints)
        constraints = [text_of(one) for one in (stated if isinstance(stated, list) else [stated]) if not is_blank(one)]
        if not constraints:
            self._scorer.apply_verdicts(decision, [], self._semantic.cap)
            return read_decision(decision, self._gauge)
        assert self._semantic.model is not None
        answer = await check_constraints(
            self._runtime.models,
            self._semantic.model,
            source=text_of(record.at(self._metric.source)) if self._metric.source else None,
            candidate=text_of(record.at(self._metric.candidate)),
            constraints=constraints,
            timeout=self._gauge.timeout,
        )
        if answer.error is None:
            self._scorer.apply_verdicts(decision, [asdict(verdict) for verdict in answer.verdicts], self._semantic.cap)
            judgment = read_decision(decision, self._gauge)
        else:
            judgment = judge_error(answer.error)
        judgment.evidence, judgment.usage, judgment.spend = answer.evidence, answer.usage, answer.spend
        return judgment
