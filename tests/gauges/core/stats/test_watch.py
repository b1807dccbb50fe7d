import math
from dataclasses import replace

import numpy as np
import pytest

from gauges.core.decision import Status
from gauges.core.gauge import Bar
from gauges.core.stats import watch_falls
from gauges.core.stats.sample import Sample
from gauges.core.stats.watch_causes import Part, Stream
from gauges.core.stats.watch_falls import Watch, first_fall
from gauges.core.stats.watch_values import Unwatchable, Values, bar_values, bursts, once_each

DE, FR = Part("region", 0), Part("region", 1)


def by_the_formula(x, bar, threshold=1e6):
    """The first alarm, and the run after the last 0 of its W."""
    w = dict.fromkeys((0.02, 0.05, 0.1, 0.2, 0.4, 0.8), 0.0)
    began = dict.fromkeys(w, 0)
    for place, value in enumerate(x):
        for c in w:
            w[c] = max(0, w[c] + math.log(1 + c * (bar - value) / (1 - bar)))
            began[c] = began[c] if w[c] else place + 1
        if w[top := max(w, key=w.get)] >= math.log(threshold):
            return began[top], place
    return None


def traffic(seed, *falls, runs=9000, rate=0.95, bar=0.9):
    """A fall is its start, end, rate and region. German is spoken in two regions, and plans cut across them."""
    random = np.random.default_rng(seed)
    region, rates, place = random.integers(10, size=runs), np.full(runs, rate), np.arange(runs)
    for start, end, low, part in falls:
        rates[(place >= start) & (place < end) & (region == part.code if part else True)] = low
    fields = {"language": region // 2, "plan": random.integers(3, size=runs), "region": region}
    return Stream((random.random(runs) < rates) * 1.0, bar, fields)


@pytest.mark.parametrize("seed", range(2))
def test_the_alarm_and_the_recovery_are_those_of_the_formula(seed, monkeypatch):
    monkeypatch.setattr(watch_falls, "BLOCK", 64)
    random = np.random.default_rng(seed)
    means = np.repeat([0.85, 0.6, 0.95], [300, 300, 900])
    x = (random.random(1500) < means) * 1.0 if seed % 2 else random.beta(4 * means, 4 * (1 - means))
    since, alarm = by_the_formula(x, 0.8)
    until, recovered = (alarm + 1 + place for place in by_the_formula(1 - x[alarm + 1 :], 1 - 0.8))
    fall = first_fall(x, 0.8)
    assert (fall.since, fall.detected, fall.until, fall.recovered) == (since, alarm, until, recovered)
    (watched,) = Watch().falls(Stream(x, 0.8, {}))
    assert (watched.since, watched.detected) == (since, alarm)


def test_a_segments_threshold_is_raised_by_the_number_of_segments():
    stream = traffic(0, (2000, 9000, 0.7, DE))
    places = np.flatnonzero(stream.inside(DE))
    since, alarm = by_the_formula(stream.x[places], 0.9, threshold=1e6 * (5 + 3 + 10))
    (fall,) = Watch().falls(stream)
    assert (fall.part, fall.since, fall.detected) == (DE, places[since], places[alarm])
    assert by_the_formula(stream.x[places], 0.9)[1] < alarm


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(
    ("falls", "causes"),
    [
        ([], []),
        ([(2000, 3000, 0.5, None)], [(None, True)]),
        ([(2000, 9000, 0.0, DE)], [(DE, False)]),
        ([(2000, 9000, 0.3, DE), (2000, 9000, 0.3, Part("region", 5))], [(DE, False), (Part("region", 5), False)]),
        ([(2000, 9000, 0.6, None), (2000, 9000, 0.3, DE)], [(None, False)]),
        ([(1000, 9000, 0.4, FR), (5000, 5500, 0.5, None)], [(FR, False), (None, True)]),
        ([(2000, 2300, 0.5, None), (2600, 9000, 0.0, DE)], [(None, True), (DE, False)]),
        ([(1000, 1300, 0.5, None), (6000, 6300, 0.5, None)], [(None, True), (None, True)]),
    ],
)
def test_one_cause_gives_one_fall(falls, causes, seed):
    found = [(fall.part, fall.recovered is not None) for fall in Watch().falls(traffic(seed, *falls))]
    assert sorted(found, key=str) == sorted(causes, key=str)


@pytest.mark.parametrize("seed", range(4))
def test_a_fall_of_half_the_regions_is_one_fall_at_every_look(seed):
    falls = [(600, 2000, 0.3, Part("region", code)) for code in range(1, 10, 2)]
    stream = traffic(seed, *falls, runs=2000, rate=0.93, bar=0.8)
    assert {len(Watch().falls(stream.at(np.arange(end)))) for end in range(900, 2000, 100)} == {1}


def test_the_main_model_is_not_blamed_for_a_fall_of_all_that_it_proves_first():
    random = np.random.default_rng(3)
    stream = Stream((random.random(3000) < 0.72) * 1.0, 0.8, {"model": (random.random(3000) < 0.15) * 1})
    alarm = Watch().falls(stream)[0].detected
    assert alarm < by_the_formula(stream.x, 0.8)[1]
    assert [fall.part for fall in Watch().falls(stream.at(np.arange(alarm + 1)))] == [None]


def test_a_segment_that_falls_while_the_whole_is_still_recovering_is_not_hidden():
    stream = traffic(1, (1000, 1200, 0.54, None), (1350, 2150, 0.36, DE), runs=2150, rate=0.92, bar=0.8)
    whole, segment = Watch().falls(stream)
    assert (whole.part, segment.part) == (None, DE)
    assert whole.until < 1350 <= segment.since < 1400 < whole.recovered


def test_a_bar_of_one_alarms_at_the_first_failure_and_blames_no_segment_for_it():
    stream = replace(traffic(0, rate=1.0, runs=3000), bar=1.0)
    assert Watch().falls(stream) == []
    stream.x[[500, 900]] = 0
    (fall,) = Watch().falls(stream)
    clean = math.ceil(math.log(1e6) / math.log(1 + 0.8 * 0.01 / 0.99))
    assert (fall.part, fall.since, fall.detected, fall.until, fall.recovered) == (None, 500, 500, 901, 900 + clean)


@pytest.mark.parametrize("seed", range(2))
def test_a_watch_that_is_kept_agrees_with_a_new_one_whatever_changes(seed, monkeypatch):
    monkeypatch.setattr(watch_falls, "BLOCK", 1024)
    whole = traffic(seed, (1000, 1400, 0.4, None), (4000, 5500, 0.1, DE), (8000, 9000, 0.6, None), rate=0.97)
    random, kept = np.random.default_rng(seed), Watch()
    arrival = np.arange(9000) + np.where(random.random(9000) < 0.001, 3000, random.integers(50, size=9000))
    had = np.zeros(9000, bool)
    for now in (*range(700, 12_100, 1300), 5000, 0, 13_000):
        stream, unchanged = whole.at(has := arrival < now), had[np.cumsum(has != had) == 0].sum()
        assert kept.falls(stream, unchanged) == Watch().falls(stream)
        had = has
    assert [fall.part for fall in kept.falls(whole, 9000)] == [None, DE, None]


@pytest.mark.parametrize("fall", [(1000, 1200, 0.2, None), (1000, 9000, 0.0, DE)])
def test_only_the_new_runs_are_tested_again(fall, monkeypatch):
    monkeypatch.setattr(watch_falls, "BLOCK", 500)
    stream, watch, tested, falling = traffic(0, fall), Watch(), [], watch_falls.falling
    before = watch.falls(stream.at(np.arange(8900)))
    monkeypatch.setattr(watch_falls, "falling", lambda x, bar: tested.append(len(x)) or falling(x, bar))
    assert [each.detected for each in watch.falls(stream, 8900)] == [each.detected for each in before] != []
    # The last block, and for a fall that goes on at most the block of its alarm.
    assert 0 < sum(tested) <= (500 if before[0].recovered else 1000)


def scored(*scores, ok=None):
    ones = np.ones(len(scores), np.int64)
    status = np.where(np.isnan(scores), int(Status.JUDGE_ERROR), int(Status.SCORED)).astype(np.int8)
    return Sample(ones.cumsum(), ones, ones > 0, ones > 0, status, np.array(scores, float), np.array(ok or -ones))


@pytest.mark.parametrize(
    ("bar", "range", "sample", "x", "line"),
    [
        (Bar("mean", "at least", 4), (1, 5), scored(5, 2, np.nan, 0), [1, 0.25, 0], 0.75),
        (Bar("mean", "at most", 2), (0, 10), scored(1, 10), [0.9, 0], 0.8),
        (Bar("mean", "at least", 0.7), None, scored(1, 0), [1, 0], 0.7),
        (Bar("p90", "at most", 800), (0, math.inf), scored(800, 801), [1, 0], 0.9),
        (Bar("p10", "at least", 3), None, scored(3, 2.5), [1, 0], 0.9),
        (Bar("P", "at least", 0.9, "ok"), None, scored(7, 9, ok=[1, 0]), [1, 0], 0.9),
        (Bar("P", "at most", 0.05, "toxic"), None, scored(0, 1, ok=[1, 0]), [1, 0], 0.95),
    ],
)
def test_a_bar_becomes_a_mean_from_0_to_1_of_which_more_is_better(bar, range, sample, x, line):
    values = bar_values(sample, bar, range=range, pass_rates=True)
    assert (values.x.tolist(), values.bar) == (pytest.approx(x), pytest.approx(line))


@pytest.mark.parametrize(
    ("bar", "range", "reason"),
    [
        (Bar("mean", "at most", 800), (0, math.inf), "no bounds.*p90 at most 800"),
        (Bar("mean", "at least", 0.5), None, "give the gauge a range"),
        (Bar("macro_f1", "at least", 0.5), None, "macro-F1"),
        (Bar("pass^4", "at least", 0.5, "ok"), None, "no repeats"),
        (Bar("P", "at least", 0, "ok"), None, "no score can miss"),
        (Bar("mean", "at least", 6), (1, 5), "no score can meet"),
    ],
)
def test_a_bar_that_cannot_be_watched_says_why(bar, range, reason):
    with pytest.raises(Unwatchable, match=reason):
        bar_values(scored(0.5), bar, range=range, pass_rates=True)


def test_retries_count_once_by_their_mean_and_a_scenario_that_comes_back_counts_again():
    unit, minutes = np.array([7, 7, 8, 7, 7, 7, 8]), np.array([0, 1, 2, 3, 40, 80, 900.0])
    counted = np.array([False, True, True, True, True, True, True])
    places, x = once_each(Values(counted, np.array([0, 1, 0, 1, 0, 0.5]), 0.9), bursts(unit, 60 * minutes)[0])
    assert (places.tolist(), x.tolist()) == ([1, 2, 5, 6], [pytest.approx(1 / 3), 1, 0, 0.5])
