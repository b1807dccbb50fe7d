"""pass^k and pass@k, from a bar's declaration to its readings, pages, reports and gate."""

import pytest

from evalsite.client.results import Evaluation as Answer
from gauges.core.gauge import Bar
from gauges.models import Gauge
from runs.comparisons.ci_gate import _as_strict
from runs.models import Evaluation, ProgramVersion
from runs.results.evaluation_results import EvaluationResults
from tests.support.commands import jsonl
from tests.support.evaluating import set_up
from tests.support.gauge_pages import equals_gauge, live_runs, resend, send_form, words

# Case i passes in i of its 3 repeats. So pass^2 is (0 + 0 + 1/3 + 1) / 4, and pass@2 is (0 + 2/3 + 1 + 1) / 4.
FLAKY = """from itertools import count
import os
def run(text):
    for attempt in count():
        try:
            os.mkdir(f"{FOLDER}/{text}-{attempt}")
            return text.upper() if attempt % 3 < int(text[1]) else "no"
        except FileExistsError:
            pass
"""
GAUGE = "gauge correct {{\n judge via metric exact@v1\n expect {}\n}}\n"
EVAL = ("eval", "upper", "--dataset", "cases")


def means(chances):
    return {k: pytest.approx(chance["mean"]) for k, chance in chances.items()}


def test_a_bar_on_repeats_is_refused_with_too_few_and_then_read_everywhere(command, client, workspace, tmp_path):
    set_up(workspace, program=f"FOLDER = {str(tmp_path)!r}\n{FLAKY}", gauges=GAUGE.format("pass^3 at least 0.5"))
    refusal = command(*EVAL, "--repeats", 2, code=2).stderr
    assert "needs 3 repeats of each case, not 2" in refusal and "--repeats 3" in refusal
    refusal = client.post("/api/v1/evaluations", {"program": "upper", "dataset": "cases"}, "application/json")
    assert refusal.status_code == 422 and "send repeats 3" in refusal.text
    assert not Evaluation.objects.exists()

    printed = " ".join(command(*EVAL, "--repeats", 3, code=1).stdout.split())
    assert "pass^3 at least 0.5 is missed at 0.25" in printed and "2 0.33 (0.08 to 0.75) 0.67 (0.25 to 0.92)" in printed
    id = Evaluation.objects.get().pk
    answer = Answer.from_json(client.get(f"/api/v1/evaluations/{id}?group_by=gauge.correct").json())
    reading = answer.gauges["correct"]
    assert means(reading.pass_all) == {"1": 1 / 2, "2": 1 / 3, "3": 1 / 4}
    assert means(reading.pass_any) == {"1": 1 / 2, "2": 2 / 3, "3": 3 / 4}
    assert answer.gauges["std.latency"].pass_all is None
    assert [(each.gauges["correct"].pass_all, each.gauges["correct"].bar) for each in answer.groups] == [
        (None, None)
    ] * 2
    assert "All pass (pass^k) 0.50" in words(client.get(f"/evaluations/{id}/")).replace(")0", ") 0")
    assert "How reliably correct passes" in command("export", id, "--format", "html").stdout

    workspace.write("all.gauges", GAUGE.format("pass@3 at least 0.5"))
    command("sync")
    assert "pass@3 at least 0.5 is met at 0.75" in command("gauges").stdout
    assert "loosened or changed to pass@3" in command(*EVAL, "--repeats", 3, "--against", id, code=2).stderr

    workspace.write("all.gauges", GAUGE.format("pass^3 at least 0.5"))
    command("sync")
    summary = Evaluation.objects.get().summary
    del summary["correct"]["pass_all"], summary["correct"]["pass_any"]
    Evaluation.objects.update(summary=summary)
    assert command.json("gauges")["correct"]["standings"][0]["reading"]["pass_all"] == reading.pass_all


@pytest.mark.parametrize(("flags", "held"), [(("--repeat", "trial"), "2 recorded repeats"), ((), "1 recorded repeat:")])
def test_recorded_outputs_are_never_copied_to_meet_a_bar(command, workspace, flags, held):
    set_up(workspace, gauges=GAUGE.format("pass^3 at least 0.5"))
    command.write("log.csv", "text,answer,trial,output\na,A,1,A\na,A,2,B\n" if flags else "text,answer,output\na,A,A\n")
    roles = ("--input", "text", "--reference", "answer", "--output", "old=output")
    command("import", "log.csv", "--name", "log", *roles, *flags)
    asked = () if flags else ("--repeats", 3)
    assert f"holds {held}" in command("eval", "old", "--dataset", "log", *asked, code=2).stderr


def test_copies_of_a_recorded_output_give_no_pass_k_to_a_bar_that_comes_later(client, command, workspace):
    set_up(workspace, gauges=GAUGE.format("P(ok) at least 0.5"))
    command.write("log.csv", "text,answer,topic,output\na,A,t,A\nb,B,t,B\n")
    command("import", "log.csv", "--name", "log", "--input", "text", "--reference", "answer", "--output", "old=output")
    first = command.json("eval", "old", "--dataset", "log", "--repeats", 3)
    assert (first["gauges"]["correct"]["passes"], first["gauges"]["correct"]["pass_all"]) == (6, None)

    workspace.write("all.gauges", GAUGE.format("pass^3 at least 0.5"))
    command("sync")
    standing = command.json("gauges")["correct"]["standings"][0]["reading"]
    command("rescore", first["id"], code=None)
    again = client.get(f"/api/v1/evaluations/{Evaluation.objects.latest('id').pk}?group_by=meta.topic").json()
    for reading in (standing, again["gauges"]["correct"], again["groups"][0]["gauges"]["correct"]):
        assert (reading["bar"]["state"], reading["pass_all"]) == ("incomplete", None)
        assert "copies of one recorded output" in reading["bar"]["explanation"]


@pytest.mark.parametrize(("rows", "chance"), [("c0,1,W0\nc0,2,no\n", 0), ("c0,1,W0\n", None)])
def test_a_bundle_tells_recorded_repeats_from_copies(command, workspace, rows, chance):
    set_up(workspace, cases=1, toml='[programs.old]\nrecorded = "old.csv"\n', gauges=GAUGE.format("P(ok) at least 0"))
    workspace.write("old.csv", f"id,repeat,output\n{rows}")
    id = command.json("eval", "old", "--dataset", "cases", "--repeats", 2)["id"]
    ProgramVersion.objects.update(files={})  # As a bundle brings it.
    found = EvaluationResults(Evaluation.objects.get(pk=id)).reading("correct").pass_all
    assert (found and found["2"].mean) == chance


def test_live_runs_of_one_case_are_no_repeats(client, workspace):
    equals_gauge(bar=Bar("pass^2", "at least", 0.5, "ok"))
    live_runs("yes", "yes", "no", scenario="same")
    reading = client.get("/api/v1/gauges").json()["right"]
    live = reading["standings"][0]["reading"]
    assert (live["passes"], live["bar"], live["pass_all"], reading["pass_all"]) == (2, None, None, None)
    assert reading["bar"]["state"] == "incomplete" and "Live runs have no repeats" in reading["bar"]["explanation"]
    assert all("live runs have no repeats" in words(client.get(page)) for page in ("/", "/gauges/right/"))


def test_the_form_and_the_api_declare_it_without_a_new_version(client, workspace):
    send_form(client, statistic="P", repeats="many")
    resend(client, client.get("/gauges/right/edit/"), statistic="pass@", repeats="5")
    resend(client, client.get("/gauges/right/edit/"), threshold="0.7")
    gauge = Gauge.objects.get(name="right")
    assert (gauge.spec.bar.text, gauge.version.number) == ("pass@5 at least 0.7", 1)
    body = {"name": "json", "check": "json", "bar": {"statistic": "pass^4", "threshold": 0.2}}
    assert (
        "expect pass^4 at least 0.2"
        in client.post("/api/v1/checks", body, "application/json").json()["current"]["text"]
    )


def test_a_metric_that_passes_nothing_is_refused(command, workspace):
    loose = '[metrics.loose.v1]\nreference = "reference.answer"\nweights = { token_f1 = 1 }\n'
    set_up(workspace, toml=loose, gauges=GAUGE.replace("exact", "loose").format("pass^2 at least 0.5"))
    assert "Use a version with pass_at" in command(*EVAL, "--repeats", 2, code=2).stderr


def test_a_chance_bar_is_as_strict_as_those_that_it_implies():
    bars = [Bar(statistic, "at least", 0.5, "ok") for statistic in ("pass@10", "pass@2", "P", "pass^2", "pass^10")]
    assert [[_as_strict(new, old) for old in bars] for new in bars] == [[j <= i for j in range(5)] for i in range(5)]


def test_compare_shows_a_lost_bar_and_the_repeats_that_differ(command, client, workspace):
    set_up(workspace, gauges=GAUGE.format("pass^4 at least 0.9"))
    roles = ("--input", "text", "--reference", "answer", "--repeat", "trial")
    rows = [{"text": text, "answer": "A", "trial": trial, "output": "A"} for text in "abcd" for trial in (1, 2, 3, 4)]
    for program in ("steady", "flaky"):
        command.write("log.jsonl", jsonl(rows))
        command("import", "log.jsonl", "--name", "log", *roles, "--output", f"{program}=output")
        command("eval", program, "--dataset", "log", code=int(program == "flaky"))
        rows[2]["output"] = "B"
        rows[6] |= {"output": None, "error": "crashed"}
    old, new = Evaluation.objects.order_by("id").values_list("id", flat=True)
    page = client.get("/compare/", {"baseline": old, "candidate": new, "show": "worse"})
    for text in (words(page), " ".join(command("compare", old, new).stdout.split())):
        assert "is met at 1.00 (0.51 to 1.00) in the baseline and missed at 0.50 (0.15 to 0.85) in the" in text
        assert "pass^4 is 1.00 (0.51 to 1.00) in the baseline and 0.50 (0.15 to 0.85)" in text
    assert {(case.old.output, case.new.output, bool(case.new.error)) for case in page.context["page"]} == {
        ("A", "B", False),
        ("A", "", True),
    }
