"""Importing the content of an earlier version makes that one current, and never unannounced."""

from django.core.files.uploadedfile import SimpleUploadedFile

OLD, NEW = "question\nWhy?\n", "question\nWhy?\nHow?\n"
SAID = "Version 1 of cases is current again, in place of version 2"


def test_the_command_says_which_version_gave_way(command):
    def importing(text):
        command.write("cases.csv", text)
        return "import", "cases.csv", "--name", "cases"

    assert [command(*importing(text)).stderr for text in (OLD, NEW, NEW)] == ["", "", ""]
    assert SAID in command(*importing(OLD)).stderr
    again = command.json(*importing(NEW))
    assert (again["version"], again["previous_version"], len(again["warnings"])) == (2, 1, 1)


def test_both_routes_say_it(client):
    def upload(text):
        return client.post("/api/v1/datasets/cases/upload", {"file": SimpleUploadedFile("a.csv", text.encode())}).json()

    assert [upload(text)["warnings"] for text in (OLD, NEW, NEW)] == [[], [], []]
    back = upload(OLD)
    assert (back["current"]["number"], back["previous_version"]) == (1, 2) and SAID in back["warnings"][0]
    upload(NEW)
    body = {"name": "cases", "cases": [{"input": {"question": "Why?"}}]}
    assert SAID in client.post("/api/v1/datasets", body, "application/json").json()["warnings"][0]
