"""What a release stored reads the same today. Only public surfaces are used, so that internals are free to move."""

import json
from urllib.error import HTTPError

import pytest

from tests.release.stored import RELEASES, fetch, held, lost
from tests.support.stack import Stack

pytestmark = pytest.mark.parametrize("release", RELEASES, ids=str, scope="module")


def on_sqlite(new_cli):
    """The stored file is the store, whichever database the other tests use."""
    return new_cli(postgresql=False, unused=True)


def as_held(question, answer):
    """Release 1 judged a gauge's bar on the runs of all programs together, which was wrong."""
    return held(answer, free=["bar"] if question.startswith("gauges") else [])


def changed_answers(stack, release):
    return [
        line
        for question, answer in release.answers()["api"].items()
        for line in lost(as_held(question, answer), held(stack.api(question)), question)
    ]


@pytest.fixture(scope="module")
def site(release, new_cli):
    with Stack(release.copy_with_store(on_sqlite(new_cli)), "--workers", 0) as stack:
        yield stack


def test_the_store_gives_the_answers_that_it_gave(release, site):
    assert changed_answers(site, release) == []


def test_a_gauges_standings_and_bar_are_what_it_read_for_one_program(release, site):
    then, now = release.answers()["api"], site.api("gauges")["priority_correct"]
    was = {id: then[f"evaluations/{id}"]["gauges"]["priority_correct"] for id in (2, 3, 4)}
    standings = {each["evaluation"]: each["reading"] for each in now["standings"]}
    live = then["gauges?program=triage"]["priority_correct"]["by_provenance"]["live"]
    assert lost(held(live, free=["by_provenance"]), held(standings.pop(None))) == []
    assert standings.keys() == was.keys() and lost(held(was), held(standings)) == []
    assert lost(held(was[3]["bar"]), held(now["bar"])) == []


def test_a_sync_makes_no_new_version(release, site):
    assert site.api("sync", {})["errors"] == []
    for question, answer in release.answers()["api"].items():
        if question.endswith("/versions") or question in ("metrics", "datasets", "programs"):
            assert lost(as_held(question, answer), held(site.api(question)), question) == []


def test_every_page_answers(release, site):
    failed = {}
    for address in release.answers()["pages"]:
        try:
            fetch(site, address)
        except HTTPError as error:
            failed[address] = error.code
    assert failed == {}


def test_the_trace_is_known_when_it_comes_again(release, site):
    answers = release.answers()
    assert json.loads(fetch(site, "/v1/traces", json.dumps(answers["trace"]).encode())) == {}
    assert site.api("runs")["total"] == answers["api"]["runs?limit=500"]["total"]


def test_the_stored_trace_shows_its_steps(release, site):
    (run,) = site.api("runs?program=traced")["items"]
    steps = site.api(f"runs/{run['id']}")["steps"]
    assert [(step["kind"], step["output"], step["model"]) for step in steps] == [
        ("other", "It is.", None),
        ("model", None, "small"),
    ]


def test_the_paused_evaluation_resumes_to_the_same_end(release, new_cli):
    answers = release.answers()
    resumed = release.resumed(on_sqlite(new_cli), answers["ids"]["paused"])
    assert resumed["status"] == "finished"
    assert lost(held(answers["resumed"], free=["std.latency"]), held(resumed)) == []


@pytest.mark.store
def test_the_bundle_imports_into_an_empty_workspace(release, cli):
    assert lost(held(release.answers()["imported"]), held(release.imported(cli))) == []


@pytest.mark.store
def test_the_backup_restores(release, new_cli):
    cli = new_cli(unused=True)
    release.copy_files(cli)("restore", cli.write("backup", release.read("backup.sqlite3")), code=0)
    with Stack(cli, "--workers", 0) as stack:
        assert changed_answers(stack, release) == []


def test_a_key_may_be_added_but_none_lost_or_changed(release):
    then = release.answers()["api"]["evaluations/1?group_by=meta.category"]
    assert lost(held(then), held(then | {"new": 1, "reason": "Reworded.", "groups": then["groups"][::-1]})) == []
    assert lost(held(then), held(then | {"groups": then["groups"][1:]}))
    assert lost(held(then), held({key: then[key] for key in then if key != "reason"})) == [".reason is gone"]
    assert lost(held(then), held(then | {"spend": then["spend"] | {"program": then["spend"]["program"] * (1 + 1e-8)}}))
