"""Rows, columns, encoding and output, through the command, a declaration and the page."""

import json

from django.core.files.uploadedfile import SimpleUploadedFile

from runs.actions.sync import sync
from runs.models import Case, Dataset, Program
from tests.support.pages import words

TABLE = "Café?,yes,no\r\nThé?,no,no\r\n".encode("cp1252")
OPTIONS = {"columns": "question,answer,guess", "encoding": "windows-1252"}
NESTED = json.dumps({"data": [{"context": "c", "qas": [{"question": "q", "answer": "a"}] * 2}]}).encode()


def test_the_command_takes_the_options(cli):
    file = cli.write("a.csv", "")
    (cli.path / "a.csv").write_bytes(TABLE)
    flags = [f"--{name}={value}" for name, value in OPTIONS.items()]
    made = json.loads(cli("import", file, "--name=a", *flags, "--output=small=guess", "--json", code=0).stdout)
    assert (made["cases"], made["programs"], made["warnings"]) == (2, ["small"], [])


def test_a_declaration_takes_the_options(workspace):
    (workspace.path / "a.csv").write_bytes(TABLE + b"Short?,yes\r\n")
    table = '[datasets.a]\nfile = "a.csv"\nencoding = "cp1252"\ncolumns = ["question", "answer", "guess"]\n'
    (workspace.path / "evalsite.toml").write_text(table + 'output = ["small=guess"]\n')
    report = sync()
    assert report.errors == [] and "line 3: this row has 2 of the 3 cells" in report.warnings[0]
    assert Case.objects.get(key="1").input == {"question": "Café?"}
    assert Program.objects.get(name="small").declaration == {"recorded": "meta.guess"}
    (workspace.path / "evalsite.toml").write_text(table)
    assert "Program small is archived." in sync().changes


def upload(client, name, content):
    return client.post("/new/dataset/", {"file": SimpleUploadedFile(name, content)}, follow=True)


def submit(client, page):
    offered = {field.name: field.value() or "" for field in page.context["form"]}
    return client.post(page.wsgi_request.get_full_path(), offered, follow=True)


def test_the_page_offers_encodings_and_previews_each(client):
    refused = upload(client, "a.csv", TABLE)
    assert "is not UTF-8" in words(refused) and "Western (Windows-1252)" in words(refused)
    address = refused.wsgi_request.path
    assert "Cafй?" in words(client.get(address, OPTIONS | {"encoding": "windows-1251"}))
    assert "no encoding" in words(client.get(address, {"encoding": "x"})) and not Dataset.objects.exists()
    submit(client, client.get(address, OPTIONS))
    assert Case.objects.get(key="1").input == {"question": "Café?"}


def test_the_page_offers_nested_rows(client):
    page = upload(client, "a.json", NESTED)
    assert 'href="?rows=data.qas"' in page.text
    submit(client, client.get(page.wsgi_request.path, {"rows": "data.qas"}))
    assert [case.input for case in Case.objects.all()] == [{"question": "q", "context": "c"}] * 2


def test_the_page_guesses_options_and_a_models_answer(client):
    submit(client, upload(client, "a.csv", b"question,A,B,answer,ground_truth\nq,1,2,A,B\n"))
    case = Case.objects.get()
    assert (list(case.input), case.reference) == (["question", "a", "b"], {"ground_truth": "B"})
    assert Program.objects.get().declaration == {"recorded": "meta.answer"}
