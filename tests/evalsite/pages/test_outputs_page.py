import json

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from gauges.core.case import CaseData
from gauges.core.errors import Refused
from gauges.models import Owner
from runs.actions.trials import case_record
from runs.datasets.importing import import_cases
from runs.models import DatasetVersion, Program
from tests.support.pages import HOSTILE, words

OUTPUTS = "id,prediction\n1,high\n2,low\n"


def dataset(name, *texts):
    cases = [
        CaseData(str(number), None, {"text": text}, {"expected": "high"}, {}) for number, text in enumerate(texts, 1)
    ]
    import_cases(cases, name=name, origin="test", owner=Owner.DASHBOARD)


def upload(client, path, text=OUTPUTS, name="new.csv"):
    return client.post(path, {"file": SimpleUploadedFile(name, text.encode())}, follow=True)


def submit(client, preview, **changes):
    offered = {field.name: field.value() or "" for field in preview.context["form"]}
    return client.post(preview.redirect_chain[-1][0], offered | changes, follow=True)


def test_a_refusal_keeps_the_file_and_a_second_click_adds_nothing(client):
    dataset("tickets", "Down", "Typo", "Slow")
    assert "holds no rows" in words(upload(client, "/datasets/tickets/outputs/", "id,output\n"))
    preview = upload(client, "/datasets/tickets/outputs/")
    assert "Matched 2 of the 3 cases" in words(preview) and not Program.objects.exists()
    refused = submit(client, preview, program_1="a b")
    assert "Try a_b" in words(refused) and 'value="a b"' in refused.text
    added = words(submit(client, preview))
    assert "Program new is now at version 1" in added and 'no output for 1 case: "3"' in added
    assert "This upload is gone" in words(submit(client, preview))
    assert (Program.objects.get().versions.count(), DatasetVersion.objects.count()) == (1, 1)


def test_editing_such_a_program_takes_a_new_file_under_its_name(client):
    dataset("tickets", "Down", "Typo")
    submit(client, upload(client, "/datasets/tickets/outputs/"), program_1="mine")
    preview = upload(client, client.get("/programs/mine/edit/").url, OUTPUTS.replace("low", "high"))
    assert "Program mine exists, and will be at version 2" in words(preview)


def test_the_ordinary_upload_sends_outputs_to_their_dataset_or_asks_which(client):
    assert "Check what each field is for" in words(upload(client, "/new/dataset/"))
    dataset("tickets", "Down", "Typo")
    assert "Add new.csv to tickets" in words(upload(client, "/new/dataset/"))
    dataset("films", "Great", "Dull")
    asked = words(upload(client, "/new/dataset/"))
    assert "Add outputs to tickets" in asked and "Add outputs to films" in asked
    assert "Add new.csv to films" in words(upload(client, "/new/dataset/?name=films", "id,large\n1,high\n"))
    for cases in ("id,text,prediction\n1,Down,high\n", "id,prediction\nT-1,high\n"):
        assert "Add outputs" not in words(upload(client, "/new/dataset/?name=films", cases))


def test_the_program_is_proposed_and_tried_only_with_its_own_dataset(client):
    dataset("tickets", "Down", "Typo")
    dataset("films", "Great", "Dull")
    submit(client, upload(client, "/datasets/tickets/outputs/"))
    assert client.get("/new/evaluation/?program=new").context["form"]["dataset"].value() == "tickets"
    assert "holds outputs for dataset tickets" in words(client.get("/new/evaluation/?program=new&dataset=films"))
    assert case_record("tickets", "2", "new").output == "low"
    with pytest.raises(Refused, match="answers another input"):
        case_record("films", "2", "new")


def test_hostile_names_ids_and_outputs_stay_text(client):
    dataset("tickets", HOSTILE)
    rows = json.dumps([{"id": 1, HOSTILE: HOSTILE}, {"id": "<script>alert(1)", HOSTILE: ""}])
    preview = upload(client, "/datasets/tickets/outputs/", rows, "odd.json")
    for response in (preview, submit(client, preview)):
        assert "&lt;script&gt;alert(1)" in response.text
        assert "<script>alert" not in response.text and "\0" not in response.text
    assert case_record("tickets", "1", "odd").output == HOSTILE
