"""A worker's checks keep what they worked out. They are held against checks from scratch while runs come and go."""

import time
from collections import defaultdict
from datetime import UTC
from itertools import cycle
from statistics import fmean
from types import SimpleNamespace

import pytest

from evalsite import chores
from gauges.core.decision import Judgment, Status
from gauges.core.stats import watch_falls
from gauges.database import writing
from gauges.gauge_versions import find_gauge
from runs.actions.alerts import check_now
from runs.actions.sync import require_sync
from runs.evidence.append import NewRun, append_runs, unit_of
from runs.evidence.hiding import spans_of
from runs.models import Alert, Forgetting, Observation, Pick, Run, Slot
from runs.models.alerts import Concern
from runs.programs.contract import Outcome
from runs.results import selections, watch_traffic
from runs.results.alert_runs import AlertRuns
from runs.results.alerts import list_alerts
from runs.results.arrays import blocks
from runs.results.watched import Kept, subjects
from runs.results.watcher import FOUND, Watcher
from tests.runs.live.test_alerts import declare, runs, send, store
from tests.runs.live.test_alerts import run as run_at
from tests.runs.results.test_rollups import SAME, Events, assert_same, shown
from tests.support.evaluating import set_up

HOUR = 3600
GAUGE = "gauge right { judge via metric same@v1 expect P(ok) at least 0.9 }"
# What fails, for one arrival after another.
TROUBLES = (None, "r0", "r0", "r0", None, "all", None, None, "judge", "program", None, "r1", "r1", "r1")


class Troubles(Events):
    """Runs some minutes apart, of which some are late or retries, and some are judged late."""

    def __init__(self, *given):
        super().__init__(*given)
        self.troubles, self.trouble, self.unjudged = cycle(TROUBLES), None, []

    def arrive(self):
        self.trouble = next(self.troubles)
        ids = list(append_runs([self._run() for _ in range(50)]))
        self.judge([run.pk for run in Run.objects.filter(id__in=ids[:-4] + self.unjudged, failed=False)])
        self.unjudged = ids[-4:]

    def retry(self):
        """Its burst began in an earlier piece, and the run differs from the others."""
        self.trouble = self.draw.choice([None, "all"])
        self.judge(append_runs([self._run(scenario=f"s{number}") for number in range(2)]))

    def judge(self, ids):
        for run in Run.objects.filter(id__in=ids):
            self._fails = self.trouble in ("all", run.given["meta"]["region"])
            super().judge([run.pk])

    def judge_the_last(self):
        self.trouble = "all"
        self.judge([run.pk for run in shown() if run.scenario][-1:])

    def hide_the_last(self):
        Forgetting.objects.create(scrubs=False, spans=spans_of([run.pk for run in shown() if run.scenario][-2:]))

    def _judgment(self):
        if self.trouble == "judge":
            return Judgment(Status.JUDGE_ERROR)
        return Judgment(Status.SCORED, score=self.draw.random() / 2 + (not self._fails) / 2, ok=not self._fails)

    def _run(self, old=None, scenario=None):
        draw, self.now = self.draw, self.now + self.draw.choice([0, 0, 60, 600])
        scenario = scenario or draw.choice([None, None, f"s{draw.randrange(2)}"])
        given = {"input": "", "reference": None, "meta": {"region": f"r{draw.randrange(3)}"}}
        ending = {"error": "down"} if self.trouble == "program" else {"output": "a"}
        outcome = Outcome(**ending, eligible=draw.random() < 0.95, latency_ms=6e5)
        unit, started = old.unit if old else unit_of(scenario), self.now - draw.choices([0, 9 * HOUR], [150, 1])[0]
        return NewRun(self.programs[0], outcome, started, unit, scenario, given=given, replaces=old and old.pk)


def by_the_rule(gauge, watched):
    """The id of each burst's first counted run, and the burst's pass rate."""
    judged = Observation.objects.filter(gauge_version=gauge.version).order_by("id")
    passed = dict(judged.values_list("run", "ok"))
    picked = set(Pick.objects.filter(gauge_version=gauge.version).values_list("run", flat=True))
    chains, bursts = {}, defaultdict(list)
    for run in sorted(shown(), key=lambda run: (run.started, run.pk))[:watched]:
        began, last = chains.get(run.unit, (0, 0))
        began = began if run.started - last < HOUR else run.started
        chains[run.unit] = began, run.started
        if run.eligible and passed.get(run.pk) is not None and run.pk not in picked:
            bursts[run.unit, began, (run.started - began) // HOUR].append(run.pk)
    return [(ids[0], fmean(passed[id] for id in ids)) for ids in bursts.values()]


def told(watcher):
    """The alerts as they would then be, and the events. A reading's last digits depend on how it was added up."""
    changes = watcher.changes(None)
    alerts = {each.pk: each for each in Alert.objects.order_by("id")}
    alerts |= {change.alert.pk: change.alert for change in changes if change.alert.pk}
    new = [change.alert for change in changes if not change.alert.pk]
    events = [(change.event, change.alert.pk) for change in changes if change.event]
    return events, [[getattr(alert, name) for name in FOUND] for alert in [*alerts.values(), *new]]


def on_their_pages():
    pages = map(AlertRuns, list_alerts())
    return [(runs.count, runs.first_failures(), runs.history(UTC)) for runs in pages]


def fault(gauge, program):
    pytest.fail(f"The check of {gauge.name} failed")


def test_a_kept_check_finds_what_a_new_one_does_whatever_happens(workspace, settings, monkeypatch):
    set_up(workspace, cases=1, toml=SAME, gauges=GAUGE)
    require_sync()
    monkeypatch.setattr(watch_falls, "BLOCK", 64)
    monkeypatch.setattr(watch_falls, "HINDSIGHT", 40)
    monkeypatch.setattr(watch_traffic, "PIECE", 8)
    monkeypatch.setattr(watch_traffic, "PIECES_AT_ONCE", 4)
    monkeypatch.setattr(blocks, "ROWS", 128)
    monkeypatch.setattr(selections, "FEW", 0)
    events = Troubles(1, [find_gauge("right")], settings.STATE / "cache")
    # Some checks wait for slow runs.
    clock = SimpleNamespace(time=time.time)
    monkeypatch.setattr(watch_traffic, "time", clock)
    steps = [events.arrive] * 12 + [events.retry] * 6 + [events.late_span, events.judge_again, events.pick] * 2
    steps += [events.judge_the_last, events.hide_the_last] * 3 + [events.hide, events.remove]
    events.draw.shuffle(steps)
    worker, kept, gauge = Watcher(), Kept(), events.gauges[0]
    for number, step in enumerate([events.arrive] * 2 + steps + [events.restart]):
        with writing():
            step()
        clock.time = (lambda: events.now) if number % 5 == 1 else time.time
        on_bar, _ = subjects([gauge], None, fault, kept, kept := Kept())
        stream, traffic = on_bar.stream(Concern.BAR), on_bar.traffic
        values = zip(traffic.snapshot.ids_of(stream.rows(0, len(stream))), stream.x(0, len(stream)), strict=True)
        assert_same(list(values), by_the_rule(gauge, len(traffic.rows)))
        found, is_looked_at = told(worker), number % 8 == 0
        pages = is_looked_at and on_their_pages()
        with monkeypatch.context() as whole:
            whole.setattr(watch_traffic, "PIECE", 10**6)
            whole.setattr(selections, "FEW", 10**6)
            assert_same(found, told(Watcher()))
            assert_same(pages, is_looked_at and on_their_pages())
        if number % 4 == 3:
            check_now()
    assert {(concern, bool(path)) for concern, path in Alert.objects.values_list("concern", "path")} == {
        ("bar", True),
        ("bar", False),
        ("judge_errors", False),
        ("program_errors", False),
    }


def test_a_retry_changes_the_value_of_a_burst_that_began_in_an_earlier_piece(workspace, monkeypatch):
    monkeypatch.setattr(watch_traffic, "PIECE", 2)
    declare(workspace, "gauge std.latency { expect p90 at most 800 }")
    store([run_at(minute, latency_ms=5, scenario=f"s{minute}") for minute in range(5)])
    list(subjects(gauges := [find_gauge("std.latency")], None, fault, Kept(), kept := Kept()))
    store([run_at(5, latency_ms=900, scenario="s0")])
    on_bar, _ = subjects(gauges, None, fault, kept, Kept())
    assert on_bar.stream(Concern.BAR).x(0, 9).tolist() == [0.5, 1, 1, 1, 1]


def test_a_worker_rests_longer_only_while_its_checks_stay_costly(workspace, monkeypatch):
    clock = iter([0, 6, 6, 6.25, 7, 13, 13, 19])
    monkeypatch.setattr(chores, "time", SimpleNamespace(thread_time=clock.__next__))
    check = chores._watching()
    assert [check() for _ in range(4)] == [5, 12.5, 12.5, 40]


@pytest.mark.parametrize("is_picked", [False, True])
def test_checks_go_on_after_a_forget_has_moved_the_rows(workspace, command, is_picked):
    set_up(workspace, cases=1, toml=SAME, gauges=GAUGE)
    require_sync()
    ids = send(runs(0, 50))
    if is_picked:
        Pick.objects.create(run_id=ids[-1], gauge_version=find_gauge("right").version)
    else:
        store([run_at(50, output=None, error="down")])
    Slot.objects.update(done=True)
    assert (worker := Watcher()).changes(None) == []
    command("forget", "--where", "region=uk", "--yes")
    send([run_at(minute, ok=False) for minute in range(51, 59)])
    assert [(change.event, change.alert.concern) for change in worker.changes(None)] == [("opened", "bar")]
