"""Finding evaluations, and the JSON that commands and the API give for them."""

from dataclasses import replace

import numpy as np
from django.db.models import QuerySet

from gauges.core.errors import NotFound, Refused
from gauges.core.gauge import BUILT_IN
from gauges.core.jsontext import JSON
from gauges.core.stats.sample import Sample
from runs.comparisons.matching import may_call_model
from runs.models import Evaluation
from runs.results.arrays.frame import Frame
from runs.results.grouping import group_cases
from runs.results.readings import reading_of

MOST_GROUPS = 2000


def all_evaluations() -> QuerySet[Evaluation]:
    return Evaluation.objects.select_related("program_version__program", "dataset_version__dataset").order_by("-id")


def listed_evaluations() -> QuerySet[Evaluation]:
    """Newest first, without the archived ones and the scorings of past runs."""
    return all_evaluations().filter(archived=False).exclude(dataset_version=None)


def find_evaluation(id: int | str) -> Evaluation:
    text = str(id).removeprefix("#")
    if text.isascii() and text.isdigit() and len(text) < 19 and (found := all_evaluations().filter(pk=text).first()):
        return found
    raise NotFound(f"There is no evaluation {id}. `evalsite list` shows them.", field="id")


def leading_readings(evaluation: Evaluation) -> list[tuple[str, JSON]]:
    """For lists, as of when work last ended. Gauges with a bar come first, and a built-in one only if it has one."""
    kept = [(name, reading) for name, reading in evaluation.summary.items() if name not in BUILT_IN or reading["bar"]]
    return sorted(kept, key=lambda named: not named[1]["bar"])


def brief(evaluation: Evaluation) -> dict[str, JSON]:
    """An entry of `list`."""
    program, dataset = evaluation.program_version, evaluation.dataset_version
    return {
        "id": evaluation.pk,
        "status": evaluation.status,
        "program": program and program.program.name,
        "program_version": program and program.number,
        "dataset": dataset and dataset.dataset.name,
        "dataset_version": dataset and dataset.number,
        "split": evaluation.split,
        "done": evaluation.done,
        "total": evaluation.total,
        "created_at": evaluation.created_at.isoformat(),
    }


def show(evaluation: Evaluation, group_by: str | None = None) -> dict[str, JSON]:
    frame = Frame(evaluation)
    return brief(evaluation) | {
        "reason": evaluation.reason,
        "cases": evaluation.cases,
        "repeats": evaluation.repeats,
        "rescore_of": evaluation.rescore_of_id,
        "spend": {"cap": evaluation.spend_cap, "program": _program_spend(frame), "judges": evaluation.judge_spend},
        "protocol": evaluation.protocol,
        "observed": evaluation.observed,
        "warnings": evaluation.warnings,
        "gauges": frame.summary(),
        "groups": _groups(frame, group_by) if group_by else [],
    }


def _program_spend(frame: Frame) -> float | None:
    """None if the program may have called a model, and no run has a price."""
    evaluation = frame.evaluation
    if evaluation.program_spend or evaluation.is_scoring or evaluation.rescore_of_id:
        return evaluation.program_spend
    return None if may_call_model(evaluation) and not frame.reading("std.spend").n else 0.0


def _groups(frame: Frame, path: str) -> list[dict[str, JSON]]:
    """Worst first, by the first gauge."""
    grouping = group_cases(frame, path)
    if (count := len(grouping.values)) > MOST_GROUPS:
        raise Refused(
            f"{grouping.path} has {count:,} values, more than the {MOST_GROUPS:,} that are listed. Use `export`.",
            field="group_by",
        )
    of_slot = grouping.of_case[frame.unit]
    samples = {name: frame.sample(name) for name in frame.gauges}
    groups = []
    for code, (value, size) in enumerate(zip(grouping.values, grouping.sizes.tolist(), strict=True)):
        inside = of_slot == code
        readings = {
            name: reading_of(_compact(samples[name].where(inside)), use.spec, use.version).to_json()
            for name, use in frame.gauges.items()
        }
        groups.append({"value": value, "cases": size, "gauges": readings})
    return sorted(groups, key=_badness)


def _compact(sample: Sample) -> Sample:
    return replace(sample, unit=np.unique(sample.unit, return_inverse=True)[1])


def _badness(group: dict[str, JSON]) -> tuple[bool, float]:
    first = next(iter(group["gauges"].values()))
    return first["mean"] is not None, (first["mean"] or 0) * (-1 if first["lower_is_better"] else 1)


def find_baseline(dataset: str, split: str | None) -> Evaluation:
    if found := all_evaluations().filter(baseline_of__dataset__name=dataset, baseline_of__split=split or "").first():
        return found
    cases = f"{dataset}, split {split}" if split else dataset
    raise NotFound(f"There is no baseline for {cases}. Set one with `evalsite baseline ID`.", field="against")
