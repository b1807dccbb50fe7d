import gzip
import hashlib
import json
from datetime import timedelta
from importlib import import_module
from types import SimpleNamespace

import pytest
from django.db import connection
from django.db.migrations.loader import MigrationLoader

from gauges.models import Gauge, GaugeVersion, MetricVersion
from runs.actions import bundle_store
from runs.actions.bundles import import_bundle
from runs.actions.deleting import delete_evaluation
from runs.models import Dataset, Evaluation, HiddenRuns, Program, Run, RunTool
from runs.results.run_search import RunFilter, completed_runs, search_runs
from runs.results.workspace import has_runs
from runs.work import queue
from tests.support.commands import jsonl, quiz_cases, write_quiz

DOUBLED = """
import json, sys
for record in map(json.loads, sys.stdin):
    print(json.dumps({} if record["scenario"] == "q9" else {"score": 2 * record["inputs"]["right"]}), flush=True)
"""


def write_workspace(folder):
    write_quiz(folder, bar="expect P(ok) at least 0.3")
    cases = quiz_cases()
    del cases[6]["poor"]
    cases[8]["poor"] = {"output": "18\0\ud800", "usage": {"input_tokens": 7, "output_tokens": 2}, "facts": {"A": 1}}
    cases[8]["poor"]["evalsite.steps"] = [{"kind": "tool", "name": "add", "error": "overflow"}]
    cases[10]["poor"] = {"output": "22", "eligible": False}
    folder.write("quiz.jsonl", jsonl(cases))
    folder.write("doubled.py", DOUBLED)
    folder.write("more.gauges", 'gauge doubled {\n judge via exec "python3 doubled.py" streaming\n inputs right\n}')


@pytest.fixture(scope="module")
def original(new_cli):
    """An evaluation made in another workspace, with every outcome in it."""
    cli = new_cli()
    write_workspace(cli)
    shown = cli.json("eval", "poor", "--dataset", "quiz", "--split", "dev", "--repeats", 2, code=1)
    return shown, cli("export", 1, "--format", "bundle", code=0).stdout


@pytest.fixture
def imported(command, original):
    command.write("main.bundle", original[1])
    return lambda: command.json("baseline", "main.bundle")["id"]


def declarations():
    return [
        list(model.objects.order_by("name").values_list("name", "current", "owner", "archived"))
        for model in (Gauge, Program, Dataset)
    ]


def resealed(bundle, change):
    values = [json.loads(line) for line in bundle.splitlines()[:-1]]
    change(values)
    lines = [json.dumps(value) for value in values]
    return "\n".join([*lines, json.dumps({"sha256": hashlib.sha256("".join(lines).encode()).hexdigest()})])


def test_an_empty_workspace_reads_what_the_original_did(command, original, imported):
    id = imported()
    shown = command.json("show", id)
    assert [shown[key] for key in ("gauges", "protocol", "created_at")] == [
        original[0][key] for key in ("gauges", "protocol", "created_at")
    ]
    doubled = shown["gauges"]["doubled"]
    assert (doubled["program_errors"], doubled["judge_errors"], doubled["ineligible"]) == (2, 2, 2)
    assert (imported(), Run.objects.count(), Evaluation.objects.get().imported) == (id, 12, True)
    assert command("export", id, "--format", "bundle").stdout.splitlines()[1:-1] == original[1].splitlines()[1:-1]
    assert list(RunTool.objects.values_list("name", "failed")) == [("add", True)] * 2


def test_nothing_in_it_can_run(command, imported):
    id = imported()
    assert "Declare it in evalsite.toml" in command("eval", "poor", "--dataset", "quiz", code=2).stderr
    assert "archived" in command("score", "doubled", code=2).stderr
    assert "came from a bundle" in command("retry", id, code=2).stderr
    assert not MetricVersion.objects.exists()


def test_declaring_its_gauges_later_shares_their_versions(command, imported):
    id = imported()
    write_workspace(command)
    shown = command.json("eval", "poor", "--dataset", "quiz", "--split", "dev", "--against", id, code=1)
    assert shown["comparison"]["gauges"]["right"]["ties"] == 5
    assert GaugeVersion.objects.get(gauge__name="right").metric.key == "same@v1"


def test_it_changes_no_declaration_that_is_here(command, imported):
    write_quiz(command, cases=3, bar="timeout 5")
    command.write("more.gauges", "gauge doubled { judge via metric same@v1 }")
    command("sync")
    before = declarations()
    imported()
    command("sync")
    assert declarations() == before


def test_other_line_ends_a_bom_and_gzip_are_the_same_bundle(command, original, imported):
    command.write("saved.bundle.gz", gzip.compress(original[1].replace("\n", "\r\n").encode("utf-8-sig")))
    assert command.json("baseline", "saved.bundle.gz")["id"] == imported()


def test_a_damaged_file_is_refused_and_stores_nothing(command, original):
    whole = original[1]
    for text, cause in [
        ("", "is not a bundle"),
        (jsonl(quiz_cases()), "is not a bundle"),
        (whole[: len(whole) - 200], "cut short"),
        ("".join(whole.splitlines(keepends=True)[:-1]), "cut short before its checksum"),
        (whole.replace('"score":0.0', '"score":1.0', 1), "does not match its checksum"),
        (whole + whole, "does not match its checksum"),
        (whole.replace('"version":1,', '"version":2,', 1), "Upgrade evalsite"),
        (resealed(whole, lambda values: values[1]["reference"].update(answer="3")), "cases do not match"),
        (resealed(whole, lambda values: values[1]["runs"].pop()), "one run for each repeat"),
        (resealed(whole, lambda values: values[1]["runs"][0].pop("failed")), "line 2, runs.0.failed"),
        (resealed(whole, lambda values: values[0]["gauges"][0]["definition"].update(pass_at=0.1)), "gauge right"),
        (resealed(whole, lambda values: values[0]["gauges"][0]["in_force"].clear()), "header is incomplete"),
        (resealed(whole, lambda values: values[0]["evaluation"]["protocol"]["model"].update(model="x")), "protocol"),
    ]:
        command.write("bad.bundle", text)
        assert cause in command("baseline", "bad.bundle", code=2).stderr
    assert not (Evaluation.objects.exists() or Dataset.objects.exists() or Program.objects.exists())


def test_the_bundles_of_an_evaluation_and_of_its_rescore_share_their_runs(command):
    write_quiz(command)
    first = command.evaluate("poor")
    second = command.json("rescore", first, "--metric", "same@v1")["id"]
    for id in (second, first):
        command.write(f"{id}.bundle", command("export", id, "--format", "bundle").stdout)
        delete_evaluation(Evaluation.objects.get(pk=id))
    first, second = (import_bundle(command.path / f"{id}.bundle") for id in (first, second))
    assert command.json("gauges")["right"]["n"] == Run.objects.count() == 11
    delete_evaluation(first)
    assert command.json("show", second.pk)["gauges"]["same@v1"]["passes"] == 6
    delete_evaluation(second)
    assert not Run.objects.exists()


def cut_off(evaluation):
    raise KeyboardInterrupt


def seen(command):
    command("sync")
    return command.json("gauges"), list(search_runs(RunFilter()).ids()), list(completed_runs()), has_runs()


@pytest.mark.parametrize("killed", [False, True])
def test_an_import_that_was_cut_off_shows_nothing_and_the_next_is_whole(command, original, monkeypatch, killed):
    write_workspace(command)
    before = seen(command)
    command.write("main.bundle", original[1])
    monkeypatch.setattr(bundle_store, "RUNS_PER_TRANSACTION", 5)
    with monkeypatch.context() as patched, pytest.raises(KeyboardInterrupt):
        patched.setattr(bundle_store, "summary_of", cut_off)
        if killed:
            patched.setattr(queue, "discard", lambda evaluation: None)
        import_bundle(command.path / "main.bundle")
    assert (command.json("list"), Run.objects.count()) == ([], 12 if killed else 0)
    assert seen(command) == before
    assert import_bundle(command.path / "main.bundle").summary == original[0]["gauges"]
    assert Run.objects.count() == len(search_runs(RunFilter()).ids()) == 12
    assert command.json("gauges")["right"]["n"] == original[0]["gauges"]["right"]["n"]


def test_runs_that_a_killed_import_hides_show_once_a_whole_bundle_shares_them(command, monkeypatch):
    write_quiz(command)
    first = command.evaluate("poor")
    second = command.json("rescore", first, "--metric", "same@v1")["id"]
    for id in (second, first):
        command.write(f"{id}.bundle", command("export", id, "--format", "bundle").stdout)
        delete_evaluation(Evaluation.objects.get(pk=id))
    with monkeypatch.context() as patched, pytest.raises(KeyboardInterrupt):
        patched.setattr(bundle_store, "summary_of", cut_off)
        patched.setattr(queue, "discard", lambda evaluation: None)
        import_bundle(command.path / f"{first}.bundle")

    # As a store of format 1 would have it.
    HiddenRuns.objects.all().delete()
    migration = import_module("runs.migrations.0009_hidden_runs")
    state = MigrationLoader(connection).project_state()
    migration.hide_killed_imports(state.apps, SimpleNamespace(connection=connection))
    assert (len(search_runs(RunFilter()).ids()), Run.objects.count()) == (0, 11)

    whole = import_bundle(command.path / f"{second}.bundle")
    assert command.json("gauges")["right"]["n"] == Run.objects.count() == 11
    delete_evaluation(whole)
    assert (len(search_runs(RunFilter()).ids()), Run.objects.count()) == (0, 11)
    monkeypatch.setattr(queue, "ABANDONED_AFTER", timedelta(0))
    queue.clear_leftovers()
    assert not (Run.objects.exists() or Evaluation.with_partial.exists())
