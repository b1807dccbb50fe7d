"""What is kept block by block, held against the store's own rows while runs come and go."""

import random
import shutil
import time
from dataclasses import asdict, is_dataclass
from datetime import UTC
from itertools import cycle

import numpy as np
import pytest

from gauges.core.decision import Judgment, Status
from gauges.core.stats import ordered
from gauges.core.stats.sample import Sample
from gauges.database import writing
from gauges.gauge_versions import find_gauge
from runs.actions.deleting import delete_evaluation
from runs.actions.sync import require_sync
from runs.evidence import deletion
from runs.evidence.append import NewObservation, NewRun, append_observations, append_runs, new_epoch, unit_of
from runs.evidence.hiding import hidden_spans, ids_of, spans_of
from runs.models import Forgetting, Observation, Pick, Run
from runs.programs.contract import Outcome
from runs.results import selections
from runs.results.arrays import blocks, columns
from runs.results.arrays.snapshot import Snapshot
from runs.results.failing import failed_runs
from runs.results.gauges import pooled_reading
from runs.results.history import over_time, selection_history
from runs.results.live_groups import LiveGroups
from runs.results.readings import reading_of
from runs.results.run_search import RunFilter, search_runs
from runs.results.scopes import EVERYTHING, RunScope
from runs.results.standings import Standings
from tests.support.evaluating import evaluate, set_up
from tests.support.pages import send

DAY = 86_400
BARS = {"chance": "P(ok) at least 0.5", "average": "mean at least 0.45", "tail": "p20 at least 0.2"}
SAME = '[metrics.same.v1]\nreference = "reference.answer"\nweights = { exact_match = 1 }\npass_at = 1\n'


class Events:
    def __init__(self, seed, gauges, cache):
        self.draw, self.gauges, self.cache, self.now = random.Random(seed), gauges, cache, time.time() - 40 * DAY
        self.programs = [send({"program": name, "output": "a"})[0].program_version_id for name in ("app", "desk")]
        with writing():
            deletion.remove_runs(list(Run.objects.values_list("id", flat=True)))

    def some(self, count):
        runs = shown()
        return self.draw.sample(runs, min(count, len(runs)))

    def arrive(self):
        self.judge(append_runs([self._run() for _ in range(12)]))

    def late_span(self):
        self.judge(append_runs([self._run(old) for old in self.some(2)]))

    def judge_again(self):
        self.judge([run.pk for run in self.some(4)])

    def pick(self):
        for run in self.some(2):
            Pick.objects.get_or_create(run=run, gauge_version=self.draw.choice(self.gauges).version)

    def hide(self):
        Forgetting.objects.create(scrubs=False, spans=spans_of(run.pk for run in [*self.some(2), shown()[-1]]))

    def remove(self):
        deletion.remove_runs(list(ids_of(hidden_spans())))
        Forgetting.objects.all().delete()
        deletion.end_removal()

    def restart(self):
        columns._tables.clear()
        self.draw.choice([new_epoch, lambda: shutil.rmtree(self.cache, ignore_errors=True), int, int])()

    def judge(self, ids):
        judged = [(id, gauge.version.pk) for id in ids for gauge in self.gauges if self.draw.random() < 0.9]
        attempt = Observation.objects.count() + self.draw.randrange(10**6)
        append_observations([NewObservation(id, version, attempt, self._judgment()) for id, version in judged])

    def _judgment(self):
        status = self.draw.choices(list(Status), (20, 1, 1, 1))[0]
        score = self.draw.choice([0.0, 1.0, self.draw.random()]) if status == Status.SCORED else None
        if status == Status.PROGRAM_ERROR:
            return Judgment(status, score=0.0, ok=False)
        return Judgment(status, score=score, ok=None if score is None else score > 0.5)

    def _run(self, old=None):
        draw, self.now = self.draw, self.now + self.draw.random() * DAY / 5
        scenario = draw.choice([None, None, f"s{draw.randrange(5)}"])
        given = {"input": "", "reference": None, "meta": {"region": f"r{draw.randrange(3)}"}}
        outcome = Outcome(output="a", eligible=draw.random() < 0.95)
        program, unit = (old.program_version_id, old.unit) if old else (draw.choice(self.programs), unit_of(scenario))
        started = self.now - draw.choice([0, 0, 0, 9 * DAY])
        return NewRun(program, outcome, started, unit, scenario, given=given, replaces=old and old.pk)


def shown():
    runs = list(Run.objects.order_by("id"))
    gone = {run.replaces for run in runs}.union(ids_of(hidden_spans()))
    return [run for run in runs if run.pk not in gone]


def sample_of(runs, results):
    status, score, ok = np.array([results[run.pk] for run in runs], float).reshape(-1, 3).T
    unit = np.unique([run.unit for run in runs], return_inverse=True)[1]
    eligible, ones = np.array([run.eligible for run in runs], bool), np.ones(len(runs), int)
    return Sample(unit, ones, ones > 0, eligible, status.astype(np.int8), score, np.fmax(ok, -1).astype(np.int8))


def flat(value):
    value = asdict(value) if is_dataclass(value) else value
    value = list(value.items()) if isinstance(value, dict) else value
    return [leaf for part in value for leaf in flat(part)] if isinstance(value, list | tuple | np.ndarray) else [value]


def assert_same(found, expected):
    near = [pytest.approx(each, rel=1e-9, nan_ok=True) if isinstance(each, float) else each for each in flat(expected)]
    assert flat(found) == near


def check(gauge):
    spec, version, standings = gauge.spec, gauge.version, Standings()
    judged = Observation.objects.filter(gauge_version=version).order_by("id")
    results = {run: result for run, *result in judged.values_list("run", "status", "score", "ok")}
    runs = [run for run in shown() if run.pk in results]
    assert_same(pooled_reading(Snapshot(), gauge), reading_of(sample_of(runs, results), spec.without_bar(), version))
    failed = [run for run, fails in zip(runs, failed_runs(sample_of(runs, results), spec), strict=True) if fails]
    newest_first = [run.pk for run in sorted(failed, key=lambda run: (run.started, run.pk), reverse=True)]
    assert search_runs(RunFilter(gauge=gauge.name, result="failed")).id_array.tolist() == newest_first

    picked = set(Pick.objects.filter(gauge_version=version).values_list("run", flat=True))
    runs = [run for run in runs if run.pk not in picked]
    history = over_time(sample_of(runs, results), np.array([run.started for run in runs]), spec, UTC, 8)
    assert_same(selection_history(standings.picks.counted(version, EVERYTHING), spec, UTC, 8), history)

    scope = RunScope.of("app")
    last = max(run.started for run in shown() if run.program_version_id in scope.program_versions)
    runs = [run for run in runs if run.program_version_id in scope.program_versions]
    week = sample_of([run for run in runs if run.started > last - 7 * DAY], results)
    (standing,) = (each for each in standings.of(gauge) if each.program == "app")
    assert_same(standing.reading, reading_of(week, spec, version))
    for group in LiveGroups(scope, "region", gauge.name).details(0, 3).groups:
        own = sample_of([run for run in runs if run.given["meta"]["region"] == group.value], results)
        assert_same(group.gauges[gauge.name], reading_of(own, spec, version))


def test_kept_figures_are_those_of_the_stores_rows_whatever_happens(workspace, settings, monkeypatch):
    monkeypatch.setattr(blocks, "ROWS", 16)
    monkeypatch.setattr(selections, "FEW", 40)
    monkeypatch.setattr(columns, "SAVE_AFTER_ROWS", 25)
    monkeypatch.setattr(ordered, "STRIDE", 2)
    monkeypatch.setattr(ordered, "MERGED_WHOLE", 8)
    declared = "".join(f"gauge {name} {{ judge via metric same@v1 expect {bar} }}\n" for name, bar in BARS.items())
    set_up(workspace, cases=1, toml=SAME, gauges=declared)
    require_sync()
    events = Events(2, [find_gauge(name) for name in BARS], settings.STATE / "cache")
    others = [events.late_span, events.judge_again, events.pick, events.hide, events.remove, events.restart]
    steps = [events.arrive] * 6 + others * 3
    events.draw.shuffle(steps)
    for step, gauge in zip([events.arrive] * 3 + steps, cycle(events.gauges)):
        with writing():
            step()
        check(gauge)
    assert len(Snapshot().blocks) > 4


def test_a_small_delete_reads_no_row_again_and_a_large_one_starts_afresh(workspace):
    set_up(workspace, cases=2)
    require_sync()
    send(*[{"output": "a"}] * 7)
    evaluations = [evaluate(), evaluate()]
    before = Snapshot()
    delete_evaluation(evaluations.pop())
    assert Snapshot().runs.origin is before.runs.origin and len(Snapshot().runs) == 11
    assert len(search_runs(RunFilter()).id_array) == 9
    delete_evaluation(evaluations.pop())
    assert len(Snapshot().runs) == len(search_runs(RunFilter()).id_array) == 7
