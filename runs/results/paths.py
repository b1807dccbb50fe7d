"""The paths that this workspace's records really have, for forms to offer."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from difflib import get_close_matches

from django.db.models import Max

from gauges.core.jsontext import JSON
from gauges.core.metrics.verdicts import credit
from gauges.core.record import CASE_ROOTS, ROOTS, Record
from gauges.core.tables.fields import loose
from gauges.core.tables.names import VERDICTS
from runs.datasets.cases import active_datasets, has_field, may_have_field
from runs.evidence.hiding import shown_runs
from runs.models import DatasetVersion, Run
from runs.programs.added_outputs import outputs_path
from runs.results.programs import recorded_programs
from runs.results.recorded_facts import recorded_facts

MOST_PATHS, RECENT_RUNS, MOST_PROGRAMS, DEPTH = 60, 5000, 8, 3
PROBED_CASES = 500


@dataclass(frozen=True)
class Paths:
    """`case` has the references first. `verdicts` are the facts that seem to say whether a run passed."""

    output: list[str]
    case: list[str]
    verdicts: list[str] = field(default_factory=list)

    @property
    def references(self) -> list[str]:
        return [path for path in self.case if path.partition(".")[0] == "reference"]


@dataclass(frozen=True)
class UnseenPath:
    """`closest` is a known path that it may be a slip for."""

    path: str
    closest: str | None

    @property
    def sentence(self) -> str:
        holder = "dataset" if self.path.partition(".")[0] in CASE_ROOTS else "recent run"
        return f"No {holder} has {self.path}." + (f" Did you mean {self.closest}?" if self.closest else "")


def known_paths(dataset: str = "", program: str = "") -> Paths:
    """From the datasets, newest first, the latest run of each program that has run lately, and recorded facts."""
    fields = {name: list(version.fields) for name, version in _current_versions().items()}
    found = fields.get(dataset) or [path for paths in fields.values() for path in paths]
    runs, recorded = _latest_runs(program), _recorded(dataset, program)
    outputs = ["output"]
    for run in runs:
        outputs += [*_leaves("output", run.output, DEPTH), *_fact_paths(run.facts)]
        if run.given and not dataset:
            found += [path for root in CASE_ROOTS if run.given[root] for path in _leaves(root, run.given[root], DEPTH)]
    found.sort(key=lambda path: not path.startswith("reference"))
    # Another dataset's runs say nothing of this one's verdicts.
    verdicts = _verdicts(recorded + [Record(facts=run.facts) for run in runs if program or not dataset])
    outputs += verdicts + [path for record in recorded for path in _fact_paths(record.facts)]
    return Paths(list(dict.fromkeys(outputs))[:MOST_PATHS], list(dict.fromkeys(found))[:MOST_PATHS], verdicts)


def recorded_verdict(dataset: str, program: str = "") -> str:
    """The fact in which a program's recorded runs, or else the dataset's, say whether they passed. Empty if none."""
    return next(iter(_verdicts(_recorded(dataset, program))), "")


def _recorded(dataset: str = "", program: str = "") -> list[Record]:
    return recorded_facts([program] if program else recorded_in(dataset) if dataset else list(recorded_programs()))


def _fact_paths(facts: list[dict[str, JSON]]) -> list[str]:
    return [path for fact in facts for path in _leaves(f"facts.{fact['name']}", fact["value"], DEPTH)]


def _verdicts(records: list[Record]) -> list[str]:
    """Facts with a verdict's name and only passes and failures in them, the outermost first."""

    def is_verdict(path: str) -> bool:
        keys = path.split(".")
        if not (loose(keys[-1]) in VERDICTS or (keys[1], keys[-1]) == ("scores", "value")):
            return False
        values = [value for record in records if record.has(path) and (value := record.at(path)) is not None]
        return bool(values) and all(value == "P" or credit(value) in (0, 1) for value in values)

    paths = dict.fromkeys(path for record in records for path in _fact_paths(record.facts))
    return sorted(filter(is_verdict, paths), key=lambda path: path.count("."))


def output_paths(outputs: Iterable[JSON]) -> list[str]:
    return list(dict.fromkeys(path for output in outputs for path in _leaves("output", output, DEPTH)))[:MOST_PATHS]


def unseen_paths(paths: Iterable[str]) -> list[UnseenPath]:
    """Those that no dataset, latest run or recorded fact has. With nothing to hold a path against, it passes."""
    if not (paths := [path for path in paths if path not in ROOTS]):
        return []
    versions, runs = _current_versions().values(), _latest_runs()

    def is_unseen(path: str) -> bool:
        if path.partition(".")[0] in CASE_ROOTS:
            found = [has_field(version, path, first=PROBED_CASES) for version in versions]
            found += [run.record(steps=False).has(path) for run in runs if run.given]
        else:
            found = [run.record().has(path) for run in runs]
            found += [record.has(path) for record in (_recorded() if path.startswith("facts.") else ())]
        return bool(found) and not any(found)

    if not (unseen := list(filter(is_unseen, paths))):
        return []
    known = known_paths()
    return [UnseenPath(path, _closest(path, known.output + known.case)) for path in unseen]


def live_runs_with(paths: Collection[str]) -> list[Run]:
    """Those among the latest runs of each program that are live and have all the paths."""
    return [run for run in _latest_runs() if run.live and all(run.record().has(path) for path in paths)]


def _closest(path: str, known: list[str]) -> str | None:
    return next(iter(get_close_matches(path, known, n=1, cutoff=0.8)), None)


def datasets_by_field(path: str) -> tuple[list[str], list[str]]:
    """The datasets that have a field of the cases, and those that lack it. Both are empty for another path."""
    versions = _current_versions() if path.partition(".")[0] in CASE_ROOTS else {}
    having = [name for name, version in versions.items() if may_have_field(version, path)]
    return having, [name for name in versions if name not in having]


def recorded_in(dataset: str) -> list[str]:
    """The recorded programs whose outputs are a field of this dataset, or were added to it."""
    version = _current_versions().get(dataset)
    own = {*version.fields, outputs_path(dataset)} if version else ()
    return [name for name, path in recorded_programs().items() if path in own]


def _latest_runs(program: str = "") -> list[Run]:
    newest = Run.objects.aggregate(id=Max("id"))["id"] or 0
    recent = shown_runs().filter(id__gt=newest - RECENT_RUNS, failed=False, expiry=None)
    if program:
        recent = recent.filter(program_version__program__name=program)
    latest = recent.values("program_version").annotate(last=Max("id")).order_by("-last")[:MOST_PROGRAMS]
    return list(Run.objects.filter(id__in=[row["last"] for row in latest]).defer("log").order_by("-id"))


def _current_versions() -> dict[str, DatasetVersion]:
    return {
        each.name: each.current for each in active_datasets().select_related("current").order_by("-id") if each.current
    }


def _leaves(path: str, value: JSON, depth: int) -> Iterator[str]:
    if not (isinstance(value, dict) and value and depth):
        yield path
        return
    for key in list(value)[:MOST_PATHS]:
        yield from _leaves(f"{path}.{key}", value[key], depth - 1)
