"""A search finds the same runs with the text index, without it and with half of it, and the index forgets."""

import random

import pytest
from django.db import connection

from gauges.database import writing
from runs.evidence import search_index, search_purge, search_trigrams
from runs.evidence.search_index import index_runs, unindexed
from runs.evidence.search_trigrams import has_trigrams
from runs.live.ingest import ingest
from runs.live.live_run import LiveRun
from runs.models import Counter, SearchText
from runs.results import run_search, run_text, text_index
from runs.results.run_search import RunFilter, search_runs
from runs.work import upkeep
from tests.support.evaluating import evaluate, set_up, write_cases
from tests.support.forgetting import files_with, marked, prepare, send_span
from tests.support.pages import send

TEXTS = {
    "german": "Die GRÖSSE\n\t der Übel",
    "chinese": "请给我退款",
    "japanese": "パスワードを忘れた",
    "thai": "ขอคืนเงิน",
    "greek": "ΟΔΟΣΤΡΩΜΑ",
    "turkish": "İzmir",
    "signs": "100% of a_b* \\d",
    "operators": 'x AND "y" NEAR(z) ^w:v',
    "nul": "before\0after 🙂",
    "wildcards": "[x-z] why? \uffff!",
    "scattered": "abcd bcde",
    "long": "hay " * 5000 + "needle",
}
FOUND = {
    "grösse der ÜBEL": "german",
    "Ö": "german",
    "退款": "chinese",
    "款": "chinese",
    "给我退": "chinese",
    "ワード": "japanese",
    "คืน": "thai",
    "ΟΔΟΣ": "greek",
    "İz": "turkish",
    "%": "signs",
    "_": "signs",
    "b* \\": "signs",
    '"': "operators",
    'AND "y" near(': "operators",
    "^w:": "operators",
    "e\0a": "nul",
    "\0": "nul",
    "🙂": "nul",
    "y needle": "long",
    "bcd bc": "scattered",
    "[x-z] why?": "wildcards",
    "\uffff!": "wildcards",
    "hay " * 400: "long",
}
NOWHERE = ["abcde", "a%b", "h_y", "nee*", "hay OR needle", "退钱", "qq", "\\u", "u00", "\ud800\ud800", "\ufffe", "'"]
NOWHERE += ["a?cd", "[a]bcd", "ab*de", "\ufffd!", "*" * 50_001]


def store(*runs):
    return ingest([LiveRun(**{"program": "upper"} | run) for run in runs]).ids


def found(text, **more):
    return list(search_runs(RunFilter(text=text, **more)).ids())


def only_on_sqlite():
    if connection.vendor != "sqlite":
        pytest.skip("It is about FTS5.")


def test_any_text_is_found_as_it_is_before_and_after_it_is_indexed(workspace, monkeypatch):
    monkeypatch.setattr(text_index, "BLOCK", 4)
    ids = dict(zip(TEXTS, store(*({"output": {"said": [text], "n": 7}} for text in TEXTS.values())), strict=True))
    expected = {text: [ids[name]] for text, name in FOUND.items()} | {text: [] for text in [*NOWHERE, "said"]}
    assert {text: found(text) for text in expected} == expected
    index_runs()
    assert not unindexed().exists()
    assert {text: found(text) for text in expected} == expected
    assert found("said: [") == sorted(ids.values(), reverse=True)
    for common in (0, 1):
        monkeypatch.setattr(text_index, "COMMON", common)
        assert {text: found(text) for text in expected} == expected
    monkeypatch.setattr(run_text, "FIRST_WINDOW", 2)
    monkeypatch.setattr(text_index, "SAMPLED_RUNS", 1)
    for listed in (2, 100):
        monkeypatch.setattr(text_index, "LISTED_AT_ONCE", listed)
        assert {text: found(text) for text in expected} == expected
    monkeypatch.setattr(text_index, "has_trigrams", lambda: False)
    assert {text: found(text) for text in expected} == expected


def test_stretches_give_every_match_once_while_the_index_grows(workspace, monkeypatch):
    for module, name, value in (
        (run_search, "FOUND_AT_ONCE", 4),
        (run_search, "SEARCHED_AT_ONCE", 9),
        (run_text, "FIRST_WINDOW", 4),
        (run_text, "DECIDED_AT_ONCE", 3),
        (text_index, "SAMPLED_RUNS", 3),
        (text_index, "BLOCK", 4),
        (text_index, "LISTED_AT_ONCE", 3),
        (search_index, "CHARACTERS_PER_STEP", 60),
    ):
        monkeypatch.setattr(module, name, value)
    draw = random.Random(1)
    texts, days = ["".join(draw.choices("ab", k=8)) for _ in range(60)], draw.sample(range(1950, 2020), 60)
    ids = store(
        *({"output": t, "started_at": f"{day + 30}-01-01T00:00:00Z"} for t, day in zip(texts, days, strict=True))
    )
    newest_first = sorted(zip(days, ids, texts, strict=True), reverse=True)
    for wanted in ("abba", "aaa", "ab", "babab", "bbbbbb"):
        listed, stretch, older = [], 0, 1
        while older:
            part = search_runs(RunFilter(text=wanted, stretch=stretch))
            listed, stretch, older = [*listed, *part.ids()], stretch + 1, part.older
            index_runs(goes_on=iter([True, False]).__next__)
        assert listed == [id for _, id, text in newest_first if wanted in text], wanted
    assert SearchText.objects.count() == 60


def test_a_stretch_has_every_match_of_its_newest_runs_and_as_many_as_a_command_lists(workspace, command, monkeypatch):
    monkeypatch.setattr(run_search, "FOUND_AT_ONCE", 2)
    monkeypatch.setattr(run_search, "SEARCHED_AT_ONCE", 4)
    ids = store(*[{"output": "hay"}] * 7)[::-1]
    assert [found("hay", stretch=stretch) for stretch in (0, 1, 2, 2**31)] == [ids[:4], ids[4:], [], []]
    assert [run["id"] for run in command.json("runs", "--search", "hay", "--limit", 6)] == ids[:6]


def test_an_evaluation_is_searched_in_whole_outputs_and_cases(workspace, client, monkeypatch):
    monkeypatch.setattr(text_index, "BLOCK", 4)
    set_up(workspace, program="def run(text):\n    return {'reply': 'hay ' * 5000 + text + '-Ünd'}\n")
    write_cases(workspace, 4, answer=lambda i: f"Größe {i}", topic=lambda i: f"topic{i % 2}")
    expected = {"W2-ünd": ["c2"], "größe 1": ["c1"], "topic0": ["c0", "c2"], "c3": ["c3"], "straw": []}
    expected |= {"reply": [], "text": [], "answer": []}
    for indexed in (False, True):
        evaluation = evaluate()
        if indexed:
            index_runs()
        for text, cases in expected.items():
            runs = client.get(f"/api/v1/evaluations/{evaluation.pk}/runs", {"search": text}).json()["items"]
            assert sorted(run["case"] for run in runs) == cases, text
    assert found("größe") == found("reply") == []


def test_a_run_that_a_late_span_replaced_is_not_found(workspace):
    prepare(workspace)
    send_span("a", 1, "root")
    index_runs()
    later = send_span("a", 2, "late")
    assert found("root-said") == [later.pk]


def test_the_command_fills_the_index_when_no_worker_does(workspace, command):
    first, _ = store({"output": "a Needle"}, {"output": "hay"})
    assert [run["id"] for run in command.json("runs", "--search", "needle")] == [first]
    assert not unindexed().exists()


def test_a_worker_waits_for_a_rush_to_end(workspace, monkeypatch):
    clock, indexer = [0.0], upkeep.Upkeep(fill=list)
    monkeypatch.setattr(upkeep, "monotonic", lambda: clock[0])
    monkeypatch.setattr(upkeep, "RUSH", 1)
    indexer.take_turn()
    store(*[{"output": "hay"}] * 11)
    for left in (11, 0):
        clock[0] += 10
        indexer.take_turn()
        assert unindexed().count() == left


def trigrams():
    with connection.cursor() as cursor:
        return b"".join(block for (block,) in cursor.execute("SELECT block FROM search_trigrams_data"))


@pytest.mark.parametrize("small", [0, 1000], ids=["merged", "emptied"])
def test_no_trigram_of_a_forgotten_or_expired_text_stays(workspace, command, monkeypatch, small):
    """The index stores a trigram less the start that it shares with the one before, which is never a whole one."""
    only_on_sqlite()
    monkeypatch.setattr(search_purge, "SMALL_INDEX", small)
    prepare(workspace, toml="[retention]\ncontent_days = 2\n")
    for marker, user, days in (("жжж", "u1", 0), ("語語語", "u2", 3), ("stay", "u3", 0)):
        *_, kept = send(*[marked(marker, user, days_ago=days)] * 3)
        index_runs()
    assert "жж".encode() in trigrams() and "語語".encode() in trigrams() and files_with("жж")

    command("forget", "--where", "user=u1", "--yes")
    assert files_with("жж") == set()
    index_runs()
    assert len(found("語語")) == 3
    command("expire")
    assert "語語".encode() not in trigrams()
    index_runs()
    assert (found("語語"), len(found("u2")), found("stay-answer")[0]) == ([], 3, kept.pk)
    with connection.cursor() as cursor:
        cursor.execute("INSERT INTO search_trigrams (search_trigrams, rank) VALUES ('integrity-check', 1)")


def test_the_index_starts_afresh_before_its_merges_can_damage_it(workspace, command, monkeypatch):
    only_on_sqlite()
    monkeypatch.setattr(search_purge, "SMALL_INDEX", 0)
    monkeypatch.setattr(search_purge, "MOST_MERGES", 1)
    first, second, third = store(*[{"output": "hay"}] * 3)
    index_runs()
    for run, texts, merges in ((first, 2, 1), (second, 0, 0)):
        command("forget", run, "--yes")
        assert (SearchText.objects.count(), Counter.read(search_purge.MERGES)) == (texts, merges)
    assert found("hay") == [third]


FAULTS = {
    "damaged structure": "UPDATE search_trigrams_data SET block = x'00000000ff7f' WHERE id = 10",
    "lost pages": "DELETE FROM search_trigrams_data WHERE id > 10",
    "no tokenizer": "UPDATE sqlite_master SET sql = replace(sql, 'trigram case', 'absent case') WHERE rootpage = 0",
    "no FTS5": "UPDATE sqlite_master SET sql = replace(sql, 'fts5', 'absent') WHERE rootpage = 0",
}


@pytest.fixture(params=FAULTS)
def spoil(request, workspace):
    """Later tests share the store, so they get a sound index."""
    only_on_sqlite()

    def spoil():
        with connection.cursor() as cursor:
            cursor.execute("PRAGMA writable_schema = ON")
            cursor.execute(FAULTS[request.param])
        connection.close()

    yield spoil
    if has_trigrams():
        with writing():
            search_trigrams._drop()
    search_trigrams.make_missing_trigrams()


@pytest.mark.parametrize("small", [0, 1000], ids=["merged", "emptied"])
def test_an_index_that_fails_blocks_nothing_and_is_made_anew(spoil, command, monkeypatch, small):
    monkeypatch.setattr(search_purge, "SMALL_INDEX", small)
    gone, kept = store({"output": "жжж"}, {"output": "a needle"})
    index_runs()
    spoil()
    assert found("needle") == [kept]
    command("forget", gone, "--yes")
    assert files_with("жж") == set()
    index_runs()
    assert has_trigrams() and found("needle") == [kept]

    spoil()
    (later,) = store({"output": "needles"})
    index_runs()
    assert found("needle") == [later, kept]
    index_runs()
    assert has_trigrams() and not unindexed().exists() and found("needle") == [later, kept]


def test_a_search_is_complete_if_the_index_is_emptied_under_it(workspace, monkeypatch):
    ids, sample = store({"output": "needle"}), text_index._sample
    index_runs()
    monkeypatch.setattr(text_index, "_sample", lambda ids: SearchText.objects.all().delete() and sample(ids))
    assert found("needle") == ids


def test_a_deleted_evaluation_leaves_the_index(workspace, command):
    set_up(workspace, program="def run(text):\n    return chr(0x436) * 3\n")
    evaluation = evaluate()
    index_runs()
    assert len(found("жжж")) == 4
    command("delete", evaluation.pk, "--yes")
    assert not SearchText.objects.exists()
    assert connection.vendor != "sqlite" or "жж".encode() not in trigrams()
