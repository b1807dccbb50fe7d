"""Keeping spans until their trace can become a live run.

A trace becomes a run when its root span arrives, or when it has been quiet for a while without one. If later spans
change the run, a new attempt replaces it, so each trace counts once. Assembling reads the whole trace, so the late
spans of a long one wait for a pause, and are taken in together.
"""

import time
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from django.db.models import Max, Min, Q

from gauges.core.config_file import validate
from gauges.core.errors import Refused, Unavailable
from gauges.core.jsontext import JSON, dumps
from gauges.core.providers.prices import spend
from gauges.core.providers.usage import read_usage
from gauges.core.traces.limit import LEFT_OUT
from gauges.core.traces.otlp import Span
from gauges.core.traces.tree import is_root
from gauges.database import in_chunks, insert, requires_writing, select, writing
from runs.datasets.pinned import move_pin
from runs.evidence.append import NewRun
from runs.evidence.attempts import carry_over
from runs.evidence.closed_traces import closed_traces
from runs.evidence.scoring import outcome_of
from runs.live.ingest import new_run, price_for, store_live, without_secrets
from runs.live.intake import Intake, open_intake
from runs.live.live_run import LiveRun
from runs.live.traces.assemble import assemble
from runs.live.traces.ignored import forget_ignored, note_ignored
from runs.models import Run, TraceSpan
from runs.programs.processes import SPAN_MARK
from runs.programs.steps import attach_steps
from runs.programs.versions import external_version_ids
from runs.work.wake import wake_live

QUIET_SECONDS = 30.0
SHORTEST_PAUSE, LONGEST_PAUSE = 2.0, 300.0
SHORT_TRACE = 10
TRACES_AT_ONCE = 500


@dataclass(frozen=True)
class _Assembled:
    program: str
    run: NewRun


def receive(spans: Sequence[Span]) -> list[str]:
    """Returns a reason for each trace that could not become a run, or not a whole one. The others are not held up."""
    spans = [span for span in spans if SPAN_MARK not in span.resource]
    intake = open_intake()
    spans, reasons = intake.masked_spans(spans)
    hide = intake.secrets.hide
    rows = [(span.trace_id, span.span_id, False, time.time(), hide(dumps(span.to_json()))) for span in spans]
    with writing():
        if closed := closed_traces({span.trace_id for span in spans}):
            spans = [span for span in spans if span.trace_id not in closed]
            rows = [row for row in rows if row[0] not in closed]
        insert(TraceSpan, ("trace_id", "span_id", "assembled", "received", "content"), rows)
    roots = {span.trace_id: span for span in spans if is_root(span)}
    for chunk in in_chunks(sorted({span.trace_id for span in spans}), TRACES_AT_ONCE):
        started = dict(select("SELECT external_id, started FROM runs_run WHERE external_id IN ({})", chunk))
        # A span that follows an ignored trace is late, as one that follows a run is.
        started |= select("SELECT trace_id, received FROM runs_ignoredtrace WHERE trace_id IN ({})", chunk)
        if due := [id for id in chunk if _is_due(id, roots.get(id), started.get(id))]:
            reasons += _settle(due, intake)
    return reasons


def _is_due(trace_id: str, root: Span | None, run_started: float | None) -> bool:
    """Decided without reading the trace. A root that precedes the run takes over from the span that stood in for it."""
    if run_started is None:
        return root is not None
    if root and 0 < root.start_ns // 1000 < round(run_started * 1e6):
        return True
    return not TraceSpan.objects.filter(trace_id=trace_id)[SHORT_TRACE:].exists()


def settle_quiet_traces() -> None:
    """Takes in a long trace's late spans, and a trace that began in another service and never sends its root here."""
    now = time.time()
    forget_ignored(now)
    # Grouping these by trace would make SQLite pass over their index, and read every span that it has.
    loose = TraceSpan.objects.filter(assembled=False).values("trace_id")
    if not loose.exists():
        return
    arriving = loose.filter(received__gte=now - SHORTEST_PAUSE)
    paused = loose.filter(received__lt=now - SHORTEST_PAUSE).exclude(trace_id__in=arriving)
    traces = TraceSpan.objects.filter(trace_id__in=paused).values_list("trace_id")
    times = traces.annotate(
        first=Min("received"), last=Max("received"), taken=Max("received", filter=Q(assembled=True))
    )
    if quiet := [id for id, first, last, taken in times if now - last > _pause(first, taken)]:
        # They wait while evalsite.toml does not say how to mask them.
        with suppress(Unavailable):
            _settle(quiet[:TRACES_AT_ONCE], open_intake())


def _pause(first: float, last_taken_in: float | None) -> float:
    """As long as the assembled spans took to arrive, so that a slow sender too makes only a few attempts."""
    return QUIET_SECONDS if last_taken_in is None else min(last_taken_in - first, LONGEST_PAUSE)


def _settle(trace_ids: Collection[str], intake: Intake) -> list[str]:
    traces: dict[str, list[Span]] = defaultdict(list)
    newest: dict[str, int] = {}
    stored = TraceSpan.objects.filter(trace_id__in=trace_ids)
    for id, trace_id, content in stored.values_list("id", "trace_id", "content"):
        traces[trace_id].append(Span.from_json(content))
        newest[trace_id] = max(id, newest.get(trace_id, 0))
    reasons, assembled, ignored = [], {}, set()
    for trace_id, spans in traces.items():
        try:
            if (stated := assemble(spans)) is None:
                ignored.add(trace_id)
                continue
            if (last := stated["steps"][-1])["id"] == LEFT_OUT:
                reasons.append(f"Trace {trace_id}: {last['error']}")
            assembled[trace_id] = _as_run(stated, intake)
        except Refused as refusal:
            reasons.append(str(refusal))
    with writing():
        # Ids grow in the order of commits. Whoever has taken in our newest span meanwhile saw all that we saw.
        loose = TraceSpan.objects.filter(assembled=False)
        ours = set(loose.filter(id__in=newest.values()).values_list("trace_id", flat=True))
        loose.filter(trace_id__in=ours, id__lte=max(newest.values(), default=0)).update(assembled=True)
        ours -= closed_traces(ours)
        if ignored:
            # Release 1 made a run of every trace, and those stay.
            ignored -= set(Run.objects.filter(external_id__in=ignored).values_list("external_id", flat=True))
        note_ignored(ignored & ours, ours - ignored, time.time())
        _store({trace_id: each for trace_id, each in assembled.items() if trace_id in ours})
    return reasons


@requires_writing
def _store(assembled: Mapping[str, _Assembled]) -> None:
    versions = external_version_ids({each.program for each in assembled.values()})
    earlier = {run.external_id: run for run in Run.objects.filter(external_id__in=list(assembled))}
    fresh = []
    for trace_id, each in assembled.items():
        run = each.run
        run.program_version_id = versions[each.program]
        if old := earlier.get(trace_id):
            if _says_the_same(old, run):
                continue
            run.replaces = old.pk
            Run.objects.filter(pk=old.pk).update(external_id=None)
        fresh.append(run)
    stored = store_live(fresh)
    for new in Run.objects.filter(id__in=stored, replaces__isnull=False) if earlier else ():
        old = earlier[new.external_id]
        carry_over(old, new)
        move_pin(old, new)
    if stored:
        wake_live()


def _as_run(stated: dict[str, JSON], intake: Intake) -> _Assembled:
    """Masked once more, since some of its spans may be older than the rules."""
    config, secrets = intake.config, intake.secrets
    calls, steps = stated.pop("calls"), stated.pop("steps")
    sent, steps = intake.masked_trace(validate(LiveRun, stated, f"Trace {stated['id']}"), steps)
    run = new_run(sent, config, secrets)
    attach_steps(run.outcome, without_secrets(steps, secrets), partial(price_for, config, sent.program))
    if sent.usage:
        # Each call is priced by its own model, and one unknown price makes the sum unknown.
        prices = {model: price_for(config, sent.program, model) for model in {call["model"] for call in calls}}
        costs = [spend(prices[call["model"]], read_usage(call["usage"])) for call in calls]
        run.outcome.spend = None if None in costs else sum(cost or 0 for cost in costs)
    return _Assembled(sent.program, run)


def _says_the_same(old: Run, new: NewRun) -> bool:
    before = (old.program_version_id, old.scenario, old.given, outcome_of(old))
    return before == (new.program_version_id, new.scenario, new.given, new.outcome)
