"""Agreements and corrected rates, held against the store's own rows while runs and labels come and go."""

from collections import Counter
from dataclasses import replace
from functools import partial

import numpy as np
import pytest

from gauges.core.decision import Status
from gauges.core.stats import correction
from gauges.database import writing
from gauges.gauge_versions import find_gauge
from runs.actions.review import label_run, review_gauge
from runs.actions.sync import require_sync
from runs.evidence.expiry import expire
from runs.models import Expiry, Observation, Pick, Run
from runs.results import agreement, corrected, queue_labels, selections, tilt
from runs.results.arrays.memo import Rollups
from runs.results.arrays.snapshot import Snapshot
from runs.results.corrected import corrected_rate
from runs.results.picks import Picks, review_order
from runs.results.review import review_queue
from runs.results.scopes import EVERYTHING, RunScope
from runs.results.tallied import selection_reading
from tests.support.evaluating import edit, set_up
from tests.support.events import SAME, Events, in_small_blocks, results_of, shown
from tests.support.pages import send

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


def figures(judges, reviews, threshold):
    app, snapshot = RunScope.of("app"), Snapshot()
    for review in reviews:
        yield Picks(snapshot).counted(review.version, app).count()
        for judge in judges:
            rate = corrected_rate(judge, review, app, None, threshold)
            yield agreement.side_by_side(judge, review, threshold=threshold).details(rate)
    for judge in judges:
        counted = Picks(snapshot).counted(judge.version, app)
        yield tilt.selection_tilt(counted, judge.spec, selection_reading(counted, judge.spec))


def test_what_is_kept_for_two_judges_and_two_reviewers_is_what_would_be_worked_out(workspace, settings, monkeypatch):
    in_small_blocks(monkeypatch)
    monkeypatch.setattr(selections, "FEW", 0)
    monkeypatch.setattr(tilt, "BY_CHANCE", 1)
    monkeypatch.setattr(corrected, "BY_CHANCE", 1)
    monkeypatch.setattr(corrected, "BEYOND_SHARE", 0)
    monkeypatch.setattr(correction, "DRAWS", 50)
    # This puts the number of unlabelled runs into the result.
    monkeypatch.setattr(correction.Correction, "more_labels", lambda self, least, most: most)
    set_up(workspace, cases=1, toml=SAME + SAME.replace("same", "alike"), gauges=GAUGES)
    require_sync()
    reviews = [review_gauge("person"), review_gauge("expert")]
    events = Events(1, [find_gauge("judge"), find_gauge("other")], settings.STATE / "cache")
    draw, judgment = events.draw, events._judgment

    def label(review, run, **how):
        if not Expiry.objects.filter(run=run).exists():
            label_run(review, run, ok=draw.random() < 0.6, **how)

    def label_in_order(review):
        for beside in (None, None, events.gauges[0]):
            label(review, Run.objects.get(pk=review_queue(review, RunScope.of("app"), None, beside).next))

    def label_any():
        for run in events.some(6):
            label(draw.choice(reviews), run, picked=draw.random() < 0.5)

    def change_judge():
        edit(workspace, "all.gauges", "same@v1 expect", "alike@v1 expect")
        require_sync()
        events.gauges = [find_gauge(gauge.name) for gauge in events.gauges]
        events.judge([run.pk for run in shown()])

    def score_without_ok():
        events._judgment = lambda: replace(judgment(), ok=None)
        events.judge_again()

    in_order = [partial(label_in_order, review) for review in reviews]
    steps = [*in_order, label_any, events.expire, events.pick, events.judge_again] * 2
    steps += [events.arrive, events.late_span, score_without_ok, change_judge]
    draw.shuffle(steps)
    for step in [lambda: [events.arrive() for _ in range(6)], *in_order, *steps]:
        with writing():
            step()
        kept = list(figures(events.gauges, reviews, threshold := draw.choice([None, None, 0.8])))
        with monkeypatch.context() as afresh:
            afresh.setattr(selections, "_rollups", Rollups(0))
            assert kept == list(figures(events.gauges, reviews, threshold))
    assert kept[1].corrected.labels > 2 and kept[4].corrected.labels > 2


@pytest.fixture
def queued(workspace):
    """Eight scored runs, in Review's order."""
    set_up(workspace, cases=1, toml=SAME, gauges=GAUGES)
    require_sync()
    runs = send(*[{"output": "a", "reference": {"answer": "a"}}] * 8)
    return sorted(runs, key=lambda run: review_order(np.array([run.pk]))[0])


def test_a_label_waits_for_a_run_that_heads_the_queue_only_since_others_expired(queued):
    judge, review = find_gauge("judge"), review_gauge("person")
    label_run(review, queued.pop(), ok=True)
    *earlier, newest = sorted(run.pk for run in queued)
    assert newest != queued[0].pk
    for expired in (earlier, [newest]):
        assert corrected_rate(judge, review, EVERYTHING).rate is None
        with writing():
            expire(expired, ())
    assert corrected_rate(judge, review, EVERYTHING).rate.labels == 1


def test_a_picked_label_at_the_queues_end_counts_once_no_run_is_left(queued):
    review, counts = review_gauge("person"), []
    for run in reversed(queued):
        label_run(review, run, ok=True, picked=run is queued[-1])
        counts.append(Picks(Snapshot()).counted(review.version, EVERYTHING).count())
    assert counts == [0, 1, 2, 3, 4, 5, 6, 8]
