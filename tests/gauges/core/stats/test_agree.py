import csv
from dataclasses import asdict

import numpy as np
from pytest import approx
from scipy import stats

from gauges.core.stats.agreement import agreement_of, confusion_of
from tests.support.needs import public_data


def agree(a, b):
    return agreement_of(confusion_of(np.array(a, bool), np.array(b, bool)))


def test_llmbar_gives_its_published_agreement():
    rows = list(csv.DictReader((public_data() / "llmbar/natural-gpt4.csv").read_text().splitlines()))
    found = agree(*([row[column] == "1" for row in rows] for column in ("gold_winner", "gpt4_winner")))
    assert (found.agreed, found.n, round(found.kappa, 4)) == (95, 100, 0.8977)
    assert asdict(found.confusion) == {"both_pass": 40, "only_a": 2, "only_b": 3, "both_fail": 55}


def test_kappa_discounts_chance():
    pairs = [(1, 1)] * 20 + [(1, 0)] * 5 + [(0, 1)] * 10 + [(0, 0)] * 15
    found = agree(*zip(*pairs, strict=True))
    assert (found.n, found.rate, found.kappa) == (50, 0.7, approx((0.7 - 0.5) / (1 - 0.5)))
    assert (found.confusion.only_a, found.confusion.only_b) == (5, 10)
    assert found.interval == approx(tuple(stats.binomtest(35, 50).proportion_ci(method="wilson")))


def test_kappa_is_undefined_when_both_always_pass_or_there_is_no_run():
    assert (agree([True] * 3, [True] * 3).rate, agree([True] * 3, [True] * 3).kappa) == (1, None)
    assert (agree([], []).rate, agree([], []).kappa) == (None, None)
