"""Whether a field of a dataset looks like a label, so that a form can propose a classifier's gauge."""

import re
from contextlib import suppress

import numpy as np
from django.db.models import Max, Min

from gauges.core.jsontext import JSON
from gauges.core.record import descend
from runs.datasets.cases import active_datasets
from runs.models import Case
from runs.results.texts import preview, start_of

SAMPLED_CASES, LONGEST_LABEL, MOST_DIFFERENT, MOST_DIFFERENT_NUMBERS = 900, 60, 0.6, 0.1
NUMBER = re.compile(r"[-+$\d.,% ]+")


def looks_like_label(dataset: str, path: str) -> bool:
    """`path` is into the reference. Files are often sorted by class, so the sample is spread over the whole version."""
    version = active_datasets().filter(name=dataset).values_list("current", flat=True).first()
    cases = Case.objects.filter(version=version or 0)
    first, last = cases.aggregate(Min("id"), Max("id")).values()
    if first is None:
        return False
    spread = np.unique(np.linspace(first, last, SAMPLED_CASES).astype(np.int64)).tolist()
    values = []
    for (start,) in cases.filter(id__in=spread).values_list(start_of("reference")):
        with suppress(LookupError):
            values.append(descend({"reference": preview(start)}, path))
    return _are_labels([value for value in values if value not in (None, "")])


def _are_labels(values: list[JSON]) -> bool:
    """Short values that recur. Answers that are numbers recur by chance, so those must be far fewer."""
    if not all(isinstance(value, str | int) and len(str(value)) <= LONGEST_LABEL for value in values):
        return False
    different = {str(value).strip().casefold() for value in values}
    if all(map(NUMBER.fullmatch, different)):
        return 2 <= len(different) <= max(2, MOST_DIFFERENT_NUMBERS * len(values)) < len(values)
    return 2 <= len(different) <= MOST_DIFFERENT * len(values)
