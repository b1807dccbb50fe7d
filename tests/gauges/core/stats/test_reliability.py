from itertools import combinations
from statistics import mean

import numpy as np
import pytest

from gauges.core.decision import Status
from gauges.core.gauge import Bar
from gauges.core.language import LanguageError, parse, render
from gauges.core.stats.reading import Reading, read
from gauges.core.stats.reliability import pass_chances
from gauges.core.stats.sample import Sample
from gauges.core.stats.settling import settle

# A pass, a fail, a program error, a judge error, a skipped run, and a mere score.
RUNS = {
    "+": (Status.SCORED, 1.0, 1),
    "-": (Status.SCORED, 0.0, 0),
    "!": (Status.PROGRAM_ERROR, 0.0, 0),
    "?": (Status.JUDGE_ERROR, np.nan, -1),
    "s": (Status.SKIPPED, np.nan, -1),
    "5": (Status.SCORED, 0.5, -1),
}


def sample(*cases):
    runs = [(unit, repeat, *RUNS[sign]) for unit, case in enumerate(cases) for repeat, sign in enumerate(case, 1)]
    unit, repeat, status, score, ok = map(np.array, zip(*runs, strict=True))
    return Sample(unit, repeat, np.zeros(len(runs), bool), np.ones(len(runs), bool), status, score, ok)


def bar(statistic, threshold):
    return Bar(statistic, "at least", threshold, "ok")


def test_the_estimates_are_the_share_of_each_cases_sets_of_k_judged_repeats():
    random = np.random.default_rng(1)
    cases = ["".join(random.choice(list("+++--!?s"), 6)) for _ in range(40)]
    reading = read(sample(*cases), version="v")
    judged = [[sign == "+" for sign in case if sign in "+-!"] for case in cases]
    for found, fold in ((reading.pass_all, all), (reading.pass_any, any)):
        assert list(found) == list("123456")
        for k, chance in found.items():
            shares = [mean(map(fold, combinations(runs, int(k)))) for runs in judged if len(runs) >= int(k)]
            assert (chance.mean, chance.cases) == (pytest.approx(mean(shares)), len(shares))
    assert reading.pass_all["1"].interval == pytest.approx(reading.interval)
    assert Reading.from_json(reading.to_json()) == reading


def test_there_are_none_without_repeats_or_passes_or_where_true_may_be_the_bad_answer():
    assert read(sample("+", "-"), version="v").pass_all is None
    assert read(sample("55", "5!"), version="v").pass_all is None
    assert read(sample("++", "+-"), version="v", lower_is_better=True).pass_all is None
    assert list(read(sample("++?", "+s-"), version="v").pass_any) == ["1", "2"]


@pytest.mark.parametrize(("a", "b", "cases"), [(1, 1, 20), (0.2, 0.3, 50), (9, 1, 50)])
def test_the_intervals_hold_the_truth(a, b, cases):
    """Each case passes with a chance from Beta(a, b), whose moments are the truth. Judges fail on 5% of the runs."""
    random, drawn = np.random.default_rng(2), np.arange(4)
    truth = [*np.cumprod((a + drawn) / (a + b + drawn)), *(1 - np.cumprod((b + drawn) / (a + b + drawn)))]
    found = []
    for _ in range(400):
        signs = np.where(random.random((cases, 4)) < random.beta(a, b, (cases, 1)), "+", "-")
        every, some = pass_chances(sample(*np.where(random.random((cases, 4)) < 0.05, "?", signs).tolist()))
        found.append([(each.mean, *each.interval) for each in (*every.values(), *some.values())])
    means, lows, highs = np.moveaxis(found, 2, 0)
    assert means.mean(axis=0) == pytest.approx(truth, abs=0.015)
    assert ((lows <= truth) & (truth <= highs)).mean(axis=0).min() >= 0.925


@pytest.mark.parametrize(
    ("cases", "statistic", "threshold", "state", "value", "says"),
    [
        (["+++"] * 40, "pass^3", 0.9, "established", 1, "whole interval clears"),
        (["+++", "++!"], "pass^3", 0.6, "missed", 0.5, "does not rule"),
        (["+++", "--+"], "pass@3", 0.9, "met", 1, "33 more cases"),
        (["+++", "++?"], "pass^3", 0.9, "incomplete", 1, "could change the answer. That is without 1 case"),
        (["+++", "---", "+-?"], "pass^3", 0.5, "incomplete", 0.5, "1 unscored run"),
        (["+++", "-+?"], "pass@3", 1, "met", 1, "without 1 case"),
        (["++?", "+?+"], "pass^3", 0.5, "incomplete", None, "no case has as many"),
        (["++", "++"], "pass^3", 0.5, "incomplete", None, "these runs have 2"),
        (["+", "+"], "pass@3", 0.5, "incomplete", None, "these runs have no repeats"),
    ],
)
def test_a_bar_counts_unjudged_repeats_against_itself(cases, statistic, threshold, state, value, says):
    found = read(sample(*cases), version="v", bar=bar(statistic, threshold)).bar
    assert (found.state, found.value) == (state, value) and says in found.explanation


def test_settling_refutes_what_the_pass_rate_would_establish():
    runs = sample(*["+++-"] * 30)
    assert [settle(runs, bar(name, 0.5)).state for name in ("P", "pass^4")] == ["established", "refuted"]


@pytest.mark.parametrize(("typed", "statistic"), [("pass^4", "pass^4"), ("pass @ 10", "pass@10")])
def test_the_language_reads_and_prints_the_bar(typed, statistic):
    (declared,) = parse(f"gauge pass {{ judge via review for pass expect {typed} at least 0.5 }}", "f")
    assert declared.spec.bar == bar(statistic, 0.5)
    assert f"expect {statistic} at least 0.5" in render(declared.spec)


@pytest.mark.parametrize(
    ("typed", "says"),
    [
        ("pass^0 at least 0.5", "from 1 to 100"),
        ("pass@2.5 at least 0.5", "whole number"),
        ("pass^k at least 0.5", "Write pass^4"),
        ("pass at least 0.5", "Write pass^4"),
        ("pass^4 at least 50", "between 0 and 1"),
        ("pass^4 at most 0.5", 'Write "at least"'),
        ("pass^4 >= 0.5", 'Write "at least"'),
    ],
)
def test_a_mistyped_bar_is_explained(typed, says):
    with pytest.raises(LanguageError) as raised:
        parse(f"gauge g {{ judge via review expect {typed} }}", "f")
    assert says in raised.value.problem
