"""Live runs that come and go at random, and what the store then holds."""

import random
import shutil
import time
from dataclasses import asdict, is_dataclass

import numpy as np
import pytest

from gauges.core.decision import Judgment, Status
from gauges.core.stats.sample import Sample
from gauges.database import writing
from runs.evidence import deletion
from runs.evidence.append import NewObservation, NewRun, append_observations, append_runs, new_epoch, unit_of
from runs.evidence.expiry import expire
from runs.evidence.hiding import hidden_spans, ids_of, spans_of
from runs.models import Forgetting, Observation, Pick, Run
from runs.programs.contract import Outcome
from runs.results import selections
from runs.results.arrays import blocks, columns
from tests.support.pages import send

DAY = 86_400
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

    def expire(self):
        expire([run.pk for run in self.some(8)], ())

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


def in_small_blocks(monkeypatch):
    monkeypatch.setattr(blocks, "ROWS", 16)
    monkeypatch.setattr(selections, "FEW", 40)
    monkeypatch.setattr(columns, "SAVE_AFTER_ROWS", 25)


def results_of(gauge):
    judged = Observation.objects.filter(gauge_version=gauge.version).order_by("id")
    return {run: result for run, *result in judged.values_list("run", "status", "score", "ok")}
