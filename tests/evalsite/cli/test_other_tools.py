"""The recipes of other-tools.md, on files that Inspect and promptfoo wrote with scripted models."""

import gzip
import json
from pathlib import Path

import pytest

from tests.support.recipes import follow

pytestmark = pytest.mark.django_db(transaction=True, reset_sequences=True)


def test_the_recipes_give_each_tools_own_figures(command):
    for packed in (Path(__file__).parent / "other_tools").iterdir():
        command.write(packed.stem, gzip.decompress(packed.read_bytes()).decode())
    log, results = (json.loads(Path(name).read_text()) for name in ("log.json", "results.json"))
    # promptfoo lists its rows as they finish, so a case's id must not depend on their order.
    results["results"]["results"].sort(key=lambda row: (row["promptIdx"], row["testIdx"] * (-1) ** row["promptIdx"]))
    command.write("results.json", json.dumps(results))
    follow("other-tools.md", command)

    accuracy = log["results"]["scores"][0]["metrics"]["accuracy"]["value"]
    assert command.json("show", 1)["gauges"]["inspect_passed"]["mean"] == accuracy
    runs = map(json.loads, command("export", 1, "--format", "jsonl").stdout.splitlines())
    failed = [(run["case"], run["repeat"], step["name"]) for run in runs for step in run["steps"] if step["error"]]
    assert failed == [("2", 2, "add")]
    for id, prompt in enumerate(results["results"]["prompts"], 2):
        reading, theirs = command.json("show", id)["gauges"]["promptfoo_passed"], prompt["metrics"]
        assert (reading["passes"], reading["program_errors"]) == (theirs["testPassCount"], theirs["testErrorCount"])
