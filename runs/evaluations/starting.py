"""Starting an evaluation. A page, the API and `eval` all come through here."""

import random
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from django.conf import settings
from django.db.models import Avg, QuerySet
from django.db.models.functions import Length

from gauges.choosing import chosen_gauges
from gauges.core.config_file import load_config
from gauges.core.errors import Refused
from gauges.models import Gauge
from runs.datasets.selecting import find_version, require_fields, select_cases
from runs.evaluations import protocol, spending
from runs.evaluations.cautions import cautions
from runs.evaluations.queueing import enqueue
from runs.models import Case, DatasetVersion, Evaluation, ProgramVersion
from runs.programs import prompt
from runs.programs.declaring import runnable_version
from runs.programs.launching import config_of

MOST_REPEATS, MOST_RUNS, MOST_CONCURRENCY = 100, 2_000_000, 1024


@dataclass(frozen=True)
class Request:
    """Without `version`, the dataset's current one. Without gauges or metrics, every free gauge for the program."""

    program: str
    dataset: str
    version: int | None = None
    split: str | None = None
    gauges: Sequence[str] = ()
    metrics: Sequence[str] = ()
    repeats: int = 1
    seed: int = 0
    limit: int | None = None
    concurrency: int | None = None
    spend_cap: float | None = None
    optimization_allowed: bool = False
    case_ids: Sequence[str] = ()


@dataclass(frozen=True)
class Plan:
    """What a request would do, for showing before it starts."""

    program: ProgramVersion
    dataset: DatasetVersion
    gauges: list[Gauge]
    selected: QuerySet[Case]
    cases: int
    runs: int

    def estimate(self) -> spending.Estimate:
        versions = [gauge.version for gauge in self.gauges]
        config = load_config(settings.WORKSPACE)
        return spending.estimate(config, self.runs, versions, typical_length(self.selected), self.program)


def plan(request: Request) -> Plan:
    """Check all of a request but its spend cap. Sync first: it works on what is stored."""
    _require_within("repeats", request.repeats, 1, MOST_REPEATS)
    _require_within("limit", request.limit, 1, 2**31 - 1)
    _require_within("concurrency", request.concurrency, 1, MOST_CONCURRENCY)
    _require_within("seed", request.seed, -(2**53), 2**53)
    _require_within("version", request.version, 1, 2**31 - 1)
    program = runnable_version(request.program)
    dataset = find_version(request.dataset, request.version)
    if dataset.dataset.archived and not dataset.dataset.is_pinned:
        raise Refused(f"Dataset {request.dataset} is archived. Declare or import it again to use it.", field="dataset")
    selected = select_cases(dataset, split=request.split, limit=request.limit, ids=request.case_ids)
    gauges = chosen_gauges(request.program, request.gauges, request.metrics)
    require_fields(dataset, program_paths(program), f"Program {request.program}")
    require_gauge_fields(dataset, gauges)
    cases = selected.count()
    if (runs := cases * request.repeats) > MOST_RUNS:
        raise Refused(f"That is {runs:,} runs, and one evaluation holds at most {MOST_RUNS:,}.", field="repeats")
    return Plan(program, dataset, gauges, selected, cases, runs)


def start(request: Request, *, attended: bool = False) -> Evaluation:
    """Store an evaluation and its pending work. Workers are woken, unless the caller will `attend` to it."""
    planned = plan(request)
    versions = [gauge.version for gauge in planned.gauges]
    spending.require_cap(load_config(settings.WORKSPACE), request.spend_cap, versions, planned.program)
    evaluation = Evaluation(
        program_version=planned.program,
        dataset_version=planned.dataset,
        split=request.split,
        limit=request.limit,
        repeats=request.repeats,
        seed=request.seed,
        concurrency=request.concurrency,
        spend_cap=request.spend_cap,
        cases=planned.cases,
        total=planned.runs,
        attended=attended,
        warnings=list(cautions(planned.program, planned.selected, versions, request.optimization_allowed)),
    )
    evaluation.protocol = protocol.build(evaluation, planned.selected, versions, request.optimization_allowed)
    case_ids = list(planned.selected.values_list("id", flat=True))
    slots = (
        (case_id, repeat, None)
        for repeat in range(1, request.repeats + 1)
        for case_id in random.Random(f"{request.seed}/{repeat}").sample(case_ids, len(case_ids))
    )
    return enqueue(evaluation, planned.gauges, slots)


def require_gauge_fields(dataset: DatasetVersion, gauges: Iterable[Gauge]) -> None:
    """Pinned cases are let off: like the live runs that they were, they may have no reference."""
    for gauge in () if dataset.dataset.is_pinned else gauges:
        require_fields(dataset, gauge.version.paths, f"Gauge {gauge.name}")


def typical_length(cases: QuerySet[Case]) -> int:
    return round(cases[:100].aggregate(length=Avg(Length("input")))["length"] or 0)


def program_paths(program: ProgramVersion) -> Sequence[str]:
    declared = config_of(program)
    if declared.kind == "prompt":
        return prompt.paths(declared)
    return [declared.recorded] if declared.recorded and not program.files else []


def _require_within(name: str, value: int | None, least: int, most: int) -> None:
    if value is not None and not least <= value <= most:
        raise Refused(f"{name.capitalize()} must be from {least:,} to {most:,}, not {value:,}.", field=name)
