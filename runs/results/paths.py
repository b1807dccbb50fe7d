"""The paths that this workspace's records really have, for forms to offer."""

from collections.abc import Iterator
from dataclasses import dataclass

from django.db.models import Max

from gauges.core.jsontext import JSON
from gauges.core.record import CASE_ROOTS
from runs.datasets.cases import active_datasets
from runs.models import Program, Run

MOST_PATHS, RECENT_RUNS, MOST_PROGRAMS, DEPTH = 60, 5000, 8, 3


@dataclass(frozen=True)
class Paths:
    """`case` has the references first."""

    output: list[str]
    case: list[str]

    @property
    def references(self) -> list[str]:
        return [path for path in self.case if path.partition(".")[0] == "reference"]


def known_paths(dataset: str = "", program: str = "") -> Paths:
    """From the datasets, newest first, and from the latest run of each program that has run lately."""
    fields = _dataset_fields()
    found = fields.get(dataset) or [path for paths in fields.values() for path in paths]
    newest = Run.objects.aggregate(id=Max("id"))["id"] or 0
    recent = Run.objects.filter(id__gt=newest - RECENT_RUNS, failed=False)
    if program:
        recent = recent.filter(program_version__program__name=program)
    latest = recent.values("program_version").annotate(last=Max("id")).order_by("-last")[:MOST_PROGRAMS]
    outputs = ["output"]
    for run in Run.objects.filter(id__in=[row["last"] for row in latest]).defer("log").order_by("-id"):
        outputs += _leaves("output", run.output, DEPTH)
        outputs += [path for fact in run.facts for path in _leaves(f"facts.{fact['name']}", fact["value"], DEPTH)]
        if run.given and not dataset:
            found += [path for root in CASE_ROOTS if run.given[root] for path in _leaves(root, run.given[root], DEPTH)]
    found.sort(key=lambda path: not path.startswith("reference"))
    return Paths(list(dict.fromkeys(outputs))[:MOST_PATHS], list(dict.fromkeys(found))[:MOST_PATHS])


def datasets_by_field(path: str) -> tuple[list[str], list[str]]:
    """The datasets that have a field of the cases, and those that lack it. Both are empty for another path."""
    fields = _dataset_fields() if path.partition(".")[0] in CASE_ROOTS else {}
    having = [
        name
        for name, paths in fields.items()
        if any(f"{known}.".startswith(f"{path}.") or path.startswith(f"{known}.") for known in paths)
    ]
    return having, [name for name in fields if name not in having]


def recorded_in(dataset: str) -> list[str]:
    """The recorded programs whose outputs are a field of this dataset."""
    fields = _dataset_fields().get(dataset, [])
    recorded = Program.objects.filter(archived=False, current__kind="recorded").values_list("name", "declaration")
    return [name for name, declaration in recorded if declaration and declaration["recorded"] in fields]


def _dataset_fields() -> dict[str, list[str]]:
    datasets = active_datasets().order_by("-id")
    return {name: list(fields) for name, fields in datasets.values_list("name", "current__fields")}


def _leaves(path: str, value: JSON, depth: int) -> Iterator[str]:
    if not (isinstance(value, dict) and value and depth):
        yield path
        return
    for key in list(value)[:MOST_PATHS]:
        yield from _leaves(f"{path}.{key}", value[key], depth - 1)
