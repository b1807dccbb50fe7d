"""Adding a file of ids and outputs to a dataset, as recorded programs. The dataset itself stays as it is."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path, PurePath

from django.conf import settings
from django.db.models import Max

from gauges.core.config import ProgramConfig
from gauges.core.config_file import check_name, load_config
from gauges.core.errors import Refused
from gauges.core.jsontext import JSON, as_text
from gauges.core.tables.fields import find_field, listing, loose, some
from gauges.core.tables.keyed import has_output
from gauges.core.tables.layout import AS_SAVED, Layout
from gauges.core.tables.mapping import named_field
from gauges.core.tables.outputs import MatchedRows, match_rows, read_outputs_file
from gauges.core.tables.rows import Row
from gauges.core.wording import counted, quoted
from gauges.database import writing
from gauges.models import Owner
from runs.actions.column_roles import name_from, top_fields
from runs.evidence.excerpts import excerpt
from runs.models import DatasetVersion, Program
from runs.programs.added_outputs import added_to, case_inputs, input_digest, outputs_path, pack
from runs.programs.contract import Source
from runs.programs.versions import ProgramDraft, store_program

EXAMPLES = 3


@dataclass(frozen=True)
class AddedProgram:
    """`previous_version` was current before. `created` is false if these outputs were stored already.

    `missing` are the cases without an output, and `empty` those whose output is blank. `split` is the one split
    that the outputs cover, if they cover nothing else.
    """

    name: str
    columns: list[str]
    version: int
    previous_version: int | None
    created: bool
    outputs: int
    missing: list[str]
    empty: list[str]
    split: str | None

    def sentence(self, stored: bool) -> str:
        program, version = f"Program {self.name}", f"version {self.version} ({counted(self.outputs, 'output')})"
        if self.previous_version == self.version:
            return f"{program} has these outputs already, as {version}."
        if self.previous_version is None:
            return f"{program} is now at {version}." if stored else f"{program} will be new, at {version}."
        if self.created:
            kept = f"Evaluations of version {self.previous_version} keep their outputs."
            return f"{program} {'is now at' if stored else 'exists, and will be at'} {version}. {kept}"
        back = f"{'went' if stored else 'will go'} back from version {self.previous_version} to {version}"
        return f"{program} {back}, which has these outputs."


@dataclass(frozen=True)
class AddedOutputs:
    """`id` is the field with the ids, or null if rows were taken in order. `matched` counts the cases with a row.

    `unknown` ids name no case, `repeated` ones have the same row twice, and `respelt` gives the case of each id that
    the file writes in another way. `unused` are the file's other fields, and `file_warnings` what reading it gave.
    """

    dataset: str
    version: int
    cases: int
    id: str | None
    matched: int
    unknown: list[str]
    repeated: list[str]
    respelt: dict[str, str]
    unused: list[str]
    programs: list[AddedProgram]
    stored: bool
    file_warnings: list[str]

    @property
    def sentences(self) -> list[str]:
        way = f"by the field {quoted(self.id)}" if self.id else "in their order"
        cases = f"{self.matched:,} of the {counted(self.cases, 'case')} of {self.dataset} v{self.version}"
        unused = [f"Fields left out: {some(self.unused)}."] if self.unused else []
        return [f"Matched {cases}, {way}.", *unused, *(each.sentence(self.stored) for each in self.programs)]

    @property
    def warnings(self) -> list[str]:
        return [*self.file_warnings, *self._warnings()]

    def _warnings(self) -> Iterator[str]:
        if self.unknown:
            yield f"Left out {counted(len(self.unknown), 'id')} that no case has: {some(self.unknown)}."
        if self.respelt:
            written, case = next(iter(self.respelt.items()))
            example = f"such as {quoted(written)} for {quoted(case)}"
            yield f"Matched {counted(len(self.respelt), 'id')} that the file spells in another way, {example}."
        if self.repeated:
            ids = counted(len(self.repeated), "id")
            yield f"Took one row for {ids} that the file repeats with the same output: {some(self.repeated)}."
        for each in self.programs:
            if each.missing:
                lacking = f"{each.name} has no output for {counted(len(each.missing), 'case')}: {some(each.missing)}."
                covered = f" It covers the split {quoted(each.split)}." if each.split else ""
                yield f"{lacking} In an evaluation, each is a program error.{covered}"
            if each.empty:
                blank = f"{each.name} has an empty output for {counted(len(each.empty), 'case')}: {some(each.empty)}."
                yield f"{blank} It is judged like any other."


@dataclass(frozen=True)
class OutputsPlan:
    """`examples` are the first cases, each as its id, the start of its input and each program's output."""

    report: AddedOutputs
    drafts: list[ProgramDraft]
    examples: list[tuple[str, str, list[JSON]]]


class Outputs:
    """A file, and the dataset version that it is meant for."""

    def __init__(self, path: Path, file_name: str, version: DatasetVersion, layout: Layout = AS_SAVED) -> None:
        if version.dataset.archived:
            raise Refused(f"Dataset {version.dataset.name} is archived. Import it again to use it.", field="dataset")
        self.version, self.dataset = version, version.dataset.name
        self.file = read_outputs_file(path, file_name, layout=layout)
        self.splits = dict(version.cases.order_by("id").values_list("key", "split"))

    def guess_id(self) -> str | None:
        return self.file.guess_id(self.splits)

    def guess_columns(self, id: str | None) -> list[str]:
        others = top_fields(self.version, "reference") + top_fields(self.version, "meta")
        return self.file.guess_outputs(id, top_fields(self.version, "input"), others)

    def name_for(self, column: str, *, alone: bool) -> str:
        """The file's name for its only column, or else the column's; after the dataset's if that is taken."""
        name = name_from(PurePath(self.file.name.removesuffix(".gz")).stem if alone else column, "recorded")
        return f"{self.dataset[:48]}_{name}" if self._holder(name) else name

    def plan_stated(self, *, id: str | None, outputs: Sequence[str], program: str | None) -> OutputsPlan:
        """From flags. Each of `outputs` is COLUMN or PROGRAM=COLUMN, and `program` names those that have no name."""
        id = self.guess_id() if id is None else id
        if id is None:
            fields = listing(self.file.fields)
            problem = f'Say which field of {self.file.name} is the id, or "" to take the rows in the cases\' order.'
            raise Refused(f"{problem} The fields are {fields}.", field="id")
        id = named_field(self.file.fields, id, "id") if id else None
        stated = [("", text) if text in self.file.fields else text.rpartition("=")[::2] for text in outputs if text]
        if not stated:
            stated = [("", column) for column in self.guess_columns(id)]
            if program and len(stated) > 1:
                columns = listing([column for _, column in stated])
                raise Refused(f"Say which of {columns} is the output of {program}.", field="output")
        programs: dict[str, list[str]] = {}
        for name, wanted in stated:
            column = named_field(self.file.fields, wanted, "output")
            name = name or program or self.name_for(column, alone=len(stated) == 1 and not outputs)
            programs[name] = list(dict.fromkeys([*programs.get(name, []), column]))
        return self.plan(id, programs)

    def plan(self, id: str | None, programs: Mapping[str, Sequence[str]]) -> OutputsPlan:
        """A program with several columns gets an object of them as its output. Nothing is stored."""
        used = [column for columns in programs.values() for column in columns]
        if not used:
            raise Refused(
                f"Say which field holds the outputs. The fields are {listing(self.file.fields)}.", field="output"
            )
        if id in used:
            raise Refused(f"{listing([str(id)])} cannot be both the id and an output.", field="output")
        if id in self.splits:
            problem = f"The heading {quoted(str(id))} is the id of a case, so {self.file.name} seems to have no header."
            raise Refused(f"{problem} Add a first row such as id,output.", field="id")
        for name in programs:
            self._require_free(name)
        rows = match_rows(self.file, id, used, list(self.splits))
        unused = [field for field in self.file.fields if field not in (id, *used)]
        digests, inputs = self._read_inputs(rows, unused)
        drafts, added, played = [], [], []
        for name, columns in programs.items():
            if not (outputs := _outputs(rows, columns)):
                raise Refused(f"No case has an output in {listing(columns)}.", field="output")
            source = Source(pack(self.dataset, outputs, digests), uses_model=False)
            drafts.append(ProgramDraft(name, ProgramConfig(recorded=outputs_path(self.dataset)), source))
            added.append(self._added(drafts[-1], columns, outputs))
            played.append(outputs)
        assert self.version.number is not None
        report = AddedOutputs(
            dataset=self.dataset,
            version=self.version.number,
            cases=self.version.size,
            id=id,
            matched=len(rows.by_case),
            unknown=rows.unknown,
            repeated=rows.repeated,
            respelt=rows.respelt,
            unused=unused,
            programs=added,
            stored=False,
            file_warnings=self.file.warnings,
        )
        examples = [(key, excerpt(input, 160), [each.get(key, "") for each in played]) for key, input in inputs]
        return OutputsPlan(report, drafts, examples)

    def add(self, plan: OutputsPlan) -> AddedOutputs:
        """All of its programs, or none."""
        with writing():
            programs = []
            for draft, planned in zip(plan.drafts, plan.report.programs, strict=True):
                self._require_free(draft.name)
                version, previous, created = _numbers(draft)
                programs.append(replace(planned, version=version, previous_version=previous, created=created))
                store_program(draft, Owner.DASHBOARD)
        return replace(plan.report, programs=programs, stored=True)

    def _holder(self, name: str) -> str | None:
        """Who has the name, unless it is free or has outputs for this dataset, which then get a new version."""
        with suppress(Refused):
            if name in load_config(settings.WORKSPACE).programs:
                return "is declared in evalsite.toml"
        taken = Program.objects.filter(name=name, archived=False).select_related("current").first()
        if taken is None or (own := added_to(taken.current)) == self.dataset:
            return None
        return f"holds outputs for dataset {own}" if own else "exists, and is no file of outputs"

    def _require_free(self, name: str) -> None:
        try:
            check_name(name, "program")
        except Refused as refusal:
            raise Refused(str(refusal), field="program") from None
        if holder := self._holder(name):
            raise Refused(f"Program {name} {holder}. Take another name.", field="program")

    def _read_inputs(self, rows: MatchedRows, unused: list[str]) -> tuple[dict[str, str], list[tuple[str, JSON]]]:
        """Each matched case's digest, and the first few inputs. A file that repeats the inputs is held to them."""
        repeats = {
            field: column for field in top_fields(self.version, "input") if (column := find_field(unused, [field]))
        }
        digests, differing = {}, []
        first: list[tuple[str, JSON]] = []
        for key, input in case_inputs(self.version.cases.order_by("id")):
            if row := rows.by_case.get(key):
                digests[key] = input_digest(input)
                first += [(key, input)] * (len(first) < EXAMPLES)
                differing += [key] * _has_other_input(row, input, repeats)
        if 2 * len(differing) > len(digests):
            problem = (
                f"{self.file.name} has other inputs than dataset {self.dataset} for {counted(len(differing), 'case')}"
            )
            raise Refused(f"{problem}: {some(differing)}. Its outputs are for other cases.", field="id")
        return digests, first

    def _added(self, draft: ProgramDraft, columns: Sequence[str], outputs: Mapping[str, JSON]) -> AddedProgram:
        missing = [key for key in self.splits if key not in outputs]
        empty = [key for key, output in outputs.items() if output is None or not as_text(output).strip()]
        split = self.splits[next(iter(outputs))]
        covers = missing and all((its == split) == (key in outputs) for key, its in self.splits.items())
        return AddedProgram(
            draft.name, list(columns), *_numbers(draft), len(outputs), missing, empty, split if covers else None
        )


def _numbers(draft: ProgramDraft) -> tuple[int, int | None, bool]:
    """The version that a draft gets, the current one, and whether it is a new one."""
    if (program := Program.objects.filter(name=draft.name).select_related("current").first()) is None:
        return 1, None, True
    equal = program.versions.filter(fingerprint=draft.fingerprint).first()
    current = program.current.number if program.current and not program.archived else None
    last = program.versions.aggregate(last=Max("number"))["last"] or 0
    return equal.number if equal else last + 1, current, equal is None


def _outputs(rows: MatchedRows, columns: Sequence[str]) -> dict[str, JSON]:
    found = {
        key: {column: row.values[column] for column in columns if has_output(row, column)}
        for key, row in rows.by_case.items()
    }
    return {key: cells if len(columns) > 1 else cells[columns[0]] for key, cells in found.items() if cells}


def _has_other_input(row: Row, input: JSON, repeats: Mapping[str, str]) -> bool:
    """`repeats` gives the column of each input field. An exported run has its whole input under `input`."""
    if isinstance(whole := row.values.get("input"), dict) and "input" not in input:
        pairs = [(value, input.get(field)) for field, value in whole.items()]
    else:
        pairs = [(row.values.get(column), input.get(field)) for field, column in repeats.items()]
    return bool(pairs) and all(loose(as_text(theirs)) != loose(as_text(ours)) for theirs, ours in pairs)
