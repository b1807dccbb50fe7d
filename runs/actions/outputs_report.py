"""What adding a file of outputs to a dataset did, or would do."""

from collections.abc import Iterator
from dataclasses import dataclass

from gauges.core.tables.mapping import repeat_advice
from gauges.core.tables.repeats import facts_sentences
from gauges.core.wording import counted, quoted, some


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
    `repeat` is the field that tells a case's `repeats` apart, if any does, and `facts` are then those of each run.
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
    repeat: str | None
    repeats: int
    facts: list[str]

    @property
    def sentences(self) -> list[str]:
        way = f"by the field {quoted(self.id)}" if self.id else "in their order"
        cases = f"{self.matched:,} of the {counted(self.cases, 'case')} of {self.dataset} v{self.version}"
        unused = [f"Fields left out: {some(self.unused)}."] if self.unused else []
        repeats = f", with {counted(self.repeats, 'repeat')} by {quoted(self.repeat)}" if self.repeat else ""
        programs = [each.sentence(self.stored) for each in self.programs]
        return [f"Matched {cases}, {way}{repeats}.", *facts_sentences(self.facts, ()), *unused, *programs]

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
            if advice := repeat_advice(self.unused):
                yield advice
        for each in self.programs:
            if each.missing:
                lacking = f"{each.name} has no output for {counted(len(each.missing), 'case')}: {some(each.missing)}."
                covered = f" It covers the split {quoted(each.split)}." if each.split else ""
                yield f"{lacking} In an evaluation, each is a program error.{covered}"
            if each.empty:
                blank = f"{each.name} has an empty output for {counted(len(each.empty), 'case')}: {some(each.empty)}."
                yield f"{blank} It is judged like any other."
