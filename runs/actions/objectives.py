"""What an optimizer maximises: one gauge's score, with 0 as the worst, under guards. No judgment is stored."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from gauges.core import judges
from gauges.core.config import ProgramConfig
from gauges.core.decision import TOLERANCE, Judgment, Status
from gauges.core.errors import Refused
from gauges.core.gauge import GaugeSpec, spec_to_json
from gauges.core.jsontext import JSON, fingerprint
from gauges.core.judges.contract import Frozen, Judge, Runtime
from gauges.core.metrics.check import Check, Unscorable
from gauges.core.metrics.definition import MetricDefinition
from gauges.core.metrics.text import Text, Texts
from gauges.core.passing import passed_alone
from gauges.core.record import CASE_ROOTS, MissingPath, Record
from gauges.gauge_versions import find_gauge
from gauges.metric_versions import find_metric
from gauges.models import Gauge
from gauges.runtime import metric_judge, open_runtime
from gauges.selection import require_judge, with_inputs
from runs.actions.sync import require_sync
from runs.evidence.scoring import FAILURE_SCORE, GaugeRules
from runs.programs.contract import Outcome
from runs.programs.envelope import to_outcome
from runs.results.readings import scale_of

ANY_PROGRAM = ProgramConfig(python="caller:program")
CHECK_LATER = "then check the result with `evalsite eval --spend-cap`."


@dataclass(frozen=True)
class Scored:
    score: float
    feedback: str


@dataclass(frozen=True)
class _Part:
    """A gauge or a metric version, ready to judge. `checks` are its metric's."""

    spec: GaugeSpec
    version: str
    judge: Judge
    checks: Sequence[Check]
    edition: int

    @classmethod
    def open(cls, spec: GaugeSpec, frozen: Frozen, version: str, runtime: Runtime) -> "_Part":
        metric = MetricDefinition.model_validate(frozen.definition) if judges.kind_of(spec) == "metric" else None
        judge = judges.open_judge(spec, frozen, runtime)
        return cls(spec, version, judge, metric.checks if metric else (), metric.edition if metric else 1)


class Objective:
    """Made outside an event loop, then used on one. `key` and `guards` name free gauges or metric versions."""

    def __init__(self, key: str, guards: Sequence[str]) -> None:
        # Storing a version is what freezes it: after this, a metric's changed definition is refused.
        require_sync()
        self._runtime = open_runtime()
        self._parts = {part.spec.name: part for name in (key, *guards) for part in _parts(name, self._runtime)}
        self._gauge, self._guards = self._parts[key].spec, [self._parts[name].spec for name in guards]
        if self._gauge.lower_is_better and not (scale_of(self._gauge)["range"] or self._gauge.chance_field):
            raise Refused(f"Lower is better on gauge {key}, and nothing says what is worst. Declare its range.")

    @property
    def fingerprint(self) -> str:
        """Bars are part of it, since they say what passes a guard."""
        return fingerprint([[part.version, spec_to_json(part.spec)] for part in self._parts.values()])

    async def score(self, case: Record, returned: JSON) -> Scored:
        """Raises Unscorable, unless a failed guard has settled the score."""
        outcome = to_outcome(returned, ANY_PROGRAM, self._runtime.config)
        if outcome.error is not None:
            return Scored(FAILURE_SCORE, outcome.error)
        found = await self._judge(case, outcome)
        failed, faults = [], []
        for guard in self._guards:
            try:
                if _fails(guard, found[guard.name]):
                    failed.append(guard)
            except Unscorable as fault:
                faults.append(fault)
        name = self._gauge.name
        if failed:
            lines = [f"It failed {spec.name}, so it scores 0. {self._reasons(spec, found)}" for spec in failed]
            if found[name].status == Status.SCORED and (reasons := self._reasons(self._gauge, found)):
                lines.append(f"On {name}: {reasons}")
            return Scored(FAILURE_SCORE, "\n".join(map(str.strip, lines)))
        if faults:
            raise faults[0]
        score = _turned(self._gauge, found[name])
        return Scored(score, f"It scores {score:.3g} on {name}. {self._reasons(self._gauge, found)}".strip())

    async def check(self, case: Record, samples: Sequence[JSON]) -> None:
        """Raises Unscorable if the case is at fault, as far as that shows without the program's own prediction.

        An exec judge can only be tried: on `samples` of a prediction, or else on what the reference holds.
        """
        for part in self._parts.values():
            for check in part.checks:
                _check_case(check, Texts(case, part.edition))
        named = [self._gauge, *self._guards]
        tried = [spec for spec in named if samples or judges.kind_of(spec) == "exec"]
        faults = []
        for returned in (samples or _stand_ins(case)) if tried else ():
            found = await self._judge(case, to_outcome(returned, ANY_PROGRAM, self._runtime.config))
            try:
                for spec in tried:
                    (_turned if spec is self._gauge else _fails)(spec, found[spec.name])
                return
            except Unscorable as fault:
                faults.append(fault)
        if faults:
            raise faults[0]

    async def close(self) -> None:
        for part in self._parts.values():
            await part.judge.close()
        await self._runtime.models.close()

    async def _judge(self, case: Record, outcome: Outcome) -> dict[str, Judgment]:
        record = outcome.added_to(case)
        found: dict[str, Judgment] = {}
        for name, part in self._parts.items():
            rules = GaugeRules.of(part.spec, (), None)
            found[name] = await rules.score(part.judge.judge, record, outcome, from_use=False, earlier=found)
        return found

    def _reasons(self, spec: GaugeSpec, found: dict[str, Judgment]) -> str:
        """The judge's own, then those of its inputs."""
        inputs = {name: self._reasons(self._parts[name].spec, found) for name in spec.inputs if name in found}
        lines = [found[spec.name].reason, *(f"On its input {name}: {text}" for name, text in inputs.items() if text)]
        return "\n".join(filter(None, lines))


def _parts(name: str, runtime: Runtime) -> Iterator[_Part]:
    """What the name stands for, after its inputs."""
    if "@" in name:
        metric = find_metric(name)
        if MetricDefinition.model_validate(metric.definition).semantic:
            raise Refused(
                f"{name} has a semantic factor, so each score would be a model call outside any spend cap. "
                f"Optimize on a version without one, {CHECK_LATER}"
            )
        spec, frozen = metric_judge(metric)
        yield _Part.open(replace(spec, name=name), frozen, metric.fingerprint, runtime)
        return
    gauge = find_gauge(name)
    needed = with_inputs([gauge])
    _require_usable(gauge, needed)
    for each in needed:
        if not each.built_in:
            yield _Part.open(each.spec, each.version.frozen(), each.version.fingerprint, runtime)


def _require_usable(gauge: Gauge, needed: Sequence[Gauge]) -> None:
    for each in needed:
        require_judge(each)
    if gauge.version.paid:
        raise Refused(
            f"Gauge {gauge.name} is paid, so each score would be a model call outside any spend cap. "
            f"Optimize on a free gauge, {CHECK_LATER}"
        )
    if gauge.built_in or gauge.version.kind == "labels":
        raise Refused(f"Gauge {gauge.name} does not look at the output, so it cannot judge a prediction.")
    if any(each.name == "std.latency" for each in needed):
        raise Refused(f"Gauge {gauge.name} needs std.latency, and nothing here times the program.")


def _score_of(spec: GaugeSpec, judgment: Judgment) -> float:
    if judgment.score is None:
        raise Unscorable(
            f"{spec.name} {'skips it' if judgment.status == Status.SKIPPED else 'erred'}: {judgment.reason}"
        )
    return judgment.score


def _turned(spec: GaugeSpec, judgment: Judgment) -> float:
    """With 0 for the worst, as a failed guard and an optimizer's own failures have it, and 1 for a known best."""
    score, ends = _score_of(spec, judgment), scale_of(spec)["range"]
    if ends is None and (score < 0 or (spec.lower_is_better and score > 1)):
        raise Unscorable(f"{spec.name} gave {score:g}, which is worse than a failure's score. Declare its range.")
    low, high = ends or (0, 1)
    return (high - score if spec.lower_is_better else score - low) / (high - low)


def _fails(spec: GaugeSpec, judgment: Judgment) -> bool:
    """For one run, what runs.results.failing says of many. A skip is no failure."""
    if judgment.status == Status.SKIPPED:
        return False
    score, lower = _score_of(spec, judgment), spec.lower_is_better
    if (passed := passed_alone(spec, judgment)) is not None:
        return not passed
    ends = scale_of(spec)["range"] or ((0, 1) if score in (0, 1) else None)
    if spec.bar and not spec.bar.is_on_classes:
        line = spec.bar.threshold
    elif ends:
        line = ends[0 if lower else 1]
    else:
        raise Unscorable(
            f'nothing says whether {score:g} passes the guard {spec.name}. It needs "ok", a bar or a range.'
        )
    return score > line + TOLERANCE if lower else score < line - TOLERANCE


def _check_case(check: Check, texts: Texts) -> None:
    """Measures a blank output, so that only what the check asks of the case can fail."""
    own = [path for path in check.paths() if path.partition(".")[0] in CASE_ROOTS]
    for path in check.paths():
        try:
            texts[path] = texts[path] if path in own else Text("", texts.edition)
        except MissingPath as missing:
            raise Unscorable(str(missing)) from None
    if own:
        with suppress(MissingPath):
            check.measure(texts)


def _stand_ins(case: Record) -> list[JSON]:
    """For a prediction: the reference, or the input if there is none, whole and field by field."""
    whole = case.reference or case.input
    return [whole, *list(whole.values())[:3]]
