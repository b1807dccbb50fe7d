import gzip
import json
import runpy
from collections import Counter

import pytest

from tests.support.evaluation_pages import fetch, words
from tests.support.needs import public_data
from tests.support.recipes import files_in, follow

pytestmark = pytest.mark.django_db(transaction=True, reset_sequences=True)

FILES = files_in("rag.md")


def test_the_recipes_commands_print_what_it_shows(command):
    follow("rag.md", command)


def test_on_xquad_the_page_tells_retrievals_failures_from_the_rest(command, client):
    """Its paragraphs have no ids, so each goes by its text."""
    squad = gzip.decompress((public_data() / "xquad/xquad.en.json.gz").read_bytes()).decode()
    paragraphs = [each for article in json.loads(squad)["data"] for each in article["paragraphs"]]
    toml = "[programs" + FILES["evalsite.toml"].partition("[programs")[2]
    toml = toml.replace("reference.answer", "reference.answers.0.text").replace("relevant", "context")
    passages = json.dumps({each["context"]: each["context"] for each in paragraphs})
    for file, text in (FILES | {"evalsite.toml": toml, "xquad.json": squad, "passages.json": passages}).items():
        command.write(file, text)
    fields = ("--rows", "data.paragraphs.qas", "--input", "question", "--reference", "answers,context")
    command("import", "xquad.json", "--name", "xquad", *fields)
    command("eval", "rag", "--dataset", "xquad")

    answer, wrong = runpy.run_path("rag.py")["answer"], Counter()
    for paragraph in paragraphs:
        for case in paragraph["qas"]:
            output = answer(case["question"])
            if case["answers"][0]["text"] not in output["answer"]:
                wrong[paragraph["context"] in output["ids"]] += 1
    assert (
        f"{wrong.total()} of 1,190 cases failed on correct: "
        f"{wrong[True]} where retrieval passed, {wrong[False]} where retrieval failed."
    ) in words(fetch(client, "/evaluations/1/", group="gauge.retrieval", gauge="correct"))
