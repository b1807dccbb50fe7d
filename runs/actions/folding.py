"""Importing a file with repeats: its cases become a dataset version, and its runs recorded programs."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from gauges.core.config_file import check_name
from gauges.core.errors import Refused
from gauges.core.tables.folding import fold
from gauges.core.tables.layout import Layout
from gauges.core.tables.mapping import FieldMapping
from gauges.core.tables.repeats import facts_sentences
from gauges.database import writing
from gauges.models import Owner
from runs.actions.outputs import outputs_draft, require_free
from runs.datasets import importing
from runs.datasets.importing import Imported
from runs.programs import versions
from runs.programs.added_outputs import input_digest, pack_runs


class Folding:
    """A file that has been read and checked. `outputs` gives each program's field."""

    def __init__(
        self,
        path: Path,
        file_name: str,
        *,
        name: str,
        mapping: FieldMapping,
        outputs: Mapping[str, str],
        layout: Layout,
        owner: Owner = Owner.DASHBOARD,
    ) -> None:
        importing.require_unclaimed(name, owner)
        for program in outputs:
            if owner == Owner.DASHBOARD:
                require_free(program, name, "output")
            versions.require_unclaimed(check_name(program, "program"), owner)
        self.name, self.file_name, self.owner = name, file_name, owner
        self.folded = fold(path, file_name, replace(mapping, output=tuple(outputs.values())), layout)
        digests = {case.id: input_digest(case.input) for case in self.folded.cases}
        self.drafts = []
        for program, column in outputs.items():
            runs = self.folded.facts.runs(self.folded.repeats, [column])
            if all(run.error for its in runs.values() for run in its.values()):
                raise Refused(f"No row has an output in {column}.", field="output")
            self.drafts.append(outputs_draft(program, name, pack_runs(name, runs, digests)))

    def store(self, *, may_go_back: bool = True, doubts: Sequence[str] = ()) -> Imported:
        folded = self.folded
        imported = importing.import_cases(
            folded.cases, name=self.name, origin=self.file_name, owner=self.owner, may_go_back=may_go_back
        )
        with writing():
            changes = [change for draft in self.drafts for change in versions.store_program(draft, self.owner)]
        return replace(
            imported,
            file_warnings=[*folded.warnings, *doubts],
            repeats=folded.repeats.count,
            facts=folded.facts.paths,
            notes=[folded.repeats.sentence, *facts_sentences(folded.facts.paths, folded.facts.left_out), *changes],
        )
