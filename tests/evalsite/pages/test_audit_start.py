"""The audit's page starts on a dataset that the judge is about, or asks."""

import pytest

from gauges.core.case import CaseData
from gauges.core.config import ProgramConfig
from gauges.core.gauge import GaugeSpec, ViaExec
from gauges.models import Owner
from runs.actions.evaluations import start
from runs.actions.gauges import declare_gauge
from runs.actions.plans import EvaluationRequest
from runs.actions.programs import declare_program
from runs.datasets.importing import import_cases
from runs.work.foreground import attend
from tests.support.gauge_pages import equals_gauge, words


@pytest.fixture(autouse=True)
def datasets(workspace):
    workspace.write("evalsite.toml", 'exec_allow = ["python3 *"]')
    for name, field in (("march", "answer"), ("april", "answer"), ("sums", "sum")):
        case = CaseData("1", None, {"text": name}, {field: "yes"}, {"guess": "yes"})
        import_cases([case], name=name, origin="test", owner=Owner.DASHBOARD)


def first_dataset(client, subject):
    dataset = client.get("/audit/", {"subject": subject}).context["dataset"]
    return dataset and dataset.name


def script_gauge(name, **clauses):
    declare_gauge(GaugeSpec(name, ViaExec("python3 ./j.py"), **clauses), {"j.py": b"print('{\"ok\": true}')"})


def test_it_goes_by_the_clause_then_by_evaluations_then_by_fields(client):
    equals_gauge()
    equals_gauge("limited", datasets=["march"])
    script_gauge("script")
    script_gauge("for_april", datasets=("april",))
    subjects = ("right", "limited", "limited_check@v1", "script", "for_april")
    assert [first_dataset(client, each) for each in subjects] == ["april", "march", "march", None, "april"]
    assert "Choose a dataset" in words(client.get("/audit/?subject=script"))
    declare_program("guesses", ProgramConfig(recorded="meta.guess"))
    attend(start(EvaluationRequest("guesses", "march"), attended=True))
    assert [first_dataset(client, each) for each in subjects] == ["march", "march", "march", "march", "april"]


def test_no_other_dataset_or_split_stands_in_unsaid(client):
    equals_gauge()
    assert client.get("/audit/?subject=right&dataset=june").status_code == 404
    assert "march has no split dev" in words(client.get("/audit/?subject=right&dataset=march&split=dev"))
