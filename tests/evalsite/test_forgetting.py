"""What is forgotten is in no row and no byte, and all else stays."""

import json
import re
import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest
from django.db import connection

from evalsite.client import Client
from evalsite.client.transport import Transport
from evalsite.store import copy_sqlite
from gauges import space
from gauges.database import writing
from gauges.gauge_versions import find_gauge
from runs.actions.evaluations import cancel, rescore, score_runs
from runs.actions.forgetting import forget
from runs.actions.pins import correct_pin, pin, suppose, unpin
from runs.actions.plans import plan_scoring
from runs.actions.playground_cases import open_on_evaluation, open_on_run
from runs.actions.review import label_run
from runs.evidence.append import new_epoch
from runs.evidence.search_index import index_runs
from runs.live.ingest import ingest
from runs.live.live_run import LiveRun
from runs.models import Alert, DatasetVersion, Evaluation, Forgetting, Observation, Pin, Program, Run, Slot
from runs.results.arrays import columns
from runs.results.forgetting import ForgetRequest
from runs.work import jobs
from runs.work.foreground import attend, score_now
from tests.support.evaluating import TONE, evaluate, in_threads, provider
from tests.support.forgetting import files_with, free_text, marked, places_of, prepare, send_span, tables_with
from tests.support.model_server import ModelServer
from tests.support.pages import send, words


def post(client, status=200, **body):
    answer = client.post("/api/v1/forget", body, content_type="application/json")
    assert answer.status_code == status, answer.content
    return answer.json()


def only_on_sqlite():
    if connection.vendor != "sqlite":
        pytest.skip("It is about SQLite's files.")


def test_a_users_text_is_in_no_byte_afterwards(workspace, command, client, monkeypatch):
    monkeypatch.setattr(columns, "SAVE_AFTER_ROWS", 1)
    with ModelServer(lambda request: {"ok": True, "score": 1, "reason": request.text}) as model:
        prepare(workspace, toml=provider(model.url), gauges=TONE)
        meta = {"user": "QUIXuser", "session": "QUIXsession"}
        tool = [{"kind": "tool", "name": "QUIXtool", "error": "QUIXbroke"}]
        theirs, _, _, kept, _ = send(
            marked("QUIX", "", right=False, meta=meta, id="QUIXid", scenario="QUIXscenario", model="QUIXmodel"),
            marked("QUIX", "QUIXuser", error="QUIXerror", steps=tool),
            marked("QUIX", "", meta=meta | {"long": "QUIXlong " * 400}),
            marked("STAY", "other"),
            marked("STAY", "other", right=False),
        )
        first = send_span("a", 1, "QUIXroot", user="QUIXuser")
        assert send_span("a", 2, "QUIXlate").replaces == first.pk
        assert send_span("b", 2, "QUIXloose", user="QUIXuser") is None
        assert send_span("c", 2, "STAYloose", user="other") is None
        scoring = attend(score_runs(plan_scoring("tone"), spend_cap=1, attended=True))
    Evaluation.objects.filter(pk=scoring.pk).update(warnings=["tone: about QUIXwarning"])
    label_run(find_gauge("by_hand", "gauge"), theirs, ok=False, note="QUIXnote", picked=True)
    playground = open_on_run(theirs)
    alert = {"gauge_version": find_gauge("correct", "gauge").version, "program": Program.objects.get(name="upper")}
    for user in ("QUIXuser", "other"):
        Alert.objects.create(**alert, path="meta.user", value=user, bar={}, reading={}, since=0, detected=0)
    assert b"QUIXuser" in client.get("/runs/?group=meta.user").content
    index_runs()
    assert tables_with("quix") == {"SearchText"}
    assert tables_with("QUIX") == {
        *("Run", "RunSteps", "RunTool", "RunMeta", "TraceSpan", "Observation"),
        *("PlaygroundCase", "TryResult", "Evaluation", "Alert"),
    }

    asked = command("forget", "--where", "meta.user=QUIXuser", code=2)
    assert "To forget: 4 live runs of upper, with 1 earlier attempt," in asked.stdout
    assert "1 label and 1 playground case, and 1 trace without a run." in asked.stdout
    assert "Add --yes" in asked.stderr and Run.objects.count() == 7
    assert "nothing to forget" in command("forget", "--where", "user=nobody", code=2).stderr
    done = command("forget", "--where", "meta.user=QUIXuser", "--yes").stdout
    assert done.index("To forget: 4 live runs") < done.index("Forgot 4 live runs")
    assert ("VACUUM FULL" in done) == (connection.vendor == "postgresql")

    assert places_of("QUIX") == places_of("quix") == set() and not Forgetting.objects.exists()
    assert {"Run", "TraceSpan", "Observation"} <= tables_with("STAY")
    assert list(Alert.objects.values_list("value", flat=True)) == ["other"]
    assert send_span("a", 3, "QUIXlater") is send_span("b", 1, "QUIXroot") is None
    assert places_of("QUIX") == set()
    Alert.objects.all().delete()
    correct = command.json("gauges")["correct"]
    assert (correct["n"], correct["mean"]) == (2, 0.5)
    scoring.refresh_from_db()
    assert (scoring.total, scoring.done, scoring.summary["tone"]["n"]) == (2, 2, 2)
    pages = ("/", "/runs/?group=meta.user", f"/runs/{kept.pk}/", "/gauges/tone/", f"/evaluations/{scoring.pk}/")
    for page in (*pages, f"/playground/{playground.pk}/"):
        assert (shown := client.get(page)).status_code == 200 and b"QUIX" not in shown.content, page
    command("forget", "--before", "0s", "--yes")
    assert places_of("STAY") == set()
    assert [client.get(page).status_code for page in (*pages, "/evaluations/")] == [200, 200, 404, 200, 200, 200]


def test_text_that_was_freed_earlier_goes_too_while_others_hold_the_store(workspace, command, monkeypatch):
    only_on_sqlite()
    prepare(workspace)
    with closing(sqlite3.connect(connection.settings_dict["NAME"], isolation_level=None)) as server:
        (run,) = send(marked("QUIX", "u1"))
        free_text("FREED")
        server.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        assert not tables_with("FREED") and files_with("FREED")
        copy_sqlite(workspace.path / ".evalsite" / "before-migration-1.sqlite3")

        monkeypatch.setattr(space, "LOG_PATIENCE", 0)
        monkeypatch.setattr(space, "CHECKPOINT_WAIT_MS", 1)
        server.execute("BEGIN")
        server.execute("SELECT count(*) FROM runs_run").fetchall()
        assert "their text is still stored" in command("forget", run.pk, "--yes", code=2).stderr
        server.execute("COMMIT")
        assert ".evalsite/before-migration-1.sqlite3" in command("forget", run.pk, "--yes").stdout
        assert places_of("QUIX") == places_of("FREED") == {"before-migration-1.sqlite3"}
        assert command.json("forget", "--copies", "--yes")["copies"] == []
        assert places_of("QUIX") == set()


def test_pinned_runs_are_named_and_go_only_on_request(workspace, command, client):
    prepare(workspace)
    kept, pinned, unpinned, _ = send(marked("STAY", "u2"), *(marked(text, "u1") for text in ("PINX", "UNPX", "QUIX")))
    pin(kept, "kept")
    earlier = attend(suppose("kept", program="upper", attended=True))
    pin(pinned, "first-name")
    correct_pin("first-name", new_name="PINXname", parts={"input": {"text": "PINXcorrected"}})
    pin(unpinned, "dropped")
    unpin("dropped")
    supposed = attend(suppose("PINXname", program="upper", attended=True))
    again = rescore(supposed, gauges=["correct"], attended=True)
    playground = open_on_evaluation(supposed)

    told = command("forget", "--where", "meta.user=u1", "--yes").stdout
    assert "Kept, unless you add --pins: 2 pinned runs." in told and "PINXname" in told and "dropped" in told
    assert f"versions 2, 3 and 4 of the dataset pinned, and evaluations {supposed.pk} and {again.pk}" in told
    assert not places_of("QUIX") and "Case" in tables_with("PINX") & tables_with("UNPX")

    refusal = post(client, 409, where={"meta.user": "u1"}, pins=True, yes=True)
    assert f"Evaluation {again.pk} is at work" in refusal["error"] and Pin.objects.count() == 2
    cancel(again)
    assert post(client, where={"meta.user": "u1"}, pins=True, yes=True)["runs"] == 2
    assert places_of("PINX") == places_of("UNPX") == set()
    assert [each["name"] for each in command.json("pins")] == ["kept"]
    assert list(Evaluation.objects.all()) == [earlier]
    assert list(DatasetVersion.objects.filter(dataset__name="pinned").values_list("number", "size")) == [(1, 1)]
    for page in ("/datasets/pinned/", f"/playground/{playground.pk}/", f"/evaluations/{earlier.pk}/"):
        assert client.get(page).status_code == 200


def test_the_page_forgets_what_it_counted(workspace, client):
    prepare(workspace)
    old, *_ = send(marked("QUIX", "u1", days_ago=9), marked("STAY", "u1"), marked("STAY", "u2", days_ago=9))
    assert b'href="/runs/forget/"' in client.get("/runs/").content
    assert f'href="/runs/forget/?runs=run:{old.pk}"'.encode() in client.get(f"/runs/{old.pk}/").content
    address = "/runs/forget/?where=meta.user%3Du1&before=7d"

    def counted():
        page = client.get(address)
        assert "Forget 1 run for good" in words(page)
        return {"counted": re.search(r'name="counted" value="(.*?)"', page.content.decode())[1]}

    form = counted()
    pin(old, "meanwhile")
    assert b"No run was left to forget. Kept: 1 pinned run." in client.post(address, form, follow=True).content
    assert Run.objects.count() == 3
    assert "changed since they were counted" in words(client.post(f"{address}&pins=on", form))
    address += "&pins=on"
    form = counted()
    send(marked("LATE", "u1", days_ago=8))
    done = client.post(address, form, follow=True).text
    assert "Forgot 1 live run" in done and "No live run" not in done
    assert client.post(address, form).status_code == 302
    assert Run.objects.count() == 3 and not places_of("QUIX") and tables_with("LATE")
    assert "No live run matches" in words(client.get("/runs/forget/?where=user%3Dnobody&where=region%3Dde"))
    assert "minutes or months" in words(client.get("/runs/forget/?before=6m"))
    assert "is not a time" in words(page := client.get("/runs/forget/?before=soon")) and b'"soon"' in page.content


def test_bad_requests_forget_nothing(workspace, command, client):
    prepare(workspace)
    regen = evaluate().slots.first().run_id
    odd = (marked("FAR", "u1", id=id) for id in ("900", "run:4"))
    live, namesake, *_ = send(marked("QUIX", "u1"), marked("STAY", "", id="3"), *odd)
    assert live.pk == 3
    for arguments, cause in (
        ([], "Say which runs"),
        (["run:3", regen], "is a regen run"),
        (["run:3", "typo"], "There is no run typo"),
        ([3], "Write id:3 for that run, or run:3"),
        ([900], "Write id:900"),
        (["run:4"], "Write id:run:4 for that run, or 4 for"),
        (["--where", "meta.user="], "has no value"),
        (["--where", "meta.user=u1", "--where", "user=u2"], "two values"),
        (["--before", "0.001m"], "minutes or months"),
        (["--where", "u1"], "not a condition"),
        (["--before", "soon"], "not a time"),
    ):
        assert cause in command("forget", *arguments, "--yes", code=2).stderr
    for body in ({}, {"runs": [], "before": "0s"}, {"where": {"": "x"}}, {"runs": [4], "counted": "1_2"}):
        post(client, 422, **body, yes=True)
    for body in ({"runs": [3]}, {"where": {"user": ""}}, {"before": "6m"}):
        post(client, 422, **body, yes=True)
    assert command.json("forget", "id:900", "id:run:4", "--yes")["runs"] == 2 and not tables_with("FAR")
    counted = post(client, runs=["run:3"])
    # As if a restore had given the number to another run.
    Run.objects.filter(pk=3).update(started=1.0)
    with writing():
        new_epoch()
    assert "have changed" in post(client, 409, runs=["run:3"], counted=counted["counted"], yes=True)["error"]
    assert (counted["runs"], counted["forgotten"], Run.objects.filter(live=True).count()) == (1, False, 2)
    assert command.json("forget", "run:3", "--yes")["runs"] == 1
    assert command.json("forget", "run:3", "--yes")["gone"] == ["run:3"]
    assert list(Run.objects.filter(live=True)) == [namesake] and Run.objects.filter(live=False).count() == 2


def test_the_count_says_what_it_may_miss_and_how_long_others_wait(workspace, command, client, monkeypatch):
    monkeypatch.setenv("OLD_KEY", "k" * 16)
    prepare(workspace, toml='[redact]\nkinds = ["email"]\nkey_env = "OLD_KEY"\n')
    send(marked("QUIX", "bob@example.org"))
    workspace.write("evalsite.toml", '[redact]\nkinds = ["email"]\n')
    ingest([LiveRun(program="upper")])
    assert post(client, where={"user": "bob@example.org"})["cautions"] == []
    assert "Case and spaces count" in post(client, where={"user": "Bob@example.org"})["cautions"][0]
    monkeypatch.delenv("OLD_KEY")
    monkeypatch.setattr(space, "size", lambda: 2 * 2**30)
    for told in (command("forget", "--where", "usr=x", code=2).stdout, words(client.get("/runs/forget/?where=usr=x"))):
        told = " ".join(told.split())
        assert 'Did you mean "meta.user"?' in told and "the key in OLD_KEY" in told
        assert "2.0 GiB, and other writers wait, perhaps 41 s" in told


def test_a_masked_value_is_found_as_it_was_sent(workspace, command):
    prepare(workspace, toml='[redact]\nkinds = ["email"]\n')
    send(marked("QUIX", "bob@example.org"), marked("STAY", "ann@example.org"))
    assert command.json("forget", "--where", "meta.user=bob@example.org", "--yes")["runs"] == 1
    assert not places_of("QUIX") and tables_with("STAY")


@pytest.mark.parametrize("place", ["_load_runs", "claim"])
def test_a_run_that_is_forgotten_while_it_is_scored_leaves_no_judgment(workspace, monkeypatch, place):
    prepare(workspace)
    doomed, kept = ingest(
        [LiveRun(program="upper", **marked(text, "u1", right=False)) for text in ("QUIX", "STAY")]
    ).ids
    real = getattr(jobs, place)

    def overtaken(*arguments, **options):
        monkeypatch.setattr(jobs, place, real)
        claimed = real(*arguments, **options) if place == "claim" else None
        in_threads(lambda: forget(ForgetRequest([doomed])))
        return claimed or real(*arguments, **options)

    monkeypatch.setattr(jobs, place, overtaken)
    score_now(doomed, kept)
    assert list(Observation.objects.values_list("run", flat=True)) == [kept] and not Slot.objects.exists()
    assert not places_of("QUIX")


def test_the_client_counts_and_then_forgets(workspace, client, monkeypatch):
    prepare(workspace)
    send(marked("QUIX", 7, days_ago=3), marked("STAY", 7), marked("NAME", 8, id="a-1"))
    monkeypatch.setattr(Transport, "request", lambda _, path, body: post(client, **json.loads(body)))
    which = {"where": {"user": 7}, "before": datetime.now(UTC).date() - timedelta(days=1)}
    count = Client().forget(**which)
    assert (count.runs, count.observations, count.forgotten) == (1, 1, False)
    assert Client().forget(**which, counted=count.counted, yes=True).forgotten
    assert Client().forget("a-1", yes=True).runs == 1
    assert not tables_with("QUIX") and not tables_with("NAME") and tables_with("STAY")


def test_the_page_takes_the_filter_of_the_runs_page_and_counts_nothing_if_it_cannot(client):
    days = (("de", "2025-03-01T23:00Z"), ("de", "2025-03-02T01:00Z"), ("fr", "2025-03-01T09:00Z"))
    send(*({"output": "a", "meta": {"region": region}, "started_at": at} for region, at in days))
    link = re.search(r'href="([^"]*)" data-with-filter', client.get("/runs/?meta.region=de&until=2025-03-01").text)
    address = link[1].replace("&amp;", "&")
    assert "Forget 1 run for good" in words(client.get(address))
    wider = words(client.post(f"{address}&program=upper"))
    assert "cannot be forgotten by program=upper" in wider and "Forget 1 run" not in wider
    assert Run.objects.count() == 3


@pytest.mark.parametrize("condition", [{"meta.user": "u1 "}, {"meta.user": "u1\n"}, {"meta.user ": "u1"}])
def test_a_filter_that_the_form_would_read_as_another_counts_nothing(client, condition):
    send({"output": "a", "meta": {"user": "u1"}})
    assert "No run matches" in words(client.get("/runs/", condition))
    page = words(client.get("/runs/forget/", condition))
    assert "cannot be forgotten by meta.user" in page and "Forget 1 run" not in page
