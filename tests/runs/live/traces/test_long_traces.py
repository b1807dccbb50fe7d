"""Work is counted as the stored spans that are read back, which is what assembling costs."""

import time
from types import SimpleNamespace

import pytest
from django.db import connection

from gauges.core.traces.otlp import Span
from runs.live.traces import spans
from runs.live.traces.spans import receive, settle_quiet_traces
from runs.models import Run, TraceSpan

TRACE, START = "a" * 32, 10**18
CALL = {"gen_ai.operation.name": "chat", "gen_ai.usage.input_tokens": 3, "gen_ai.usage.output_tokens": 1}
ROOT = Span(TRACE, "root", None, start_ns=START, end_ns=START + 10**9)


def calls(first, count=10, parent="root"):
    starts = {number: START + 1000 * (number + 1) for number in range(first, first + count)}
    return [Span(TRACE, str(number), parent, "", at, at + 500, attributes=CALL) for number, at in starts.items()]


def current():
    return Run.objects.get(external_id=TRACE)


@pytest.fixture
def wait(workspace, monkeypatch):
    """Lets seconds pass, with a worker's sweep at their end."""
    now = [time.time()]
    monkeypatch.setattr(spans, "time", SimpleNamespace(time=lambda: now[0]))

    def wait(seconds):
        now[0] += seconds
        settle_quiet_traces()

    return wait


@pytest.fixture
def reads(monkeypatch):
    """For each span that is read, whether a transaction was open."""
    found, read = [], Span.from_json
    monkeypatch.setattr(Span, "from_json", lambda stored: found.append(connection.in_atomic_block) or read(stored))
    return found


@pytest.mark.parametrize("root", ["first", "last", "always"])
def test_each_span_is_read_about_once_and_outside_the_lock(wait, reads, root):
    for number in range(100):
        has_root = {"first": number == 0, "last": number == 99, "always": True}[root]
        assert receive([ROOT] * has_root + calls(10 * number)) == []
    if root != "last":
        wait(3)
    assert (current().input_tokens, current().latency_ms) == (3000, 1000)
    assert Run.objects.count() == (1 if root == "last" else 2)
    assert 1001 <= len(reads) < 1100 and not any(reads)
    assert not TraceSpan.objects.filter(assembled=False).exists()


@pytest.mark.parametrize(("gap", "parent"), [(5, "root"), (40, "root"), (40, "elsewhere"), (5, None)])
def test_a_slow_sender_makes_only_a_few_attempts(wait, reads, gap, parent):
    receive([ROOT] if parent == "root" else [])
    for number in range(40):
        receive(calls(10 * number, parent=parent))
        wait(gap)
    wait(301)
    assert current().input_tokens == 1200
    assert Run.objects.count() <= 5 and len(reads) < 600


def test_a_long_trace_that_arrives_whole_is_a_run_at_once(wait):
    receive([*calls(0, 500), ROOT])
    assert current().input_tokens == 1500


def test_a_root_takes_over_at_once_from_the_span_that_stood_in(wait):
    receive(calls(0, 50))
    wait(29)
    assert not Run.objects.exists()
    wait(2)
    assert current().latency_ms == 0.0005
    receive([ROOT])
    assert current().latency_ms == 1000


@pytest.mark.parametrize("count", [1, 50], ids=["assembled meanwhile", "left for the sweep"])
def test_spans_that_arrive_while_the_trace_is_being_assembled_are_not_lost(wait, monkeypatch, count):
    assemble = spans.assemble

    def interrupted(read):
        monkeypatch.setattr(spans, "assemble", assemble)
        receive(calls(2, count))
        return assemble(read)

    receive([ROOT, *calls(0, 1)])
    monkeypatch.setattr(spans, "assemble", interrupted)
    receive(calls(1, 1))
    wait(3)
    assert current().input_tokens == 3 * (2 + count)


def test_an_idle_sweep_does_not_read_the_spans_that_are_settled(wait):
    if connection.vendor != "sqlite":
        pytest.skip("only SQLite counts its steps")
    receive([*calls(0, 500), ROOT])
    steps = []
    connection.connection.set_progress_handler(lambda: steps.append(1), 1)
    try:
        wait(3)
    finally:
        connection.connection.set_progress_handler(None, 0)
    assert 0 < len(steps) < 500
