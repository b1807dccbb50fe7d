"""An evaluation's runs and a dataset's cases, one at a time, so that memory does not grow with their number."""

from collections.abc import Iterator
from typing import Any

from gauges.core.jsontext import JSON, dumps, dumps_typed, fields_of
from gauges.core.judges import STD
from gauges.core.tables.writer import csv_lines
from gauges.database import in_chunks
from runs.models import DatasetVersion, Evaluation, Observation, Run, Slot
from runs.results.runs import latest_observations, run_content
from runs.results.tools import has_steps

SLOTS_PER_QUERY = 250
CASE_COLUMNS = ("id", "split", "input", "reference", "meta")
RUN_COLUMNS = (
    *("case", "repeat", "status", "input", "output", "facts", "reference", "meta"),
    *("model", "latency_ms", "spend", "eligible", "error"),
)
USAGE_COLUMNS = ("input_tokens", "output_tokens", "cached_tokens")
OBSERVATION_COLUMNS = ("status", "score", "ok", "components", "reason")
# An output may be megabytes long, so few are held at once.
RUNS_PER_FETCH = 10


def judged_runs(evaluation: Evaluation) -> Iterator[tuple[int, Run, dict[str, Observation]]]:
    """Each run with its repeat and its observations, in the order of the dataset."""
    versions = list(evaluation.gauges.values_list("version_id", flat=True))
    order = ("case_id", "repeat", "id")
    filled = evaluation.slots.exclude(run=None).order_by(*order).values_list("id", "run_id").iterator()
    for page in map(dict, in_chunks(filled, SLOTS_PER_QUERY)):
        observations = latest_observations(page.values(), versions)
        slots = Slot.objects.filter(id__in=list(page)).select_related("run__case", "run__stated").order_by(*order)
        for slot in slots.iterator(RUNS_PER_FETCH):
            if slot.run is not None:
                yield slot.repeat, slot.run, observations[slot.run.pk]


def run_lines(evaluation: Evaluation, format: str) -> Iterator[str]:
    rows = (
        {"case": run.scenario, "repeat": repeat}
        | fields_of(run_content(run, observations))
        | {"steps": run.record().steps}
        for repeat, run, observations in judged_runs(evaluation)
    )
    if format == "jsonl":
        return (f"{dumps_typed(row)}\n" for row in rows)
    gauges = [use.spec.name for use in evaluation.gauges.exclude(version__kind=STD)]
    judged = [f"{gauge}.{column}" for gauge in gauges for column in OBSERVATION_COLUMNS]
    last = ["steps"] if has_steps(evaluation) else []
    cells = (_cells(row, gauges) + [row[column] for column in last] for row in rows)
    return csv_lines([*RUN_COLUMNS, *USAGE_COLUMNS, *judged, *last], cells)


def _cells(row: dict[str, Any], gauges: list[str]) -> list[JSON]:
    """A run without usage, or without a gauge's observation, has empty cells there."""
    return [
        *(row[column] for column in RUN_COLUMNS),
        *(getattr(row["usage"], column, None) for column in USAGE_COLUMNS),
        *(getattr(row["observations"].get(gauge), column, None) for gauge in gauges for column in OBSERVATION_COLUMNS),
    ]


def case_lines(version: DatasetVersion, format: str) -> Iterator[str]:
    cases = version.cases.order_by("id").values_list("key", *CASE_COLUMNS[1:]).iterator(RUNS_PER_FETCH)
    if format == "jsonl":
        return (dumps(dict(zip(CASE_COLUMNS, case, strict=True))) + "\n" for case in cases)
    return csv_lines(CASE_COLUMNS, cases)
