"""The commands against results that the data's publishers state."""

import csv
import json

import pytest

from tests.support.commands import jsonl
from tests.support.needs import public_data

MODELS = ("6b_finetuning", "6b_verification", "175b_finetuning", "175b_verification")
FINAL_ANSWER = """
import json, sys

def final(text):
    return text.rpartition("A:")[2].replace(",", "").strip()

for record in map(json.loads, sys.stdin):
    print(json.dumps({"ok": final(record["output"]) == final(record["reference"]["ground_truth"])}), flush=True)
"""


def test_gsm8k_gives_the_published_counts_the_paired_verdict_and_the_ranking(command):
    command("import", public_data() / "gsm8k/example_model_solutions.jsonl", "--name", "gsm8k")
    programs = "".join(f'[programs.m{model}]\nrecorded = "meta.{model}.solution"\n' for model in MODELS)
    command.write("evalsite.toml", f'exec_allow = ["python3 *"]\n{programs}')
    command.write("final.py", FINAL_ANSWER)
    command.write("math.gauges", 'gauge correct { judge via exec "python3 final.py" streaming }')
    shown = [command.json("eval", f"m{model}", "--dataset", "gsm8k") for model in MODELS]
    readings = [one["gauges"]["correct"] for one in shown]
    assert [(reading["passes"], reading["n"]) for reading in readings] == [(n, 1319) for n in (286, 515, 458, 742)]
    assert readings[3]["interval"] == pytest.approx([0.5356, 0.5891], abs=5e-5)

    groups = command.json("show", shown[3]["id"], "--group-by", "meta.6b_finetuning.is_correct")["groups"]
    counts = [(group["value"], group["gauges"]["correct"]["passes"], group["cases"]) for group in groups]
    assert counts == [(False, 499, 1033), (True, 243, 286)]

    found = command.json("compare", shown[2]["id"], shown[1]["id"])["gauges"]["correct"]
    assert (found["verdict"], found["wins"], found["losses"]) == ("improvement", 209, 152)
    figures = [found["delta"], *found["interval"], found["p_value"], found["p_better"]]
    assert figures == pytest.approx([0.04321, 0.01504, 0.07139, 0.003151, 0.99867], abs=5e-6)
    assert command("compare", shown[1]["id"], shown[2]["id"], code=1).stdout.startswith("Regression on correct.")

    small, verified, large, best = ids = [one["id"] for one in shown]
    whole = command.json("rank", *ids)
    standings = [(row["evaluation"], row["tied_for_best"], row["worse_than"]) for row in whole["rows"]]
    order = [best, verified, large, small]
    assert standings == [(id, id == best, order[:place]) for place, id in enumerate(order)]
    assert (whole["summary"], whole["cheapest"]) == ("m175b_verification is best on correct.", None)
    assert command.json("rank", verified, large)["rows"][1]["gap"] == pytest.approx([0.01504, 0.07139], abs=5e-6)

    ids = [command.json("eval", f"m{model}", "--dataset", "gsm8k", "--limit", 100)["id"] for model in MODELS]
    first = command.json("rank", *ids)
    assert [row["mean"] for row in first["rows"]] == pytest.approx([0.58, 0.34, 0.34, 0.21])
    assert [row["worse_than"] for row in first["rows"]] == [[], [ids[3]], [ids[3]], [ids[3], ids[1], ids[2]]]
    assert max(pair["p_adjusted"] for pair in first["pairs"] if pair["told_apart"]) == pytest.approx(0.0439, abs=5e-5)


def test_llmbar_gives_the_published_agreement(command):
    source = public_data() / "llmbar/natural-gpt4.csv"
    rows = list(csv.DictReader(source.read_text().splitlines()))
    for name in ("gold", "gpt4"):
        labels = "".join(f"{row['id']},{str(row[f'{name}_winner'] == '1').lower()}\n" for row in rows)
        command.write(f"{name}.csv", f"scenario,ok\n{labels}")
        command.write(f"{name}.gauges", f'gauge {name} {{ judge via labels "{name}.csv" }}')
    command.write("evalsite.toml", '[programs.judge]\nrecorded = "meta.gpt4_winner"')
    command("import", source, "--name", "llmbar", "--input", "gold_winner")
    command("eval", "judge", "--dataset", "llmbar")
    found = command.json("agreement", "gold", "--with", "gpt4")
    assert (found["agreed"], found["n"], found["kappa"]) == (95, 100, pytest.approx(0.8977, abs=5e-5))
    assert found["confusion"] == {"both_pass": 40, "only_a": 2, "only_b": 3, "both_fail": 55}


def test_thirty_of_llmbars_gold_labels_correct_gpt4s_rate(command, client):
    """GPT-4 prefers the first output in 43 of the 100 pairs, and the authors in 42."""
    rows = list(csv.DictReader((public_data() / "llmbar/natural-gpt4.csv").read_text().splitlines()))
    command.write("gpt4.csv", "scenario,ok\n" + "".join(f"{r['id']},{r['gpt4_winner'] == '1'}\n".lower() for r in rows))
    command.write("all.gauges", 'gauge gpt4 { judge via labels "gpt4.csv" }\ngauge gold { judge via review }')
    command.write("runs.jsonl", jsonl({"program": "pairs", "scenario": row["id"], "output": row} for row in rows))
    command("ingest", "runs.jsonl")
    for _ in range(30):
        given = client.get("/api/v1/review/next?gauge=gold&judge=gpt4").json()
        label = {"gauge": "gold", "ok": given["record"]["output"]["gold_winner"] == "1"}
        client.post(f"/api/v1/runs/{given['run']}/labels", label, "application/json")
    found = command.json("agreement", "gpt4", "--with", "gold")["corrected"]
    assert (found["labels"], found["judge_rate"]) == (30, 0.43)
    # Wilson's interval on 30 labels alone is 0.33 wide.
    assert found["interval"][0] < 0.42 < found["interval"][1] < found["interval"][0] + 0.3


TAU_METRICS = """
[metrics.solved.v1]
edition = 2
candidate = "facts.reward"
gate = ["is_true"]
pass_at = 1

[metrics.calls.v1]
reference = "reference.info.task.actions"
gate = ["tool_calls"]
pass_at = 1

[metrics.names.v1]
reference = "reference.info.task.actions"
gate = [{ check = "tool_calls", arguments = false }]
pass_at = 1
"""


def test_tau_bench_gives_the_published_reliability_and_its_tool_counts(command):
    fields = ("--input", "info.task.instruction", "--reference", "info.task.actions", "--output", "gpt4o=traj")
    command("import", public_data() / "tau-bench/gpt-4o-airline.json.gz", "--name", "air", "--repeat", "trial", *fields)
    command.write("evalsite.toml", TAU_METRICS)
    names = ("solved", "calls", "names")
    command.write("air.gauges", "".join(f"gauge {name} {{ judge via metric {name}@v1 }}\n" for name in names))
    shown = command.json("eval", "gpt4o", "--dataset", "air")
    solved, calls, by_name = map(shown["gauges"].get, names)
    assert [each["mean"] for each in solved["pass_all"].values()] == pytest.approx([0.42, 0.273, 0.22, 0.2], abs=5e-4)
    assert [each["mean"] for each in solved["pass_any"].values()] == pytest.approx([0.42, 0.5667, 0.66, 0.72], abs=5e-5)
    assert [(reading["passes"], reading["n"]) for reading in (calls, by_name)] == [(76, 200), (114, 200)]
    assert len(command.json("show", shown["id"], "--gauge", "solved", "--only", "flaky")["case_ids"]) == 26

    runs = list(map(json.loads, command("export", shown["id"], "--format", "jsonl").stdout.splitlines()))
    assert sum(step["kind"] == "tool" for run in runs for step in run["steps"]) == 1164
    assert sum(run["reference"]["info.task.actions"] == [] for run in runs) == 28
