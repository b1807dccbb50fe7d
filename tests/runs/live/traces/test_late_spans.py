"""A late span replaces a run. What people and paid judges said of it must not go with the old attempt."""

import json

import pytest

from runs.actions.evaluations import score_runs
from runs.actions.pins import pin
from runs.actions.plans import plan_scoring
from runs.actions.sync import require_sync
from runs.models import Case, Dataset, Pick, Run
from runs.work.foreground import attend, score_now
from tests.support.evaluating import TONE, VERDICT, provider, set_up
from tests.support.model_server import ModelServer
from tests.support.pages import words

BY_HAND = "gauge by_hand {\n judge via review\n expect P(ok) at least 0.9\n}\n"
SHORT = 'gauge short {\n judge via exec "python3 short.py"\n inputs std.tokens\n}\n'


class Bot:
    def __init__(self, client):
        self.client = client

    def span(self, trace, number, *, tokens=10, ask="Why?", say="Because."):
        """Span 1 is the root, and the others are model calls. Returns the trace's run."""
        stated = {"evalsite.program": "bot"}
        if number > 1:
            stated |= {"gen_ai.operation.name": "chat", "input.value": ask, "output.value": say}
            stated |= {"gen_ai.usage.input_tokens": tokens, "gen_ai.usage.output_tokens": 0}
        span = {
            "traceId": trace * 32,
            "spanId": f"{number:016x}",
            "parentSpanId": f"{1:016x}" if number > 1 else "",
            "startTimeUnixNano": str(10**18 + number),
            "endTimeUnixNano": str(10**18 + 10**6 + number),
            "attributes": [
                {"key": key, "value": {"intValue" if isinstance(value, int) else "stringValue": str(value)}}
                for key, value in stated.items()
            ],
        }
        self.post("/v1/traces", {"resourceSpans": [{"scopeSpans": [{"spans": [span]}]}]})
        if run := Run.objects.filter(external_id=trace * 32).first():
            score_now(run.pk, run.pk)
        return run

    def trace(self, trace):
        self.span(trace, 2)
        return self.span(trace, 1)

    def post(self, path, body):
        return self.client.post(path, json.dumps(body), "application/json")

    def label(self, run, ok):
        assert self.post(f"/api/v1/runs/{run.pk}/labels", {"gauge": "by_hand", "ok": ok}).status_code == 201

    def reading(self, gauge):
        found = self.client.get("/api/v1/gauges").json()[gauge]
        return found["n"], found["mean"], found["judge_errors"], found["bar"] and found["bar"]["state"]


@pytest.fixture
def model():
    with ModelServer(json.dumps(VERDICT)) as server:
        yield server


@pytest.fixture
def bot(client, workspace, model):
    set_up(workspace, gauges=BY_HAND + TONE + SHORT, toml=provider(model.url))
    workspace.write(
        "short.py", 'import json, sys\nprint(json.dumps({"ok": json.load(sys.stdin)["inputs"]["std.tokens"] < 15}))\n'
    )
    require_sync()
    return Bot(client)


def send_to_tone(**chosen):
    return score_runs(plan_scoring("tone", **chosen), spend_cap=1, attended=True)


def test_labels_paid_judgments_and_picks_follow_a_run_whose_output_stays(bot, model, client):
    good, bad = bot.trace("a"), bot.trace("b")
    bot.label(good, True), bot.label(bad, True), bot.label(bad, False)
    attend(send_to_tone(run_ids=[bad.pk]))
    assert bot.span("b", 3).replaces == bad.pk
    last = bot.span("b", 4)
    assert bot.reading("by_hand") == (2, 0.5, 0, "missed")
    assert bot.reading("tone")[:3] == (1, 1, 0) and len(model.requests) == 1
    assert sum(each.spend or 0 for run in Run.objects.all() for each in run.observations.all()) == pytest.approx(0.01)
    assert Pick.objects.apart().filter(run=last).count() == 1
    assert client.get("/api/v1/review/next?gauge=by_hand").json()["run"] is None
    # The run has 30 tokens now, so the gauge that reads them has judged it again.
    assert bot.reading("short")[:2] == (2, 0.5)


def test_what_was_said_of_another_output_leaves_the_bar_incomplete(bot, client):
    good, bad = bot.trace("a"), bot.trace("b")
    bot.label(good, True), bot.label(bad, False)
    attend(send_to_tone())
    changed = bot.span("b", 3, say="No idea.")
    assert bot.reading("by_hand") == (1, 1, 1, "incomplete")
    assert plan_scoring("tone").run_ids == [changed.pk]
    page = client.get("/review/")
    assert page.context["run"] == changed and not page.context["answered"]
    assert "A late span changed this run" in words(client.get(f"/runs/{changed.pk}/"))
    bot.label(changed, False)
    bot.label(bad, True)
    assert bot.reading("by_hand") == (2, 0.5, 0, "missed")


def test_a_judge_of_the_steps_is_outdated_by_any_new_one(bot, workspace):
    workspace.write("path.gauges", TONE.replace("tone", "path").replace("output", "steps"))
    require_sync()
    bot.trace("a")
    attend(send_to_tone()), attend(score_runs(plan_scoring("path"), spend_cap=1, attended=True))
    bot.span("a", 3)
    assert (bot.reading("tone")[:3], bot.reading("path")[:3]) == ((1, 1, 0), (0, None, 1))


def test_a_label_or_a_judgment_that_was_under_way_reaches_the_new_attempt(bot):
    first = bot.trace("a")
    scoring = send_to_tone()
    bot.span("a", 3), bot.span("a", 4)
    bot.label(first, False)
    attend(scoring)
    assert bot.reading("by_hand")[:2] == (1, 0)
    assert bot.reading("tone")[:2] == (1, 1)


def test_a_pin_follows_its_run_and_stays_one(bot, client):
    bot.span("a", 3)
    first = bot.span("a", 1)
    pin(first, "why")
    last = bot.span("a", 2, ask="Why so?")
    for run in (first, last):
        refused = bot.post("/api/v1/pins", {"run": run.pk, "name": "again"})
        assert "is pinned as why" in refused.json()["error"]
    assert [each["run"] for each in client.get("/api/v1/pins").json()["items"]] == [last.pk]
    assert Case.objects.get(version=Dataset.objects.get(name="pinned").current).input == "Why so?"
