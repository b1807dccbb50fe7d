"""A file of trials through the commands and the pages, to the runs that it replays."""

import json
import re
from html import unescape
from urllib.parse import urlencode

from runs.models import Case, Dataset
from tests.support.gauge_pages import live_runs, resend
from tests.support.pages import words
from tests.support.trials import PARTS, TRIALS, trials_file

GAUGE = "gauge solved { judge via metric solved@v1 }"
METRIC = """
[metrics.solved.v1]
candidate = "facts.reward"
gate = [{ check = "exact_match", value = "1" }]
pass_at = 1
"""


def test_each_repeat_replays_its_trial_and_a_missing_one_is_no_failure(command):
    command.write("evalsite.toml", METRIC)
    command.write("a.gauges", GAUGE)
    command.write("trials.jsonl", TRIALS)
    assert "pass --repeat trial" in command("import", "trials.jsonl", "--name", "d", code=2).stderr
    made = command.json("import", "trials.jsonl", "--name", "d", *(f"--{key}={value}" for key, value in PARTS.items()))
    assert (made["cases"], made["repeats"], made["facts"], made["programs"]) == (3, 3, ["reward"], ["traj"])
    assert "holds 3 recorded repeats" in command("eval", "traj", "--dataset", "d", "--repeats", 4, code=2).stderr

    done = command("eval", "traj", "--dataset", "d", "--json")
    reading = json.loads(done.stdout)["gauges"]["solved"]
    assert (reading["passes"], reading["n"], reading["program_errors"], reading["ineligible"]) == (5, 8, 0, 1)
    assert 'not recorded for 1 case: "c"' in done.stderr
    export = command("export", json.loads(done.stdout)["id"], "--format", "jsonl").stdout
    tools = {
        (run["case"], run["repeat"]): [step["name"] for step in run["steps"] if step["kind"] == "tool"]
        for run in map(json.loads, export.splitlines())
    }
    assert tools == {(key, n + 1): [f"{key}{n}"] for key in "abc" for n in range(3)} | {("c", 2): []}

    command.write("export.jsonl", export)
    command.write("evalsite.toml", METRIC + '[programs.again]\nrecorded = "export.jsonl"')
    assert command.json("eval", "again", "--dataset", "d")["gauges"]["solved"] == reading


def test_a_declared_dataset_folds_at_each_sync(command):
    table = '[datasets.d]\nfile = "t.jsonl"\nrepeat = "trial"\ninput = ["info.question"]\noutput = ["agent=traj"]\n'
    command.write("evalsite.toml", table + METRIC)
    command.write("a.gauges", GAUGE)
    for text, passes in ((TRIALS, 5), (TRIALS.replace('"reward": 0', '"reward": 1'), 8)):
        command.write("t.jsonl", text)
        assert command.json("eval", "agent", "--dataset", "d")["gauges"]["solved"]["passes"] == passes
    assert Dataset.objects.get().versions.count() == 1


def submit(client, preview, **changes):
    offered = {field.name: field.value() or "" for field in preview.context["form"]}
    address = f"{preview.request['PATH_INFO']}?{preview.request['QUERY_STRING']}"
    return client.post(address, offered | changes, follow=True)


def test_the_pages_propose_the_repeat_and_keep_inner_fields_for_the_next_version(client):
    preview = client.post("/new/dataset/", {"file": trials_file()}, follow=True)
    inner = urlencode({"inner": "info.question,info.steps"})
    assert "The rows seem to be repeats" in words(preview) and f'href="?{inner}"' in preview.text
    preview = client.get(f"{preview.request['PATH_INFO']}?{inner}")
    role = {row["column"]: row["role"].name for row in preview.context["form"].rows()}
    for changes, reason in (({"traj": "meta"}, "each repeat's output"), ({"trial": "meta"}, "give it the role Repeat")):
        assert reason in words(submit(client, preview, **{role[field]: value for field, value in changes.items()}))
    assert not Dataset.objects.exists()
    done = words(submit(client, preview, **{role["info.steps"]: "reference"}))
    assert '3 repeats, by the field "trial"' in done and 'not recorded for 1 case: "c"' in done
    case = Case.objects.get(key="b")
    assert (case.input, case.reference, case.meta) == ({"info.question": "b?"}, {"info.steps": ["b"]}, {})

    changed = trials_file(TRIALS.replace('"reward": 0', '"reward": 1'))
    done = words(submit(client, client.post("/new/dataset/", {"file": changed}, follow=True)))
    assert "Program traj is now at version 2" in done and Dataset.objects.get().versions.count() == 1

    preview = client.post("/datasets/trials/outputs/", {"file": trials_file(name="other.jsonl")}, follow=True)
    assert 'with 3 repeats by "trial"' in words(preview)
    assert "already has another output" in words(submit(client, preview, repeat=""))
    assert "Program other is now at version 1 (8 outputs)" in words(submit(client, preview))


def test_the_pages_lead_from_a_recorded_verdict_to_its_gauge(client, command):
    live_runs("Another program's run, which has no facts.")
    imported = submit(client, client.post("/new/dataset/", {"file": trials_file()}, follow=True))
    form = client.get(unescape(re.search(r'href="([^"]+)">Use that verdict', imported.text)[1]))
    assert "facts.reward" in client.get("/new/gauge/?dataset=trials").context["paths"].output
    assert 'choose "A field already says if it' in words(resend(client, form, check="equals", reference="1"))
    assert "Did you mean facts.reward?" in words(resend(client, form, verdict="facts.rewards"))
    assert resend(client, form).status_code == 302
    assert "Use that verdict" not in client.get("/datasets/trials/?program=traj").text
    edit = client.get("/gauges/reward/edit/").context["form"]
    assert [edit[name].value() for name in ("check", "verdict", "candidate")] == ["is_true", "facts.reward", "output"]
    reading = command.json("eval", "traj", "--dataset", "trials")["gauges"]["reward"]
    assert (reading["passes"], reading["n"]) == (5, 8)

    graded = trials_file(TRIALS.replace('"reward": 0', '"reward": 0.4'), "graded.jsonl")
    imported = submit(client, client.post("/new/dataset/", {"file": graded}, follow=True))
    assert 'Facts of each run: "reward"' in words(imported) and "Use that verdict" not in imported.text
