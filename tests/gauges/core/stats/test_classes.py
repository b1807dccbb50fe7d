"""Macro-F1, its interval and its bar, against scikit-learn and against resampling one case at a time."""

from itertools import product

import numpy as np
import pytest
from sklearn.metrics import confusion_matrix, f1_score, precision_recall_fscore_support

from gauges.core.decision import Status
from gauges.core.gauge import Bar
from gauges.core.stats.class_changes import compare_classes
from gauges.core.stats.classes import ClassEvidence
from gauges.core.stats.reading import Reading, read
from gauges.core.stats.sample import Labels, Sample


def classified(expected, given, units=None, unjudged=0):
    """Classes are numbers, and `unjudged` judge errors follow the runs."""
    size, gaps = len(expected) + unjudged, [np.nan] * unjudged
    right = np.equal(expected, given)
    return Sample(
        unit=np.arange(size) if units is None else np.array(units),
        repeat=np.ones(size, np.int64),
        live=np.zeros(size, bool),
        eligible=np.ones(size, bool),
        status=np.array([Status.SCORED] * len(expected) + [Status.JUDGE_ERROR] * unjudged, np.int8),
        score=np.array([*right, *gaps], float),
        ok=np.array([*right, *[-1] * unjudged], np.int8),
        labels=Labels(
            np.array([*expected, *gaps], float),
            np.array([*given, *gaps], float),
            lambda codes: [f"{code:.0f}" for code in codes],
        ),
    )


def guesses(random, expected, accuracy, classes):
    """One more than the classes, which is no class."""
    return np.where(random.random(len(expected)) < accuracy, expected, random.integers(classes + 1, size=len(expected)))


def macro_f1(expected, given, **options):
    return f1_score(expected, given, labels=np.unique(expected), average="macro", zero_division=0, **options)


def test_the_figures_are_those_of_scikit_learn():
    random = np.random.default_rng(1)
    expected = random.choice(12, 500, p=np.arange(1, 13) / 78)
    given = guesses(random, expected, 0.6, 12)
    given[given == 3] = 4
    found = read(classified(expected, given), version="v").classes
    assert found.macro_f1 == pytest.approx(macro_f1(expected, given))
    figures = precision_recall_fscore_support(expected, given, labels=range(12), zero_division=0)
    names = [*map(str, range(12)), "other"]
    for name, *row, counts in zip(names[:12], *figures, confusion_matrix(expected, given)[:12], strict=True):
        assert list(vars(found.per_class[name]).values()) == pytest.approx(row)
        assert found.confusion[name] == {answer: count for answer, count in zip(names, counts, strict=True) if count}


def test_a_case_counts_once_however_many_runs_it_has():
    expected, given, units = [0, 0, 0, 1, 1], [0, 1, 1, 1, 0], [0, 0, 0, 1, 2]
    found = read(classified(expected, given, units), version="v").classes
    assert found.macro_f1 == pytest.approx(macro_f1(expected, given, sample_weight=[1 / 3] * 3 + [1, 1]))
    assert (found.per_class["0"].support, found.confusion["0"]) == (1, {"0": 1, "1": 2})


def test_intervals_are_those_of_resampling_cases_and_neither_repeats_nor_order_move_them():
    random = np.random.default_rng(2)
    expected = random.integers(4, size=400)
    old = guesses(random, expected, 0.6, 4)
    new = np.where(random.random(400) < 0.2, expected, old)
    draws = random.integers(400, size=(300, 400))
    before, after = (np.array([macro_f1(expected[at], side[at]) for at in draws]) for side in (old, new))
    interval = read(classified(expected, old), version="v").classes.interval
    assert interval == pytest.approx(np.quantile(before, [0.025, 0.975]), abs=0.012)
    assert read(classified(expected[::-1], old[::-1]), version="v").classes.interval == interval
    thrice = classified(*(np.tile(column, 3) for column in (expected, old, np.arange(400))))
    assert read(thrice, version="v").classes.interval == pytest.approx(interval, abs=0.004)

    change = compare_classes(classified(expected, old), classified(expected, new))
    assert change.delta == pytest.approx(macro_f1(expected, new) - macro_f1(expected, old))
    assert change.interval == pytest.approx(np.quantile(after - before, [0.025, 0.975]), abs=0.007)
    gains = np.subtract(*(f1_score(expected, side, labels=range(4), average=None) for side in (new, old)))
    assert [(each.label, each.delta) for each in change.moved] == [
        (str(at), pytest.approx(gains[at])) for at in np.argsort(-abs(gains))
    ]


def test_the_interval_covers_the_truth_with_a_rare_class():
    random, shares = np.random.default_rng(3), [0.6, 0.35, 0.05]
    everyone = random.choice(3, 200_000, p=shares)
    truth, covered = macro_f1(everyone, guesses(random, everyone, 0.85, 3)), 0
    for _ in range(200):
        expected = random.choice(3, 120, p=shares)
        lo, hi = read(classified(expected, guesses(random, expected, 0.85, 3)), version="v").classes.interval
        covered += lo <= truth <= hi
    assert covered >= 184


@pytest.mark.parametrize(
    ("expected", "given", "unjudged", "state"),
    [
        ([0, 1] * 100, [0, 1] * 100, 0, "established"),
        ([0, 1] * 3, [0, 1] * 3, 0, "met"),
        ([0] * 198 + [1] * 2, [0] * 198 + [1] * 2, 0, "met"),
        ([0] * 198 + [1] * 2, [0] * 200, 0, "missed"),
        ([0, 1] * 10, [0, 1] * 10, 5, "incomplete"),
    ],
)
def test_the_bar_judges_macro_f1(expected, given, unjudged, state):
    reading = read(classified(expected, given, unjudged=unjudged), version="v", bar=Bar("macro_f1", "at least", 0.9))
    assert (reading.bar.state, reading.bar.value) == (state, pytest.approx(macro_f1(expected, given)))
    assert reading.bar.interval == reading.classes.interval
    assert Reading.from_json(reading.to_json()) == reading


def test_unscored_runs_cannot_take_macro_f1_beyond_its_bounds():
    expected, given = [0] * 8 + [1] * 4 + [2] * 2, [0] * 7 + [1] * 4 + [0, 2, 3]
    evidence = ClassEvidence(classified(expected, given, unjudged=2))
    outcomes = [macro_f1([*expected, a, b], [*given, c, d]) for a, b, c, d in product(range(3), repeat=4)]
    assert 0 <= min(outcomes) - evidence.supposing(right=False).value + 1e-9 < 0.02
    assert 0 <= evidence.supposing(right=True).value - max(outcomes) + 1e-9 < 0.02
