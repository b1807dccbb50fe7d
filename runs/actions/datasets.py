"""Importing and archiving datasets. A file's columns of outputs become recorded programs."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from django.conf import settings

from gauges.core.config import ProgramConfig
from gauges.core.config_file import check_name, load_config
from gauges.core.errors import Refused
from gauges.core.jsontext import fingerprint
from gauges.core.tables.layout import AS_SAVED, Layout
from gauges.core.tables.mapping import FieldMapping
from gauges.core.tables.survey import Stated, Survey
from gauges.models import Owner
from runs.actions.folding import Folding
from runs.actions.outputs import holder
from runs.actions.programs import declare_program
from runs.datasets.cases import may_have_field
from runs.datasets.importing import Imported as Imported
from runs.datasets.importing import StoredContent as StoredContent
from runs.datasets.importing import import_file as import_file
from runs.datasets.importing import require_unclaimed
from runs.models import Dataset, DatasetVersion, Program


def is_other_program(name: str, column: str) -> bool:
    taken = Program.objects.filter(name=name, archived=False).first()
    return taken is not None and (taken.declaration or {}).get("recorded") != f"meta.{column}"


def program_replaying(column: str) -> str | None:
    """evalsite.toml is read too, since it may not have been synced yet."""
    stored = Program.objects.filter(archived=False).exclude(owner=Owner.FILE)
    replayed = {program.name: (program.declaration or {}).get("recorded") for program in stored}
    with suppress(Refused):
        replayed |= {name: program.recorded for name, program in load_config(settings.WORKSPACE).programs.items()}
    return next((name for name, path in replayed.items() if path == f"meta.{column}"), None)


def add_output(outputs: dict[str, str], program: str, column: str, *, field: str, folded_into: str = "") -> None:
    """Note that `program` replays `column`. The name is checked now, so that a refusal stores nothing.

    `folded_into` is the dataset of a file with repeats.
    """
    check_name(program, "program", field)
    if program in outputs or (holder(program, folded_into) if folded_into else is_other_program(program, column)):
        raise Refused(f"Another program is named {program}. Take another name.", field=field)
    outputs[program] = column


def stated_outputs(columns: Iterable[tuple[str, str]]) -> dict[str, str]:
    outputs: dict[str, str] = {}
    for program, column in columns:
        try:
            add_output(outputs, program, column, field="output")
        except Refused as refusal:
            raise Refused(f"{refusal} To name the program, write PROGRAM=COLUMN.", field="output") from None
    return outputs


def choose_stated(survey: Survey, stated: Stated) -> tuple[FieldMapping, dict[str, str], list[str]]:
    """From flags: the mapping, the field of each recorded program, and warnings."""
    columns = survey.output_columns(stated.output)
    if not stated.repeat:
        outputs = stated_outputs(columns)
        mapping, doubts = survey.choose_stated(stated)
        return mapping, outputs, doubts
    mapping, doubts = survey.choose_stated(stated)
    columns = columns or [(column, column) for column in mapping.output]
    if len(outputs := dict(columns)) < len(columns):
        raise Refused("Two outputs have the same program. To name each, write PROGRAM=COLUMN.", field="output")
    return mapping, outputs, doubts


def import_with_outputs(
    path: Path,
    *,
    name: str,
    mapping: FieldMapping,
    file_name: str | None,
    outputs: Mapping[str, str],
    layout: Layout = AS_SAVED,
    may_go_back: bool = True,
    doubts: Sequence[str] = (),
) -> Imported:
    """`outputs` comes from `add_output`. A program that evalsite.toml declares on the same column stays the file's."""
    if mapping.repeat:
        folding = Folding(path, file_name or path.name, name=name, mapping=mapping, outputs=outputs, layout=layout)
        return folding.store(may_go_back=may_go_back, doubts=doubts)
    imported = import_file(
        path, name=name, mapping=mapping, file_name=file_name, layout=layout, may_go_back=may_go_back, doubts=doubts
    )
    in_file = set(Program.objects.filter(owner=Owner.FILE, archived=False).values_list("name", flat=True))
    for program, column in outputs.items():
        if program not in in_file:
            declare_program(program, ProgramConfig(recorded=f"meta.{column}"))
    return imported


def fresh_program(imported: Imported, outputs: Mapping[str, str]) -> str | None:
    """The one to evaluate next: of a new column, or else of a changed one, or else one not yet evaluated here."""
    version, previous = imported.version, imported.previous
    if imported.notes:
        return next(iter(outputs))
    if previous and previous != version:
        added = (name for name, column in outputs.items() if not may_have_field(previous, f"meta.{column}"))
        changed = (name for name, column in outputs.items() if _column(previous, column) != _column(version, column))
        if found := next(added, None) or next(changed, None):
            return found
    evaluated = Program.objects.filter(versions__evaluations__dataset_version__dataset=version.dataset_id)
    return next((name for name in outputs if not evaluated.filter(name=name).exists()), None)


def _column(version: DatasetVersion, column: str) -> dict[str, str]:
    rows = version.cases.values_list("key", "meta").iterator()
    return {key: fingerprint(meta.get(column)) for key, meta in rows}


def dataset_named(name: str) -> Dataset | None:
    """The one that an import under this name would give a version. Raises Refused if the name cannot be taken."""
    require_unclaimed(name, Owner.DASHBOARD)
    return Dataset.objects.filter(name=name).exclude(current=None).select_related("current").first()


def archive_dataset(dataset: Dataset) -> None:
    """Hide it, and keep its versions. Importing under its name brings it back."""
    if dataset.owner == Owner.FILE:
        raise Refused(f"Dataset {dataset.name} is declared in evalsite.toml. Remove it there to archive it.")
    Dataset.objects.filter(pk=dataset.pk).update(archived=True)
