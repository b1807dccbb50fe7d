import pytest

from runs.work.foreground import score_now
from tests.support.quiz import live


def test_a_run_is_stored_before_the_answer_and_then_scored(api, quiz):
    usage = {"prompt_tokens": 7, "completion_tokens": 2}
    (id,) = api.post("runs", live(2, id="a/b c", usage=usage, latency_ms=12.5))["ids"]
    run = api.get(f"runs/{id}")
    assert (run["external_id"], run["provenance"], run["input"], run["output"]) == ("a/b c", "live", {"n": 2}, "4")
    assert (run["usage"]["input_tokens"], run["latency_ms"], run["observations"]) == (7, 12.5, {})
    assert api.get("status")["unscored_live_runs"] == 1
    score_now(id, id)
    assert api.get(f"runs/{id}")["observations"]["right"]["ok"] is True
    assert api.get(f"runs/{id}/evidence")["observations"]["right"]["decision"]["gate_passed"] is True
    assert api.get("gauges")["right"]["by_provenance"]["live"]["passes"] == 1


def test_a_repeated_id_is_named_a_duplicate_and_stores_nothing(api):
    (first,) = api.post("runs", live(1, id="a"))["ids"]
    answer = api.post("runs", [live(2, id="b"), live(1, id="a"), live(3), live(2, id="b")])
    assert (answer["duplicate"], answer["stored"]) == ([False, True, False, True], 2)
    assert answer["ids"] == [first + 1, first, first + 2, first + 1]
    assert api.get("runs")["total"] == 3


@pytest.mark.parametrize(
    ("bad", "field"),
    [
        ({"output": 1}, "2.program"),
        (live(1, latency_ms=-1), "2.latency_ms"),
        (live(1, ouput=1), "2.ouput"),
        (live(1, scenario="a\0b"), "2.scenario"),
        ("text", "2"),
    ],
)
def test_one_bad_run_is_named_and_keeps_the_whole_request_out(api, bad, field):
    refusal = api.post("runs", [live(1), live(2), bad], status=422)
    assert refusal["field"] == field
    assert "index 2" in refusal["error"]
    assert api.get("runs")["total"] == 0


@pytest.mark.parametrize(
    "output",
    [b"NaN", b"-Infinity", b"1e999", b'"\xff"', b"[" * 101 + b"]" * 101, b"[" * 10**5],
    ids=lambda text: repr(text[:9]),
)
def test_only_strict_json_of_a_modest_depth_is_taken(api, output):
    api.post("runs", b'{"program": "p", "output": %s}' % output, status=400)
    assert api.get("runs")["total"] == 0


def test_too_many_runs_or_bytes_are_refused(api, settings):
    assert "10,000" in api.post("runs", [{"program": "p"}] * 10_001, status=413)["error"]
    settings.DATA_UPLOAD_MAX_MEMORY_SIZE = 100
    api.post("runs", live(1, "x" * 100), status=413)
    api.post("evaluations", {"program": "x" * 100}, status=413)


def test_any_text_comes_back_as_it_was_sent(api):
    output = {"a\0": "\ud800 é <b>"}
    (id,) = api.post("runs", {"program": "p", "output": output})["ids"]
    assert api.get(f"runs/{id}")["output"] == output


def test_runs_are_listed_newest_first_a_page_at_a_time(api):
    api.post("runs", [live(n) for n in range(5)] + [{"program": "other"}])
    pages = [api.get("runs", program="double", limit=2, offset=offset) for offset in (0, 2, 4)]
    assert [[run["scenario"] for run in page["items"]] for page in pages] == [["s4", "s3"], ["s2", "s1"], ["s0"]]
    assert [(page["total"], page["next_offset"]) for page in pages] == [(5, 2), (5, 4), (5, None)]
    assert api.get("runs", provenance="regen")["items"] == []


def test_runs_are_filtered_by_a_gauges_result_by_text_and_by_time(api, quiz):
    sent = [live(1), live(2, "wrong"), live(3, reference=None), live(4, started_at="2020-01-01T00:00:00+02:00")]
    ids = api.post("runs", sent)["ids"]
    score_now(ids[0], ids[-1])

    def scenarios(**query):
        return [run["scenario"] for run in api.get("runs", **query)["items"]]

    assert scenarios(gauge="right", result="passed") == ["s1", "s4"]
    assert scenarios(result="failed") == ["s2"]
    assert scenarios(gauge="right", result="skipped") == ["s3"]
    assert scenarios(since="2019-12-31T22:00:00", until="2019-12-31T23:00:00") == ["s4"]
    assert scenarios(search="WRONG") == ["s2"]
