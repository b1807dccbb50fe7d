"""The gauge form opens on the user's goal."""

import re

import pytest

from evalsite.pages.gauges.goals import GOALS
from evalsite.pages.gauges.judge_fields import JUDGE_FIELDS
from gauges.core.case import CaseData
from gauges.core.metrics.common import COMMON_CHECKS
from gauges.models import Owner
from runs.datasets.importing import import_cases
from tests.support.gauge_pages import equals_gauge, live_runs, resend, send_form, words

pytestmark = pytest.mark.usefixtures("workspace")


def goal_on(page):
    (goal,) = re.findall(r'name="goal" [^>]*value="(\w+)"[^>]* checked', page.text)
    return goal


def dataset_of(references):
    cases = [CaseData(str(n), None, {"n": n}, reference, {}) for n, reference in enumerate(references)]
    import_cases(cases, name="cases", origin="test", owner=Owner.DASHBOARD)


def test_each_judge_and_each_common_check_has_a_goal():
    assert {goal.kind for goal in GOALS} == set(JUDGE_FIELDS)
    assert sorted(check for goal in GOALS for check in goal.checks) == sorted(COMMON_CHECKS)


@pytest.mark.parametrize(
    ("field", "values", "goal"),
    [
        ("city", ["Oslo", "Bern", "Lima", "Doha"], "match"),
        ("mood", ["glad", "sad", "glad", "sad"], "class"),
        ("sum", [3, "1,200", -0.5, "18"], "number"),
        ("day", ["2024-01-02", "2024-03-04", "2025-01-02"], "match"),
        ("agent", ["007", "008", "009"], "match"),
        ("relevant", [["a"], ["b", "c"]], "retrieval"),
        ("calls", [[{"name": "book", "arguments": {}}]], "tools"),
    ],
)
def test_the_dataset_proposes_the_goal(client, field, values, goal):
    dataset_of({field: value} for value in values)
    assert goal_on(client.get("/new/gauge/?dataset=cases")) == goal


def test_a_goal_takes_the_fields_that_suit_it(client):
    dataset_of([{"doc_ids": ["a"], "answer": "Oslo"}])
    live_runs({"retrieved": ["a"], "answer": "Oslo"})
    forms = [client.get(f"/new/gauge/?dataset=cases{goal}").context["form"] for goal in ("", "&goal=retrieval")]
    assert [[form[name].value() for name in ("check", "candidate", "reference")] for form in forms] == [
        ["equals", "output.answer", "reference.answer"],
        ["retrieval", "output.retrieved", "reference.doc_ids"],
    ]
    assert "Choose from match, class" in words(client.get("/new/gauge/?goal=fame"))


def test_a_gauge_shows_its_goal_when_it_is_edited_or_refused(client):
    equals_gauge("sums", check="number_comma")
    resend(client, client.get("/new/gauge/?goal=review"), name="mine")
    assert [goal_on(client.get(f"/gauges/{name}/edit/")) for name in ("sums", "mine")] == ["number", "review"]
    assert goal_on(send_form(client, name="", kind="exec")) == "script"
