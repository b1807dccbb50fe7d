import html
import json
import re
from datetime import UTC, datetime

import numpy as np
from django.utils import timezone

from evalsite.pages.tags.charts import category_axis, chart, chart_time
from evalsite.pages.tags.readings import money, run_cost
from evalsite.pages.tags.texts import word_diff


def test_a_chart_holds_strict_json_and_plain_labels():
    figure = {"data": [{"y": np.array([1, np.nan])}], "layout": {"xaxis": category_axis(["007", '<a href="x">'])}}
    sent = json.loads(html.unescape(re.search(r'data-chart="([^"]*)"', chart(figure, "Scores"))[1]))
    assert sent["data"] == [{"y": [1, None]}]
    assert sent["layout"]["xaxis"]["ticktext"] == ["007", '&lt;a href="x"&gt;']


def test_a_chart_is_given_the_viewers_day():
    with timezone.override("America/Los_Angeles"):
        assert chart_time(datetime(2025, 3, 2, 0, 30, tzinfo=UTC)) == "2025-03-01 16:30:00"


def test_a_word_diff_joins_neighbouring_changes_and_owns_up_to_a_cut():
    assert "<del>red fox</del><ins>blue jay</ins>" in word_diff("a red fox ran", "a blue jay ran")
    assert "<ins>" not in word_diff("a", "b", side="old")
    assert "The rest differs" in word_diff("x " * 500_000 + "a", "x " * 500_000 + "b")


def test_a_run_that_costs_under_a_cent_is_priced_by_the_thousand():
    assert [run_cost(each) for each in (None, 0.000042, 0.25)] == ["unknown", "$0.042 per 1,000 runs", "$0.25 per run"]


def test_unknown_or_tiny_spend_is_never_shown_as_zero():
    assert [money(each) for each in (None, 0, 0.000042, 1234.5)] == ["unknown", "$0.00", "$0.000042", "$1,234.50"]
