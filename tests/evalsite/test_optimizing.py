import asyncio
import copy
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import pytest

from evalsite.optimizing import OptimizingError, UnscorableExamples, examples, metric
from evalsite.optimizing_child import _cases
from runs.models import Tuning
from tests.support.commands import jsonl
from tests.support.evaluating import set_up

CONFIG = """
[datasets.edits]
file = "edits.jsonl"

[metrics.edit.v1]
candidate = "output.text"
source = "input.sentence"
reference = "reference.reference_rewrite"
weights = { changed = 0.35, scope = 0.25, overlap = 0.40 }

[metrics.edit.v2]
extends = "v1"
semantic = { model = "local/judge", constraints = "meta.constraints" }
"""
FERRY = "The ferry leaves at noon."
FLAT = {"sentence": FERRY, "reference_rewrite": FERRY}
CASE = {"id": "1", "split": "dev", "input": {"sentence": FERRY}, "reference": {"reference_rewrite": FERRY}, "meta": {}}
SCORES = {FERRY: 0.65, "The ferry leaves at noon today.": 1.0, "": 0.35}


@dataclass
class Prediction:
    text: str


@pytest.fixture(scope="module")
def folder(new_cli):
    cli = new_cli()
    cli.write("evalsite.toml", CONFIG)
    cli.write("edits.jsonl", jsonl([FLAT | {"split": "dev"}, FLAT | {"split": "test"}]))
    return cli


@pytest.fixture(scope="module")
def score(folder):
    return metric("edit@v1", folder.path)


@pytest.mark.parametrize("example", [CASE, FLAT, {"sentence": FERRY, "case": CASE}])
def test_it_gives_the_worked_values_from_many_threads(score, example):
    texts = list(SCORES) * 20
    with ThreadPoolExecutor(8) as pool:
        found = list(pool.map(lambda text: score(example, Prediction(text), None, "name", None), texts))
    assert found == pytest.approx([SCORES[text] for text in texts])


def test_a_copy_scores_an_envelope_inside_an_event_loop(score):
    async def inside():
        return copy.deepcopy(score)(CASE, {"output": {"text": FERRY}})

    assert asyncio.run(inside()) == pytest.approx(0.65)


def test_what_cannot_be_scored_is_an_error_and_not_a_zero(score):
    with pytest.raises(OptimizingError, match=r"reference\.reference_rewrite"):
        score({"sentence": FERRY}, Prediction(FERRY))
    assert score(CASE, Prediction("")) == pytest.approx(0.35)


def test_a_check_names_the_examples_that_an_optimizer_would_score_0(score):
    score.check([CASE, FLAT])
    with pytest.raises(
        UnscorableExamples, match=r"1 of 2 .*\nExample 1 \(case 1\): reference\.reference_rew"
    ) as raised:
        score.check([CASE, CASE | {"reference": {}}])
    assert list(pickle.loads(pickle.dumps(raised.value)).faults) == [1]


def test_an_exec_judge_is_sandboxed_keeps_its_version_and_leaves_nothing_behind(cli, tmp_path, monkeypatch):
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    monkeypatch.setenv("TMPDIR", str(scratch))
    set_up(cli, gauges='gauge peek {\n judge via exec "python3 peek.py"\n}\n')
    shut = f"not os.access('{cli.path}/cases.jsonl', os.R_OK)"
    peek = f"import json, os\nprint(json.dumps(dict(ok={shut}, reason='Shut.')))"
    cli.write("peek.py", peek)
    score = metric("peek", cli.path, guards="exact@v1", feedback=True)
    cli.write("peek.py", peek + "\n# edited")
    found = pickle.loads(pickle.dumps(score({"answer": "A"}, "A")))
    assert (found, found.score, found["feedback"]) == (1, 1, "It scores 1 on peek. Shut.")
    assert not score({"answer": "A"}, "B")
    with pytest.raises(OptimizingError, match="has changed since"):
        pickle.loads(pickle.dumps(score))({"answer": "A"}, "A")
    assert any(scratch.iterdir())
    del score
    assert not any(scratch.iterdir())


def test_examples_are_remembered_for_the_named_program_unless_they_are_held_out(workspace):
    set_up(workspace)
    _cases("cases", None, None, held_out=True)
    _cases("cases", None, "upper", held_out=False)
    assert list(Tuning.objects.values_list("by", "program__name")) == [("optimizer", "upper")]


def test_examples_are_the_cases_of_a_split(folder):
    assert examples("edits", "dev", folder.path) == [CASE]


@pytest.mark.parametrize(
    ("key", "config", "cause"),
    [
        ("edit@v9", CONFIG, "There is no metric version"),
        ("edit@v2", CONFIG, "semantic factor"),
        ("edit@v1", CONFIG.replace("0.35, scope = 0.25", "0.25, scope = 0.35"), "stored with another definition"),
    ],
    ids=["unknown", "semantic", "redefined"],
)
def test_a_version_that_cannot_be_trusted_is_refused(folder, score, key, config, cause):
    folder.write("evalsite.toml", config)
    try:
        with pytest.raises(OptimizingError, match=cause):
            metric(key, folder.path)
    finally:
        folder.write("evalsite.toml", CONFIG)


def test_the_callers_own_modules_and_django_are_left_alone(folder):
    folder.write("gauges.py", "MINE = True")
    script = folder.write(
        "tune.py",
        f"import sys, gauges\nfrom evalsite.optimizing import metric\n"
        f"print(round(metric('edit@v1')({FLAT}, {{'text': ''}}), 2), gauges.MINE, 'django' in sys.modules)",
    )
    done = subprocess.run([sys.executable, script], cwd=folder.path, capture_output=True, text=True, timeout=60)
    assert (done.stdout, done.stderr) == ("0.35 True False\n", "")
