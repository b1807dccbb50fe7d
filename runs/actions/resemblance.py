"""Telling a file of ids and outputs that was offered as cases. Imported, it would replace a dataset's inputs."""

from dataclasses import dataclass
from pathlib import Path

from gauges.core.errors import Refused
from gauges.core.jsontext import storable
from gauges.core.tables.fields import find_field, loose
from gauges.core.tables.layout import AS_SAVED, Layout
from gauges.core.tables.mapping import looks_like_output, usual_references
from gauges.core.tables.names import INPUTS
from gauges.core.tables.outputs import SAMPLE_ROWS, OutputsFile, read_outputs_file
from runs.actions.field_names import top_fields
from runs.datasets.cases import active_datasets
from runs.models import DatasetVersion


@dataclass(frozen=True)
class Resemblance:
    """The datasets that a file offered as cases may hold outputs for. `meant` is the one that it surely does."""

    datasets: list[str]
    meant: str | None = None


def resemblance(path: Path, file_name: str, name: str = "", layout: Layout = AS_SAVED) -> Resemblance:
    """Such a file has a dataset's ids and no input. `name` is the dataset that it was offered to, if any."""
    try:
        file = read_outputs_file(path, file_name, SAMPLE_ROWS, layout)
    except Refused:
        return Resemblance([])
    if any(loose(field) in INPUTS for field in file.fields):
        return Resemblance([])
    columns = {
        dataset.name: found
        for dataset in active_datasets().select_related("current").order_by("-id")
        if dataset.current and (found := _output_columns(file, dataset.current))
    }
    if name in columns and (len(columns[name]) == 1 or not usual_references(columns[name])):
        return Resemblance(list(columns), name)
    only = next(iter(columns)) if len(columns) == 1 and not name else None
    return Resemblance(list(columns), only if only and all(map(looks_like_output, columns[only])) else None)


def holds_only_outputs(path: Path, file_name: str, name: str, layout: Layout) -> str | None:
    """A sentence that says so, if a file that is offered as a version of this dataset does."""
    if active_datasets().filter(name=storable(name)).exists() and resemblance(path, file_name, name, layout).meant:
        return f"{file_name} has the ids of dataset {name} and none of its inputs, so it seems to hold outputs."
    return None


def _output_columns(file: OutputsFile, version: DatasetVersion) -> list[str]:
    if find_field(file.fields, top_fields(version, "input")):
        return []
    case_ids = list(version.cases.values_list("key", flat=True))
    id = file.guess_id(case_ids)
    return [field for field in file.fields if field != id] if id and file.is_about(id, case_ids) else []
