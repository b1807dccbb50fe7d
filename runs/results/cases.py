"""The text of an evaluation's cases: a search of it, and the few rows that are shown."""

from dataclasses import dataclass

import numpy as np
from django.db.models.functions import Left

from gauges.core.decision import Status
from gauges.core.jsontext import JSON
from gauges.core.record import Record
from gauges.core.stats.sample import Ints, Mask
from runs.evidence.excerpts import LENGTH
from runs.models import Case, Observation, Run
from runs.results.arrays.frame import Frame
from runs.results.failing import failed_runs
from runs.results.lists import Listing
from runs.results.ranking import errors_first, worst_first
from runs.results.run_text import with_text
from runs.results.texts import SHOWN_CHARACTERS, previews, shown

MOST_REPEATS = 10


@dataclass(frozen=True)
class CaseText:
    id: int
    key: str
    input: JSON
    reference: JSON


@dataclass(frozen=True)
class RepeatVerdict:
    gauge: str
    outcome: str
    score: float | None
    reason: str


@dataclass(frozen=True)
class CaseRepeat:
    repeat: int
    run_id: int
    output: JSON
    error: str
    verdicts: list[RepeatVerdict]


@dataclass(frozen=True)
class OpenCase:
    """`repeats` are its worst repeats, and `more` counts the others.

    If some pass and some fail, `contrast` has the runs of the best and of the worst.
    """

    id: int
    input: JSON
    reference: JSON
    repeats: list[CaseRepeat]
    more: int
    contrast: tuple[int, int] | None


def case_keys(frame: Frame, units: Ints) -> Listing[str]:
    """The cases' own ids."""

    def load(ids: list[int]) -> list[str]:
        keys = dict(Case.objects.filter(id__in=ids).values_list("id", "key"))
        return [keys[id] for id in ids]

    return Listing(frame.case_ids[units], load)


def evenly(slots: Ints, most: int) -> Ints:
    """Up to so many of them, at even steps from the first to the last."""
    return slots[np.linspace(0, len(slots) - 1, min(len(slots), most)).astype(int)]


def records_at(frame: Frame, slots: Ints) -> list[Record]:
    ids = frame.run_ids[slots].tolist()
    runs = Run.objects.select_related("case", "stated").defer("log").in_bulk(ids)
    return [runs[id].record() for id in ids if id in runs]


def case_texts(frame: Frame, units: list[int]) -> list[CaseText]:
    ids = frame.case_ids[units].tolist()
    cases = Case.objects.filter(id__in=ids)
    columns = dict(cases.values_list("id", "key")), previews(cases, "input"), previews(cases, "reference")
    return [CaseText(id, *(column[id] for column in columns)) for id in ids]


def slots_of(frame: Frame, unit: int) -> Ints:
    return np.arange(*np.searchsorted(frame.unit, [unit, unit + 1]))


def worst_slots(frame: Frame, name: str, unit: int) -> Ints:
    """A case's slots that have a run: errors, then the worst scores."""
    slots = slots_of(frame, unit)
    slots = slots[frame.run_ids[slots] > 0]
    if len(slots) < 2:
        return slots
    use = frame.gauge(name)
    sample = frame.snapshot.sample(use.version, frame.rows[slots])
    return slots[errors_first(worst_first(sample.score, lower_is_better=use.spec.lower_is_better), sample.erred)]


def outputs_of(run_ids: list[int]) -> dict[int, tuple[JSON, str]]:
    """The start of each run's output, and of its error."""
    runs = Run.objects.filter(id__in=run_ids)
    outputs = previews(runs, "output")
    return {id: (outputs[id], error) for id, error in runs.values_list("id", Left("error", SHOWN_CHARACTERS))}


def open_case(frame: Frame, name: str, unit: int) -> OpenCase:
    ran = worst_slots(frame, name, unit)
    slots = np.sort(ran[:MOST_REPEATS])
    run_ids = frame.run_ids[slots].tolist()
    names = {use.version_id: gauge for gauge, use in frame.gauges.items()}
    judged = Observation.objects.filter(run__in=run_ids, gauge_version__in=names).order_by("attempt")
    columns = ("run_id", "gauge_version_id", "status", "score", Left("reason", 2 * LENGTH))
    latest = {
        (run_id, version): RepeatVerdict(names[version], Status(status).label, score, reason)
        for run_id, version, status, score, reason in judged.values_list(*columns)
    }
    outputs, (text,) = outputs_of(run_ids), case_texts(frame, [unit])
    repeats = [
        CaseRepeat(
            repeat,
            run_id,
            shown(outputs[run_id][0]),
            outputs[run_id][1],
            [latest[run_id, version] for version in names if (run_id, version) in latest],
        )
        for repeat, run_id in zip(frame.repeat[slots].tolist(), run_ids, strict=True)
    ]
    more, pair = len(ran) - len(slots), contrast(frame, name, ran)
    return OpenCase(text.id, shown(text.input), shown(text.reference), repeats, more, pair)


def contrast(frame: Frame, name: str, worst_first: Ints, run_id: int | None = None) -> tuple[int, int] | None:
    """The runs of the best slot that passed and of the worst that failed. `run_id` takes the place of its kind."""
    if len(worst_first) < 2:
        return None
    sample = frame.sample(name)
    failed = failed_runs(sample, frame.gauge(name).spec)[worst_first]
    passing, failing = worst_first[sample.scored[worst_first] & ~failed], worst_first[failed]
    if not (len(passing) and len(failing)):
        return None
    best, worst = int(frame.run_ids[passing[-1]]), int(frame.run_ids[failing[0]])
    if run_id is None:
        return best, worst
    if run_id in frame.run_ids[passing]:
        return run_id, worst
    return (best, run_id) if run_id in frame.run_ids[failing] else None


def search_cases(frame: Frame, text: str) -> Mask:
    """Which of a frame's `case_ids` have the text in their id or fields, or in an output or error of theirs."""
    key = ("search", frame.evaluation.uid, frame.evaluation.revision, text)
    return frame.remember(key, lambda: _search(frame, text))


def _search(frame: Frame, text: str) -> Mask:
    """A run's text holds its case's, and no list shows a case that has no run yet."""
    made = np.flatnonzero(frame.run_ids > 0)
    # Runs are read several times as quickly in the order of their ids.
    made = made[np.argsort(frame.run_ids[made])]
    found = np.zeros(len(frame.case_ids), bool)
    found[frame.unit[made[with_text(frame.run_ids[made], text, whole_case=True)]]] = True
    return found
