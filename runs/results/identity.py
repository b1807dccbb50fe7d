"""Which cases of two evaluations are the same case: all of it must be equal but the outputs that it carries."""

import json
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from gauges.core.jsontext import JSON, canonical, fingerprint
from gauges.core.stats.sample import Ints
from gauges.database import raw_rows
from gauges.models import GaugeVersion
from runs.datasets.cases import may_have_field
from runs.models import Case, DatasetVersion, ProgramVersion

PARTS = ("split", "input", "reference", "meta")
CASES_PER_LOAD, EXAMINED_CASES = 2000, 50


@dataclass(frozen=True, eq=False)
class ChosenCases:
    """Some cases of a version, by their row ids."""

    version: DatasetVersion
    ids: Collection[int]


@dataclass(frozen=True, eq=False)
class Pairing:
    """`partner` gives each baseline case's index among the candidate's cases, or -1. The lists hold case ids.

    `edited_fields` are those in which the first of the `changed` cases differ. `set_aside` are the replayed fields,
    if any case had to be matched without them, and `rewritten` those of them that differ in the first such cases.
    """

    partner: Ints
    changed: list[str] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)
    added: list[str] = field(default_factory=list)
    edited_fields: list[str] = field(default_factory=list)
    set_aside: Sequence[str] = ()
    rewritten: Sequence[str] = ()

    @property
    def shared(self) -> int:
        return int(np.count_nonzero(self.partner >= 0))

    @property
    def is_whole(self) -> bool:
        return not (self.changed or self.removed or self.added)


def replayed_fields(versions: Sequence[DatasetVersion], gauges: Iterable[GaugeVersion]) -> tuple[str, ...]:
    """The fields of these versions that hold outputs, since some recorded program replays them.

    An input or a reference stays one though a program echoes it, and so does a field that one of the gauges reads.
    """
    recorded = ProgramVersion.objects.filter(kind="recorded").values_list("declaration", "files")
    paths = {declaration.get("recorded") or "" for declaration, files in recorded if not files}
    read = {path for gauge in gauges for path in gauge.paths} - {"meta"}
    return tuple(
        path
        for path in sorted(paths)
        if path.startswith("meta.")
        and any(may_have_field(version, path) for version in versions)
        and not any(f"{path}.".startswith(f"{other}.") or other.startswith(f"{path}.") for other in read)
    )


def pair_cases(baseline: ChosenCases, candidate: ChosenCases, replayed: Sequence[str]) -> Pairing:
    old, new = _digests(baseline), _digests(candidate)
    changed = differing = [key for key, digest in old.items() if new.get(key, digest) != digest]
    if differing and replayed:
        before, after = (
            {key: fingerprint(case) for key, case in _contents(side.version, differing, replayed)}
            for side in (baseline, candidate)
        )
        changed = [key for key in differing if before[key] != after[key]]
    place = {key: index for index, key in enumerate(new)} | dict.fromkeys(changed, -1)
    differences = _edited_fields(baseline.version, candidate.version, differing[:EXAMINED_CASES], ())
    return Pairing(
        np.array([place.get(key, -1) for key in old], np.int64),
        changed=changed,
        removed=[key for key in old if key not in new],
        added=[key for key in new if key not in old],
        edited_fields=_edited_fields(baseline.version, candidate.version, changed[:EXAMINED_CASES], replayed),
        set_aside=replayed if len(changed) < len(differing) else (),
        rewritten=[path for path in replayed if any(f"{path}.".startswith(f"{each}.") for each in differences)],
    )


def _digests(cases: ChosenCases) -> dict[str, str]:
    """Each case's digest by its id, in the order of the file."""
    wanted = set(cases.ids)
    query = Case.objects.filter(version=cases.version).order_by("id").values_list("id", "key", "digest")
    return {key: digest for rows in raw_rows(query) for id, key, digest in rows if id in wanted}


def _contents(version: DatasetVersion, keys: list[str], replayed: Sequence[str]) -> Iterator[tuple[str, JSON]]:
    """Each case's id, and its parts without the replayed fields."""
    for start in range(0, len(keys), CASES_PER_LOAD):
        cases = Case.objects.filter(version=version, key__in=keys[start : start + CASES_PER_LOAD])
        for rows in raw_rows(cases.values_list("key", *PARTS)):
            for key, split, *texts in rows:
                case = dict(zip(PARTS, [split, *map(json.loads, texts)], strict=True))
                for path in replayed:
                    case["meta"] = _without(case["meta"], path.removeprefix("meta."))
                yield key, case


def _without(value: JSON, path: str) -> JSON:
    """Drop what a path names, and any holder that this empties. As in `descend`, a key may itself hold dots."""
    if isinstance(value, list):
        value = {str(index): item for index, item in enumerate(value)}
    if not isinstance(value, dict):
        return value
    rest = {}
    for key, inner in value.items():
        if path.startswith(f"{key}."):
            if (kept := _without(inner, path[len(key) + 1 :])) != {}:
                rest[key] = kept
        elif key != path:
            rest[key] = inner
    return rest


def _edited_fields(old: DatasetVersion, new: DatasetVersion, keys: list[str], replayed: Sequence[str]) -> list[str]:
    before, after = (
        {(key, path, text) for key, case in _contents(version, keys, replayed) for path, text in _fields(case)}
        for version in (old, new)
    )
    return sorted({path for _, path, _ in before ^ after})


def _fields(case: dict[str, JSON]) -> Iterator[tuple[str, str]]:
    for part, value in case.items():
        if isinstance(value, dict):
            yield from ((f"{part}.{name}", canonical(inner)) for name, inner in value.items())
        else:
            yield part, canonical(value)
