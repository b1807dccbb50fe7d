"""Grouping an evaluation's cases by one of their fields, and choosing a field when nobody has."""

import json
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from django.db.models import Max, Min

from gauges.core.errors import Refused
from gauges.core.jsontext import JSON, canonical
from gauges.core.record import descend
from gauges.core.stats.sample import Ints
from gauges.core.wording import value_text
from gauges.database import raw_rows
from runs.datasets.cases import resolve_field
from runs.evidence.excerpts import excerpt
from runs.models import Case, DatasetVersion, Evaluation
from runs.results.arrays.frame import Frame
from runs.results.texts import preview, start_of

SAMPLED_CASES, MOST_CATEGORIES, LONGEST_CATEGORY = 300, 60, 60
TELLING_NAMES = ("categor", "type", "kind", "topic", "subject", "group", "class", "intent", "failure", "difficult")
ROOTS = ("meta", "reference", "input")
UNGROUPED = "-"
LONGEST_LABEL = 80


@dataclass(frozen=True, eq=False)
class Grouping:
    """`of_case` is parallel to a frame's `case_ids`, and indexes `values`. A missing field is the value None."""

    path: str
    values: list[JSON]
    of_case: Ints

    @cached_property
    def sizes(self) -> Ints:
        return np.bincount(self.of_case, minlength=len(self.values))

    def label(self, group: int) -> str:
        return excerpt(group_label(self.values[group]), LONGEST_LABEL)


def group_label(value: JSON) -> str:
    text = value_text(value)
    return text if text.strip() else "(blank)"


def group_cases(frame: Frame, path: str) -> Grouping:
    if frame.evaluation.is_scoring:
        raise Refused("These runs belong to no dataset, so they have no cases to group.", field="group_by")
    version = frame.evaluation.dataset
    path = resolve_field(version, path)

    def compute() -> Grouping:
        ids, codes, values = _field(version.pk, version.fingerprint, version.created_at, path)
        present, of_case = np.unique(codes[np.searchsorted(ids, frame.case_ids)], return_inverse=True)
        return Grouping(path, [values[code] for code in present.tolist()], of_case)

    return frame.remember(("grouping", frame.evaluation.uid, path), compute)


@lru_cache(maxsize=16)
def _field(version_id: int, fingerprint: str, created_at: object, path: str) -> tuple[Ints, Ints, list[JSON]]:
    """A field of every case of a version, which never changes: row ids, a code for each, and the codes' values."""
    root, _, rest = path.partition(".")
    column = "key" if root == "id" else root
    values: list[JSON] = []
    by_value: dict[object, int] = {}
    ids: list[int] = []
    codes: list[int] = []

    def code_of(stored: str | None) -> int:
        try:
            value = stored if column in ("key", "split") else descend(json.loads(stored or ""), rest)
        except LookupError:
            value = None
        code = by_value.setdefault(value if isinstance(value, str) else (canonical(value),), len(values))
        if code == len(values):
            values.append(value)
        return code

    for rows in raw_rows(Case.objects.filter(version=version_id).order_by("id").values_list("id", column), chunk=2000):
        # Cases often share their whole meta, so each distinct text is parsed once.
        parsed = {stored: code_of(stored) for stored in dict.fromkeys(stored for _, stored in rows)}
        ids += [id for id, _ in rows]
        codes += [parsed[stored] for _, stored in rows]
    return np.array(ids, np.int64), np.array(codes, np.int64), values


def group_fields(version: DatasetVersion, chosen: Grouping | None) -> list[str]:
    """The fields that cases can be grouped by, with those about a case before those in it."""
    fields = sorted(version.fields, key=lambda path: ROOTS.index(path.partition(".")[0]))
    return list(dict.fromkeys(fields + ["split"] * bool(version.splits) + ([chosen.path] if chosen else [])))


def likely_grouping(frame: Frame, path: str) -> Grouping | None:
    """By `path`, or without one by a likely field. None if there is no such field, or `path` is UNGROUPED."""
    path = path or _likely_field(frame.evaluation)
    return None if path == UNGROUPED else group_cases(frame, path)


def _likely_field(evaluation: Evaluation) -> str:
    """A field with a few short values that recur. The outputs of a recorded program are not a kind of case."""
    version, recorded = evaluation.dataset, evaluation.program.declaration.get("recorded")
    fields = _categories(version.pk, version.fingerprint, tuple(version.fields)) if evaluation.cases > 1 else []
    return next((path for path in fields if path != recorded), UNGROUPED)


@lru_cache(maxsize=32)
def _categories(version_id: int, fingerprint: str, fields: tuple[str, ...]) -> list[str]:
    """Best first. Files are often sorted by their category, so the sample is spread over the whole version."""
    cases = Case.objects.filter(version=version_id)
    first, last = cases.aggregate(Min("id"), Max("id")).values()
    spread = np.unique(np.linspace(first, last, SAMPLED_CASES).astype(np.int64)).tolist()
    rows = list(cases.filter(id__in=spread).values_list(*map(start_of, ROOTS)))
    seen = defaultdict(list)
    for row in rows:
        parts = dict(zip(ROOTS, map(preview, row), strict=True))
        for path in fields:
            with suppress(LookupError):
                seen[path].append(descend(parts, path))

    def rank(path: str) -> tuple[bool, int, bool]:
        named = any(word in path.lower() for word in TELLING_NAMES)
        return not named, ROOTS.index(path.partition(".")[0]), not isinstance(seen[path][0], str)

    return sorted((path for path, values in seen.items() if _is_category(values, len(rows))), key=rank)


def _is_category(values: list[object], cases: int) -> bool:
    if not all(isinstance(value, str | int | None) and len(str(value)) <= LONGEST_CATEGORY for value in values):
        return False
    return 2 * len(values) >= cases and 2 <= len(set(values)) <= min(MOST_CATEGORIES, 0.7 * len(values))
