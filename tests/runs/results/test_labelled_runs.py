"""Agreements and corrected rates, held against the store's own rows while runs and labels come and go."""

from collections import Counter

import numpy as np
import pytest

from gauges.core.decision import Status
from gauges.database import writing
from gauges.gauge_versions import find_gauge
from runs.actions.review import label_run, review_gauge
from runs.actions.sync import require_sync
from runs.models import Observation, Pick, Run
from runs.results import agreement, queue_labels
from runs.results.arrays.snapshot import Snapshot
from runs.results.corrected import corrected_rate
from runs.results.picks import review_order
from runs.results.review import review_queue
from runs.results.scopes import EVERYTHING, RunScope
from tests.support.evaluating import set_up
from tests.support.events import SAME, Events, in_small_blocks, results_of, shown

GAUGES = "gauge judge { judge via metric same@v1 expect P(ok) at least 0.5 }\ngauge other { judge via metric same@v1 }"


def scored_by(gauge, runs):
    results = results_of(gauge)
    return {
        run.pk: results[run.pk][1:] for run in runs if run.eligible and results.get(run.pk, [9])[0] == Status.SCORED
    }


def check_agreement(first, second):
    a, b = (scored_by(gauge, shown()) for gauge in (first, second))
    both = sorted(a.keys() & b.keys(), key=lambda id: (a[id][1] == b[id][1], -abs(a[id][0] - b[id][0]), id))
    found, cells = agreement.side_by_side(first, second), Counter((a[id][1], b[id][1]) for id in both)
    assert [*vars(found.agreement.confusion).values()] == [cells[1, 1], cells[1, 0], cells[0, 1], cells[0, 0]]
    for page in (slice(3), slice(9, 14), slice(None)):
        assert [row.id for row in found.rows()[page]] == both[page]


def counting_labels(judge, review, runs):
    """The queue, played again over every run, with no attempt to leave any out."""
    chosen, earlier = set(), dict(Run.objects.values_list("id", "replaces"))
    judgments = list(Observation.objects.order_by("id"))
    picked = set(Pick.objects.filter(gauge_version=review.version).values_list("run", flat=True))
    for by_first in (True, False):
        chains = {run.pk: [run.pk] for run in runs}
        for chain in chains.values():
            while by_first and earlier.get(chain[-1]):
                chain.append(earlier[chain[-1]])

        def first(gauge, id, statuses=tuple(Status), chains=chains):
            own = (
                each for each in judgments if each.gauge_version_id == gauge.version.pk and each.run_id in chains[id]
            )
            return next((each for each in own if each.status in statuses), None)

        order = sorted(chains, key=lambda id, chains=chains: review_order(np.array(chains[id][-1:]))[0])
        labels = {id: label for id in order if (label := first(review, id))}
        arrived = {id: min(run.started for run in runs if chains[run.pk][-1] >= chains[id][-1]) for id in order}
        scored = {id: first(judge, id, [Status.SCORED]).pk for id in order}
        for id, label in labels.items():
            for joined, now in ((arrived, label.judged), (scored, label.pk)):
                there = [other for other in order if joined[other] <= now]
                waiting = [other for other in there if other not in labels or labels[other].pk > label.pk]
                if id in there and not waiting:
                    chosen.update(there)
                elif id in there and id not in picked and there.index(waiting[0]) > there.index(id):
                    chosen.update(there[: there.index(id) + 1])
    return chosen


def check_rate(judge, review, scope):
    apart = set(Pick.objects.filter(gauge_version=judge.version).values_list("run", flat=True))
    runs = [run for run in shown() if run.program_version_id in scope.program_versions and run.pk not in apart]
    runs = [run for run in runs if run.started >= (scope.since or 0)]
    verdicts, answers, results = scored_by(judge, runs), scored_by(review, runs), results_of(judge)
    labels = counting_labels(judge, review, [run for run in runs if run.pk in verdicts]) & answers.keys()
    crashed = sum(run.eligible and results.get(run.pk, [9])[0] == Status.PROGRAM_ERROR for run in runs)
    if (rate := corrected_rate(judge, review, scope).rate) is None:
        assert not labels
        return 0
    sides = {side: [answers[id][1] for id in labels if verdicts[id][1] == side] or [0.5] for side in (False, True)}
    mean = sum(np.mean(sides[ok]) for _, ok in verdicts.values()) / (len(verdicts) + crashed)
    assert (rate.labels, rate.runs, rate.mean) == (len(labels), len(verdicts) + crashed, pytest.approx(mean))
    return rate.labels


@pytest.mark.parametrize("seed", [1, 2])
def test_figures_beside_labels_are_those_of_the_stores_rows_whatever_happens(seed, workspace, settings, monkeypatch):
    in_small_blocks(monkeypatch)
    monkeypatch.setattr(queue_labels, "EARLY", 2**61)
    monkeypatch.setattr(agreement, "NAMED_RUNS", 4)
    set_up(workspace, cases=1, toml=SAME, gauges=GAUGES)
    require_sync()
    judge, other, review = find_gauge("judge"), find_gauge("other"), review_gauge("person")
    events, app, counted = Events(seed, [judge, other], settings.STATE / "cache"), RunScope.of("app"), []
    draw = events.draw

    def label_in_order():
        for _ in range(3):
            scope, beside = draw.choice([app, app, EVERYTHING]), draw.choice([judge, None])
            if id := review_queue(review, scope, None, beside).next:
                label_run(review, Run.objects.get(pk=id), ok=draw.choice([True, True, False, False, None]))

    def label_any():
        label_run(review, events.some(1)[0], ok=True, picked=draw.random() < 0.5)

    others = [events.late_span, events.judge_again, events.pick, events.hide, events.remove, events.restart, label_any]
    steps = [events.arrive, label_in_order] * 5 + others * 2
    draw.shuffle(steps)
    for step in [events.arrive] * 3 + [label_in_order] + steps:
        with writing():
            step()
        check_agreement(judge, draw.choice([other, review]))
        counted.append(check_rate(judge, review, app))
        check_rate(judge, review, RunScope.of("app", since=events.now - 4 * 86_400))
    assert max(counted) > 4 and len(Snapshot().blocks) > 4
