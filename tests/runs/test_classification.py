"""A classifier's gauge, from its declaration to its readings, pages, gate and bundle."""

import csv
import html
import re
from importlib import import_module
from types import SimpleNamespace

import pytest
from django.apps import apps
from django.db import connection
from sklearn.metrics import f1_score

from gauges.core.language import LanguageError, parse
from runs.models import Evaluation, Observation
from runs.results.arrays import columns, labels
from runs.results.label_fields import looks_like_label
from tests.support.commands import jsonl
from tests.support.needs import public_data

CONFIG = """
exec_allow = ["python3 *"]
[datasets.pets]
file = "pets.jsonl"
input = ["said"]
reference = ["kind"]
[programs.echo]
python = "echo:run"
model = "none"
[metrics.kind.v1]
edition = 2
reference = "reference.kind"
weights = { label = { weight = 1, ignore_case = true } }
pass_at = 1
"""
PROGRAM = "def run(said):\n    assert said != 'crash'\n    return said\n"
JUDGE = """import json, sys
for line in sys.stdin:
    record = json.loads(line)
    label, expected = record["output"].lower(), record["reference"]["kind"].lower()
    print(json.dumps({"ok": label == expected, "label": label, "expected": expected}), flush=True)
"""
JUDGES = {"metric": "metric kind@v1", "script": 'exec "python3 judge.py" streaming'}
RUNS = [
    *[("Cat", "cat"), ("Cat", "CAT"), ("Cat", "other"), ("Cat", "a horse"), ("Cat", "crash")],
    *[("other", "other"), ("other", "crash"), ("<b>&dog", "crash")],
]
CONFUSION = {
    "<b>&dog": {"(other)": 1},
    "cat": {"cat": 2, "other": 1, "(other)": 2},
    "other": {"other": 1, "(other)": 1},
}
MACRO_F1 = f1_score(
    *([text.lower() for text in column] for column in zip(*RUNS, strict=True)), labels=list(CONFUSION), average="macro"
)


def set_up(command, judge="metric", bar="", runs=RUNS):
    command.write("evalsite.toml", CONFIG)
    command.write("echo.py", PROGRAM)
    command.write("judge.py", JUDGE)
    command.write("pets.jsonl", jsonl({"id": n, "kind": kind, "said": said} for n, (kind, said) in enumerate(runs)))
    command.write("pets.gauges", f"gauge kind {{\n judge via {JUDGES[judge]}\n {bar}\n}}\n")


@pytest.mark.parametrize("judge", JUDGES)
def test_an_error_costs_recall_and_is_not_the_class_named_other(command, client, judge, monkeypatch):
    monkeypatch.setattr(columns, "SAVE_AFTER_ROWS", 1)
    set_up(command, judge, "expect macro_f1 at least 0.37")
    done = command.json("eval", "echo", "--dataset", "pets", code=1)
    reading, id = done["gauges"]["kind"], done["id"]
    classes = reading["classes"]
    assert (classes["confusion"], classes["other"], classes["unclassed"]) == (CONFUSION, "(other)", 0)
    assert classes["per_class"]["other"] == {"precision": 0.5, "recall": 0.5, "f1": 0.5, "support": 2}
    assert reading["mean"] == 0.375
    assert (reading["bar"]["state"], reading["bar"]["value"]) == ("missed", pytest.approx(MACRO_F1))

    stored = Evaluation.objects.get(pk=id).summary["kind"]
    assert stored["classes"]["macro_f1"] == classes["macro_f1"]
    assert "<b>&dog" not in str(stored)
    assert client.get("/api/v1/gauges").json()["kind"]["standings"][0]["reading"]["classes"] == classes
    cell = client.get(f"/api/v1/evaluations/{id}/runs", {"gauge": "kind", "expected": "cat", "label": "(other)"})
    assert [run["case"] for run in cell.json()["items"]] == ["3", "4"]

    page = client.get(f"/evaluations/{id}/").text
    assert "<b>&dog" not in page
    link = html.unescape(re.search(r'href="([^"#]*)#class-cases" title="&lt;b&gt;&amp;dog as', page)[1])
    assert "Program error: " in client.get(f"/evaluations/{id}/{link}").text
    for path in ("/", "/evaluations/", "/gauges/", "/gauges/kind/", f"/evaluations/{id}/?classes=table"):
        assert "macro_f1" in client.get(path).text

    # As a new process does, which finds the arrays in a file.
    monkeypatch.setattr(columns, "_tables", {})
    monkeypatch.setattr(labels, "_names", {})
    monkeypatch.setattr(labels, "_memo", labels.Memo(8))
    assert client.get("/api/v1/gauges").json()["kind"]["classes"] == classes

    report = client.get(f"/api/v1/evaluations/{id}/export", {"format": "html"}).getvalue().decode()
    assert "over 3 classes" in report and "&lt;b&gt;&amp;dog" in report
    bundle = client.get(f"/api/v1/evaluations/{id}/export", {"format": "bundle"}).getvalue()
    assert client.delete(f"/api/v1/evaluations/{id}?confirm={id}").status_code == 204
    (command.path / "pets.bundle").write_bytes(bundle)
    with (command.path / "pets.bundle").open("rb") as file:
        assert client.post("/api/v1/bundles", {"file": file}).json()["gauges"]["kind"]["classes"] == classes


def test_errors_of_no_known_class_leave_the_bar_incomplete(command):
    set_up(command, "script", "expect macro_f1 at least 0.9", [("cat", "cat"), ("dog", "dog"), ("dog", "crash")])
    command.write("judge.py", JUDGE.replace(".lower()", "[0]"))
    reading = command.json("eval", "echo", "--dataset", "pets", code=1)["gauges"]["kind"]
    assert (reading["classes"]["unclassed"], reading["bar"]["state"]) == (1, "incomplete")
    (id,) = (each["id"] for each in command.json("list"))
    assert command.json("compare", id, id)["gauges"]["kind"]["classes"] is None


def test_live_runs_have_classes(command):
    set_up(command, bar="expect macro_f1 at least 0.2")
    outcomes = [{"error": "It crashed."} if said == "crash" else {"output": said} for _, said in RUNS]
    runs = [{"program": "app", "reference": {"kind": run[0]}} | each for run, each in zip(RUNS, outcomes, strict=True)]
    command("ingest", command.write("live.jsonl", jsonl(runs)))
    reading = command.json("gauges")["kind"]
    assert reading["by_provenance"]["live"]["classes"]["confusion"] == CONFUSION
    assert reading["standings"][0]["reading"]["bar"]["value"] == pytest.approx(MACRO_F1)


def test_the_gate_fails_when_macro_f1_falls_under_a_level_mean(command, client):
    """The candidate gives up the rare class, and gains as many cases of the common one."""
    set_up(
        command,
        bar="expect macro_f1 at least 0.1",
        runs=[("cat", "a")] * 88 + [("cat", "b")] * 12 + [("dog", "c")] * 12,
    )
    command.write("echo.py", "def run(said):\n    return {'a': 'cat', 'b': 'fox', 'c': 'dog'}[said]\n")
    old = command.json("eval", "echo", "--dataset", "pets")["id"]
    command.write("echo.py", "def run(said):\n    return 'cat'\n")
    done = command.json("eval", "echo", "--dataset", "pets", "--against", old, code=1)
    assert done["comparison"]["gauges"]["kind"]["delta"] == 0
    assert done["comparison"]["summary"].startswith("Macro-F1 fell on kind.")
    assert [each["text"][:19] for each in done["gate"]["checks"] if not each["passed"]] == ["kind: macro-F1 fell"]
    assert re.search(r"dog +1.00 +0.00 +-1.00 +12", command("compare", old, done["id"], code=1).stdout)
    command("baseline", old)
    assert "A regression against the baseline" in client.get("/").text


def test_classes_that_a_script_gave_before_they_were_kept_are_found(command):
    set_up(command, "script", runs=[("cat", "cat"), ("cat", "dog"), ("dog", "dog")])
    id = command.json("eval", "echo", "--dataset", "pets")["id"]
    Observation.objects.update(classes=None)
    import_module("runs.migrations.0011_observation_classes").note_classes(apps, SimpleNamespace(connection=connection))
    confusion = command.json("show", id)["gauges"]["kind"]["classes"]["confusion"]
    assert confusion == {"cat": {"cat": 1, "dog": 1}, "dog": {"dog": 1}}


@pytest.mark.parametrize("answers", [{"a": "cat", "b": "dog", "c": "dog"}, dict.fromkeys("abc", "x")])
def test_the_gate_fails_on_lost_precision_and_on_a_fall_that_never_varies(command, answers):
    cases = [("cat", "a")] * 75 + [("cat", "b")] * 25 + [("dog", "c")] * 10
    set_up(command, bar="expect macro_f1 at least 0", runs=cases)
    before = {"a": "cat", "b": "unsure" if answers["a"] == "cat" else "cat", "c": "dog"}
    command.write("echo.py", f"def run(said):\n    return {before}[said]\n")
    old = command.json("eval", "echo", "--dataset", "pets")["id"]
    command.write("echo.py", f"def run(said):\n    return {answers}[said]\n")
    done = command.json("eval", "echo", "--dataset", "pets", "--against", old, code=1)
    assert "kind: macro-F1 fell" in [each["text"][:19] for each in done["gate"]["checks"] if not each["passed"]]
    groups = command.json("show", done["id"], "--group-by", "reference.kind")["groups"]
    assert [(each["gauges"]["kind"]["bar"], each["gauges"]["kind"]["classes"]) for each in groups] == [(None, None)] * 2


def test_a_script_whose_label_is_its_verdict_has_no_classes_and_one_with_no_label_has_a_page(command, client):
    set_up(command, "script")
    command.write("judge.py", JUDGE.replace('"label": label', '"label": str(label == expected)'))
    assert command.json("eval", "echo", "--dataset", "pets")["gauges"]["kind"]["classes"] is None
    set_up(command, "script", "expect macro_f1 at least 0.5")
    command.write("judge.py", JUDGE.replace('"label"', '"guess"'))
    command("eval", "echo", "--dataset", "pets", code=1)
    assert client.get("/gauges/kind/").status_code == 200


def test_a_crashed_runs_class_comes_from_its_own_datasets_reference(command, monkeypatch):
    set_up(command, "script", runs=[("cat", "cat"), ("dog", "dog"), ("dog", "crash")])
    command.write("judge.py", JUDGE.replace('record["reference"]["kind"]', '[*record["reference"].values()][0]'))
    first = command.json("eval", "echo", "--dataset", "pets")
    rows = ({"said": said, "animal": kind} for kind, said in [("cat", "cat"), ("fox", "fox"), ("fox", "crash")])
    command("import", command.write("b.jsonl", jsonl(rows)), "--name", "b", "--input", "said", "--reference", "animal")
    second = command.json("eval", "echo", "--dataset", "b")
    assert second["gauges"]["kind"]["classes"]["confusion"] == {"cat": {"cat": 1}, "fox": {"fox": 1, "other": 1}}
    pooled = command.json("gauges")["kind"]["classes"]["confusion"]
    assert pooled["dog"] == first["gauges"]["kind"]["classes"]["confusion"]["dog"] == {"dog": 1, "other": 1}


@pytest.mark.parametrize(
    ("clauses", "problem"),
    [
        ("judge via metric m@v1 expect macro_f1 at most 0.5", "at least"),
        ("judge via metric m@v1 expect macro_f1 at least 90", "between 0 and 1"),
        ("judge via review expect macro_f1 at least 0.5", "needs a judge that gives a label"),
    ],
)
def test_a_bar_that_makes_no_sense_is_refused(clauses, problem):
    with pytest.raises(LanguageError, match=problem):
        parse(f"gauge g {{ {clauses} }}", "g.gauges")


@pytest.mark.parametrize(
    ("values", "is_label"),
    [
        (["cat", "dog", "Cat", "dog"], True),
        ([0, 1, 1, 0, 1], True),
        (["Paris", "Rome", "Oslo", "Rome"], False),
        ([n % 15 for n in range(40)], False),
        ([["a"], ["b"]] * 4, False),
    ],
)
def test_what_looks_like_a_label(command, values, is_label):
    command(
        "import",
        command.write("a.jsonl", jsonl({"input": n, "expected": each} for n, each in enumerate(values))),
        "--name",
        "a",
        "--reference",
        "expected",
    )
    assert looks_like_label("a", "reference.expected") is is_label
    assert not looks_like_label("", "")


def test_banking77_has_the_figures_of_scikit_learn(command):
    file = public_data() / "banking77" / "test-with-predictions.csv"
    programs = "".join(f'[programs.{name}]\nrecorded = "meta.{name}"\n' for name in ("naive_bayes", "logistic"))
    command.write(
        "evalsite.toml", CONFIG[CONFIG.index("[metrics") :].replace("reference.kind", "reference.category") + programs
    )
    command.write("bank.gauges", "gauge kind { judge via metric kind@v1 }")
    command("import", file, "--name", "bank", "--input", "text", "--reference", "category")
    old, new = (command.json("eval", name, "--dataset", "bank") for name in ("naive_bayes", "logistic"))
    before, after = (side["gauges"]["kind"]["classes"] for side in (old, new))
    rows = list(csv.DictReader(file.open(encoding="utf-8", newline="")))
    for name, found, published in (("naive_bayes", before, 0.7730574), ("logistic", after, 0.8768846)):
        theirs = f1_score([row["category"] for row in rows], [row[name] for row in rows], average="macro")
        assert found["macro_f1"] == pytest.approx(theirs) == pytest.approx(published)
    assert before["confusion"]["card_swallowed"]["declined_cash_withdrawal"] == 18
    arrival = after["per_class"]["card_arrival"]
    assert (arrival["precision"], arrival["recall"]) == pytest.approx((0.8372, 0.9), abs=5e-5)
    # 19 of 40, whose half rounds up as the group's mean does.
    assert re.search(r"virtual_card_not_working +1.00 +0.48 ", command("show", new["id"]).stdout)
    change = command.json("compare", old["id"], new["id"])["gauges"]["kind"]
    assert (change["wins"], change["losses"], change["classes"]["delta"]) == (330, 58, pytest.approx(0.1038272))
