"""Whether a field of a dataset looks like a label or a number, so that a form can propose a gauge."""

import re
from contextlib import suppress

from gauges.core.jsontext import JSON
from gauges.core.record import descend
from runs.datasets.cases import active_datasets, spread_cases
from runs.results.texts import preview, start_of

SAMPLED_CASES, LONGEST_LABEL, MOST_DIFFERENT, MOST_DIFFERENT_NUMBERS = 900, 60, 0.6, 0.1
NUMBER = re.compile(r"[-+$\d.,% ]+")
# Not a date or a code such as 007, which must match as text.
QUANTITY = re.compile(r"-?(0|[1-9]\d*(,\d{3})*)(\.\d+)?")


def looks_like_label(dataset: str, path: str) -> bool:
    return _are_labels(_sample(dataset, path))


def holds_numbers(dataset: str, path: str) -> bool:
    values = _sample(dataset, path)
    return bool(values) and all(QUANTITY.fullmatch(str(value).strip()) for value in values)


def _sample(dataset: str, path: str) -> list[JSON]:
    """`path` is into the reference."""
    version = active_datasets().filter(name=dataset).values_list("current", flat=True).first()
    values = []
    for (start,) in spread_cases(version or 0, SAMPLED_CASES).values_list(start_of("reference")):
        with suppress(LookupError):
            values.append(descend({"reference": preview(start)}, path))
    return [value for value in values if value not in (None, "")]


def _are_labels(values: list[JSON]) -> bool:
    """Short values that recur. Answers that are numbers recur by chance, so those must be far fewer."""
    if not all(isinstance(value, str | int) and len(str(value)) <= LONGEST_LABEL for value in values):
        return False
    different = {str(value).strip().casefold() for value in values}
    if all(map(NUMBER.fullmatch, different)):
        return 2 <= len(different) <= max(2, MOST_DIFFERENT_NUMBERS * len(values)) < len(values)
    return 2 <= len(different) <= MOST_DIFFERENT * len(values)
