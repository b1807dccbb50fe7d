import tomllib
from pathlib import Path

import pytest

import evalsite
from gauges.core.case import CaseData
from gauges.core.gauge import GaugeSpec, ViaExec
from gauges.metric_versions import find_metric
from gauges.models import KnownDefect, MetricVersion, Owner
from runs.actions.gauges import declare_gauge
from runs.actions.metrics import declare_metric
from runs.datasets.importing import import_cases
from tests.support.gauge_pages import HOSTILE, words

DEMO = tomllib.loads((Path(evalsite.__file__).parent / "demo/evalsite.toml").read_text())["metrics"]["editorial_metric"]
FERRY = "The ferry leaves at noon."
FORM = {
    "name": "short",
    "version": "v1",
    "candidate": "output",
    "reference": "reference.answer",
    "pass_at": "0,8",
    "checks": ["0 gate forbidden_literals", "1 weights exact_match", "4 weights regex"],
    "check0-terms": "sorry\r\nC++",
    "check1-weight": "0,75",
    "check1-ignore_case": "on",
    "check4-weight": "0.25",
    "check4-pattern": r"\w+",
    "check4-title": "one_word",
    "save": "1",
}


@pytest.fixture
def editorial(workspace):
    for version in ("v1", "v2", "v3"):
        declare_metric(name="editorial", version=version, declaration=DEMO[version])
    reference = {"reference_rewrite": FERRY, "required_entities": [], "forbidden_terms": []}
    case = CaseData(HOSTILE, "dev", {"sentence": FERRY}, reference, {})
    import_cases([case], name="sentences", origin="test", owner=Owner.DASHBOARD)


def test_the_form_declares_gate_weights_and_options(client):
    assert "No metrics yet" in words(client.get("/metrics/"))
    page = client.post("/new/metric/", FORM, follow=True)
    assert tomllib.loads(page.context["toml"])["metrics"]["short"]["v1"] == {
        "edition": 2,
        "candidate": "output",
        "reference": "reference.answer",
        "pass_at": 0.8,
        "gate": [{"check": "forbidden_literals", "terms": ["sorry", "C++"]}],
        "weights": {
            "exact_match": {"check": "exact_match", "weight": 0.75, "ignore_case": True},
            "one_word": {"check": "regex", "weight": 0.25, "pattern": r"\w+"},
        },
    }
    assert "short@v1 1 check exact_match 0.75" in words(client.get("/metrics/"))


def test_redefining_and_bad_weights_are_refused(client):
    assert "add up to 1.25" in words(client.post("/new/metric/", FORM | {"check1-weight": "1"}))
    client.post("/new/metric/", FORM)
    assert "declare the change as a new version" in words(client.post("/new/metric/", FORM | {"pass_at": "1"}))
    assert MetricVersion.objects.get().definition["pass_at"] == 0.8


def test_adding_and_removing_a_check_keeps_the_others(client):
    typed = {key: value for key, value in FORM.items() if key != "save"}
    change = {"add": "gate", "new_gate": "json_schema", "remove": "1 weights exact_match"}
    checks = client.post("/new/metric/", typed | change).context["form"].checks
    assert [check.check for check in checks] == ["forbidden_literals", "regex", "json_schema"]
    assert checks[1]["pattern"].value() == r"\w+"


@pytest.mark.parametrize("version", ["v1", "v2", "v3"])
def test_an_extended_version_starts_as_its_base_under_the_newest_edition(client, editorial, version):
    url = f"/new/metric/?extends=editorial@{version}"
    form = client.get(url).context["form"]
    sent = {field.html_name: field.value() for part in (form, *form.checks) for field in part if field.value()}
    client.post(url, sent | {"checks": [check.key for check in form.checks], "save": "1"})
    assert find_metric("editorial@v4").definition == find_metric(f"editorial@{version}").definition | {"edition": 2}


def test_a_version_that_unwraps_says_so_and_hands_that_on(client, editorial):
    declare_metric(name="short", version="v1", declaration={"unwrap": "answer", "gate": ["not_empty"]})
    assert "or output.answer where it has that" in client.get("/metrics/short@v1/").text
    url = "/new/metric/?extends=short@v1"
    assert 'name="unwrap" value="answer"' in client.get(url).text
    client.post(url, {"version": "v2", "unwrap": "answer", "checks": ["0 gate not_empty"], "save": "1"})
    assert find_metric("short@v2").definition["unwrap"] == "answer"


def test_a_text_is_tried(client, editorial):
    form = client.get("/metrics/editorial/?version=v1").context["trial"]
    texts = {"output.rewritten_text": FERRY, "input.sentence": FERRY, "reference.reference_rewrite": FERRY}

    def tried(texts):
        return words(client.post("/metrics/editorial@v1/try/", {f.name: texts.get(f.label, "") for f in form}))

    assert "Score 0.65" in tried(texts)
    assert "Score 0 gate failed" in tried(texts | {"reference.required_entities": '["Mara", "ferry"]'})
    assert "judge error" in tried({})


def test_a_note_is_added_as_text_and_removed(client, editorial):
    page = client.post("/defects/", {"subject": "editorial@v3", "text": HOSTILE}, follow=True)
    assert HOSTILE in words(page)
    assert b"<script>alert" not in page.content
    assert HOSTILE not in words(
        client.post(f"/defects/{KnownDefect.objects.get(text=HOSTILE).pk}/remove/", follow=True)
    )


def test_the_audit_finds_the_cap_and_a_finding_is_recorded(client, editorial):
    assert client.get("/audit/?subject=editorial@v1").context["dataset"].name == "sentences"
    asked = {"subject": "editorial@v1", "dataset": "sentences", "split": "dev"}
    report = client.post("/audit/report/", asked)
    assert "The reference itself scores 0.65" in words(report)
    assert b"<script>alert" not in report.content
    client.post("/defects/", {"subject": "editorial@v1", "text": report.context["audit"].report.findings[0].text})
    assert words(client.post("/audit/report/", asked)).count("Recorded as a known defect") == 1
    assert "The reference itself scores 0.65" in words(client.get("/metrics/editorial@v1/"))


def test_an_exec_gauge_is_audited_once_its_fields_are_named(client, workspace, editorial):
    workspace.write("evalsite.toml", 'exec_allow = ["python3 *"]')
    declare_gauge(GaugeSpec("easy", ViaExec("python3 ./easy.py")), {"easy.py": b"print('{\"ok\": true}')"})
    asked = {"subject": "easy", "dataset": "sentences"}
    assert "name the path" in words(client.post("/audit/report/", asked))
    asked["reference"] = "reference.reference_rewrite"
    assert client.get("/audit/report/", asked).status_code == 405
    assert 'hx-trigger="load"' not in client.get("/audit/", asked).text
    assert "An empty output earns 1" in words(client.post("/audit/report/", asked))


def test_more_checks_than_the_form_takes_are_refused(client):
    checks = [f"{number} gate json_valid" for number in range(101)]
    assert "100 checks at most" in client.post("/new/metric/", FORM | {"checks": checks}).text
    assert not MetricVersion.objects.exists()
