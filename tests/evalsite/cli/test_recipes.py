"""Each recipe is followed as it is written, and the figures that it shows are worked out again without evalsite."""

import csv
import gzip
import json
import re
import runpy
import tomllib
from collections import Counter
from pathlib import Path

import pytest
from scipy.stats import binomtest
from sklearn.metrics import f1_score

from gauges.core import language
from tests.support.evaluation_pages import fetch, words
from tests.support.model_server import Answer, ModelServer
from tests.support.needs import public_data
from tests.support.recipes import DOCS, files_in, follow

pytestmark = pytest.mark.django_db(transaction=True, reset_sequences=True)


def followed(recipe, command, **options):
    """The recipe's text, with single spaces."""
    follow(f"recipes/{recipe}.md", command, **options)
    return " ".join((DOCS / f"recipes/{recipe}.md").read_text().split())


def rows_of(file):
    lines = Path(file).read_text().splitlines()
    return list(csv.DictReader(lines) if file.endswith(".csv") else map(json.loads, lines))


def rate(passed):
    """As a table has it: the mean and Wilson's interval."""
    test = binomtest(sum(passed), len(passed))
    return "{:.2f} {:.2f} to {:.2f}".format(test.statistic, *test.proportion_ci(method="wilson"))


def test_the_recipes_can_share_a_workspace():
    """No name is taken twice, and no gauge judges another recipe's program."""
    taken = Counter()
    for page in (DOCS / "recipes").glob("*.md"):
        files, text = files_in(page), page.read_text()
        tables = tomllib.loads(files.pop("evalsite.toml", ""))
        texts = [files[name] for name in files if name.endswith(".gauges")]
        gauges = [each.spec for declared in texts for each in language.parse(declared, page.name)]
        assert all(gauge.programs for gauge in gauges), page.name
        typed = re.findall(r"(?:[Nn]ame it `|--check )(\w+)", text)
        taken.update({("gauges", name) for name in [*typed, *(gauge.name for gauge in gauges)]})
        taken.update({("datasets", name) for name in re.findall(r"--name (\w+)", text)})
        taken.update([*((kind, name) for kind in tables for name in tables[kind]), *files])
    assert taken["gauges", "correct"] == 1 and [name for name in taken if taken[name] > 1] == []


def test_a_spreadsheet(command):
    page = followed("spreadsheet", command)
    rows = rows_of("answers.csv")
    right = [row["answer"].lower() in row["model_said"].lower() for row in rows]
    assert f"contains {rate(right)} {sum(right)} of {len(rows)}" in page
    assert f"sums 5 {rate([ok for ok, row in zip(right, rows, strict=True) if row['topic'] == 'sums'])}" in page
    wrong = [[str(at + 1), *list(row.values())[:3]] for at, row in enumerate(rows) if not right[at]]
    assert "expected output " + " ".join(map(" ".join, wrong)) in page


def test_a_classifier(command):
    page = followed("classifier", command)
    teams, old, new = ([row[field].lower() for row in rows_of("tickets.csv")] for field in ("team", "old", "new"))
    before, after = (f1_score(teams, given, average="macro", labels=sorted(set(teams))) for given in (old, new))
    assert f"macro-F1 {before:.2f} (" in page and f"is met at {after:.2f} (" in page
    mended = sum(was != team == now for team, was, now in zip(teams, old, new, strict=True))
    assert f"{mended} better, 0 worse" in page


def test_rag(command):
    page = followed("rag", command)
    answer = runpy.run_path("rag.py")["answer"]
    outputs = [(case, answer(case["question"])) for case in rows_of("questions.jsonl")]
    found = [case["relevant"][0] in output["ids"] for case, output in outputs]
    right = [case["answer"] in output["answer"] for case, output in outputs]
    assert f"answered {rate(right)}" in page and f"retrieval {rate(found)}" in page
    both = Counter(zip(right, found, strict=True))
    assert f"{both[False, True]} where retrieval passed, {both[False, False]} where retrieval failed." in page


def test_on_xquad_the_page_tells_retrievals_failures_from_the_rest(command, client):
    """Its paragraphs have no ids, so each goes by its text."""
    files = files_in("recipes/rag.md")
    squad = gzip.decompress((public_data() / "xquad/xquad.en.json.gz").read_bytes()).decode()
    paragraphs = [each for article in json.loads(squad)["data"] for each in article["paragraphs"]]
    toml = "[programs" + files["evalsite.toml"].partition("[programs")[2]
    toml = toml.replace("reference.answer", "reference.answers.0.text").replace("relevant", "context")
    passages = json.dumps({each["context"]: each["context"] for each in paragraphs})
    for file, text in (files | {"evalsite.toml": toml, "xquad.json": squad, "passages.json": passages}).items():
        command.write(file, text)
    fields = ("--rows", "data.paragraphs.qas", "--input", "question", "--reference", "answers,context")
    command("import", "xquad.json", "--name", "xquad", *fields)
    command("eval", "rag", "--dataset", "xquad")

    answer, wrong = runpy.run_path("rag.py")["answer"], Counter()
    for paragraph in paragraphs:
        for case in paragraph["qas"]:
            output = answer(case["question"])
            if case["answers"][0]["text"] not in output["answer"]:
                wrong[paragraph["context"] in output["ids"]] += 1
    assert (
        f"{wrong.total()} of 1,190 cases failed on answered: "
        f"{wrong[True]} where retrieval passed, {wrong[False]} where retrieval failed."
    ) in words(fetch(client, "/evaluations/1/", group="gauge.retrieval", gauge="answered"))


def test_an_agent(command, client):
    """Only the third request has two numbers, and only one of its four tries takes the first."""
    assert f"{4 * 4 - 1} of 16 pass^4 {3 / 4} missed" in followed("agent", command)
    (failed,) = client.get("/api/v1/runs", {"tool": "refund", "step": "failed"}).json()["items"]
    steps = client.get(f"/api/v1/runs/{failed['id']}").json()["steps"]
    assert [(step["kind"], step["error"]) for step in steps] == [
        ("model", None),
        ("tool", "Error: there is no order 30."),
        ("model", None),
    ]


def do_sums(request):
    """The small model multiplies only when it may work step by step."""
    a, sign, b = re.search(r"(\d+) (.) (\d+)", request.text).groups()
    is_stepwise = "step by step" in request.text
    product = int(a) * int(b) if is_stepwise or request.body["model"] == "large" else 0
    result = {"+": int(a) + int(b), "-": int(a) - int(b), "*": product}[sign]
    return Answer(str(result), usage={"prompt_tokens": 20, "completion_tokens": 60 if is_stepwise else 4})


def test_choosing_a_prompt_and_a_model(command):
    with ModelServer(do_sums, models=("small", "large")) as server:
        page = followed("choosing", command, swap=("http://localhost:8080/v1", server.url))
    assert f"makes {len(server.requests)} calls" in page
    assert f"terse v1 local/small {rate(['*' not in row['question'] for row in rows_of('sums.csv')])}" in page
    assert f"costs {(20 * 0.1 + 60 * 0.4) / (20 * 2 + 4 * 8):.0%} as much" in page


def test_a_gate_in_ci(command):
    page = followed("ci", command)
    classify, rows = runpy.run_path("mood.py")["classify"], rows_of("reviews.csv")
    broken = [row["id"] for row in rows if classify(row["review"]) != row["mood"]]
    assert f"from pass to fail: {', '.join(broken)} The gate" in page
    assert f"p = {binomtest(0, len(broken)).pvalue:.4f}" in page and f"by {len(broken) / len(rows):.4f}" in page
    assert "regression" in Path("gate.md").read_text()


def test_watching_production(command):
    page = followed("production", command)
    german = [run for run in rows_of("log.jsonl") if run["meta"]["region"] == "de"]
    whole = [run["output"].endswith("}") for run in german]
    assert f"de 200 {rate(whole)} {sum(whole)} of 200" in page
    assert german[whole.index(False)]["started_at"] == "2025-03-03T00:20:00" and "about 3 Mar 2025 00:20" in page
    assert f"leaves out {whole.count(False) - 20} later" in page


def test_the_example_of_a_metric_gives_the_scores_in_its_table(command, client):
    follow("checks-and-gauges.md", command)
    shown = re.findall(r"\| ([\d.]+) \| (yes|no) \|$", (DOCS / "checks-and-gauges.md").read_text(), re.MULTILINE)
    runs = sorted(client.get("/api/v1/evaluations/1/runs").json()["items"], key=lambda run: run["case"])
    given = [run["observations"]["helpful"] for run in runs]
    assert [(f"{each['score']:g}", "yes" if each["ok"] else "no") for each in given] == shown
