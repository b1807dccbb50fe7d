import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from evalsite.pages.gauges.judge_fields import SCRIPT_TEMPLATE
from gauges.core.case import CaseData
from gauges.core.config import ProgramConfig
from gauges.core.gauge import Bar
from gauges.core.language import render
from gauges.gauge_versions import find_gauge
from gauges.models import Blob, Gauge, MetricVersion, Owner
from runs.actions.programs import declare_program
from runs.actions.sync import require_sync
from runs.datasets.importing import import_cases
from runs.models import Observation
from tests.support.gauge_pages import HOSTILE, equals_gauge, live_runs, model_config, resend, send_form, words
from tests.support.model_server import ModelServer

ALLOW = 'exec_allow = ["python3 *"]\n'


def errors(response):
    return {field: " ".join(messages) for field, messages in response.context["form"].errors.items()}


def import_tickets():
    case = CaseData("007", None, {"title": "Fire"}, {"priority": "high"}, {"guess": "High "})
    import_cases([case], name="tickets", origin="test", owner=Owner.DASHBOARD)


def test_a_common_check_comes_first_with_the_datasets_reference(client):
    import_tickets()
    page = client.get("/new/gauge/?dataset=tickets")
    assert page.context["form"]["kind"].value() == "common"
    assert page.context["form"]["reference"].value() == "reference.priority"
    assert "judge via metric my_gauge_check@v1" in words(page)


def test_the_preview_names_the_datasets_that_lack_a_field(client):
    import_cases([CaseData("1", None, {"n": 1}, {"sum": 2}, {})], name="sums", origin="test", owner=Owner.DASHBOARD)
    import_tickets()
    asked = {"reference": "reference.priority", "action": "preview"}
    assert "missing from sums" in words(send_form(client, **asked))
    assert "missing from" not in words(send_form(client, **asked, datasets="tickets"))
    assert "No dataset has reference.answer" in words(send_form(client, action="preview"))


def test_a_common_check_scores_runs_without_any_file(client):
    assert send_form(client, statistic="P", threshold="0,9").url == "/gauges/right/"
    assert find_gauge("right").spec.bar == Bar("P", "at least", 0.9, "ok")
    live_runs(" YES", "no")
    assert list(Observation.objects.order_by("run").values_list("ok", flat=True)) == [True, False]


def test_a_refused_common_check_leaves_no_metric_version(client):
    assert "gives no" in "".join(errors(send_form(client, statistic="P", chance_field="polite")).values())
    assert not MetricVersion.objects.exists()


@pytest.mark.parametrize(
    ("fields", "field", "message"),
    [
        ({"name": ""}, "name", "Give the gauge a name"),
        ({"name": "my gauge"}, "name", "Try my_gauge"),
        ({"name": "a.b"}, "name", "a_b"),
        ({"name": "std.latency"}, "name", "built in"),
        ({"reference": "answer"}, "reference", "not a path"),
        ({"statistic": "P", "threshold": "90"}, "threshold", "between 0 and 1"),
        ({"statistic": "mean", "threshold": "90%"}, "threshold", "percentage"),
        ({"kind": "exec", "script": "print(“hi”)"}, "script", "line 1"),
        ({"kind": "exec", "script": "pass", "lowest": "0"}, "highest", "both"),
        ({"kind": "exec", "script": "pass", "timeout": "0"}, "timeout", "more than 0"),
        ({"kind": "prompt", "template": "Good?"}, "model", "needs a model"),
        ({"kind": "labels", "labels_file": "gone.csv"}, "labels_file", "no file gone.csv"),
        ({"kind": "oracle"}, "kind", "valid choice"),
    ],
)
def test_an_error_stands_at_its_field(client, fields, field, message):
    assert message in errors(send_form(client, **fields))[field]
    assert not Gauge.objects.filter(owner=Owner.DASHBOARD).exists()


def test_a_hidden_field_blocks_nothing(client):
    assert send_form(client, threshold="lots", timeout="soon").status_code == 302


def test_a_taken_name_is_not_overwritten(client):
    first = equals_gauge().version
    assert "already" in errors(send_form(client, check="contains"))["name"]
    assert "already" in errors(client.post("/new/gauge/?as=text", {"text": "gauge right { judge via review }"}))["text"]
    assert find_gauge("right").version == first


def test_a_typed_script_needs_the_allow_list_and_stays_out_of_the_workspace(client, workspace):
    line = 'exec_allow = ["python3 ./judge_right.py"]'
    assert line in errors(send_form(client, kind="exec", script="print(1)\r\n"))["script"]
    workspace.write("evalsite.toml", line)
    send_form(client, kind="exec", script="print(1)\r\n")
    assert Blob.fetch(find_gauge("right").version.files) == {"judge_right.py": b"print(1)\n"}
    assert not list(workspace.path.glob("*.py"))


def test_every_clause_survives_saving_and_editing(client, workspace):
    workspace.write("evalsite.toml", ALLOW)
    workspace.write("my judge.py", "pass")
    workspace.write("rules.json", "{}")
    live_runs("yes")
    fields = {"kind": "exec", "origin": "command", "command": "python3 “my judge.py”", "streaming": "on"}
    fields |= {"statistic": "p", "percentile": "95", "side": "at most", "threshold": "2,5", "lower": "on"}
    fields |= {"inputs": "std.latency", "programs": "bot", "reads": "“rules.json”", "timeout": "5"}
    send_form(client, **fields, lowest="0", highest="10")
    text = (
        'gauge right {\n  judge via exec "python3 \\"my judge.py\\"" streaming\n  expect p95 at most 2.5\n'
        '  inputs std.latency\n  for bot\n  files "rules.json"\n  timeout 5\n  range 0 to 10\n  lower is better\n}\n'
    )
    assert render(find_gauge("right").spec) == text
    editing = client.get("/gauges/right/edit/").context
    assert editing["proposal"].text == text
    assert editing["outcome"].startswith("Saving keeps version 1")


def test_saving_an_untouched_form_keeps_the_version_of_every_kind(client, workspace):
    judges = [
        'exec "python3 judge.py"\n inputs std.tokens, std.latency\n range 0 to 5\n expect p90 at most 3',
        'labels "labels.csv"',
        "coerce Tone(input.question, output)",
        "coerce Tone(reply = output, question = input.question)",
        'prompt "\\n Ça va? {{ output }} "\n model "mock/judge"',
        'claims "{{ output }}"\n model "mock/judge"',
        'rubric "{{ output }}"\n criterion a "x: y"\n model "mock/judge"',
    ]
    workspace.write("judge.py", "pass")
    workspace.write("labels.csv", "scenario,ok\n007,true\n")
    with ModelServer() as server:
        workspace.write("evalsite.toml", ALLOW + model_config(server))
    for at, judge in enumerate(judges):
        client.post("/api/v1/gauges", {"text": f"gauge g{at} {{\n judge via {judge}\n}}"}, "application/json")
        assert resend(client, client.get(f"/gauges/g{at}/edit/")).status_code == 302
        assert find_gauge(f"g{at}").version.number == 1, judge


def test_editing_says_whether_it_makes_a_version(client):
    send_form(client, statistic="mean")
    edit = "/gauges/right/edit/"
    assert "keeps version 1" in words(send_form(client, edit, statistic="mean", threshold="0.5", action="preview"))
    assert "makes version 2" in words(send_form(client, edit, check="contains", action="preview"))
    assert MetricVersion.objects.count() == 1
    assert "now at version 2" in words(client.get(send_form(client, edit, check="contains").url))
    assert client.get(edit).context["form"]["check"].value() == "contains"


def test_uploaded_labels_are_kept_through_an_edit(client):
    send_form(client, kind="labels", labels_upload=SimpleUploadedFile("labels.csv", b"scenario;ok\r\nT-1;no\r\n"))
    send_form(client, "/gauges/right/edit/", kind="labels", labels_file="labels.csv", statistic="mean")
    live_runs("yes", scenario="T-1")
    assert (find_gauge("right").spec.bar.statistic, Observation.objects.get().ok) == ("mean", False)


def test_a_built_in_gauge_takes_a_bar(client):
    send_form(client, "/gauges/std.latency/edit/", statistic="p", side="at most", threshold="800")
    assert render(find_gauge("std.latency").spec) == "gauge std.latency {\n  expect p90 at most 800\n}\n"


def test_a_files_gauge_is_not_edited_here(client, workspace):
    workspace.write("mine.gauges", "gauge right { judge via review }")
    require_sync()
    assert "mine.gauges" in words(send_form(client, "/gauges/right/edit/"))
    assert "mine.gauges" in errors(send_form(client))["name"]


def test_pasted_text_is_declared_or_its_fault_located(client):
    broken = client.post("/new/gauge/?as=text", {"text": "gauge kind {\r\n judge via review\r\n expect mean >= 1\r\n}"})
    assert errors(broken)["text"].startswith("Line 3, column 14")
    client.post("/new/gauge/?as=text", {"text": "gauge kind { judge via review expect mean at least 0,5 }"})
    assert find_gauge("kind").spec.bar.threshold == 0.5


def test_try_it_runs_the_starting_script_on_the_latest_run_and_stores_nothing(client, workspace):
    workspace.write("evalsite.toml", ALLOW)
    live_runs("yes", HOSTILE)
    tried = send_form(client, name="", kind="exec", script=SCRIPT_TEMPLATE, action="try", **{"try-on": "run"})
    assert tried.context["judgment"].ok is False
    assert "expected 'yes', got" in words(tried)
    assert b"<script>" not in tried.content
    assert not Observation.objects.exists()
    assert not Gauge.objects.filter(owner=Owner.DASHBOARD).exists()


@pytest.mark.parametrize(
    ("subject", "ok"),
    [
        ({"try-on": "case", "try-dataset": "tickets", "try-program": "guesses"}, True),
        ({"try-on": "case", "try-dataset": "tickets", "try-case": "007", "try-output": "low"}, False),
        ({"try-on": "record", "try-record": "{“output”: “low”, “reference”: {“priority”: “low”}}"}, True),
    ],
)
def test_try_it_works_before_any_run(client, subject, ok):
    import_tickets()
    declare_program("guesses", ProgramConfig(recorded="meta.guess"))
    assert send_form(client, reference="reference.priority", action="try", **subject).context["judgment"].ok is ok
    assert not MetricVersion.objects.exists()


def test_a_model_judge_is_called_once_and_only_by_try_it(client, workspace):
    with ModelServer({"ok": True}) as server:
        workspace.write("evalsite.toml", model_config(server))
        live_runs("Gladly.")
        fields = {"kind": "coerce", "judge": "Tone", "bind-Tone-question": "input.question"}
        assert "Tone(question: string, reply: string)" in words(client.get("/new/gauge/"))
        assert "Bind reply" in errors(send_form(client, **fields))["bind-Tone-reply"]
        fields["bind-Tone-reply"] = "output"
        assert send_form(client, **fields, action="preview").context["model"] == "mock/judge"
        assert send_form(client, **fields, name="", action="preview").context["model"] == "mock/judge"
        assert not server.requests
        assert "this call cost $0.020" in words(send_form(client, **fields, action="try", **{"try-on": "run"}))
        send_form(client, **fields)
        assert len(server.requests) == 1
    assert find_gauge("right").version.paid


def test_saving_a_review_gauge_keeps_its_range_and_direction(client):
    client.post("/new/gauge/?as=text", {"text": "gauge harm { judge via review range 1 to 5 lower is better }"})
    resend(client, client.get("/gauges/harm/edit/"), highest="7")
    spec = find_gauge("harm").spec
    assert (spec.range, spec.lower_is_better) == ((1, 7), True)


@pytest.mark.parametrize("kind", ["common", "exec", "labels", "metric", "coerce", "prompt", "review"])
@pytest.mark.parametrize("text", [HOSTILE + "\n} gauge x {", "a\0b"], ids=["markup", "nul"])
def test_hostile_fields_are_refused_as_text(client, kind, text):
    names = ("name", "candidate", "reference", "script", "labels_file", "template", "model", "chance_field", "reads")
    for action in ("preview", "try", "save"):
        answer = send_form(client, **dict.fromkeys(names, text), kind=kind, statistic="P", action=action)
        assert answer.status_code == 200
        assert b"<script>alert" not in answer.content
