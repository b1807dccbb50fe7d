import os

from django.core.files.uploadedfile import SimpleUploadedFile

from runs.models import Case, Dataset, Program
from tests.support.commands import jsonl
from tests.support.pages import words

TICKETS = "id,title,expected_priority,predicted_priority,category\n007,Nobody can sign in,high,low,login\n"


def upload(client, text=TICKETS, name="tickets.csv"):
    return client.post("/new/dataset/", {"file": SimpleUploadedFile(name, text.encode())}, follow=True)


def submit(client, preview, **changes):
    offered = {field.name: field.value() or "" for field in preview.context["form"]}
    return client.post(preview.request["PATH_INFO"], offered | changes, follow=True)


def waiting(workspace):
    return list((workspace.path / ".evalsite/uploads").iterdir())


def test_a_csv_with_predictions_needs_no_typing(client, workspace):
    response = submit(client, upload(client))
    case = Case.objects.get(version__dataset__name="tickets")
    assert (case.key, case.input) == ("007", {"title": "Nobody can sign in"})
    assert case.reference == {"expected_priority": "high"}
    assert Program.objects.get(name="predicted_priority").declaration == {"recorded": "meta.predicted_priority"}
    assert "/new/gauge/?dataset=tickets&amp;program=predicted_priority" in response.text
    assert waiting(workspace) == []


def test_a_refused_mapping_keeps_the_file_and_what_was_typed(client, workspace):
    preview = upload(client)
    for changes, reason in (
        ({"role_1": "meta"}, "Mark at least one field as the input"),
        ({"role_4": "id"}, "Only one field can be the id"),
        ({"program_3": "a b"}, "Try a_b"),
    ):
        response = submit(client, preview, name="mine", **changes)
        assert reason in words(response) and 'value="mine"' in response.text
    assert not Dataset.objects.exists() and len(waiting(workspace)) == 1


def test_a_bad_row_imports_nothing(client):
    response = submit(client, upload(client, TICKETS + "007,Again,low,low,web\n"))
    assert "is already the id on line 2" in words(response)
    assert not Case.objects.exists() and not Program.objects.exists()


def test_a_new_version_keeps_the_roles_of_the_last(client):
    submit(client, upload(client), role_4="input")
    submit(client, upload(client, TICKETS.replace("login", "access")))
    assert Dataset.objects.get().current.cases.get().input == {"title": "Nobody can sign in", "category": "access"}


def test_unreadable_discarded_and_abandoned_files_are_removed(client, workspace):
    assert "cannot be read" in words(upload(client, name="notes.pdf"))
    preview = upload(client)
    submit(client, preview, discard="")
    assert waiting(workspace) == []
    assert "This upload is gone" in words(submit(client, preview))
    upload(client)
    os.utime(waiting(workspace)[0], (0, 0))
    upload(client, name="notes.pdf")
    assert waiting(workspace) == []


def test_a_link_cannot_put_its_own_words_into_the_command_to_copy(client):
    assert "<pre>evalsite import cases.csv --name cases</pre>" in client.get("/new/dataset/", {"name": "a; ls"}).text
    assert "<pre>evalsite import cases.csv --name sums</pre>" in client.get("/new/dataset/", {"name": "sums"}).text


def test_hostile_names_and_cells_stay_text(client):
    row = '{"<script>alert(1)\\u0000": "=1+1 <script>alert(2) \\u0000 \\ud83d"}\n'
    preview = upload(client, row, "odd.jsonl")
    submit(client, preview)
    for response in (preview, client.get("/datasets/odd/?case=1"), client.get("/datasets/odd/?tab=fields")):
        assert "&lt;script&gt;alert(1)" in response.text
        assert "<script>alert" not in response.text and "\0" not in response.text


def test_a_new_version_keeps_id_and_split_columns_of_unusual_names(client):
    text = "nr,part,question\n41,dev,Why?\n42,test,How?\n"
    submit(client, upload(client, text), role_0="id", role_1="split")
    submit(client, upload(client, text.replace("41,", "40,dev,Who?\n41,")))
    cases = Dataset.objects.get().current.cases.order_by("id")
    assert list(cases.values_list("key", "split")) == [("40", "dev"), ("41", "dev"), ("42", "test")]


def test_a_new_column_of_small_numbers_is_not_taken_for_the_row_numbers(client):
    submit(client, upload(client, "question\nWhy?\nHow?\n"))
    submit(client, upload(client, "question,stars\nWhy?,2\nHow?,1\n"))
    assert Dataset.objects.get().current.cases.get(key="1").meta == {"stars": "2"}


def test_the_content_of_an_earlier_version_becomes_current_only_when_asked_for(client):
    for text in (TICKETS, TICKETS.replace("login", "access")):
        submit(client, upload(client, text))
    preview = upload(client)
    for changes in ({}, {"go_back": "another_name"}):
        assert "This file holds version 1 of tickets, which is at version 2" in words(
            submit(client, preview, **changes)
        )
    assert Dataset.objects.get().current.number == 2
    assert "Version 1 of tickets is current again" in words(submit(client, preview, go_back="tickets"))
    assert Dataset.objects.get().current.number == 1


def test_the_notice_is_about_the_name_that_was_typed(client):
    submit(client, upload(client))
    submit(client, upload(client), name="others")
    refused = words(submit(client, upload(client), name="others", role_1="meta"))
    assert "others is at version 1" in refused and "tickets is at" not in refused


def test_the_next_step_is_the_column_that_is_new_or_has_changed(client):
    def proposed(columns, cells):
        page = submit(client, upload(client, f"id,text,expected,{columns}\n1,Down,high,{cells}\n"))
        return page.context["program"], f"program={page.context['program']}" in page.text

    assert proposed("prediction", "low") == ("prediction", True)
    assert proposed("prediction,prediction_2", "low,mid") == ("prediction_2", True)
    assert proposed("prediction,prediction_2,large,team", "low,mid,high,web") == ("large", True)
    assert proposed("prediction,prediction_2,large,team", "low,mid,none,ops") == ("large", True)
    assert proposed("prediction,prediction_2,large,team", "low,high,none,ops") == ("prediction_2", True)
    assert Program.objects.count() == 3


def test_the_reference_is_proposed_from_beside_an_inner_input(client):
    def references(*tasks, **others):
        rows = ({"made": {"actions": calls}, "task": {"instruction": "Book."} | task} | others for task in tasks)
        roles = upload(client, jsonl(rows), "tasks.jsonl").context["form"].roles()
        return [field for field in roles if roles[field] == "reference"]

    calls = [{"name": "book", "kwargs": {"seat": 1}}]
    assert references(*[{"actions": []}] * 6, {"actions": calls}) == ["task.actions"]
    assert references({"actions": calls, "gold": "Booked."}) == ["task.gold"]
    assert references({"actions": calls}, expected="Booked.") == ["expected"]
    assert references({"predicted_calls": calls, "tools": [{"name": "book", "parameters": {}}]}) == []


def test_a_preview_shows_the_end_of_a_conversation(client):
    def chat(**said):
        return [{"role": role, "content": text} for role, text in ({"system": "Be polite."} | said).items()]

    text = jsonl([{"id": "a", "messages": chat(user="A seat?"), "output": chat(user="Well?", assistant="Booked.")}])
    preview = upload(client, text, "chats.jsonl")
    submit(client, preview)
    outputs = client.post(
        "/datasets/chats/outputs/", {"file": SimpleUploadedFile("b.jsonl", text.encode())}, follow=True
    )
    for page in (preview, outputs):
        assert "A seat?" in words(page) and "Booked." in words(page) and "Be polite" not in page.text


def test_a_long_answer_is_not_taken_for_the_input(client):
    page = upload(client, "title,expected,gpt_answer\nHeat,Crime,That would be a crime film\n")
    assert [field for field, role in page.context["form"].roles().items() if role == "input"] == ["title"]
