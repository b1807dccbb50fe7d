import json
import math
from dataclasses import replace

import numpy as np
import pytest
from pytest import approx
from scipy import stats

from gauges.core.gauge import Bar
from gauges.core.stats.reading import case_rates, read, read_groups, repeat_means
from gauges.core.stats.sample import Sample
from tests.support.samples import WITHOUT_A_JUDGMENT, sample

NINE_IN_TEN = Bar("P", "at least", 0.9, "ok")


def reading(rows, live=(), **options):
    return read(sample(rows, live=live), version="v", **options)


def wilson(passes, n):
    return approx(tuple(stats.binomtest(passes, n).proportion_ci(method="wilson")))


@pytest.mark.parametrize(("passes", "n"), [(0, 2), (11, 11), (3, 7), (742, 1319)])
def test_a_pass_rate_has_a_wilson_interval(passes, n):
    found = reading([True] * passes + [False] * (n - passes))
    assert (found.passes, found.mean, found.interval) == (passes, approx(passes / n), wilson(passes, n))


def test_the_mean_weighs_cases_equally_and_quantiles_are_over_runs():
    found = reading([[0.1, 0.2, 0.3], [0.9], [0.4, 0.6]])
    assert found.mean == approx((0.2 + 0.9 + 0.5) / 3)
    assert found.interval == approx(tuple(stats.ttest_1samp([0.2, 0.9, 0.5], 0).confidence_interval()))
    assert [found.p50, found.p90] == approx(np.quantile([0.1, 0.2, 0.3, 0.9, 0.4, 0.6], [0.5, 0.9]))
    assert (found.n, found.cases, found.passes) == (6, 3, None)


def test_repeats_do_not_narrow_the_interval_and_the_flaky_case_is_marked():
    runs = sample([[True] * 10] * 49 + [[False] * 10, [True, False] * 5])
    found, rates = read(runs, version="v"), case_rates(runs)
    assert (found.n, found.cases) == (510, 51)
    # Wilson's bounds are where the score test is just significant.
    for bound in found.interval:
        assert abs(49.5 / 51 - bound) / math.sqrt(bound * (1 - bound) / 51) == approx(1.959964)
    assert rates.units[rates.flaky].tolist() == [50]
    assert (rates.mean[48:].tolist(), set(rates.count)) == ([1, 0, 0.5], {10})


def test_flakiness_follows_ok_where_there_is_one_and_else_the_score():
    assert case_rates(sample([[(0.9, True), (0.8, True)], [(0.6, True), (0.4, False)]])).flaky.tolist() == [False, True]
    rates = case_rates(sample([[0.1] * 3, ["judge_error"], [0.2, 0.3]], units=[2, 5, 9]))
    assert (rates.units.tolist(), rates.flaky.tolist()) == ([2, 9], [False, True])


@pytest.mark.parametrize("rows", [[True], [[0.2, 0.9]], [0.65] * 7, [[0.1, 0.2], [0.15, 0.15]]])
def test_one_case_and_constant_scores_have_no_interval(rows):
    assert reading(rows).interval is None


def test_a_constant_keeps_its_exact_value():
    assert reading([[0.1] * 3] * 7).mean == 0.1


def test_amounts_are_not_pass_rates():
    assert reading([0.0] * 9, pass_rates=False).interval is None
    assert reading([1.0] * 9, range=(1, 5)).interval is None


def test_an_interval_stays_in_the_declared_range():
    assert reading([0.99, 0.98, 0.6]).interval[1] > 1
    assert reading([0.99, 0.98, 0.6], range=(0, 1)).interval[1] == 1


def test_outcomes_are_counted_apart():
    found = reading([True, *WITHOUT_A_JUDGMENT])
    assert (found.n, found.mean, found.passes, found.total) == (2, 0.5, 1, 7)
    assert (found.program_errors, found.judge_errors, found.skipped, found.ineligible, found.pending) == (2, 1, 1, 1, 1)


def test_a_program_error_gives_no_passes_to_a_gauge_without_booleans():
    assert reading([0.7, "program_error"]).passes is None


def test_no_data_keeps_its_keys_and_never_passes():
    found = read(Sample.empty(), version="v", bar=NINE_IN_TEN).to_json()
    assert found.keys() == reading([True]).to_json().keys()
    assert [found[key] for key in ("n", "mean", "interval", "passes", "p50", "p90")] == [0, *[None] * 5]
    assert found["bar"]["state"] == "incomplete"


def test_provenances_are_pooled_and_shown_apart_as_plain_json():
    found = reading([True, True, False, False, False], live={0, 1}, bar=NINE_IN_TEN).to_json()
    assert json.loads(json.dumps(found, allow_nan=False)) == found
    assert (found["n"], found["live"], found["regen"], found["mean"]) == (5, 2, 3, 0.4)
    sides = found["by_provenance"]
    assert (sides["live"]["mean"], sides["regen"]["mean"], sides["live"]["by_provenance"]) == (1, 0, None)


def test_eleven_of_eleven_meets_a_bar_that_thirty_five_establish():
    eleven, thirty_five = (reading([True] * n, bar=NINE_IN_TEN).bar for n in (11, 35))
    assert (eleven.state, round(eleven.interval[0], 3), eleven.more_needed) == ("met", 0.741, 24)
    assert (thirty_five.state, round(thirty_five.interval[0], 3)) == ("established", 0.901)
    assert reading([True] * 34, bar=NINE_IN_TEN).bar.explanation.count("1 more case like") == 1


def test_a_bar_met_exactly_holds_and_no_number_of_cases_establishes_it():
    bar = reading([0.1, 0.2], bar=Bar("mean", "at most", 0.15)).bar
    assert (bar.state, bar.more_needed) == ("met", None)


def test_a_chance_bar_reads_ok_and_not_the_score():
    bar = reading([(0.2, True), (0.9, False)], bar=NINE_IN_TEN).bar
    assert (bar.value, bar.state) == (0.5, "missed")


def test_one_of_four_scored_is_incomplete():
    bar = reading([True] + ["judge_error"] * 3, bar=NINE_IN_TEN).bar
    assert bar.state == "incomplete"
    assert "1 of 4 scored" in bar.explanation


@pytest.mark.parametrize("gap", ["judge_error", "unscored_error", "ineligible", "pending"])
def test_a_bar_is_incomplete_exactly_when_unscored_runs_could_change_it(gap):
    def state(passes, fails, gaps):
        return reading([True] * passes + [False] * fails + [gap] * gaps, bar=NINE_IN_TEN).bar.state

    assert [state(9, 0, 1), state(8, 0, 2)] == ["met", "incomplete"]
    assert [state(1, 1, 7), state(1, 1, 8)] == ["missed", "incomplete"]
    assert [state(35, 0, 1), state(99, 0, 1)] == ["met", "established"]


def test_skipped_runs_leave_a_bar_complete():
    assert reading([True] + ["skipped"] * 3, bar=NINE_IN_TEN).bar.state == "met"


def test_an_unscored_repeat_weighs_as_part_of_its_case():
    assert reading([[True] * 9 + ["pending"]], bar=NINE_IN_TEN).bar.state == "met"


def test_an_unbounded_score_could_move_any_mean_but_not_any_quantile():
    rows = [100.0 + n for n in range(10)] + ["pending"]
    assert reading(rows, bar=Bar("mean", "at most", 800)).bar.state == "incomplete"
    assert reading(rows, bar=Bar("mean", "at most", 800), range=(0, 1000)).bar.state == "established"
    assert reading(rows, bar=Bar("mean", "at most", 50), range=(0, math.inf)).bar.state == "missed"
    assert reading(rows, bar=Bar("p90", "at most", 800)).bar.state == "met"
    assert reading(rows, bar=Bar("p95", "at most", 800)).bar.state == "incomplete"


@pytest.mark.parametrize(("percent", "n"), [(50, 6), (50, 41), (90, 36), (90, 500), (5, 300)])
def test_a_quantile_bar_has_an_interval_of_order_statistics(percent, n):
    scores = np.random.default_rng(n).lognormal(size=n)
    bar = reading(scores.tolist(), bar=Bar(f"p{percent}", "at most", 1000)).bar
    assert bar.interval == tuple(stats.quantile_test(scores, p=percent / 100).confidence_interval())
    assert (bar.value, bar.state) == (approx(np.percentile(scores, percent)), "established")


def test_a_ninetieth_percentile_takes_thirty_six_cases_however_many_repeats():
    bar = reading([[100.0 + n] * 5 for n in range(20)], bar=Bar("p90", "at most", 800)).bar
    assert (bar.state, bar.interval, bar.more_needed) == ("met", None, 16)


def test_repeat_means_have_none_for_a_repeat_without_scores():
    assert repeat_means(sample([[1.0, "pending", 0.5, "pending"], [0.0, "pending", 0.25]])) == [0.5, None, 0.375, None]


@pytest.mark.parametrize("options", [{}, {"range": (0, 1)}, {"pass_rates": False}])
def test_each_group_equals_a_reading_of_its_runs(options):
    random = np.random.default_rng(1)
    cells = [True, False, True, False, True, 0.65, 0.3, *WITHOUT_A_JUDGMENT]
    runs = sample([[cells[n] for n in random.integers(len(cells), size=3)] for _ in range(150)])
    group = np.minimum(runs.unit // 2 + random.integers(2, size=len(runs)) * 3, 78)
    found = read_groups(runs, group, 80, **options)
    for code in range(80):
        own = runs.where(group == code)
        one, scores = read(own, version="v", **options), own.score[own.scored].tolist() or [math.nan]
        assert {name: column[code] for name, column in vars(found).items()} == approx(
            {
                **{name: getattr(one, name) for name in ("cases", "n", "program_errors", "judge_errors")},
                **dict(zip(("lo", "hi"), one.interval or (math.nan, math.nan), strict=True)),
                "mean": one.mean if one.n else math.nan,
                "passes": -1 if one.passes is None else one.passes,
                "minimum": min(scores),
                "maximum": max(scores),
            },
            nan_ok=True,
        )


def test_a_large_group_at_one_score_has_no_interval():
    runs = replace(sample([[0.15]]).at(group := np.zeros(200_000, int)), unit=np.arange(200_000))
    found = read_groups(runs, group, 1)
    assert found.mean[0] == 0.15 and math.isnan(found.lo[0])
