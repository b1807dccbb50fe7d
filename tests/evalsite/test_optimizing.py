import asyncio
import copy
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import pytest

from evalsite.optimizing import OptimizingError, examples, metric
from tests.support.commands import jsonl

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
