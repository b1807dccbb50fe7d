"""Programs and their versions: what changed from one to the next, and how each has scored."""

import json
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

import numpy as np

from gauges.core.config_file import program_toml
from gauges.core.errors import NotFound
from gauges.core.jsontext import JSON, storable
from gauges.core.stats.reading import Reading
from gauges.core.stats.sample import Ints
from gauges.core.template import placeholders
from gauges.models import Blob, Gauge, Owner
from gauges.selection import applies
from runs.models import Program, ProgramVersion, Run
from runs.programs.versions import find_program as find_program
from runs.programs.versions import runnable_programs
from runs.results.arrays.snapshot import Snapshot
from runs.results.gauges import listed_gauges, pooled_reading
from runs.results.lists import Listing
from runs.results.run_search import RunFilter, search_runs
from runs.results.scopes import EVERYTHING, RunScope
from runs.results.selections import Part, Selection
from runs.results.standings import Standing, Standings

MOST_FILES, MOST_BYTES = 20, 300_000
LONGEST_EXAMPLE = 4000


@dataclass(frozen=True)
class ProgramVersionEntry:
    """Version 0 holds the runs that were made elsewhere. One with a `variant_model` is the program tried on that."""

    number: int
    kind: str
    fingerprint: str
    declaration: dict[str, JSON]
    files: list[str]
    uses_model: bool | None
    created_at: datetime
    variant_model: str | None


@dataclass(frozen=True)
class ProgramEntry:
    """A program that only sends live runs has no `current` version."""

    name: str
    owner: Owner
    archived: bool
    current: ProgramVersionEntry | None


class RunCounts(NamedTuple):
    live: int = 0
    regen: int = 0


@dataclass(frozen=True)
class VersionScores:
    """A column for each version with a run, and a row for each gauge with a score."""

    columns: list[tuple[ProgramVersion, RunCounts]]
    rows: list[tuple[str, list[Reading]]]


def program_entry(program: Program) -> ProgramEntry:
    current = program_version_entry(program.current) if program.current else None
    return ProgramEntry(program.name, Owner(program.owner), program.archived, current)


def program_version_entry(version: ProgramVersion) -> ProgramVersionEntry:
    stated = version.number, version.kind, version.fingerprint, version.declaration
    more = list(version.files), version.uses_model, version.created_at, version.variant_model or None
    return ProgramVersionEntry(*stated, *more)


def list_programs(archived: bool = False) -> Listing[Program]:
    """By name."""
    return Listing(Program.objects.filter(archived=archived).select_related("current").order_by("name"))


def programs_to_run(gauge: Gauge | None = None) -> list[Program]:
    """Those that are declared here, by name; with a gauge, only those that it is for."""
    return [
        each for each in runnable_programs().select_related("current") if gauge is None or applies(gauge, each.name)
    ]


def program_names(gauge: Gauge | None = None) -> list[str]:
    """Of all that may have runs, the archived last; with a gauge, only those that it is for."""
    names = Program.objects.order_by("archived", "name").values_list("name", flat=True)
    return [name for name in names if gauge is None or applies(gauge, name)]


def recorded_programs() -> dict[str, str]:
    """Where each recorded program's outputs are, the newest first."""
    recorded = Program.objects.filter(archived=False, current__kind="recorded").order_by("-id")
    return {
        name: declaration["recorded"]
        for name, declaration in recorded.values_list("name", "declaration")
        if declaration
    }


def list_program_versions(program: Program) -> Listing[ProgramVersion]:
    """Newest first."""
    return Listing(program.versions.order_by("-number"))


def find_program_version(program: Program, number: int | None) -> ProgramVersion:
    """By number, or else the current one, or else the newest."""
    stored = program.versions.order_by("-number")
    if version := (program.current or stored.first()) if number is None else stored.filter(number=number).first():
        return version
    raise NotFound(f"Program {program.name} has no version {number}.")


def declared_before(version: ProgramVersion) -> ProgramVersion | None:
    earlier = ProgramVersion.objects.filter(program=version.program_id, number__range=(1, version.number - 1))
    return earlier.filter(variant_model="").order_by("-number").first()


def run_counts(programs: Sequence[Program]) -> list[RunCounts]:
    """One for each program, over all its versions."""
    by_version, totals = _run_counts(Snapshot()), {program.pk: RunCounts() for program in programs}
    for version, program in ProgramVersion.objects.filter(program__in=list(totals)).values_list("id", "program"):
        own, total = by_version.get(version, RunCounts()), totals[program]
        totals[program] = RunCounts(total.live + own.live, total.regen + own.regen)
    return list(totals.values())


def _run_counts(snapshot: Snapshot) -> dict[int, RunCounts]:
    """Of each program version that has any."""

    def count(part: Part) -> Ints:
        return np.array(np.unique(2 * part.column("program_version_id") + part.column("live"), return_counts=True))

    counts: Counter[int] = Counter()
    for codes, runs in Selection(snapshot, EVERYTHING).each("run counts", count):
        counts.update(dict(zip(codes.tolist(), runs.tolist(), strict=True)))
    return {code // 2: RunCounts(counts[code | 1], counts[code & ~1]) for code in counts}


def current_numbers() -> dict[str, int]:
    """The number of the current version of each program that has one."""
    return dict(Program.objects.exclude(current=None).values_list("name", "current__number"))


def program_standings(program: Program) -> list[tuple[Gauge, Standing]]:
    """Live first, then by dataset. A built-in gauge needs a bar to be among them."""
    found = Standings(RunScope.of(program.name))
    gauges = [gauge for gauge in listed_gauges(program.name) if gauge.spec.bar or not gauge.built_in]
    standings = [(gauge, standing) for gauge in gauges for standing in found.of(gauge, variants=True)]
    return sorted(standings, key=lambda pair: (pair[1].dataset or "", pair[1].split or "", pair[1].variant_model))


def scores_by_version(program: Program, versions: Iterable[ProgramVersion]) -> VersionScores:
    snapshot = Snapshot()
    counts = _run_counts(snapshot)
    columns = [(version, counts[version.pk]) for version in versions if version.pk in counts]
    rows = [
        (gauge.name, [pooled_reading(snapshot, gauge, RunScope((version.pk,))) for version, _ in columns])
        for gauge in listed_gauges(program.name)
    ]
    return VersionScores(columns, [row for row in rows if any(each.n or each.judge_errors for each in row[1])])


def example_input(program: Program) -> str:
    """As JSON: the latest run's input, or else the fields that the prompt names."""
    example: JSON = None
    for id in search_runs(RunFilter(RunScope.of(program.name))).ids()[:1]:
        given, case = Run.objects.values_list("given", "case__input").get(pk=id)
        example = given["input"] if given else case
    if not isinstance(example, dict):
        declared = program.declaration or {}
        example = {path.split(".")[1]: "" for path in placeholders(declared.get("prompt", "")) if "." in path}
        for key, blank in (("messages", [{"role": "user", "content": ""}]), ("tools", [])):
            if isinstance(path := declared.get(key), str):
                example[path.split(".")[1] if "." in path else key] = blank
    if len(text := json.dumps(example, ensure_ascii=False, indent=2)) > LONGEST_EXAMPLE:
        text = json.dumps(dict.fromkeys(list(example)[:20], ""), ensure_ascii=False, indent=2)
    return storable(text)


def changed_texts(name: str, old: ProgramVersion, new: ProgramVersion) -> list[tuple[str, str, str]]:
    """A title, the old text and the new, for the declaration and for each file that differs."""
    paths = [path for path in sorted({*old.files, *new.files}) if old.files.get(path) != new.files.get(path)]
    before, after = _texts(name, old, paths[:MOST_FILES]), _texts(name, new, paths[:MOST_FILES])
    return [(title, text, after[title]) for title, text in before.items() if text != after[title]]


def _texts(name: str, version: ProgramVersion, paths: list[str]) -> dict[str, str]:
    return {"Declaration": program_toml(name, version.declaration)} | file_texts(version, paths)


def file_texts(version: ProgramVersion, paths: list[str]) -> dict[str, str]:
    files = Blob.fetch({path: version.files[path] for path in paths if path in version.files})
    texts = {}
    for path in paths:
        content = files.get(path, b"")
        is_shown = len(content) <= MOST_BYTES and b"\0" not in content
        texts[path] = content.decode(errors="replace") if is_shown else f"{len(content):,} bytes, {version.files[path]}"
    return texts
