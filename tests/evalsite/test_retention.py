"""Content expires while every number stays, and later the runs go."""

import json
import re

from django.db.models import F

from gauges import database
from gauges.gauge_versions import find_gauge
from runs.actions import retention
from runs.actions.evaluations import cancel, resume, score_runs
from runs.actions.pins import pin
from runs.actions.plans import plan_scoring
from runs.actions.playground_cases import open_on_run
from runs.actions.retention import keep_retention
from runs.actions.review import label_run
from runs.live.ingest import ingest
from runs.live.live_run import LiveRun
from runs.models import Counter, Expiry, Run, Slot, TraceSpan
from runs.work.foreground import attend
from tests.support.evaluating import TONE, provider
from tests.support.forgetting import marked, prepare, send_span, tables_with
from tests.support.model_server import ModelServer
from tests.support.pages import send, words

RULES = "[retention]\ncontent_days = 2\nruns_days = 30\n"
CLASSIFIER = """import json, sys
record = json.load(sys.stdin)
label, expected = record["output"], record["reference"]["team"]
print(json.dumps({"ok": label == expected, "label": label, "expected": expected}))
"""


def epoch():
    return Counter.objects.filter(name="epoch").values_list("value", flat=True).first()


def later(seconds):
    Counter.objects.filter(name=retention.SEEN_SINCE).update(value=F("value") - seconds)


def afresh(command):
    """The readings of a process that has kept nothing."""
    Counter.objects.update_or_create(name="epoch", defaults={"value": (epoch() or 0) + 1})
    return command.json("gauges")


def test_content_expires_and_the_scores_stay(workspace, command, client, monkeypatch):
    monkeypatch.setattr(database, "FIRST_STEP", 2)
    with ModelServer(lambda request: {"ok": True, "score": 1, "reason": request.text}) as model:
        prepare(workspace, toml=RULES + provider(model.url), gauges=TONE)
        labelled, wrong, _, pinned, young = send(
            marked("QUIX", "u1", days_ago=3, latency_ms=5),
            marked("QUIX", "u1", days_ago=3, right=False),
            marked("QUIX", "u2", days_ago=3, error="QUIXerror"),
            marked("PINX", "u2", days_ago=3),
            marked("STAY", "u2", days_ago=1),
        )
        send_span("a", 1, "QUIX", days_ago=3)
        traced = send_span("a", 2, "QUIX", days_ago=3)
        send_span("b", 2, "QUIXloose", days_ago=3)
        attend(score_runs(plan_scoring("tone", run_ids=[labelled.pk]), spend_cap=1, attended=True))
        cancel(paused := score_runs(plan_scoring("tone"), spend_cap=1, attended=True))
        label_run(find_gauge("by_hand", "gauge"), labelled, ok=True, note="QUIXnote")
        pin(pinned, "kept")
        open_on_run(wrong)
        TraceSpan.objects.filter(trace_id="b" * 32).update(received=0)

        def numbers():
            return (
                afresh(command),
                command.json("runs", "--group-by", "meta.user"),
                command.json("gauges", "--since", "9d"),
            )

        before, stood = numbers(), epoch()
        due = {"expired": 4, "removed": 0, "pinned": 1}
        assert command.json("expire", "--check") == due and tables_with("QUIX")
        assert command.json("expire") == due and epoch() == stood
        assert tables_with("QUIX") == set() and "Run" in tables_with("PINX") & tables_with("STAY")
        assert numbers() == before and before[0]["correct"]["n"] == 5
        assert command.json("expire")["expired"] == 0

        assert send_span("a", 3, "QUIXlate", days_ago=3) == traced and not tables_with("QUIX")
        assert set(plan_scoring("tone").run_ids) == {pinned.pk, young.pk}
        asked = len(model.requests)
        resume(paused, attended=True)
        attend(paused)
        assert sorted(re.search(r"(\w+)-answer", each.text)[1] for each in model.requests[asked:]) == ["PINX", "STAY"]

    shown = client.get(f"/api/v1/runs/{wrong.pk}").json()
    assert (shown["expired"], shown["output"], shown["meta"]["user"]) == (True, None, "u1")
    assert shown["observations"]["correct"]["ok"] is False
    assert client.get(f"/api/v1/runs/{young.pk}").json()["expired"] is False
    assert words(client.get("/runs/")).count("content expired") == command("runs").stdout.count("content expired") == 4
    for run in Run.objects.exclude(expiry=None):
        assert "Content expired" in words(client.get(f"/runs/{run.pk}/"))
    assert "(content expired)" in words(client.get(f"/review/?gauge=by_hand&run={labelled.pk}"))
    for path, body in (("pins", {"run": wrong.pk, "name": "x"}), ("playgrounds", {"run": wrong.pk})):
        assert "has expired" in client.post(f"/api/v1/{path}", body, content_type="application/json").json()["error"]
    for page in ("/", "/gauges/correct/", "/gauges/tone/", "/programs/upper/", "/new/gauge/", "/review/?gauge=by_hand"):
        assert client.get(page).status_code == 200, page
    assert command.json("forget", "--where", "meta.user=u1", "--yes")["runs"] == 2


def test_a_classifiers_figures_stay(workspace, command):
    workspace.write("classify.py", CLASSIFIER)
    prepare(workspace, toml=RULES, gauges='gauge team {\n judge via exec "python3 classify.py"\n}\n')
    cases = [("sales", "sales"), ("help", "sales"), ("help", "QUIX is no team")]
    runs = [marked("QUIX", "u1", days_ago=3, reference={"team": team}, output=answer) for team, answer in cases]
    send(*runs, marked("QUIX", "u1", days_ago=3, reference={"team": "sales"}, error="down"))
    confusion = {"help": {"sales": 1, "other": 1}, "sales": {"sales": 1, "other": 1}}
    before = afresh(command)["team"]
    assert before["classes"]["confusion"] == confusion
    command("expire")
    assert command.json("gauges")["team"] == afresh(command)["team"] == before and not tables_with("QUIX")


def test_a_worker_removes_runs_once_a_day_and_spares_pins_and_unscored_runs(workspace, command):
    prepare(workspace)
    _, pinned, young = send(marked("QUIX", "u1", days_ago=31), marked("PINX", "u1", days_ago=31), marked("STAY", "u1"))
    pin(pinned, "kept")
    (unscored,) = ingest([LiveRun(program="upper", **marked("WAIT", "u1", days_ago=31))]).ids
    keep_retention()
    assert "Retention is off" in command("expire", code=2).stderr and Run.objects.count() == 4

    prepare(workspace, toml=RULES)
    keep_retention()
    later(600)
    keep_retention()
    assert set(Run.objects.values_list("id", flat=True)) == {pinned.pk, young.pk, unscored}
    assert not Expiry.objects.exists() and not tables_with("QUIX")
    stood = epoch()
    (late,) = send(marked("LATE", "u1", days_ago=31))
    keep_retention()
    assert epoch() == stood and Expiry.objects.get().run == late
    Counter.objects.filter(name=retention.LAST_REMOVAL).update(value=F("value") - 86_400)
    keep_retention()
    assert not Run.objects.filter(pk=late.pk).exists() and epoch() != stood


def test_a_fault_in_the_rules_drops_nothing(workspace, command):
    ingest([LiveRun(program="upper", **marked("STAY", "u1", days_ago=400))])
    Slot.objects.all().delete()
    for rules in ("content_days = 0", "runs_days = true", "content_days = 9\nruns_days = 3", "days = 3"):
        workspace.write("evalsite.toml", f"[retention]\n{rules}\n")
        for _ in range(2):
            keep_retention()
            later(600)
        assert "retention" in command("expire", code=2).stderr and "Run" in tables_with("STAY"), rules


def test_new_days_are_announced_and_wait_so_that_a_slip_can_be_corrected(workspace, command, client):
    workspace.write("evalsite.toml", "[retention]\nruns_days = 3\n")
    runs = [marked(text, "u1", days_ago=days, program="app") for text, days in (("STAY", 40), ("QUIX", 400), ("N", 1))]
    file = workspace.write("old.jsonl", "\n".join(map(json.dumps, runs)))
    assert "due to expire or remove 2 of them" in command("ingest", file).stdout
    warnings = []
    for _ in range(2):
        keep_retention(warnings.append)
        later(540)
    assert len(warnings) == 1 and "In about 10 minutes" in warnings[0] and "removes 2 runs" in warnings[0]
    workspace.write("evalsite.toml", "[retention]\nruns_days = 365\n")
    keep_retention()
    assert Run.objects.count() == 3 and "removes 1 run," in words(client.get("/runs/forget/"))
    assert "removes 1 run," in words(client.get("/workspace/"))
    later(600)
    keep_retention()
    assert Run.objects.count() == 2 and not tables_with("QUIX")


def test_a_scoring_at_work_holds_up_only_the_removal_of_its_own_runs(workspace, command):
    with ModelServer(lambda request: {"ok": True, "score": 1, "reason": ""}) as model:
        prepare(workspace, toml=RULES + provider(model.url), gauges=TONE)
        held, _ = send(marked("HELD", "u1", days_ago=31), marked("QUIX", "u1", days_ago=31))
        score_runs(plan_scoring("tone", run_ids=[held.pk]), spend_cap=1, attended=True).slots.update(done=True)
    assert command.json("expire") == {"expired": 1, "removed": 1, "pinned": 0}
