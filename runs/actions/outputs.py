"""Adding a file of ids and outputs to a dataset, as recorded programs. The dataset itself stays as it is."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path, PurePath

from django.conf import settings
from django.db.models import Max

from gauges.core.config import ProgramConfig
from gauges.core.config_file import check_name, load_config
from gauges.core.errors import Refused
from gauges.core.jsontext import JSON, as_text
from gauges.core.tables.fields import find_field, loose
from gauges.core.tables.inner import keys_to, value_at
from gauges.core.tables.keyed import has_output
from gauges.core.tables.layout import AS_SAVED, Layout
from gauges.core.tables.mapping import named_field
from gauges.core.tables.names import REPEATS
from gauges.core.tables.outputs import MatchedRows, match_rows, read_outputs_file
from gauges.core.tables.repeats import Facts, Repeats
from gauges.core.tables.rows import INDEX, Row
from gauges.core.wording import counted, listing, quoted, some
from gauges.database import writing
from gauges.models import Owner
from runs.actions.field_names import case_fields, name_from, top_fields
from runs.actions.outputs_report import AddedOutputs as AddedOutputs
from runs.actions.outputs_report import AddedProgram
from runs.evidence.excerpts import input_excerpt
from runs.models import DatasetVersion, Program
from runs.programs.added_outputs import added_to, case_inputs, input_digest, outputs_path, pack, pack_runs
from runs.programs.contract import Source
from runs.programs.versions import ProgramDraft, store_program

EXAMPLES = 3


@dataclass(frozen=True)
class OutputsPlan:
    """`examples` are the first cases, each as its id, the start of its input and each program's output."""

    report: AddedOutputs
    drafts: list[ProgramDraft]
    examples: list[tuple[str, str, list[JSON]]]


def reading(layout: Layout, keys: Sequence[str | None], outputs: Sequence[str], facts: Sequence[str] | None) -> Layout:
    """With the paths among the flags of `plan_stated`."""
    return layout.naming(keys, [*(text.rpartition("=")[2] for text in outputs), *(facts or ())])


class Outputs:
    """A file, and the dataset version that it is meant for."""

    def __init__(self, path: Path, file_name: str, version: DatasetVersion, layout: Layout = AS_SAVED) -> None:
        if version.dataset.archived:
            raise Refused(f"Dataset {version.dataset.name} is archived. Import it again to use it.", field="dataset")
        self.version, self.dataset, self.layout = version, version.dataset.name, layout
        self.file = read_outputs_file(path, file_name, layout=layout)
        self.splits = dict(version.cases.order_by("id").values_list("key", "split"))

    def guess_id(self) -> str | None:
        return self.file.guess_id(self.splits)

    def guess_columns(self, id: str | None) -> list[str]:
        others = top_fields(self.version, "reference") + top_fields(self.version, "meta")
        return self.file.guess_outputs(id, top_fields(self.version, "input"), others)

    def guess_repeat(self, id: str | None) -> str | None:
        """A field with a usual name that tells apart the rows of some case."""
        field = find_field(self.file.fields, REPEATS)
        return field and self.file.guess_repeat(id, [field], [field])

    def name_for(self, column: str, *, alone: bool) -> str:
        """The file's name for its only column, or else the column's; after the dataset's if that is taken."""
        name = name_from(PurePath(self.file.name.removesuffix(".gz")).stem if alone else column, "recorded")
        return f"{self.dataset[:48]}_{name}" if holder(name, self.dataset) else name

    def plan_stated(
        self,
        *,
        id: str | None,
        outputs: Sequence[str],
        program: str | None,
        repeat: str | None = None,
        facts: Sequence[str] | None = None,
    ) -> OutputsPlan:
        """From flags. Each of `outputs` is COLUMN or PROGRAM=COLUMN, and `program` names those that have no name."""
        id = self.guess_id() if id is None else id
        if id is None:
            fields = listing(self.file.fields)
            problem = f'Say which field of {self.file.name} is the id, or "" to take the rows in the cases\' order.'
            raise Refused(f"{problem} The fields are {fields}.", field="id")
        id = named_field(self.file.fields, id, "id") if id else None
        stated = [("", text) if text in self.file.fields else text.rpartition("=")[::2] for text in outputs if text]
        if not stated:
            taken = [name for name in (repeat, *(facts or ())) if name]
            stated = [("", column) for column in self.guess_columns(id) if not find_field(taken, [column])]
            if program and len(stated) > 1:
                columns = listing([column for _, column in stated])
                raise Refused(f"Say which of {columns} is the output of {program}.", field="output")
        programs: dict[str, list[str]] = {}
        for name, wanted in stated:
            column = named_field(self.file.fields, wanted, "output")
            name = name or program or self.name_for(column, alone=len(stated) == 1 and not outputs)
            programs[name] = list(dict.fromkeys([*programs.get(name, []), column]))
        if repeat is None:
            repeat = self.file.guess_repeat(id, [column for each in programs.values() for column in each], ["repeat"])
        repeat = named_field(self.file.fields, repeat, "repeat") if repeat else None
        named = None if facts is None else [named_field(self.file.fields, fact, "fact") for fact in facts]
        return self.plan(id, programs, repeat, named)

    def plan(
        self,
        id: str | None,
        programs: Mapping[str, Sequence[str]],
        repeat: str | None = None,
        stated_facts: Sequence[str] | None = None,
    ) -> OutputsPlan:
        """A program with several columns gets an object of them as its output. Nothing is stored."""
        used = [column for columns in programs.values() for column in columns]
        if not used:
            raise Refused(
                f"Say which field holds the outputs. The fields are {listing(self.file.fields)}.", field="output"
            )
        if id in used:
            raise Refused(f"{listing([str(id)])} cannot be both the id and an output.", field="output")
        if repeat and repeat in (id, *used):
            raise Refused(f"{listing([repeat])} cannot be the repeat and have another part too.", field="repeat")
        if stated_facts and not repeat:
            raise Refused("Only a file with repeats gives facts. Name their field too, with --repeat.", field="fact")
        if both := [fact for fact in stated_facts or () if fact in (id, repeat, *used)]:
            raise Refused(f"{listing(both)} cannot be a fact and have another part too.", field="fact")
        if id in self.splits:
            problem = f"The heading {quoted(str(id))} is the id of a case, so {self.file.name} seems to have no header."
            raise Refused(f"{problem} Add a first row such as id,output.", field="id")
        for name in programs:
            require_free(name, self.dataset)
        rows = match_rows(self.file, id, used, list(self.splits), repeat)
        unused = [field for field in self.file.fields if field not in (id, repeat, *used)]
        digests, inputs = self._read_inputs(rows, unused)
        facts = rows.repeats and self._facts(rows.repeats, [str(id), INDEX], used, stated_facts)
        drafts, added, played = [], [], []
        for name, columns in programs.items():
            if rows.repeats and facts:
                runs = facts.runs(rows.repeats, columns)
                outputs = {key: [run.output for run in its.values() if not run.error] for key, its in runs.items()}
                files = pack_runs(self.dataset, runs, digests)
            else:
                outputs = {key: [output] for key, output in _outputs(rows, columns).items()}
                files = pack(self.dataset, {key: output for key, (output,) in outputs.items()}, digests)
            if not (outputs := {key: its for key, its in outputs.items() if its}):
                raise Refused(f"No case has an output in {listing(columns)}.", field="output")
            drafts.append(outputs_draft(name, self.dataset, files))
            added.append(self._added(drafts[-1], columns, outputs))
            played.append({key: its[0] for key, its in outputs.items()})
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
            unused=[field for field in unused if not (facts and field in facts.kept)],
            programs=added,
            stored=False,
            file_warnings=self.file.warnings + (rows.repeats.warnings if rows.repeats else []),
            repeat=repeat,
            repeats=rows.repeats.count if rows.repeats else 1,
            facts=facts.paths if facts else [],
        )
        examples = [(key, input_excerpt(input, 160), [each.get(key, "") for each in played]) for key, input in inputs]
        return OutputsPlan(report, drafts, examples)

    def add(self, plan: OutputsPlan) -> AddedOutputs:
        """All of its programs, or none."""
        with writing():
            programs = []
            for draft, planned in zip(plan.drafts, plan.report.programs, strict=True):
                require_free(draft.name, self.dataset)
                version, previous, created = _numbers(draft)
                programs.append(replace(planned, version=version, previous_version=previous, created=created))
                store_program(draft, Owner.DASHBOARD)
        return replace(plan.report, programs=programs, stored=True)

    def _facts(self, repeats: Repeats, keys: list[str], used: list[str], stated: Sequence[str] | None) -> Facts:
        """A field that the cases have as their input or reference is no fact, and must not differ."""
        free = [field for field in self.file.fields if field not in (*keys, *used, repeats.field, *(stated or ()))]
        shared = []
        for part in ("input", "reference"):
            theirs = case_fields(self.version, part)
            fields = [field for field in free if find_field(theirs, [field])]
            repeats.require_same(fields, part, self.file.name)
            shared += fields
        return Facts.among(repeats, [*keys, *used, *shared], used, stated)

    def _read_inputs(self, rows: MatchedRows, unused: list[str]) -> tuple[dict[str, str], list[tuple[str, JSON]]]:
        """Each matched case's digest, and the first few inputs. A file that repeats the inputs is held to them."""
        digests, differing = {}, []
        first: list[tuple[str, JSON]] = []
        for key, input in case_inputs(self.version.cases.order_by("id")):
            if row := rows.by_case.get(key):
                digests[key] = input_digest(input)
                if len(first) < EXAMPLES:
                    first.append((key, input))
                if _has_other_input(row, input, unused):
                    differing.append(key)
        if 2 * len(differing) > len(digests):
            problem = (
                f"{self.file.name} has other inputs than dataset {self.dataset} for {counted(len(differing), 'case')}"
            )
            raise Refused(f"{problem}: {some(differing)}. Its outputs are for other cases.", field="id")
        return digests, first

    def _added(self, draft: ProgramDraft, columns: Sequence[str], outputs: Mapping[str, list[JSON]]) -> AddedProgram:
        missing = [key for key in self.splits if key not in outputs]
        empty = [key for key, its in outputs.items() if any(each is None or not as_text(each).strip() for each in its)]
        split = self.splits[next(iter(outputs))]
        covers = missing and all((its == split) == (key in outputs) for key, its in self.splits.items())
        count = sum(map(len, outputs.values()))
        return AddedProgram(
            draft.name, list(columns), *_numbers(draft), count, missing, empty, split if covers else None
        )


def holder(name: str, dataset: str) -> str | None:
    """Who has a program's name, unless it is free or has outputs for this dataset, which then get a new version."""
    with suppress(Refused):
        if name in load_config(settings.WORKSPACE).program_names:
            return "is declared in evalsite.toml"
    taken = Program.objects.filter(name=name, archived=False).select_related("current").first()
    if taken is None or (own := added_to(taken.current)) == dataset:
        return None
    return f"holds outputs for dataset {own}" if own else "exists, and is no file of outputs"


def require_free(name: str, dataset: str, field: str = "program") -> None:
    check_name(name, "program", field)
    if taken := holder(name, dataset):
        raise Refused(f"Program {name} {taken}. Take another name.", field=field)


def outputs_draft(name: str, dataset: str, files: Mapping[str, bytes]) -> ProgramDraft:
    return ProgramDraft(name, ProgramConfig(recorded=outputs_path(dataset)), Source(files, uses_model=False))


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


def _has_other_input(row: Row, input: JSON, unused: Collection[str]) -> bool:
    """Only the `unused` fields can hold an input. An exported run has its whole input under `input`."""
    if not isinstance(input, dict):
        input = {"input": input}
    if isinstance(whole := row.values.get("input"), dict) and "input" not in input:
        pairs = [(value, input.get(field)) for field, value in whole.items()]
    else:
        spare = {field: row.values.get(field) for field in unused}
        pairs = [(value_at(spare, keys), ours) for field, ours in input.items() if (keys := keys_to(spare, field))]
    return bool(pairs) and all(loose(as_text(theirs)) != loose(as_text(ours)) for theirs, ours in pairs)
