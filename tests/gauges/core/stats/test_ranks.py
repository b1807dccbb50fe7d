import numpy as np
import pytest
from scipy import stats

from gauges.core.stats.comparison import LeastChange, compare
from gauges.core.stats.ranks import fewest_cases, holm, separate
from gauges.core.stats.signflip import sign_flip
from tests.support.samples import sample


def ranked(*tables, model=False, **terms):
    samples = [sample(table) for table in tables]
    terms |= {"baseline_uses_model": model, "candidate_uses_model": model}
    lower = terms.get("lower_is_better", False)
    return separate(samples, lambda old, new: compare(samples[old], samples[new], **terms), lower_is_better=lower)


def failing(count, of):
    return [False] * count + [True] * (of - count)


def test_holm_steps_down_and_never_reorders():
    assert holm(np.array([0.04, 0.01, 0.6, 0.012])) == pytest.approx([0.08, 0.04, 0.6, 0.04])


@pytest.mark.parametrize(("variants", "cases"), [(2, 6), (3, 7), (8, 11)])
def test_the_fewest_cases_are_those_on_which_a_clean_sweep_is_told_apart(variants, cases):
    assert fewest_cases(variants) == cases
    for count in (cases - 1, cases):
        found = ranked([True] * count, *[[False] * count] * (variants - 1))
        assert found.better_than(1) == [0] * (count == cases)


@pytest.mark.parametrize("lower_is_better", [False, True])
def test_a_gap_above_zero_is_worse_in_either_direction_and_order(lower_is_better):
    low, high = [n / 7 for n in range(20)], [n / 7 + 1 + n % 3 for n in range(20)]
    good, bad = (low, high) if lower_is_better else (high, low)
    expected = tuple(stats.ttest_rel(high, low).confidence_interval())
    for tables, best in (((good, bad), 0), ((bad, good), 1)):
        found = ranked(*tables, lower_is_better=lower_is_better)
        assert (found.better_than(best), found.better_than(1 - best)) == ([], [best])
        assert found.gap(1 - best, best) == pytest.approx(expected)


def test_the_same_answers_on_few_cases_leave_a_wide_gap():
    reach = stats.binomtest(0, 10).proportion_ci(method="wilson").high
    assert ranked(failing(3, 10), failing(3, 10)).gap(1, 0) == pytest.approx((-reach, reach))


def test_one_repeat_of_a_model_must_survive_assumed_drift_whichever_comes_first():
    better, worse = failing(0, 1000), failing(26, 1000)
    assert ranked(better, worse).better_than(1) == [0]
    for tables in ((better, worse), (worse, better)):
        (test,) = ranked(*tables, model=True).tests
        error = np.sqrt(np.var(worse, ddof=1) / 1000 + 2 * 0.02**2)
        assert test.p_value == pytest.approx(2 * stats.norm.sf(0.026 / error), abs=1e-4)
        assert (test.told_apart, test.withheld) == (False, "one_repeat")


def test_two_whose_repeats_agree_by_luck_are_held_to_the_drift_of_the_others():
    random = np.random.default_rng(0)
    steady, lucky, *drifting = (
        (np.array(shifts) + random.normal(0, 0.01, (50, 1))).tolist()
        for shifts in ([0.5, 0.5], [0.52, 0.52], [0.46, 0.54], [0.55, 0.47])
    )
    assert ranked(steady, lucky, model=True).better_than(0) == [1]
    assert ranked(steady, lucky, *drifting, model=True).better_than(0) == []


@pytest.mark.parametrize(("gap", "reason"), [("ineligible", "ineligible"), ("unscored_error", "program_errors")])
def test_a_lead_is_withheld_from_the_one_that_leaves_out_more(gap, reason):
    choosy, whole = [gap] * 10 + [True] * 20, [False] * 30
    for tables in ((choosy, whole), (whole, choosy)):
        (test,) = ranked(*tables).tests
        assert (test.told_apart, test.withheld) == (False, reason)
    assert ranked([gap] * 10 + [False] * 20, [True] * 30).better_than(0) == [1]


def test_a_difference_within_the_least_change_tells_nothing_apart():
    times = [[100 + shift + n % 3 / 10 * (shift % 2) for n in range(20)] for shift in (0, 3, 41)]
    found = ranked(*times, lower_is_better=True, least_change=LeastChange(0.1, 5, "ms"))
    assert [found.better_than(place) for place in range(3)] == [[], [], [0, 1]]


def test_one_repeat_is_blamed_only_where_it_is_the_only_obstacle():
    times = [[100 + shift + n % 3 / 10 * (shift % 2) for n in range(20)] for shift in (0, 3)]
    (within,) = ranked(*times, model=True, lower_is_better=True, least_change=LeastChange(0.1, 5, "ms")).tests
    (choosy,) = ranked(["ineligible"] + [True] * 999, failing(26, 1000), model=True).tests
    assert [(test.told_apart, test.withheld) for test in (within, choosy)] == [(False, None), (False, "ineligible")]


def test_many_differences_of_two_sizes_have_the_exact_p_value():
    differences = np.repeat([1 / 3, -1 / 3, 2 / 3, -2 / 3], [230, 170, 52, 48])
    small, large = np.arange(401)[:, None], np.arange(101)
    chances = stats.binom.pmf(small, 400, 0.5) * stats.binom.pmf(large, 100, 0.5)
    expected = chances[np.abs(2 * small - 400 + 2 * (2 * large - 100)) >= 68].sum()
    assert sign_flip(differences, steps=3, seed=0) == pytest.approx(expected, rel=1e-9)
