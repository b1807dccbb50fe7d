"""The field that lists the expected tool calls, for a form to propose."""

from collections.abc import Iterator

from gauges.core.jsontext import JSON, parsed
from gauges.core.metrics.calls import ARGUMENT_KEYS
from gauges.core.record import CASE_ROOTS
from runs.datasets.cases import active_datasets
from runs.models import Case

SAMPLED_CASES, MOST_DATASETS, DEPTH = 20, 5, 5
# What the program was given or did is no expectation of it.
UNLIKELY = ("input", "output", "prediction", "actual", "reward")


def calls_field(dataset: str = "") -> str:
    """Of that dataset, or else of the newest that has one. A reference comes before meta. Empty if there is none."""
    datasets = active_datasets().filter(**{"name": dataset} if dataset else {}).order_by("-id")
    for version in datasets.values_list("current", flat=True)[:MOST_DATASETS]:
        cases = Case.objects.filter(version=version or 0).order_by("id").values(*CASE_ROOTS)[:SAMPLED_CASES]
        if found := [path for case in cases for root in CASE_ROOTS for path in _call_lists(root, case[root], DEPTH)]:
            return min(found, key=lambda path: (not path.startswith("reference"), any(map(path.count, UNLIKELY))))
    return ""


def lists_calls(value: JSON) -> bool:
    return isinstance(value, list) and bool(value) and all(map(_is_call, value))


def _call_lists(path: str, value: JSON, depth: int) -> Iterator[str]:
    value = parsed(value) if isinstance(value, str) and value.startswith("[") else value
    if lists_calls(value):
        yield path
    elif isinstance(value, dict) and depth:
        for key, each in value.items():
            yield from _call_lists(f"{path}.{key}", each, depth - 1)


def _is_call(entry: JSON) -> bool:
    """A tool's definition has a name too, and `parameters`."""
    call = entry.get("function", entry) if isinstance(entry, dict) else None
    return isinstance(call, dict) and "name" in call and not call.keys().isdisjoint(ARGUMENT_KEYS[:-1])
