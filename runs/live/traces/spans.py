"""Keeping spans until their trace can become a live run.

A trace becomes a run when its root span arrives, or when it has been quiet for a while without one. If later spans
change the run, a new attempt replaces it, so each trace counts once.
"""

import time
from collections import defaultdict
from collections.abc import Collection, Sequence

from django.db.models import Max

from gauges.core.config import Config
from gauges.core.config_file import validate
from gauges.core.errors import Refused
from gauges.core.jsontext import dumps
from gauges.core.providers.prices import spend
from gauges.core.providers.secrets import Secrets
from gauges.core.providers.usage import read_usage
from gauges.database import in_chunks, insert, writing
from runs.datasets.pinned import move_pin
from runs.evidence.append import NewRun
from runs.evidence.attempts import carry_over
from runs.evidence.scoring import outcome_of
from runs.live.ingest import new_run, operator_config, price_for, store_live
from runs.live.live_run import LiveRun
from runs.live.traces.assemble import assemble, is_root
from runs.live.traces.otlp import Span
from runs.models import Run, TraceSpan
from runs.programs.versions import external_version
from runs.work.wake import wake_live

QUIET_SECONDS = 30.0
TRACES_AT_ONCE = 500


def receive(spans: Sequence[Span]) -> list[str]:
    """Returns a reason for each trace that could not become a run. The other traces are not held up by it."""
    secrets = Secrets(operator_config())
    rows = [(span.trace_id, span.span_id, False, time.time(), secrets.hide(dumps(span.to_json()))) for span in spans]
    with writing():
        insert(TraceSpan, ("trace_id", "span_id", "assembled", "received", "content"), rows)
    traces = sorted({span.trace_id for span in spans})
    return [reason for chunk in in_chunks(traces, TRACES_AT_ONCE) for reason in _settle(chunk, needs_root=True)]


def settle_quiet_traces() -> None:
    """A trace that began in another service never sends its root here."""
    loose = TraceSpan.objects.filter(assembled=False).values("trace_id").annotate(last=Max("received"))
    quiet = loose.filter(last__lt=time.time() - QUIET_SECONDS).values_list("trace_id", flat=True)
    if trace_ids := list(quiet[:TRACES_AT_ONCE]):
        _settle(trace_ids, needs_root=False)


def _settle(trace_ids: Collection[str], *, needs_root: bool) -> list[str]:
    config = operator_config()
    secrets = Secrets(config)
    reasons, fresh = [], []
    with writing():
        traces: dict[str, list[Span]] = defaultdict(list)
        for trace_id, content in TraceSpan.objects.filter(trace_id__in=trace_ids).values_list("trace_id", "content"):
            traces[trace_id].append(Span.from_json(content))
        ready = [id for id, spans in traces.items() if not needs_root or any(map(is_root, spans))]
        earlier = {run.external_id: run for run in Run.objects.filter(external_id__in=ready)}
        for trace_id in ready:
            try:
                run = _as_run(traces[trace_id], config, secrets)
            except Refused as refusal:
                reasons.append(str(refusal))
                continue
            if old := earlier.get(trace_id):
                if _says_the_same(old, run):
                    continue
                run.replaces = old.pk
                Run.objects.filter(pk=old.pk).update(external_id=None)
            fresh.append(run)
        TraceSpan.objects.filter(trace_id__in=ready, assembled=False).update(assembled=True)
        stored = store_live(fresh)
        for new in Run.objects.filter(id__in=stored, replaces__isnull=False):
            old = earlier[new.external_id]
            carry_over(old, new)
            move_pin(old, new)
        if stored:
            wake_live()
    return reasons


def _as_run(spans: Sequence[Span], config: Config, secrets: Secrets) -> NewRun:
    stated = assemble(spans)
    calls = stated.pop("calls")
    sent = validate(LiveRun, stated, f"Trace {stated['id']}")
    run = new_run(sent, config, secrets)
    run.program_version_id = external_version(sent.program).pk
    if sent.usage:
        # Each call is priced by its own model, and one unknown price makes the sum unknown.
        costs = [spend(price_for(config, sent.program, call["model"]), read_usage(call["usage"])) for call in calls]
        run.outcome.spend = None if None in costs else sum(cost or 0 for cost in costs)
    return run


def _says_the_same(old: Run, new: NewRun) -> bool:
    before = (old.program_version_id, old.scenario, old.given, outcome_of(old))
    return before == (new.program_version_id, new.scenario, new.given, new.outcome)
