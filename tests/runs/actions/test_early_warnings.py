"""What is said before an evaluation makes its first call."""

import pytest

from runs.actions.plans import EvaluationRequest, plan
from runs.actions.sync import sync
from runs.models import Evaluation, Program
from tests.support.commands import jsonl
from tests.support.evaluating import edit, evaluate, provider, set_up
from tests.support.evaluation_pages import fetch, words
from tests.support.model_server import ModelServer, refusing_url

PASSAGE = "The river rises in the northern hills"
SEARCH = "from pathlib import Path\ndef run(text):\n    return Path('docs', 'a.txt').read_text()\n"
MISMATCH = "Gauge correct cannot match these outputs"


def warnings(program="upper"):
    return plan(EvaluationRequest(program, "cases")).estimate().warnings


@pytest.mark.parametrize("declared", ['python = "program:run"', 'exec = "python3 program.py"'])
@pytest.mark.parametrize("glob", ["docs", "./docs/*.txt", "docs/**"])
def test_a_corpus_may_hold_the_answers_and_is_part_of_the_version(workspace, declared, glob):
    set_up(workspace, program=SEARCH, toml=f'files = ["{glob}"]\n')
    edit(workspace, "evalsite.toml", 'python = "program:run"', declared)
    workspace.write("cases.jsonl", jsonl([{"id": "river", "text": "Where?", "answer": PASSAGE}]))
    workspace.write("docs/a.txt", PASSAGE)
    (warning,) = warnings()
    assert "has seen the answers" in warning and "`corpus`" in warning

    edit(workspace, "evalsite.toml", "files =", "corpus =")
    assert warnings() == []
    workspace.write("docs/a.txt", PASSAGE + ".")
    assert sync().changes == ["Program upper is now at version 3."]
    assert "docs/a.txt" in Program.objects.get().current.files

    workspace.write("program.py", f"# {PASSAGE}\n{SEARCH}")
    assert "has seen the answers" in warnings()[0]


def test_the_preview_of_a_large_dataset_reads_only_its_first_cases_and_the_start_reads_all(client, workspace):
    set_up(workspace, program=f"# {PASSAGE}\ndef run(text): ...")
    workspace.write("cases.jsonl", jsonl({"id": n, "text": "Where?", "answer": PASSAGE} for n in range(600)))
    assert "the text of at least 500 cases" in words(fetch(client, "/new/evaluation/"))
    client.post("/new/evaluation/", {"program": "upper", "dataset": "cases"})
    assert "the text of 600 cases" in Evaluation.objects.get().warnings[0]


def test_a_corpus_that_cannot_be_is_a_check_error(workspace):
    set_up(workspace, toml='corpus = ["nowhere/*"]\n')
    assert "matches no file" in sync().errors[0]
    set_up(workspace, toml='[programs.old]\nrecorded = "input.text"\ncorpus = ["program.py"]\n')
    assert "only a python or exec program" in sync().errors[0]


def with_objects_as_answers(workspace, toml="", **more):
    set_up(workspace, toml=toml, **more)
    rows = [{"id": n, "text": "high", "answer": {"priority": "high"}, "whole": {"priority": "low"}} for n in range(3)]
    workspace.write("cases.jsonl", jsonl(rows))


@pytest.mark.parametrize(
    ("declared", "warned"),
    [
        ('recorded = "input.text"', True),
        ('recorded = "outputs.jsonl"', True),
        ('recorded = "meta.whole"', False),
        ('prompt = "High or low? {{ input.text }}"', True),
        ('prompt = "Answer in JSON. {{ input.text }}"', False),
        ('prompt = "{{ input.text }}"\nreturns = { priority = "string" }', False),
        ('prompt = "{{ input.text }}"\nreturns = { priority = "string", reason = "string" }', True),
        ('python = "program:run"', False),
    ],
)
def test_shapes_that_cannot_match_are_told_where_the_declaration_shows_them(workspace, declared, warned):
    model = '\nmodel = "mock/small"' * declared.startswith("prompt")
    with refusing_url() as url:
        with_objects_as_answers(workspace, f"[programs.it]\n{declared}{model}\n{provider(url)}")
        workspace.write("outputs.jsonl", jsonl({"id": n, "output": "high"} for n in range(2)))
        assert [MISMATCH in text for text in warnings("it")] == [True] * warned


def test_earlier_runs_of_the_version_show_its_shape(client, workspace):
    with_objects_as_answers(workspace, program="def run(text):\n    return text\n")
    first = evaluate()
    assert "Set the gauge's reference to reference.answer.priority." in warnings()[0]
    assert MISMATCH in words(fetch(client, f"/evaluations/{first.pk}/rescore/"))
    assert evaluate().warnings == []
    workspace.write("program.py", "def run(text):\n    return {'priority': text}\n")
    assert warnings() == []


def test_the_plan_and_the_command_warn_before_any_paid_call(client, command):
    with ModelServer("high") as server:
        asking = '[programs.ask]\nprompt = "High or low? {{ input.text }}"\nmodel = "mock/small"\n'
        with_objects_as_answers(command, asking + provider(server.url))
        page = words(fetch(client, "/new/evaluation/", program="ask", dataset="cases", optimization_allowed="on"))
        assert MISMATCH in page and "An optimizer is reading these scores, so" in page
        said = command("eval", "ask", "--dataset", "cases", "--spend-cap", 0, code=1).stderr
    assert said.index(f"Warning: {MISMATCH}") < said.index("3 calls")
    assert (server.requests, Evaluation.objects.get().done) == ([], 0)
