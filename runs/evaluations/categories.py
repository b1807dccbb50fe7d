"""Which case field to group by when nobody has chosen one."""

from collections import defaultdict
from contextlib import suppress
from functools import lru_cache

import numpy as np
from django.db.models import Max, Min

from gauges.core.record import descend
from runs.evaluations.previews import preview, start_of
from runs.models import Case, DatasetVersion, Evaluation

SAMPLED_CASES, MOST_CATEGORIES, LONGEST_CATEGORY = 300, 60, 60
TELLING_NAMES = ("categor", "type", "kind", "topic", "subject", "group", "class", "intent", "failure", "difficult")
ROOTS = ("meta", "reference", "input")


def group_fields(version: DatasetVersion) -> list[str]:
    """The fields that cases can be grouped by, with those about a case before those in it."""
    fields = sorted(version.fields, key=lambda path: ROOTS.index(path.partition(".")[0]))
    return fields + ["split"] * bool(version.splits)


def default_field(evaluation: Evaluation) -> str | None:
    """A field with a few short values that recur. The outputs of a recorded program are not a kind of case."""
    version, program = evaluation.dataset_version, evaluation.program_version
    if version is None or program is None or evaluation.cases < 2:
        return None
    fields = _categories(version.pk, version.fingerprint, tuple(version.fields))
    return next((path for path in fields if path != program.declaration.get("recorded")), None)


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
