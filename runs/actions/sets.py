"""Planning and starting a set: an evaluation for each variant, on the same cases and gauges, under one cap."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from gauges.core.errors import Refused
from gauges.core.stats.ranks import MOST_VARIANTS
from gauges.models import Gauge
from runs.actions.evaluations import start_together
from runs.actions.notices import announce
from runs.actions.plans import EvaluationPlan, EvaluationRequest, plan
from runs.actions.sync import require_sync
from runs.models import Evaluation, ProgramVersion
from runs.models.evaluations import MOST_RUNS
from runs.programs.versions import runnable_version
from runs.results import estimates


@dataclass(frozen=True)
class SetRequest:
    """`shared` says all but the program and the model. With `models`, each prompt program runs on those alone."""

    shared: EvaluationRequest
    programs: Sequence[str]
    models: Sequence[str] = ()
    checks: Sequence[Gauge] = ()


@dataclass(frozen=True)
class SetPlan:
    """A plan for each variant. With one, it is a plain evaluation."""

    members: list[EvaluationPlan]

    def estimate(self, *, quick: bool = False) -> estimates.Estimate:
        parts = [each.estimate(quick=quick) for each in self.members]
        if len(parts) == 1:
            return parts[0]
        warnings, notes = self._merged(parts, lambda part: part.warnings), self._merged(parts, lambda part: part.notes)
        return replace(estimates.together(parts), warnings=warnings, notes=notes)

    def _merged(self, parts: list[estimates.Estimate], texts: Callable[[estimates.Estimate], list[str]]) -> list[str]:
        """Each text once, after the names of the variants that it is about, unless that is all of them."""
        about: dict[str, list[str]] = {}
        for member, part in zip(self.members, parts, strict=True):
            for text in dict.fromkeys(texts(part)):
                about.setdefault(text, []).append(variant_name(member.program))
        return [text if len(names) == len(parts) else f"{', '.join(names)}: {text}" for text, names in about.items()]


def variant_name(version: ProgramVersion) -> str:
    model = version.declaration["model"] if version.kind == "prompt" else None
    return version.program.name + (f" on {model}" if model else "")


def variants_of(request: SetRequest) -> list[EvaluationRequest]:
    """A request for each. A program or a model that is named twice counts once."""
    programs, models = list(dict.fromkeys(request.programs)), list(dict.fromkeys(map(str.strip, request.models)))
    if not programs:
        raise Refused("Name at least one program.", field="programs")
    _require_few(len(programs), "programs")
    prompts = [name for name in programs if runnable_version(name).kind == "prompt"]
    if models and not prompts:
        problem = f"Only a prompt program can be given another model, and there is none among {', '.join(programs)}."
        raise Refused(problem, field="model")
    _require_few(len(programs) + len(prompts) * (max(len(models), 1) - 1), "model")
    return [
        replace(request.shared, program=name, model=model)
        for name in programs
        for model in (models if models and name in prompts else [None])
    ]


def _require_few(count: int, field: str) -> None:
    if count > MOST_VARIANTS:
        problem = f"That is {count:,} variants, and a set holds at most {MOST_VARIANTS}, the most that can be ranked."
        raise Refused(f"{problem} Leave out some programs or models.", field=field)


def plan_set(request: SetRequest, *, sync: bool = True) -> SetPlan:
    """Check all of a request but whether its spend cap can hold it."""
    if sync:
        require_sync()
    first, *others = variants_of(request)
    plans = [plan(first, sync=False, checks=request.checks)]
    # An import may land in between, and must not give the others other cases.
    plans += [
        plan(replace(each, version=plans[0].dataset.number), sync=False, checks=request.checks) for each in others
    ]
    if (runs := sum(each.runs for each in plans)) > MOST_RUNS:
        raise Refused(f"That is {runs:,} runs, and one set holds at most {MOST_RUNS:,}.", field="repeats")
    return SetPlan(_on_shared_gauges(plans))


def _on_shared_gauges(plans: list[EvaluationPlan]) -> list[EvaluationPlan]:
    """A gauge that was named fits all, or was refused. Of the free ones, those that fit only some are left out."""
    shared = [gauge for gauge in plans[0].gauges if all(gauge in each.gauges for each in plans)]
    judging: dict[str, dict[str, None]] = {}
    for each in plans:
        for gauge in each.gauges:
            if gauge not in shared:
                judging.setdefault(gauge.name, {})[each.program.program.name] = None
    if judging and all(gauge.built_in for gauge in shared):
        reach = "; ".join(f"{name} is only for {', '.join(programs)}" for name, programs in judging.items())
        raise Refused(f"No gauge judges all of these programs, so they cannot be ranked: {reach}.", field="gauges")
    notes = [
        f"Gauge {name} is left out, since all variants get the same gauges: it is only for {', '.join(programs)}."
        for name, programs in judging.items()
    ]
    return [replace(each, gauges=shared, notes=each.notes + notes) for each in plans]


def start_set(request: SetRequest, *, attended: bool = False) -> list[Evaluation]:
    """Store all its evaluations, or none. Workers are woken, unless it is `attended`."""
    return start_planned_set(request, plan_set(request), attended=attended)


def start_planned_set(request: SetRequest, planned: SetPlan, *, attended: bool) -> list[Evaluation]:
    announce(planned.estimate, request.shared.spend_cap)
    return start_together(request.shared, planned.members, attended=attended)
