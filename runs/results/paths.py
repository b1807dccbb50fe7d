"""The paths that this workspace's records really have, for forms to offer."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from difflib import get_close_matches

from django.db.models import Max

from gauges.core.jsontext import JSON
from gauges.core.record import CASE_ROOTS, ROOTS
from runs.datasets.cases import active_datasets, has_field, may_have_field
from runs.evidence.hiding import shown_runs
from runs.models import DatasetVersion, Run
from runs.programs.added_outputs import outputs_path
from runs.results.programs import recorded_programs

MOST_PATHS, RECENT_RUNS, MOST_PROGRAMS, DEPTH = 60, 5000, 8, 3
PROBED_CASES = 500


@dataclass(frozen=True)
class Paths:
    """`case` has the references first."""

    output: list[str]
    case: list[str]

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
    """From the datasets, newest first, and from the latest run of each program that has run lately."""
    fields = {name: list(version.fields) for name, version in _current_versions().items()}
    found = fields.get(dataset) or [path for paths in fields.values() for path in paths]
    outputs = ["output"]
    for run in _latest_runs(program):
        outputs += _leaves("output", run.output, DEPTH)
        outputs += [path for fact in run.facts for path in _leaves(f"facts.{fact['name']}", fact["value"], DEPTH)]
        if run.given and not dataset:
            found += [path for root in CASE_ROOTS if run.given[root] for path in _leaves(root, run.given[root], DEPTH)]
    found.sort(key=lambda path: not path.startswith("reference"))
    return Paths(list(dict.fromkeys(outputs))[:MOST_PATHS], list(dict.fromkeys(found))[:MOST_PATHS])


def output_paths(outputs: Iterable[JSON]) -> list[str]:
    return list(dict.fromkeys(path for output in outputs for path in _leaves("output", output, DEPTH)))[:MOST_PATHS]


def unseen_paths(paths: Iterable[str]) -> list[UnseenPath]:
    """Those that no dataset and no program's latest run has. With nothing to hold a path against, it passes."""
    if not (paths := [path for path in paths if path not in ROOTS]):
        return []
    versions, runs = _current_versions().values(), _latest_runs()

    def is_unseen(path: str) -> bool:
        if path.partition(".")[0] in CASE_ROOTS:
            found = [has_field(version, path, first=PROBED_CASES) for version in versions]
            found += [run.record(steps=False).has(path) for run in runs if run.given]
        else:
            found = [run.record().has(path) for run in runs]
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
    recent = shown_runs().filter(id__gt=newest - RECENT_RUNS, failed=False)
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
