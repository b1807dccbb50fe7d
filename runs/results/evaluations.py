"""Finding and listing evaluations and baselines."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Literal

from django.db.models import Q, QuerySet

from gauges.core.errors import Action, Advice, NotFound
from gauges.core.gauge import BUILT_IN
from gauges.core.stats.reading import Reading
from runs.models import Amendment, Baseline, Evaluation, Kind
from runs.models import State as State
from runs.models.evaluations import SCORINGS
from runs.results.lists import Listing
from runs.results.summaries import up_to_date
from runs.results.totals import Spend, models_of, spend_of

Shelf = Literal["current", "archived", "scorings"]
SHELVES = {
    "current": Q(archived=False) & ~SCORINGS,
    "archived": Q(archived=True),
    "scorings": Q(archived=False) & SCORINGS,
}
COLUMNS = {"program": "program_version__program__name", "dataset": "dataset_version__dataset__name", "split": "split"}
# The cases that are left may cost more than those before them.
CAP_MARGIN = 1.25


@dataclass(frozen=True)
class EvaluationEntry:
    """A scoring of past runs has no program and no dataset. `models` are the program's, as far as they are known.

    The members of one `set` have the same number there, which is the id of the first.
    """

    id: int
    kind: Kind
    status: State
    program: str | None
    program_version: int | None
    dataset: str | None
    dataset_version: int | None
    split: str | None
    done: int
    total: int
    created_at: datetime
    models: list[str]
    spend: Spend
    set: int | None


@dataclass(frozen=True)
class BaselineEntry:
    dataset: str
    split: str | None
    evaluation: int


def evaluation_entry(evaluation: Evaluation) -> EvaluationEntry:
    program, dataset = evaluation.program_version, evaluation.dataset_version
    return EvaluationEntry(
        id=evaluation.pk,
        kind=evaluation.kind,
        status=State(evaluation.status),
        program=program.program.name if program else None,
        program_version=program.number if program else None,
        dataset=dataset.dataset.name if dataset else None,
        dataset_version=dataset.number if dataset else None,
        split=evaluation.split,
        done=evaluation.done,
        total=evaluation.total,
        created_at=evaluation.created_at,
        models=models_of(evaluation),
        spend=listed_spend(evaluation),
        set=evaluation.set_id,
    )


def listed_spend(evaluation: Evaluation) -> Spend:
    return spend_of(evaluation, evaluation.summary.get("std.spend", {}).get("n", 0))


def all_evaluations() -> QuerySet[Evaluation]:
    return Evaluation.objects.select_related("program_version__program", "dataset_version__dataset").order_by("-id")


def find_evaluation(id: int | str, field: str = "id") -> Evaluation:
    text = str(id).removeprefix("#")
    if text.isascii() and text.isdigit() and len(text) < 19 and (found := all_evaluations().filter(pk=text).first()):
        return found
    advice = Advice(Action.LIST_EVALUATIONS, "See which there are")
    raise NotFound(f"There is no evaluation {id}.", field=field, advice=[advice])


def find_evaluations(ids: Sequence[str], field: str) -> list[Evaluation]:
    numbers = [id for id in ids if id.isascii() and id.isdigit() and len(id) < 19]
    found = {str(each.pk): each for each in all_evaluations().filter(pk__in=numbers)}
    return [found.get(id) or find_evaluation(id, field) for id in ids]


def list_evaluations(
    shelf: Shelf = "current",
    *,
    program: str | None = None,
    dataset: str | None = None,
    split: str | None = None,
    status: str | None = None,
) -> Listing[Evaluation]:
    """Newest first. An archived scoring is with the archived evaluations."""
    wanted = {COLUMNS["program"]: program, COLUMNS["dataset"]: dataset, "split": split, "status": status}
    found = all_evaluations().filter(SHELVES[shelf], **{key: value for key, value in wanted.items() if value})
    return Listing(found, up_to_date)


def amended_ids() -> set[int]:
    """The evaluations whose readings other work has changed."""
    return set(Amendment.objects.exclude(before=None).values_list("use__evaluation", flat=True))


def finished_evaluations(most: int) -> list[Evaluation]:
    """The newest, to choose from. Their protocols and readings stay in the store."""
    return list(all_evaluations().filter(SHELVES["current"], status=State.FINISHED).defer("protocol", "summary")[:most])


def filter_values() -> dict[str, list[str]]:
    """The programs, datasets and splits that any evaluation has."""
    return {
        name: list(
            Evaluation.objects.exclude(**{column: None}).order_by(column).values_list(column, flat=True).distinct()
        )
        for name, column in COLUMNS.items()
    }


def last_evaluation_id() -> int:
    """0 if there is none."""
    return all_evaluations().values_list("id", flat=True).first() or 0


def leading_readings(evaluation: Evaluation) -> list[tuple[str, Reading]]:
    """For lists, as of when work last ended. Gauges with a bar come first, and a built-in one only if it has one."""
    kept = [(name, reading) for name, reading in evaluation.summary.items() if name not in BUILT_IN or reading["bar"]]
    readings = ((name, as_shown(evaluation, Reading.from_json(reading))) for name, reading in kept)
    return sorted(readings, key=lambda named: not named[1].bar)


def as_shown(evaluation: Evaluation, reading: Reading) -> Reading:
    """Pages give no bar to a scoring, whose runs may be of several programs, or to one pinned case."""
    unbarred = evaluation.is_scoring or (evaluation.cases == 1 and evaluation.is_on_pins)
    return replace(reading, bar=None) if unbarred else reading


def find_baseline(dataset: str, split: str | None) -> Evaluation:
    if found := all_evaluations().filter(baseline_of__dataset__name=dataset, baseline_of__split=split or "").first():
        return found
    cases = f"{dataset}, split {split}" if split else dataset
    raise NotFound(
        f"There is no baseline for {cases}.", field="against", advice=[Advice(Action.SET_BASELINE, "Set one")]
    )


def baseline_id_for(evaluation: Evaluation) -> int | None:
    """The baseline of its dataset and split, which may be itself."""
    baselines = Baseline.objects.filter(dataset=evaluation.dataset.dataset_id, split=evaluation.split or "")
    return baselines.values_list("evaluation_id", flat=True).first()


def baseline_ids() -> set[int]:
    return set(Baseline.objects.values_list("evaluation_id", flat=True))


def list_baselines() -> Listing[BaselineEntry]:
    rows = Baseline.objects.order_by("dataset__name", "split").values_list("dataset__name", "split", "evaluation_id")
    return Listing(rows).map(lambda row: BaselineEntry(row[0], row[1] or None, row[2]))


def cap_to_finish(evaluation: Evaluation) -> float | None:
    """A total, in whole cents, that should let it and its set finish. None unless the cap is reached."""
    members = list(evaluation.members) if evaluation.set_id else [evaluation]
    if evaluation.spend_cap is None or sum(each.counted_spend for each in members) < evaluation.spend_cap:
        return None
    left_out = [each for each in members if each.archived and each != evaluation]
    going_on = (each.counted_spend * each.total / max(each.done, 1) for each in members if each not in left_out)
    likely = CAP_MARGIN * sum(going_on) + sum(each.counted_spend for each in left_out)
    return max(math.ceil(100 * likely), 1) / 100
