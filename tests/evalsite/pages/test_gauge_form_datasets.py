"""The gauge form fills in the datasets that a gauge is for."""

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from gauges.core.case import CaseData
from gauges.core.config import ProgramConfig
from gauges.gauge_versions import find_gauge
from gauges.models import MetricVersion, Owner
from runs.actions.evaluations import start
from runs.actions.plans import EvaluationRequest
from runs.actions.programs import declare_program
from runs.datasets.importing import import_cases
from runs.work.foreground import attend
from tests.support.gauge_pages import equals_gauge, live_runs, resend, send_form, words
from tests.support.pages import send


def add_dataset(name, field, ids="123"):
    cases = [CaseData(id, None, {"text": name + id}, {field: "yes"}, {"guess": "yes"}) for id in ids]
    import_cases(cases, name=name, origin="test", owner=Owner.DASHBOARD)


def labels(ids):
    rows = "".join(f"{id},yes\n" for id in ids)
    return {"kind": "labels", "labels_upload": SimpleUploadedFile("labels.csv", f"id,ok\n{rows}".encode())}


@pytest.fixture(autouse=True)
def datasets(workspace):
    add_dataset("march", "answer")
    add_dataset("april", "answer")
    add_dataset("sums", "sum", ids="1ab")
    declare_program("guesses", ProgramConfig(recorded="meta.guess"))


@pytest.mark.parametrize(
    ("query", "fields", "expected"),
    [
        ("?dataset=march&program=guesses", {}, ("march",)),
        ("?dataset=march", {"kind": "review"}, ("march",)),
        ("?dataset=march", {"reference": "reference.sum"}, ("sums",)),
        ("", {"reference": "reference.answer"}, ("april", "march")),
        ("", {"check": "json"}, ()),
        ("?dataset=march", {"follows": "", "datasets": []}, ()),
        ("?dataset=march", {"follows": "", "datasets": ["april"]}, ("april",)),
    ],
)
def test_they_come_from_the_origin_or_the_fields_until_they_are_ticked(client, query, fields, expected):
    resend(client, client.get(f"/new/gauge/{query}"), name="right", **fields)
    spec = find_gauge("right").spec
    assert (spec.datasets, spec.programs) == (expected, ())


def test_a_gauge_that_is_declared_from_a_live_programs_card_is_for_that_program(client):
    send({"output": "yes"}, program="my_app")
    resend(client, client.get("/new/gauge/?program=my_app"), name="right", reference="reference.answer")
    assert (find_gauge("right").spec.datasets, find_gauge("right").spec.programs) == ((), ("my_app",))


def test_live_runs_with_the_same_field_are_not_shut_out(client):
    live_runs("yes")
    resend(client, client.get("/new/gauge/"), name="right", reference="reference.answer")
    live_runs("yes")
    assert find_gauge("right").version.observations.count() == 1


def test_labels_go_to_the_dataset_with_their_ids_and_a_tie_is_asked_about(client):
    resend(client, client.get("/new/gauge/"), name="lettered", **labels("1ab"))
    resend(client, client.get("/new/gauge/?dataset=april"), name="from_april", **labels("123"))
    tie = resend(client, client.get("/new/gauge/"), name="numbered", **labels("123"))
    assert "fit the ids of april, march alike" in words(tie)
    resend(client, tie, follows="", datasets=["march"], **labels("123"))
    found = [find_gauge(name).spec.datasets for name in ("lettered", "from_april", "numbered")]
    assert found == [("sums",), ("april",), ("march",)]


def test_edit_copy_and_text_keep_them_even_if_one_is_yet_to_be_imported(client):
    equals_gauge(datasets=["march", "may"])
    resend(client, client.get("/gauges/right/edit/"), check="contains")
    resend(client, client.get("/new/gauge/?from=right"))
    resend(client, resend(client, client.get("/new/gauge/?from=right"), name="pasted", action="text"))
    for name in ("right", "right_copy", "pasted"):
        assert (find_gauge(name).spec.datasets, find_gauge(name).version.metric.name) == (
            ("march", "may"),
            f"{name}_check",
        )


@pytest.mark.parametrize("way", ["offer", "again"])
def test_a_common_check_is_reused_on_a_second_dataset(client, way):
    resend(client, client.get("/new/gauge/?dataset=march"), name="right", statistic="P")
    assert "Use right here" not in words(client.get("/new/gauge/?dataset=sums"))
    page = client.get("/new/gauge/?dataset=april")
    if way == "offer":
        assert 'href="/gauges/right/edit/?dataset=april">Use right here' in page.text
        resend(client, client.get("/gauges/right/edit/?dataset=april"))
    else:
        assert "already" in words(resend(client, page, name="right", check="contains"))
        resend(client, page, name="right")
    gauge = find_gauge("right")
    assert (set(gauge.spec.datasets), gauge.spec.bar.threshold) == ({"march", "april"}, 0.9)
    assert (gauge.versions.count(), MetricVersion.objects.count()) == (1, 1)
    attend(start(EvaluationRequest("guesses", "april"), attended=True))
    assert list(gauge.version.observations.values_list("ok", flat=True)) == [True] * 3


def test_a_trial_starts_on_the_gauges_dataset_and_says_which_it_used(client):
    equals_gauge("limited", datasets=["march"])
    assert client.get("/gauges/limited/edit/").context["subject"]["dataset"].value() == "march"
    attend(start(EvaluationRequest("guesses", "march"), attended=True))
    assert send_form(client, action="try", **{"try-on": "run"}).context["tried_on"] == "march"
    assert send_form(client, action="try", **{"try-on": "case", "try-dataset": "april"}).context["tried_on"] == "april"


@pytest.mark.parametrize("query", ["dataset=june", "program=gone", "metric=gone@v1", "metric=gone", "from=gone"])
def test_an_unknown_origin_is_not_found(client, query):
    assert client.get(f"/new/gauge/?{query}").status_code == 404
