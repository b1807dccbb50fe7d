import json
from dataclasses import asdict

import numpy as np
import pytest
from pytest import approx
from scipy import stats

from gauges.core.gauge import GaugeSpec
from gauges.core.jsontext import dumps_typed
from gauges.core.stats.comparison import compare
from gauges.core.stats.drift import measure_drift
from gauges.core.stats.reading import read
from gauges.core.stats.sample import Sample
from runs.results.pairs import compare_on
from tests.support.needs import public_data
from tests.support.samples import sample


def difference(baseline, candidate, **options):
    return compare(sample(baseline), sample(candidate), **options)


def drifting(seed, cases, repeats):
    random = np.random.default_rng(seed)
    return random.random((cases, 1)) + random.normal(0, 0.2, repeats) + random.normal(0, 0.03, (cases, repeats))


def test_gsm8k_gives_its_known_figures():
    lines = (public_data() / "gsm8k/example_model_solutions.jsonl").read_text(encoding="utf-8").splitlines()
    old, new, best = (
        sample([json.loads(line)[model]["is_correct"] for line in lines])
        for model in ("175b_finetuning", "6b_verification", "175b_verification")
    )
    found = compare(old, new)
    assert (found.verdict, found.wins, found.losses, len(found.broke)) == ("improvement", 209, 152, 152)
    assert [found.delta, *found.interval, found.p_better] == approx([0.04321, 0.01504, 0.07139, 0.99867], abs=5e-6)
    assert found.p_value == approx(0.003151, abs=5e-7)
    assert compare(new, old).verdict == "regression"
    assert read(best, version="v").interval == approx((0.5356, 0.5891), abs=5e-5)


def test_breaking_five_of_eleven_is_undecided_and_lists_the_five():
    found = difference([True] * 11, [False] * 5 + [True] * 6)
    assert (found.verdict, found.p_value, found.broke.tolist()) == ("undecided", approx(0.0625), [0, 1, 2, 3, 4])
    assert found.detectable == approx(6 / 11)
    assert json.loads(dumps_typed(found.figures())) == asdict(found.figures()) | {"interval": list(found.interval)}


@pytest.mark.parametrize("cell", [True, 0.65])
def test_one_tied_pair_is_an_even_chance(cell):
    found = difference([cell], [cell])
    assert (found.verdict, found.p_better, found.p_value, found.interval, found.ties) == ("undecided", 0.5, 1, None, 1)


def test_an_evaluation_against_itself_is_undecided():
    table = drifting(0, 30, 3).tolist()
    found = difference(table, table)
    assert (found.verdict, found.delta, found.p_value, found.p_better) == ("undecided", 0, 1, 0.5)


def test_cases_that_one_side_scored_are_counted():
    found = compare(sample([1.0, 0.5, 0.2], units=[1, 4, 9]), sample([0.75, "judge_error", 0.1], units=[4, 9, 12]))
    assert (found.pairs, found.only_baseline, found.only_candidate) == (1, 2, 1)
    assert (found.units.tolist(), found.deltas.tolist()) == ([4], [0.25])
    assert (found.baseline_mean, found.candidate_mean) == (0.5, 0.75)
    assert "Left out: 2 cases that only the baseline scored." in found.notes


def test_no_pairs_give_no_figures():
    found = compare(sample([True]), Sample.empty())
    assert (found.verdict, found.delta, found.p_value, found.only_baseline) == ("undecided", None, None, 1)


def test_lower_is_better_turns_all_but_the_delta():
    old, new = [100.0 + n for n in range(8)], [90.0 + n / 2 for n in range(8)]
    found = difference(old, new, lower_is_better=True)
    assert (found.verdict, found.wins, found.losses, found.delta) == ("improvement", 8, 0, -11.75)
    assert found.interval == approx(tuple(stats.ttest_rel(new, old).confidence_interval()))
    assert 1 - found.p_better == approx(stats.ttest_rel(new, old, alternative="less").pvalue)
    assert difference(old, new).verdict == "regression"


def test_what_broke_follows_the_meaning_of_ok():
    # A sample's `ok` is a pass already. The direction decides only where there is none.
    assert difference([True, False], [False, True], lower_is_better=True).broke.tolist() == [0]
    assert difference([1.0, 0.0], [0.0, 1.0], lower_is_better=True).broke.tolist() == [1]
    assert difference([(3, True), (9, False)], [(9, False), (3, True)], lower_is_better=True).broke.tolist() == [0]
    assert difference([[True] * 3] * 2, [[True, True, False], [True, False, "program_error"]]).broke.tolist() == [1]
    assert difference([0.9, 0.8], [0.1, "program_error"]).broke.tolist() == []
    toxic, clean = (0.9, False), (0.1, True)
    assert difference([toxic, clean], [clean, toxic], lower_is_better=True).broke.tolist() == [1]


def test_without_variance_the_test_alone_decides():
    six, five = (difference([[0.1] * 3] * n, [[0.3] * 3] * n) for n in (6, 5))
    assert (six.verdict, six.interval, six.p_value, five.verdict) == ("improvement", None, approx(1 / 32), "undecided")


@pytest.mark.parametrize("side", ["baseline_uses_model", "candidate_uses_model"])
def test_with_one_repeat_of_a_model_only_a_gain_that_drift_could_explain_is_withheld(side):
    old, new = [False] * 26 + [True] * 974, [True] * 1000
    found = difference(old, new, **{side: True})
    assert (found.verdict, found.withheld, found.drift_measured) == ("undecided", "one_repeat", False)
    assert found.interval == difference(old, new).interval
    assert difference(old[:80], new[:80], **{side: True}).verdict == "improvement"
    backwards = difference(new, old, **{side: True})
    assert backwards.verdict == "regression" and "drift" in backwards.notes[0]
    assert difference([[cell] * 2 for cell in old], [[True] * 2] * 1000, **{side: True}).verdict == "improvement"


@pytest.mark.parametrize(
    ("start", "scale", "width"), [(0.5, None, 1), (2, (1, 5), 4), (3, (0, 100), 100), (-50, (-np.inf, 0), 51)]
)
@pytest.mark.parametrize("sides", [1, 2])
def test_the_assumed_drift_is_a_fiftieth_of_the_range_on_each_side(start, scale, width, sides):
    limit = stats.norm.ppf(0.975) * 0.02 * width * np.sqrt(sides)
    options = {"range": scale, "baseline_uses_model": True, "candidate_uses_model": sides == 2}
    found = [difference([float(start)] * 30, [start + limit * share] * 30, **options) for share in (0.99, 1.01)]
    assert [each.withheld for each in found] == ["one_repeat", None]


@pytest.mark.parametrize(("cases", "slow", "withheld"), [(200, 3, None), (11, 1, None), (200, 40, "one_repeat")])
def test_a_few_outliers_do_not_set_the_assumed_drift_of_an_unbounded_gauge(cases, slow, withheld):
    # The same cases are slow on both sides. A gain of 40 survives a drift of 2% of 100, and not of 1,100.
    old = [1100.0] * slow + [100.0] * (cases - slow)
    options = {"range": (0, np.inf), "pass_rates": False, "baseline_uses_model": True, "candidate_uses_model": True}
    found = difference(old, [each - 40 for each in old], lower_is_better=True, **options)
    assert (found.withheld, found.verdict) == (withheld, "undecided" if withheld else "improvement")


def test_only_the_side_that_calls_a_model_needs_repeats():
    found = difference([0.5] * 20, [[0.51] * 2] * 20, candidate_uses_model=True)
    assert (found.verdict, found.drift_measured) == ("improvement", False)


@pytest.mark.parametrize(
    ("old", "change", "spread", "verdict"),
    [
        (1.0, 4.0, 0.1, "undecided"),
        (1.0, 6.0, 0.1, "regression"),
        (1000.0, 90.0, 1.0, "undecided"),
        (1000.0, -90.0, 0.0, "undecided"),
        (1000.0, 110.0, 50.0, "undecided"),
        (1000.0, 110.0, 1.0, "regression"),
        (1000.0, -110.0, 0.0, "improvement"),
    ],
)
def test_latency_gets_a_verdict_only_beyond_a_tenth_and_five_milliseconds(old, change, spread, verdict):
    before, after = sample([old] * 20), sample([old + change + spread * (-1) ** n for n in range(20)])
    assert compare_on(GaugeSpec("std.latency", None), before, after).verdict == verdict
    assert compare_on(GaugeSpec("std.tokens", None), before, after).verdict != "undecided"


def test_a_verdict_without_errors_keeps_the_other_repeats_of_a_case():
    found = difference([[True, "program_error"], ["program_error", True]] * 5, [[True, True]] * 10)
    assert (found.verdict, found.verdict_without_errors) == ("improvement", "undecided")
    assert (found.program_errors.baseline, found.without_errors.ties) == (10, 10)
    assert difference([False] * 10, [True] * 10).verdict_without_errors == "improvement"


@pytest.mark.parametrize(("gap", "reason"), [("ineligible", "ineligible"), ("unscored_error", "program_errors")])
def test_leaving_more_runs_out_forbids_an_improvement(gap, reason):
    found = difference([False] * 21, [True] * 20 + [gap])
    assert (found.verdict, found.withheld) == ("undecided", reason)
    assert difference([False] * 20 + [gap], [[True] * 3] * 20 + [[gap] * 3]).verdict == "improvement"


def test_scores_get_the_exact_test_when_pairs_are_few():
    deltas = np.random.default_rng(2).normal(0.3, 1, 11).round(1)
    exact = stats.permutation_test([deltas], np.sum, permutation_type="samples", n_resamples=np.inf).pvalue
    assert difference([0.0] * 11, deltas.tolist()).p_value == approx(exact)


@pytest.mark.parametrize(("rates", "tolerance"), [(True, 1e-12), (False, 0.015)])
def test_many_pairs_agree_with_the_exact_distribution(rates, tolerance):
    """Ten whole cases and forty half cases move, so the flipped sum is made of two binomials."""
    old = [[False, False]] * 7 + [[True, True]] * 3 + [[False, True]] * 40
    new = [[True, True]] * 7 + [[False, False]] * 3 + [[True, True]] * 24 + [[False, False]] * 16
    whole, half = np.ogrid[:11, :41]
    chance = stats.binom.pmf(whole, 10, 0.5) * stats.binom.pmf(half, 40, 0.5)
    exact = chance[np.abs(2 * whole - 10 + half - 20) >= 8].sum()
    found = difference(old, new, pass_rates=rates)
    assert found.p_value == approx(exact, abs=tolerance)
    assert difference(new[::-1], old[::-1], pass_rates=rates).p_value == found.p_value


def test_thousands_of_pairs_agree_with_the_t_test():
    deltas = np.random.default_rng(3).normal(0.02, 1, 3000)
    assert difference([0.0] * 3000, deltas.tolist()).p_value == approx(stats.ttest_1samp(deltas, 0).pvalue, abs=1e-3)


def test_each_sides_drift_widens_the_interval():
    old, new = drifting(4, 12, 3), drifting(5, 12, 4)

    def drift(table):
        n, repeats = table.shape
        residual = table - table.mean(0) - table.mean(1, keepdims=True) + table.mean()
        return (n * table.mean(0).var(ddof=1) - (residual**2).sum() / (n - 1) / (repeats - 1)) / table.size

    d = new.mean(1) - old.mean(1)
    v, a, b = d.var(ddof=1) / 12, drift(old), drift(new)
    expected = stats.t((v + a + b) ** 2 / (v**2 / 11 + a**2 / 2 + b**2 / 3), d.mean(), np.sqrt(v + a + b))
    found = difference(old.tolist(), new.tolist())
    assert (found.interval, found.p_better) == (approx(expected.interval(0.95)), approx(expected.sf(0)))
    assert found.drift_measured


def test_one_lucky_repeat_is_no_improvement():
    found = difference([[0.5, 0.5, 0.5]] * 50, [[0.5, 0.5, 0.8]] * 50)
    assert found.p_value < 1e-9
    assert found.verdict == "undecided"


def test_drift_is_measured_in_a_table_where_no_case_has_every_repeat():
    table = drifting(6, 600, 3)
    case, column = np.indices(table.shape).reshape(2, -1)
    kept = case % 3 != column
    found = measure_drift(case[kept], column[kept] + 1, table.ravel()[kept])
    assert (found.variance, found.freedom) == (approx(table.mean(0).var(ddof=1) / 3, rel=0.05), 2)


def test_a_second_repeat_that_never_ran_measures_no_drift():
    found = difference([[0.5, 0.5]] * 20, [[0.51, "pending"]] * 20, candidate_uses_model=True)
    assert found.withheld == "one_repeat"
