"""Choosing runs for a list, newest first, without loading them."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Literal, get_args

import numpy as np

from gauges.core.decision import Status
from gauges.core.stats.sample import PENDING, Ints, Mask, Sample
from gauges.gauge_versions import find_gauge
from runs.evidence.hiding import ids_in, shown_runs
from runs.models import Run
from runs.programs.versions import find_program
from runs.results.arrays.meta import meta_column
from runs.results.arrays.snapshot import Snapshot
from runs.results.failing import FailRule, states_passes
from runs.results.gauges import listed_gauges
from runs.results.lists import Listing
from runs.results.picks import Picks
from runs.results.run_text import with_text
from runs.results.runs import RunEntry, RunRow, run_entries, run_rows
from runs.results.scopes import EVERYTHING, RunScope, gauge_scope, in_scope
from runs.results.selections import Part, Selection
from runs.results.tallied import examples_in
from runs.results.tools import tool_rows

# A stretch of a search covers at least so many runs, and goes on until it has so many matches.
SEARCHED_AT_ONCE, FOUND_AT_ONCE = 20_000, 2000
Result = Literal["passed", "failed", "scored", "error", "program_error", "judge_error", "skipped", "unjudged"]
RESULTS = get_args(Result)


@dataclass(frozen=True)
class RunFilter:
    """`result` is by `gauge`, or without one by any gauge but the built-in ones.

    A search for `text` covers one stretch of the runs, and the next `stretch` goes on from there. Without `picked`,
    the runs that `gauge` judged only as picks are left out. `lacks` is a path at which a run has nothing, or null.
    """

    scope: RunScope = EVERYTHING
    gauge: str = ""
    result: str = ""
    text: str = ""
    stretch: int = 0
    picked: bool = True
    tool: str = ""
    failed_step: bool = False
    lacks: str = ""


@dataclass(frozen=True)
class RunPlace:
    """Where a run is in a list, counted from 1, and the ids of its neighbours. With `more`, the list was cut short."""

    number: int
    total: int
    previous: int | None
    next: int | None
    more: bool = False


@dataclass(frozen=True, eq=False)
class FoundRuns:
    """`older` counts the runs beyond the stretch that was searched."""

    id_array: Ints
    searched: int
    older: int

    def ids(self) -> Listing[int]:
        return Listing(self.id_array)

    def rows(self) -> Listing[RunRow]:
        return Listing(self.id_array, run_rows)

    def entries(self) -> Listing[RunEntry]:
        return Listing(self.id_array, run_entries)

    def place_of(self, run_id: int) -> RunPlace | None:
        place = place_among(self.id_array, run_id)
        return place and replace(place, more=bool(self.older))


def search_runs(wanted: RunFilter, needed: int = 0) -> FoundRuns:
    """The latest start first. A stretch goes on until it has the `needed` matches, if that is more than usual."""
    snapshot = Snapshot()
    chosen = _having_result(snapshot, wanted)
    if wanted.lacks:
        chosen &= meta_column(snapshot, wanted.lacks).codes < 0
    ids = snapshot.ids_by_start(chosen)[::-1]
    if wanted.tool or wanted.failed_step:
        ids = ids[np.isin(ids, ids_in(tool_rows(wanted.tool, failed=wanted.failed_step), "run_id"))]
    if not wanted.text:
        # Only a text is searched in stretches, so for the conditions the first holds every run.
        return FoundRuns(ids[:0] if wanted.stretch and wanted.scope.where else ids, len(ids), 0)
    enough = max(needed, FOUND_AT_ONCE)
    found = _first_stretch(ids, wanted.text, enough)
    for _ in range(wanted.stretch):
        if not found.older:
            return FoundRuns(ids[:0], 0, 0)
        found = _first_stretch(ids[-found.older :], wanted.text, enough)
    return found


def _first_stretch(ids: Ints, text: str, enough: int) -> FoundRuns:
    """It ends where the next one's first match is, so older runs are left only if one of them matches."""
    places = with_text(ids, text, until=lambda found: len(found) > enough and found[-1] >= SEARCHED_AT_ONCE)
    count = max(enough, int(np.searchsorted(places, SEARCHED_AT_ONCE)))
    end = int(places[count]) if count < len(places) else len(ids)
    return FoundRuns(ids[places[:count]], end, len(ids) - end)


def latest_live_runs(program: str | None, limit: int, *, tool: str = "", failed_step: bool = False) -> FoundRuns:
    """The last to arrive first. It reads no arrays, so a command that lists a few starts quickly."""
    runs = shown_runs().filter(live=True).exclude(id__in=Run.objects.filter(replaces__isnull=False).values("replaces"))
    if program:
        runs = runs.filter(program_version__program=find_program(program))
    if tool or failed_step:
        runs = runs.filter(id__in=tool_rows(tool, failed=failed_step).values("run"))
    ids = np.array(runs.order_by("-id").values_list("id", flat=True)[:limit], np.int64)
    return FoundRuns(ids, len(ids), 0)


def completed_runs(
    programs: Collection[str] = (), datasets: Collection[str] = (), *, only_live: bool = False
) -> Listing[tuple[int, str, str | None]]:
    """Each one's id, program and scenario, the last to arrive first."""
    runs = shown_runs().filter(failed=False).order_by("-id")
    if only_live:
        runs = runs.filter(case=None)
    if datasets:
        runs = runs.filter(case__version__dataset__name__in=datasets)
    if programs:
        runs = runs.filter(program_version__program__name__in=programs)
    return Listing(runs.values_list("id", "program_version__program__name", "scenario"))


def place_among(ids: Ints, run_id: int) -> RunPlace | None:
    if not len(found := np.flatnonzero(ids == run_id)):
        return None
    at = int(found[0])
    return RunPlace(at + 1, len(ids), int(ids[at - 1]) if at else None, int(ids[at + 1]) if at + 1 < len(ids) else None)


def _having_result(snapshot: Snapshot, wanted: RunFilter) -> Mask:
    chosen, crashed = in_scope(snapshot, wanted.scope), snapshot.runs["failed"]
    if not wanted.gauge:
        return chosen & _by_all_gauges(snapshot, wanted.scope, wanted.result) if wanted.result else chosen
    gauge = find_gauge(wanted.gauge, "gauge")
    if wanted.result in ("", "unjudged"):
        chosen &= snapshot.judged(gauge.version) == (wanted.result == "")
    elif wanted.result == "program_error":
        chosen &= crashed
    else:
        runs, chosen = Selection(snapshot, wanted.scope, gauge.version), np.zeros(len(chosen), bool)
        _mark(chosen, runs, wanted.result, FailRule.of(examples_in(runs), gauge.spec))
    if not wanted.picked:
        chosen[Picks(snapshot).counted(gauge.version, wanted.scope).apart] = False
    return chosen


def _by_all_gauges(snapshot: Snapshot, scope: RunScope, result: str) -> Mask:
    """A run has failed if it crashed or failed any gauge. It has passed if some gauge says so, and none doubts it."""
    crashed = snapshot.runs["failed"]
    if result == "program_error":
        return crashed
    gauges = [gauge for gauge in listed_gauges() if not gauge.built_in]

    def by_any(result: str) -> Mask:
        found = np.zeros(len(crashed), bool)
        for gauge in gauges:
            if not (runs := Selection(snapshot, scope, gauge.version)).parts:
                continue
            examples = _as_eligible(examples_in(runs))
            if result in ("passed", "failed"):
                if not (gauge.spec.bar or states_passes(examples)):
                    continue
                runs = Selection(snapshot, gauge_scope(gauge, scope), gauge.version)
            _mark(found, runs, result, FailRule.of(examples, gauge.spec), as_eligible=True)
        return found

    match result:
        case "passed":
            return by_any("passed") & ~(crashed | by_any("failed") | by_any("error"))
        case "failed" | "error":
            return crashed | by_any(result)
        case "unjudged":
            return ~by_any("judged")
    return by_any(result)


def _as_eligible(sample: Sample) -> Sample:
    """An ineligible run is in no reading, but its row shows its verdicts."""
    return replace(sample, eligible=np.ones(len(sample), bool))


def _mark(found: Mask, runs: Selection, result: str, rule: FailRule, *, as_eligible: bool = False) -> None:
    """Set the entries of the runs that have a result."""

    def matches(part: Part) -> tuple[int, np.ndarray]:
        assert runs.version
        sample = part.snapshot.sample(runs.version, part.rows, part.rows)
        rows = part.rows[_gives(_as_eligible(sample) if as_eligible else sample, rule, result)]
        first = int(rows[0]) if len(rows) else 0
        return first, np.packbits(np.bincount(rows - first) > 0)

    for first, bits in runs.each(("result", result, rule, as_eligible), matches):
        stretch = found[first : first + 8 * len(bits)]
        stretch |= np.unpackbits(bits, count=len(stretch)).view(bool)


def _gives(sample: Sample, rule: FailRule, result: str) -> Mask:
    match result:
        case "failed":
            return rule.failed(sample)
        case "passed":
            return sample.scored & ~rule.failed(sample)
        case "error":
            return sample.erred
        case "judged":
            return sample.status != PENDING
    return sample.status == int(Status[result.upper()])
