"""An evaluation under edition 1 says so where that matters, and offers a rescore."""

import pytest

from gauges.core.errors import Refused
from gauges.core.gauge import GaugeSpec, ViaMetric
from gauges.gauge_versions import find_gauge
from runs.actions.common_checks import common_check_of, declare_common_gauge
from runs.actions.editions import rescore_in_new_edition
from runs.actions.gauges import declare_gauge
from runs.actions.metrics import declare_metric
from runs.actions.sync import require_sync
from runs.models import Evaluation
from runs.results.evaluation_results import EvaluationResults
from runs.work.foreground import attend
from tests.support.commands import jsonl
from tests.support.evaluating import edit, evaluate, reading, set_up
from tests.support.evaluation_pages import fetch, words

LINES = '[metrics.exact.v2]\nextends = "v1"\nedition = 2\n'
SAID = 'Edition 2 would score 1 of 2 sampled runs differently: case "city" would go from 0 to 1.'


def with_accepted_answers(workspace, **more):
    set_up(workspace, **more)
    rows = [{"id": "city", "text": "mumbai", "answer": ["MUMBAI", "BOMBAY"]}, {"id": "x", "text": "x", "answer": "X"}]
    workspace.write("cases.jsonl", jsonl(rows))


def with_released_common_check(workspace):
    with_accepted_answers(workspace, gauges="")
    require_sync()
    weights = {"exact_match": {"weight": 1.0, "ignore_case": True}}
    declaration = {"reference": "reference.answer", "weights": weights, "pass_at": 1}
    declare_metric(name="right_check", version="v1", declaration=declaration)
    declare_gauge(GaugeSpec("right", ViaMetric("right_check", "v1")))


def test_nothing_is_said_or_offered_where_the_editions_agree(workspace):
    set_up(workspace)
    results = EvaluationResults(evaluate())
    assert (results.warnings, results.editions) == ([], [])
    with pytest.raises(Refused, match="as they are scored now"):
        rescore_in_new_edition(results.evaluation)


@pytest.mark.parametrize(("edits_gauge", "gauge"), [(True, "correct"), (False, "exact@v2")])
def test_a_metric_from_the_file_gets_lines_to_paste(client, workspace, edits_gauge, gauge):
    with_accepted_answers(workspace)
    first = evaluate()
    page = words(fetch(client, f"/evaluations/{first.pk}/"))
    assert "would score 1 of 2" in page and "[metrics.exact.v2]" in page and "exact@v2 in all.gauges" in page
    details = client.get(f"/api/v1/evaluations/{first.pk}").json()
    assert SAID in details["warnings"][-1] and details["editions"][0]["lines"] == LINES
    with pytest.raises(Refused, match=r"\[metrics.exact.v2\]"):
        rescore_in_new_edition(first)

    edit(workspace, "evalsite.toml", "[programs.upper]", LINES + "[programs.upper]")
    if edits_gauge:
        edit(workspace, "all.gauges", "exact@v1", "exact@v2")
    answer = client.post(f"/api/v1/evaluations/{first.pk}/rescore/edition", {}, content_type="application/json")
    second = attend(Evaluation.objects.get(pk=answer.json()["id"]))
    assert (reading(first).mean, reading(second, gauge).mean) == (0.5, 1)
    assert EvaluationResults(second).warnings == []


def test_one_click_moves_a_dashboard_gauge_and_rescores_once(client, workspace):
    with_released_common_check(workspace)
    first = evaluate()
    assert "Rescore with right_check@v2" in words(fetch(client, f"/evaluations/{first.pk}/"))
    for _ in range(2):
        client.post(f"/evaluations/{first.pk}/rescore/edition/", {"csrfmiddlewaretoken": "one page"})
    second = attend(Evaluation.objects.get(rescore_of=first))
    assert (reading(first, "right").mean, reading(second, "right").mean) == (0.5, 1)
    assert common_check_of(find_gauge("right")) == "equals"


def test_a_common_check_of_edition_1_keeps_its_version_when_it_is_declared_again(workspace):
    with_released_common_check(workspace)
    assert common_check_of(find_gauge("right")) == "equals"

    def declared(name, check):
        metric = declare_common_gauge(
            name=name, check=check, candidate="output", reference="reference.answer"
        ).version.metric
        return metric.key, metric.definition.get("edition")

    assert declared("right", "equals") == ("right_check@v1", None)
    assert declared("other", "equals") == ("other_check@v1", 2)
    assert declared("right", "contains") == ("right_check@v2", 2)


def test_the_command_shows_the_offer_and_takes_it(command, workspace):
    with_accepted_answers(workspace)
    first = evaluate()
    assert LINES in command("show", str(first.pk)).output
    edit(workspace, "evalsite.toml", "[programs.upper]", LINES + "[programs.upper]")
    command("rescore", str(first.pk), "--new-edition")
    assert reading(Evaluation.objects.get(rescore_of=first), "exact@v2").mean == 1
