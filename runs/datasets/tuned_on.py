"""The cases that a program was tuned on, and which therefore say little of how it does on others."""

import hashlib
import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from django.db.models import Q, QuerySet
from django.db.models.functions import Length
from django.utils import timezone

from gauges.core.jsontext import JSON, canonical
from gauges.database import listed, raw_rows, writing
from runs.models import Case, DatasetVersion, Program, ProgramVersion, Tuning

Tuner = Literal["playground", "optimizer"]
MARK = np.dtype("<u8")


@dataclass(frozen=True)
class TunedOn:
    """`ids` are row ids of cases. `tunings` are those that had any of them, the earliest first."""

    ids: set[int]
    tunings: list[Tuning]


def note_tuned_on(
    inputs: Iterable[JSON], by: Tuner, program: Program | None = None, saved: ProgramVersion | None = None
) -> None:
    """Remember cases' inputs. They concern the versions stored from now on: of `program`, or without one, of any.

    Of those stored already, they concern `saved` and, if `by` an optimizer, all that are not prompts.
    """
    # An empty input tells no case from another.
    texts = [canonical(input) for input in inputs if input != {}]
    if not texts:
        return
    stated = {"by": by, "program": program, "saved": saved, "marks": np.unique(_marks(texts)).tobytes()}
    with writing():
        Tuning.objects.get_or_create(**stated, defaults={"lengths": sorted(set(map(len, texts)))})


def tuned_on(cases: QuerySet[Case], program: ProgramVersion) -> TunedOn:
    """Which of these cases this version may have been tuned on. Where nothing concerns it, no case is read."""
    tunings = _concerning(program)
    ids: set[int] = set()
    met: set[Tuning] = set()
    for tuning, found in _matches(cases, tunings):
        ids.update(found)
        met.add(tuning)
    return TunedOn(ids, [tuning for tuning in tunings if tuning in met])


def clean_splits(dataset: DatasetVersion, program: ProgramVersion, among: Iterable[str]) -> list[str]:
    """Those of the splits that hold no case that this version may have been tuned on."""
    tunings = _concerning(program)
    return [split for split in among if not any(_matches(dataset.cases.filter(split=split), tunings))]


def _concerning(program: ProgramVersion) -> list[Tuning]:
    tunings = Tuning.objects.filter(Q(program=None) | Q(program=program.program_id)).order_by("id")
    if not tunings.exists():
        return []
    same = _same_but_for_the_model(program)
    born = min((version.created_at for version in same), default=timezone.now())
    concerns = Q(at__lte=born) | Q(saved__in=same)
    # Any other version may leave out the very state that an optimizer wrote, so its age proves nothing.
    return list(tunings.filter(concerns if program.kind == "prompt" else concerns | Q(by="optimizer")))


def _same_but_for_the_model(program: ProgramVersion) -> list[ProgramVersion]:
    """The stored versions, up to this one, that have its prompt: trying an old prompt on a new model tunes nothing."""
    if program.kind != "prompt":
        return [program]
    blank = {"model": None, "provider": None}
    earlier = ProgramVersion.objects.filter(program=program.program_id, number__lte=program.number)
    return [version for version in earlier if version.declaration | blank == program.declaration | blank]


def _matches(cases: QuerySet[Case], tunings: Sequence[Tuning]) -> Iterator[tuple[Tuning, list[int]]]:
    """A chunk of cases at a time: each tuning that had any of them, with their row ids."""
    if not tunings:
        return
    # The order of its keys does not change an input's length, so the database can pass over most that differ.
    lengths = {length for tuning in tunings for length in tuning.lengths}
    likely = cases.order_by().alias(length=Length("input")).filter(length__in=listed(lengths))
    for rows in raw_rows(likely.values_list("id", "input"), chunk=2000):
        ids, texts = zip(*rows, strict=True)
        marks = _marks(map(canonical, json.loads(f"[{','.join(texts)}]")))
        for tuning in tunings:
            known = np.frombuffer(tuning.marks, MARK)
            found = known.take(known.searchsorted(marks), mode="clip") == marks
            if found.any():
                yield tuning, np.array(ids)[found].tolist()


def _marks(texts: Iterable[str]) -> np.ndarray:
    return np.frombuffer(b"".join([hashlib.sha256(text.encode()).digest()[: MARK.itemsize] for text in texts]), MARK)
