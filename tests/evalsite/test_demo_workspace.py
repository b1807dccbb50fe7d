import asyncio
import json
import runpy
import subprocess
import sys
import tomllib
from collections import defaultdict

import pytest

from gauges.core.audit.stuck import explain_stuck
from gauges.core.audit.target import Target
from gauges.core.language.blocks import parse
from tests.support.metrics import DEMO, DEMO_CONFIG, EDITORIAL, demo_cases, judge_of, record_of


def program(name):
    module, function = DEMO_CONFIG.programs[name].python.split(":")
    return runpy.run_path(str(DEMO / f"{module}.py"))[function]


def decision(script, record):
    done = subprocess.run([sys.executable, "-B", DEMO / script], input=json.dumps(record).encode(), capture_output=True)
    return json.loads(done.stdout)


def test_the_editorial_cases_are_split_as_the_tour_expects():
    cases = demo_cases("editorial")
    unnecessary = [case for case in cases if case.meta["target_failure"] == "unnecessary_edit"]
    identical = [case.split for case in unnecessary if case.input["sentence"] == case.reference["reference_rewrite"]]
    assert sum(case.split == "dev" for case in cases) == 11
    assert (len(unnecessary), sum(case.split == "dev" for case in unnecessary), identical.count("dev")) == (6, 2, 2)
    assert len(identical) < len(unnecessary)


def test_two_dev_groups_sit_at_one_score_for_opposite_reasons():
    async def explain():
        judge, editor, groups = judge_of(EDITORIAL["v1"]), program("editor_cautious"), defaultdict(list)
        for case in demo_cases("editorial"):
            if case.split == "dev":
                record = record_of(case, editor(**case.input))
                groups[case.meta["target_failure"]].append((record, (await judge(record)).score))
        target = Target.of_metric(EDITORIAL["v1"])
        return {name: await explain_stuck(rows, target, judge) for name, rows in groups.items()}

    found = {name: (stuck.blame, stuck.score) for name, stuck in asyncio.run(explain()).items() if stuck}
    assert found == {"unnecessary_edit": ("metric", 0.65), "misplaced_modifier": ("program", 0.65)}


@pytest.mark.parametrize("name", ["no_edit", "mechanical", "editor_cautious", "editor_bold"])
def test_an_editor_answers_every_case(name):
    editor = program(name)
    assert {tuple(editor(**case.input)) for case in demo_cases("editorial")} == {
        ("rewritten_text", "rationale", "risk")
    }


def test_the_improved_triage_is_better_but_not_perfect():
    cases = demo_cases("tickets")
    before, after = (
        sum(triage(**case.input)["output"] == case.reference for case in cases)
        for triage in map(program, ("triage", "triage_improved"))
    )
    assert 0 < before < after < len(cases)


def test_the_triage_judges_compare_skip_and_add_up():
    run = {"output": {"priority": "high", "team": "billing"}, "reference": {"priority": "high", "team": "identity"}}
    assert decision("judge_priority.py", run)["ok"] is True
    assert decision("judge_team.py", run)["ok"] is False
    assert decision("judge_priority.py", run | {"reference": {}})["skip"] is True
    inputs = {"priority_correct": 1, "team_correct": 0, "std.latency": 30_000}
    assert decision("cost_model.py", {"inputs": inputs})["score"] == 10.5


def test_the_gauges_tour_and_labels_name_what_exists():
    tour = tomllib.loads((DEMO / "tour.toml").read_text())
    gauges = [declared.spec for file in DEMO.glob("*.gauges") for declared in parse(file.read_text(), file.name)]
    assert {name for gauge in gauges for name in gauge.programs} == set(DEMO_CONFIG.programs)
    assert {DEMO_CONFIG.programs[step["program"]].model for step in tour["evaluations"] + tour["live"]} == {"none"}
    assert {step["dataset"] for step in tour["evaluations"]} == set(DEMO_CONFIG.datasets)
    live = [json.loads(line)["scenario"] for line in (DEMO / tour["live"][0]["file"]).read_text().splitlines()]
    labels = json.loads((DEMO / "actionable_labels.json").read_text())
    assert list(labels) == [case.id for case in demo_cases("tickets")] + live
