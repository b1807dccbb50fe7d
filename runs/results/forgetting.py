"""Which live runs a request to forget is about, and what goes with them."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import astuple, dataclass
from datetime import UTC, datetime

import numpy as np
from django.db.models import Count, Exists, Max, OuterRef, Q, QuerySet

from gauges import space
from gauges.core.errors import NotFound, Refused
from gauges.core.jsontext import as_text, fingerprint, storable
from gauges.core.judges import REVIEW
from gauges.core.selection import MODEL, full_path
from gauges.core.stats.sample import Ints, Mask
from gauges.core.traces.meta import meta_of
from gauges.core.traces.otlp import Span
from gauges.core.traces.tree import model_calls, parents_first
from gauges.core.wording import quoted
from gauges.database import in_chunks, listed
from runs.evidence.forgetting import Doomed, PinTrail, pin_trail
from runs.evidence.hiding import ids_in, spans_of
from runs.evidence.masking import require_key, stored_forms
from runs.models import (
    Alert,
    DatasetVersion,
    Forgetting,
    Observation,
    Pin,
    PlaygroundCase,
    ProgramVersion,
    Run,
    TraceSpan,
)
from runs.models import Counter as Counters
from runs.results.arrays.meta import having
from runs.results.arrays.meta_values import value_at
from runs.results.arrays.snapshot import Snapshot
from runs.results.forget_cautions import cautions
from runs.results.scopes import MOST_CONDITIONS

MOST_NAMED, TRACES_AT_ONCE = 10_000, 200
BY_NUMBER, BY_ID = "run:", "id:"
NUMBERED = re.compile(rf"({BY_NUMBER})?([0-9]{{1,18}})")
# For each path, all that its value may be stored as.
Conditions = list[tuple[str, set[str]]]


@dataclass(frozen=True)
class ForgetRequest:
    """A run must meet all of `runs`, `where` and `before` that are given. `counted` is that of an earlier count.

    With `pins`, pinned runs go too. With `copies`, so do the copies of the store that upgrades and restores kept.
    """

    runs: Sequence[int | str] = ()
    where: Sequence[tuple[str, str]] = ()
    before: float | None = None
    pins: bool = False
    copies: bool = False
    counted: str | None = None

    @property
    def chooses(self) -> bool:
        return bool(self.runs or self.where) or self.before is not None


@dataclass(frozen=True)
class PinnedRun:
    """One that is not `in_force` was unpinned, and is still a case of earlier versions of `pinned`."""

    run: int
    name: str
    in_force: bool


@dataclass(frozen=True)
class ForgetCount:
    """What goes. `traces` have made no run, and `gone` are named runs that were removed before.

    `pinned`, the `pinned_versions` that hold them and the `evaluations` on those go only if `pins` is true.
    Send `counted` back to forget exactly these runs. `unfinished` says that an earlier forget was cut short.
    `cautions` say why runs may have been missed, and how long others will wait.
    """

    runs: int
    programs: dict[str, int]
    first: datetime | None
    last: datetime | None
    earlier_attempts: int
    observations: int
    labels: int
    playground_cases: int
    traces: int
    pins: bool
    pinned: list[PinnedRun]
    pinned_versions: list[int]
    evaluations: list[int]
    gone: list[str]
    unfinished: bool
    cautions: list[str]
    counted: str

    @property
    def is_empty(self) -> bool:
        return not (self.runs or self.traces)


@dataclass(frozen=True)
class Remains:
    """`copies` are the files in `.evalsite/` that hold the store as it was before an upgrade or a restore."""

    is_sqlite: bool
    copies: list[str]


def remains() -> Remains:
    return Remains(space.is_sqlite(), [path.name for path in space.kept_copies()])


def is_unfinished() -> bool:
    return Forgetting.objects.filter(scrubs=True).exists()


class Attempts:
    """The live runs in sight, each with all its attempts."""

    def __init__(self) -> None:
        self.snapshot = snapshot = Snapshot()
        runs = snapshot.runs
        self.ids = snapshot.ids_of(np.arange(len(runs)))
        self.last = int(self.ids.max(initial=0))
        self.live = runs["live"] & snapshot.shows(self.ids)
        earlier = snapshot.rows_of(runs["replaces"])
        self.first = np.where(earlier < 0, np.arange(len(runs)), earlier)
        while not np.array_equal(further := self.first[self.first], self.first):
            self.first = further

    def whole(self, chosen: Mask) -> Mask:
        """The runs of which any attempt is chosen."""
        return self.live & np.isin(self.first, self.first[chosen & self.live], kind="table")

    def among(self, ids: Ints | Sequence[int]) -> Mask:
        return self.whole(np.isin(self.ids, ids))

    @property
    def pinned(self) -> Mask:
        return self.among(ids_in(Pin.with_retired.all(), "run_id"))


def survey(request: ForgetRequest) -> tuple[Doomed, ForgetCount]:
    """With `counted`, runs and traces that have arrived since that count are left out."""
    _require_sound(request)
    last_span = TraceSpan.objects.aggregate(last=Max("id"))["last"] or 0
    attempts, before = Attempts(), request.before
    last_run = attempts.last
    if request.counted is not None:
        last_run, last_span, before = _bounds(request)
    chosen, traces, gone = _chosen(attempts, request, before, last_span)
    chosen = attempts.whole(chosen & (attempts.ids <= last_run))
    pinned = chosen & attempts.pinned
    trail = pin_trail(spans_of(attempts.ids[pinned]))
    if not request.pins:
        chosen &= ~pinned
    doomed = Doomed(spans_of(attempts.ids[chosen]), attempts.last, traces, trail if request.pins else PinTrail())
    # After a restore the same numbers may be those of other runs.
    firsts = np.unique(attempts.first[chosen])
    starts = float(attempts.snapshot.runs["started"][firsts].sum())
    digest = fingerprint([spans_of(attempts.ids[firsts]), starts, astuple(doomed.trail)])[:16]
    counted = f"{last_run}_{last_span}_{before or 0.0!r}_{digest}"
    return doomed, _count(attempts, chosen, trail, request, len(traces), gone, counted)


def _require_sound(request: ForgetRequest) -> None:
    if len(request.runs) > MOST_NAMED or len(request.where) > MOST_CONDITIONS:
        field = "runs" if len(request.runs) > MOST_NAMED else "where"
        raise Refused(f"Give at most {MOST_NAMED:,} runs and {MOST_CONDITIONS} conditions at once.", field=field)
    values: dict[str, str] = {}
    for path, text in request.where:
        # As when a script's variable is unset, which would take every run that left the field empty.
        if not text.strip():
            raise Refused(f"The condition on {quoted(path)} has no value, so nothing was forgotten.", field="where")
        if values.setdefault(full_path(path), text) != text:
            raise Refused(
                f"A run must meet every condition, and none has two values of {quoted(path)}. Forget one at a time.",
                field="where",
            )


def _bounds(request: ForgetRequest) -> tuple[int, int, float | None]:
    """A `before` such as 30d has moved since."""
    try:
        run, span, before, _ = (request.counted or "").split("_")
        if 0 <= int(span) < 2**63 and 0 <= int(run) < 2**63:
            return int(run), int(span), None if request.before is None else min(request.before, float(before))
    except ValueError:
        pass
    raise Refused("That is not the `counted` of an earlier answer. Count again.", field="counted")


def _chosen(
    attempts: Attempts, request: ForgetRequest, before: float | None, last_span: int
) -> tuple[Mask, list[str], list[str]]:
    """The runs, the traces that have made none, and the names of runs that are gone."""
    if not request.chooses:
        return np.zeros(len(attempts.ids), bool), [], []
    if request.where or not all(NUMBERED.fullmatch(str(name)) for name in request.runs):
        require_key()
    snapshot = attempts.snapshot
    where = [(full_path(path), stored_forms(text, full_path(path))) for path, text in request.where]
    matching = attempts.live & having(snapshot, request.where)
    runless = set(runless_spans().filter(id__lte=last_span).values_list("trace_id", flat=True).distinct())
    gone: list[str] = []
    named = attempts.live
    if request.runs:
        named, traces, gone = _named(attempts, request, runless)
        runless &= traces
    # A span that is not yet part of its run may be the one that says whose run it is.
    loose = TraceSpan.objects.filter(assembled=False, id__lte=last_span if where else 0).values_list(
        "trace_id", flat=True
    )
    for chunk in in_chunks(_matching_traces(set(loose) - runless, where, None)):
        matching |= attempts.among(ids_in(Run.objects.filter(external_id__in=chunk), "id"))
    if before is not None:
        matching &= snapshot.runs["started"] < before
    return matching & named, list(_matching_traces(runless, where, before)), gone


def runless_spans() -> QuerySet[TraceSpan]:
    """Of the traces that are still arriving, were ignored, or could not become a run."""
    return TraceSpan.objects.exclude(Exists(Run.objects.filter(external_id=OuterRef("trace_id"))))


def _named(attempts: Attempts, request: ForgetRequest, runless: set[str]) -> tuple[Mask, set[str], list[str]]:
    given_out = Counters.read("run")
    snapshot, ids, traces, gone = attempts.snapshot, [], set(), []
    for name in dict.fromkeys(storable(str(name)).strip() for name in request.runs):
        if (trace := name.removeprefix(BY_ID)) in runless:
            traces.add(trace)
            continue
        found = [id for id in _meant_by(name) if 0 < id <= given_out]
        if not (found or request.counted or is_unfinished()):
            raise NotFound(f"There is no run {name[:100]}, so nothing was forgotten.", field="runs")
        rows = snapshot.rows_of(np.array(found, np.int64))
        rows = rows[(rows >= 0) & snapshot.shows(snapshot.ids_of(rows))]
        if not attempts.live[rows].all():
            raise Refused(f"Run {name} is a regen run. It goes when its evaluation is deleted.", field="runs")
        ids += found
        gone += [] if len(rows) else [name]
    return attempts.among(ids), traces, gone


def _meant_by(name: str) -> list[int]:
    """A bare number never stands for a sender's id: once that run was gone, the same request would take another."""
    number = NUMBERED.fullmatch(name)
    meant = [int(number[2])] if number else _sent_as(name.removeprefix(BY_ID))
    if (number or name.startswith(BY_ID)) and (others := set(_sent_as(name)).difference(meant)):
        by_number = f", or {BY_NUMBER * name.isdigit()}{number[2]} for the run with that number" if number else ""
        raise Refused(
            f"{name[:100]} is the id that its sender gave to run {min(others)}, so nothing was forgotten. "
            f"Write {BY_ID}{name[:100]} for that run{by_number}.",
            field="runs",
        )
    return meant


def _sent_as(id: str) -> list[int]:
    return list(Run.objects.filter(external_id__in=stored_forms(id)).values_list("id", flat=True))


def _matching_traces(trace_ids: Collection[str], where: Conditions, before: float | None) -> Iterator[str]:
    """By what their spans say so far."""
    for chunk in in_chunks(sorted(trace_ids), TRACES_AT_ONCE):
        traces = defaultdict(list)
        for content in TraceSpan.objects.filter(trace_id__in=chunk).values_list("content", flat=True):
            span = Span.from_json(content)
            traces[span.trace_id].append(span)
        for id, spans in traces.items():
            ordered = parents_first(spans)
            is_old = before is None or ordered[0].start_ns / 1e9 < before
            if is_old and all(forms & _texts_at(ordered, path) for path, forms in where):
                yield id


def _texts_at(ordered: list[Span], path: str) -> set[str | None]:
    if path == MODEL:
        return {call.model for call in model_calls(ordered)}
    try:
        return {as_text(value_at(meta_of(ordered), path))}
    except LookupError:
        return set()


def _count(
    attempts: Attempts,
    chosen: Mask,
    trail: PinTrail,
    request: ForgetRequest,
    traces: int,
    gone: list[str],
    counted: str,
) -> ForgetCount:
    runs, latest = attempts.snapshot.runs, chosen & attempts.snapshot.latest
    programs: Counter[str] = Counter()
    names = dict(ProgramVersion.objects.values_list("id", "program__name"))
    for version, count in zip(*np.unique(runs["program_version_id"][latest], return_counts=True), strict=True):
        programs[names[int(version)]] += int(count)
    found: Counter[str] = Counter()
    for chunk in in_chunks(attempts.ids[chosen].tolist()):
        judged = Observation.objects.filter(run__in=listed(chunk))
        found.update(judged.aggregate(all=Count("id"), labels=Count("id", filter=Q(gauge_version__kind=REVIEW))))
        found["cases"] += PlaygroundCase.objects.filter(run__in=listed(chunk), case=None).count()
    starts = runs["started"][latest]
    first, last = (datetime.fromtimestamp(pick(starts), UTC) if len(starts) else None for pick in (np.min, np.max))
    # The latest pin of each run, whichever attempt it is on.
    pins = Pin.with_retired.filter(id__in=trail.pins).order_by("-retired", "id")
    pinned = {
        int(attempts.first[attempts.snapshot.rows_of(np.array([run]))[0]]): PinnedRun(run, name, not retired)
        for run, name, retired in pins.values_list("run", "name", "retired")
    }
    versions = DatasetVersion.objects.filter(id__in=trail.versions).order_by("number")
    return ForgetCount(
        runs=len(starts),
        programs=dict(programs.most_common()),
        first=first,
        last=last,
        earlier_attempts=int(chosen.sum()) - len(starts),
        observations=found["all"] - found["labels"],
        labels=found["labels"],
        playground_cases=found["cases"],
        traces=traces,
        pins=request.pins,
        pinned=[pinned[row] for row in sorted(pinned)],
        pinned_versions=[number for number in versions.values_list("number", flat=True) if number],
        evaluations=list(trail.evaluations),
        gone=gone,
        unfinished=is_unfinished(),
        cautions=cautions(attempts.snapshot, attempts.live, request.where, by_name=bool(request.runs)),
        counted=counted,
    )


def orphaned_alerts() -> list[int]:
    """Those whose segment is a value that no live run in sight has any more."""
    if not (alerts := list(Alert.objects.exclude(path=None).values_list("id", "path", "value"))):
        return []
    attempts = Attempts()
    segments = {(path or "", value or "") for _, path, value in alerts}
    held = {segment for segment in segments if (having(attempts.snapshot, [segment]) & attempts.live).any()}
    return [id for id, *segment in alerts if tuple(segment) not in held]
