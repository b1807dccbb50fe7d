"""Editing and copying a gauge, and changing between fields and text, lose nothing."""

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from gauges.core.gauge import GaugeSpec, ViaExec, ViaLabels
from gauges.core.language import render
from gauges.gauge_versions import find_gauge
from gauges.models import Blob
from runs.actions.gauges import archive_gauge, declare_gauge
from tests.support.gauge_pages import HOSTILE, equals_gauge, live_runs, model_config, resend, send_form, words
from tests.support.model_server import ModelServer

EDIT = "/gauges/right/edit/"
LABELS = b"scenario,ok\nT-1,no\n"


@pytest.fixture
def allowed(workspace):
    workspace.write("evalsite.toml", 'exec_allow = ["python3 *"]')


def uploads(name):
    return Blob.fetch(find_gauge(name).uploads)


def test_a_stale_tab_is_shown_what_it_would_undo_and_may_insist(client, allowed):
    send_form(client, kind="exec", script="print(1)")
    first, second = client.get(EDIT), client.get(EDIT)
    resend(client, first, script="print(2)")
    assert resend(client, first, script="print(2)").status_code == 302
    held = resend(client, second, statistic="mean")
    assert "right was changed after this page was opened" in words(held)
    assert "- print(2)" in words(held) and "+ print(1)" in words(held)
    assert resend(client, held).status_code == resend(client, resend(client, held, action="text")).status_code == 200
    assert uploads("right") == {"judge_right.py": b"print(2)"}
    resend(client, held, seen=[held.context["newer"]["stamp"]])
    assert (uploads("right"), find_gauge("right").spec.bar.statistic) == ({"judge_right.py": b"print(1)"}, "mean")


def test_a_stale_tab_does_not_revive_an_archived_gauge(client):
    gauge, page = equals_gauge(), client.get(EDIT)
    archive_gauge(gauge)
    assert "right was archived after" in words(resend(client, page))
    assert find_gauge("right").archived


@pytest.mark.parametrize("face", ["", "&as=text"])
def test_a_copy_takes_the_uploads_along(client, workspace, face):
    workspace.write("evalsite.toml", 'exec_allow = ["python3 ./mine.py"]')
    declare_gauge(GaugeSpec("labelled", ViaLabels("labels.csv")), {"labels.csv": LABELS})
    declare_gauge(GaugeSpec("typed", ViaExec("python3 ./mine.py")), {"mine.py": b"print(1)"})
    for name in ("labelled", "typed"):
        resend(client, client.get(f"/new/gauge/?from={name}{face}"))
    assert (uploads("labelled_copy"), uploads("typed_copy")) == ({"labels.csv": LABELS}, {"mine.py": b"print(1)"})


def test_the_text_carries_uploaded_labels_and_a_renamed_check(client):
    file = {"labels_upload": SimpleUploadedFile("labels.csv", LABELS)}
    text = resend(client, client.get("/new/gauge/"), name="labelled", kind="labels", action="text", **file)
    resend(client, text, labels_upload=SimpleUploadedFile("labels.csv", LABELS))
    assert uploads("labelled") == {"labels.csv": LABELS}
    text = resend(client, client.get("/new/gauge/"), check="json", action="text")
    resend(client, text, text="gauge valid { judge via metric my_gauge_check@v1 }")
    assert client.get("/gauges/valid/edit/").context["form"]["check"].value() == "json"


def test_a_pasted_text_fills_the_fields_unless_they_cannot_hold_it(client, workspace, allowed):
    workspace.write("mine.py", "pass")
    pasted = (
        'gauge mine {\n  judge via exec "python3 mine.py" streaming\n  expect p95 at most 2.5\n'
        "  inputs std.latency\n  for later\n  datasets coming\n  timeout 5\n}\n"
    )
    text = resend(client, client.get("/new/gauge/"), check="json", action="text")
    timed = "gauge mine { judge via metric my_gauge_check@v1 timeout 5 }"
    for stuck, reason in (("gauge mine {", "Line 1"), (timed, "no place for all of these clauses")):
        page = resend(client, text, text=stuck, action="fields")
        assert page.context["form"]["text"].value() == stuck and reason in page.context["form"].errors["text"][0]
    fields = resend(client, text, text=pasted, action="fields")
    assert not fields.context["as_text"]
    resend(client, fields)
    assert render(find_gauge("mine").spec) == pasted


def test_a_typed_judge_that_is_gone_is_not_replaced_by_another(client, workspace):
    with ModelServer({"ok": True}) as server:
        workspace.write("evalsite.toml", model_config(server))
        send_form(client, kind="coerce", judge="Tone", **{"bind-Tone-question": "input", "bind-Tone-reply": "output"})
        workspace.write("evalsite.toml", model_config(server).replace("Tone", "Mood"))
    page = client.get(EDIT)
    assert '<option value="Tone" selected>' in page.text
    assert "Tone" in resend(client, page).context["form"].errors["judge"][0]


def test_derived_gauges_are_named_before_and_after_their_input_changes(client, allowed):
    equals_gauge()
    for name, source in (("middle", "right"), ("top", "middle"), ("apart", "std.latency")):
        declare_gauge(
            GaugeSpec(name, ViaExec("python3 ./j.py"), inputs=(source,)), {"j.py": b"print('{\"ok\": true}')"}
        )
    live_runs("yes")
    page = client.get(EDIT)
    assert "derived" not in words(resend(client, page, statistic="mean", action="preview"))
    before = words(resend(client, page, check="contains", action="preview"))
    assert "middle gets version 2, with no evidence. top gets version 2, with no evidence." in before.replace(
        ".top", ". top"
    )
    assert "apart" not in before
    assert "Saving leaves middle, top with no evidence" in words(resend(client, page, check="contains", action="text"))
    after = client.get(resend(client, page, check="contains").url)
    assert "top is derived from it, and is now at version 2, with no evidence" in words(after)
    assert '<a href="/gauges/top/score/">' in after.text
    assert [find_gauge(name).version.number for name in ("middle", "top", "apart")] == [2, 2, 1]
    assert "top has 1 run to judge" in words(client.get("/gauges/top/score/"))
    back = resend(client, client.get(EDIT), check="equals", action="preview")
    assert "top returns to version 1 and its evidence" in words(back)


def test_the_page_says_where_the_configuration_goes(client, workspace):
    file = workspace.path / "evalsite.toml"
    asked = {"kind": "exec", "script": "pass", "action": "preview"}
    assert f"There is no such file yet. Make it at {file}." in words(send_form(client, **asked))
    file.write_text("")
    assert f"The file is {file}." in words(send_form(client, **asked))


@pytest.mark.parametrize("text", [HOSTILE + "\n} gauge x {", "a\0b"], ids=["markup", "nul"])
def test_hostile_values_are_refused_as_text_on_either_face(client, text):
    equals_gauge()
    names = ("text", "datasets", "programs", "inputs", "metric", "judge", "near", "follows", "seen", "meant", "kind")
    for face in ("text", "fields"):
        for action in ("preview", "text", "fields", "save"):
            answer = send_form(client, EDIT, **dict.fromkeys(names, text), action=action, **{"as": face})
            assert answer.status_code == 200
            assert b"<script>alert" not in answer.content
