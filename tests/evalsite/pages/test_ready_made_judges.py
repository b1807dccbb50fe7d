import pytest

from evalsite.pages.gauges.ready_made import first_templates
from gauges.core.case import CaseData
from gauges.core.gauge import Criterion
from gauges.gauge_versions import find_gauge
from gauges.models import Owner
from runs.datasets.importing import import_cases
from runs.models import Run
from runs.results.paths import Paths
from tests.support.commands import Command, jsonl
from tests.support.gauge_pages import HOSTILE, model_config, resend, words
from tests.support.model_server import ModelServer

CRITERIA = "on topic: It is about: the question.\n\nshort: One line,\n  or two."
PROGRAM = '[datasets.qa]\nfile = "qa.jsonl"\n[programs.bot]\npython = "bot:answer"\nmodel = "none"\n'


def declare(client, kind, **fields):
    return resend(client, client.get("/new/gauge/?dataset=qa"), name=kind, kind=kind, model="mock/judge", **fields)


def reply(request):
    asked = request.body["response_format"]["json_schema"]["schema"]["required"]
    if asked == ["claims"]:
        return {"claims": [{"claim": text, "reason": "r", "supported": text == "Oslo"} for text in ("Oslo", HOSTILE)]}
    return {name: {"reason": f"seen {name}", "met": name in ("short", "correct")} for name in asked}


@pytest.mark.django_db(transaction=True, reset_sequences=True)
def test_each_is_declared_from_the_form_priced_run_and_shown(client, workspace, monkeypatch):
    command = Command(workspace, monkeypatch)
    with ModelServer(reply) as server:
        command.write("evalsite.toml", model_config(server) + PROGRAM)
        command.write("bot.py", "def answer(question, context):\n    return 'Oslo'\n")
        case = {"input": {"question": "Where?", "context": "In Oslo."}, "reference": {"city": "Oslo"}}
        command.write("qa.jsonl", jsonl([case | {"meta": {"topic": "prizes"}}]))
        command("sync")
        for kind in ("correct", "claims", "rubric"):
            assert declare(client, kind, criteria=CRITERIA).status_code == 302
        assert find_gauge("correct").version.paths == ["input.question", "reference.city", "output"]
        assert find_gauge("claims").version.paths == ["input.question", "input.context", "output"]
        criteria = (Criterion("on_topic", "It is about: the question."), Criterion("short", "One line,\nor two."))
        assert find_gauge("rubric").spec.judge.criteria == criteria

        asked = {"program": "bot", "dataset": "qa", "gauges": ["correct", "claims", "rubric"]}
        estimate = client.post("/api/v1/evaluations/plan", asked, content_type="application/json").json()
        bases = {charge["who"]: charge["basis"] for charge in estimate["charges"]}
        assert estimate["calls"] == 3 and estimate["usd"] > 0 and not server.requests
        assert "10 to 2,000 tokens" in bases["Gauge claims"] and "20 to 1,000 tokens" in bases["Gauge rubric"]

        named = [word for name in asked["gauges"] for word in ("--gauge", name)]
        readings = command.json("eval", "bot", "--dataset", "qa", *named, "--spend-cap", 100)["gauges"]
    assert [readings[name]["mean"] for name in asked["gauges"]] == [1, 0.5, 0.5]
    page = client.get(f"/runs/{Run.objects.get().pk}/")
    assert HOSTILE not in page.text
    for row in (f"{HOSTILE}unsupported", "Oslosupported", "the question.not metseen on_topic"):
        assert row.replace(" ", "") in words(page).replace(" ", "")
    assert "on_topic" in words(client.get("/evaluations/1/?group=topic&gauge=rubric")).partition("Interval")[2]

    for kind in ("correct", "claims", "rubric"):
        assert resend(client, client.get(f"/gauges/{kind}/edit/")).status_code == 302
        assert find_gauge(kind).version.number == 1
    resend(client, client.get("/gauges/claims/edit/"), claims_template="Check {{ output }}")
    assert find_gauge("claims").version.number == 2


@pytest.mark.parametrize(
    ("criteria", "cause"),
    [("", "at least one"), ("It is polite.", "a short name, a colon"), ("a: x\na: y", "more than one criterion")],
)
def test_bad_criteria_are_refused_at_their_field(client, workspace, criteria, cause):
    import_cases([CaseData("1", None, {"question": "?"}, {}, {})], name="qa", origin="test", owner=Owner.DASHBOARD)
    assert cause in declare(client, "rubric", criteria=criteria).context["form"].errors["criteria"][0]


def test_correct_takes_the_answer_from_among_other_references():
    paths = Paths(["output"], ["reference.relevant", "reference.answer"])
    assert "Reference: {{ reference.answer }}" in first_templates(paths)["correct_template"]
