import shutil

import pytest

from gauges.core.errors import Refused
from gauges.core.language import parse
from gauges.gauge_versions import find_gauge
from runs.actions.evaluations import score_runs
from runs.actions.gauges import declare_gauge
from runs.actions.plans import plan_scoring
from runs.actions.review import label_run
from runs.actions.runs import run_live
from runs.actions.sync import require_sync
from runs.live.ingest import ingest
from runs.live.live_run import LiveRun
from runs.models import Observation, Run
from runs.results.arrays import columns
from runs.results.gauges import gauge_readings, readings_of
from runs.results.runs import latest_observations
from runs.results.scopes import RunScope
from runs.work.drain import drain_live
from runs.work.foreground import attend, score_now
from tests.support.evaluating import CORRECT, evaluate, set_up


def send(*runs):
    stored = ingest([LiveRun(**{"program": "app"} | run) for run in runs])
    score_now(min(stored.ids), max(stored.ids))
    return stored


def graded(output, **more):
    return {"output": output, "reference": {"answer": "A"}} | more


@pytest.fixture
def ready(workspace):
    set_up(workspace)
    require_sync()
    return workspace


def test_readings_keep_live_and_regen_apart_and_judge_the_bar_on_live(ready):
    evaluate()
    send(graded("A"), graded("B"))
    found = gauge_readings()["correct"]
    assert (found.n, found.live, found.regen, found.passes) == (6, 2, 4, 5)
    assert (found.by_provenance["live"].mean, found.by_provenance["regen"].mean) == (0.5, 1)
    assert (found.bar.value, found.bar.state) == (0.5, "missed")
    assert gauge_readings("upper")["correct"].n == 4


def test_a_gauge_that_binds_the_reference_skips_a_live_run_without_one(ready):
    run = run_live(program="upper", input={"text": "a"})
    found = gauge_readings()["correct"]
    assert (run.output, found.n, found.skipped, found.mean) == ("A", 0, 1, None)


def test_the_same_id_is_stored_once(ready):
    first = send(graded("A", id="007"), graded("B", id="007"))
    again = send(graded("B", id="007"), graded("B", id=7))
    assert (first.ids[1], again.ids[0], len(again.fresh)) == (first.ids[0], first.ids[0], 1)
    assert Run.objects.get(external_id="007").output == "A"


def test_a_judge_that_may_no_longer_run_is_a_judge_error_and_the_run_stands(ready):
    ready.write("all.gauges", CORRECT + 'gauge checked {\n judge via exec "python3 judge.py"\n}\n')
    require_sync()
    ready.write("evalsite.toml", "")
    send(graded("A"))
    found = gauge_readings()
    assert (found["checked"].judge_errors, found["correct"].passes, Run.objects.get().status) == (1, 1, "completed")


def test_a_new_gauge_scores_past_runs_only_on_request(ready):
    send(graded("A"), graded("B"))
    evaluate()
    gauge = declare_gauge(parse("gauge late {\n judge via metric exact@v1\n}", "the form")[0].spec)
    assert gauge_readings()["late"].n == 0
    attend(score_runs(plan_scoring(gauge.name), attended=True))
    found = gauge_readings()["late"]
    assert (found.live, found.regen, found.passes) == (2, 4, 5)
    assert plan_scoring(gauge.name).run_ids == []


def test_runs_of_one_scenario_are_one_case(ready):
    send(*[graded("A", scenario="T-1")] * 40)
    found = gauge_readings()["correct"]
    assert (found.n, found.cases, found.bar.state) == (40, 1, "met")


def test_a_bare_models_name_does_not_take_the_list_price_of_any_declared_vendor(ready):
    ready.write("evalsite.toml", "[providers.ollama]\n[providers.openai]\n")
    usage = {"input_tokens": 10, "output_tokens": 5}
    sent = [LiveRun(program="app", output="a", model=model, usage=usage) for model in ("claude-9", "openai/gpt-4o")]
    assert [Run.objects.get(pk=id).spend is None for id in ingest(sent).ids] == [True, False]


def test_the_ledger_is_priced_and_read_by_the_built_in_gauges(ready):
    prices = "prices.small = { input = 2.0, cached_input = 0.5, output = 10.0 }"
    ready.write("evalsite.toml", f'[providers.p]\nbase_url = "http://provider.invalid"\n{prices}\n')
    usage = {"prompt_tokens": 17903, "completion_tokens": 100, "prompt_tokens_details": {"cached_tokens": 17817}}
    send({"model": "small", "usage": usage, "latency_ms": 412}, {"model": "other"})
    means = {name: (found.n, found.mean) for name, found in gauge_readings().items() if name.startswith("std.")}
    assert means == {
        "std.spend": (1, pytest.approx((86 * 2 + 17817 * 0.5 + 100 * 10) / 1e6)),
        "std.tokens": (1, 18003),
        "std.cache_hit": (1, pytest.approx(17817 / 17903)),
        "std.latency": (1, 412),
    }


def test_a_time_filter_that_matches_nothing_gives_no_data(ready):
    send(graded("A", started_at="2026-03-01T00:30:00Z"))
    midnight = 1772323200
    before, after = (
        readings_of([find_gauge("correct")], scope)["correct"]
        for scope in (RunScope(until=midnight), RunScope(since=midnight))
    )
    assert (before.n, before.mean, before.bar.state, after.n) == (0, None, "incomplete", 1)


def test_a_label_belongs_to_its_run_and_keeps_its_history(ready):
    gauge = declare_gauge(parse("gauge people {\n judge via review\n}", "the form")[0].spec)
    run = Run.objects.get(pk=send(graded("A", scenario="T-1")).ids[0])
    label_run(gauge, run, ok=True)
    label_run(gauge, run, ok=False, note="On second thoughts")
    send(graded("A", scenario="T-1"))
    found = gauge_readings()["people"]
    assert (found.n, found.passes) == (1, 0)
    assert list(
        run.observations.filter(gauge_version=gauge.version).order_by("attempt").values_list("ok", flat=True)
    ) == [True, False]


def test_nul_and_lone_surrogates_survive_in_values(ready):
    odd = "a\0b\ud83d 你好"
    send(graded(odd, input={"z": odd, "a": 1}))
    run = Run.objects.get()
    assert (run.output, list(run.given["input"].items())) == (odd, [("z", odd), ("a", 1)])


@pytest.mark.parametrize("mishap", ["nothing", "deleted", "damaged", "ahead"])
def test_the_cache_on_disk_never_changes_a_reading(ready, monkeypatch, settings, mishap):
    monkeypatch.setattr(columns, "SAVE_AFTER_ROWS", 1)
    ids = send(graded("A"), graded("B"), graded("B")).ids
    assert gauge_readings()["correct"].n == 3
    files = list((settings.STATE / "cache").glob("*.npy"))
    assert files
    if mishap == "deleted":
        shutil.rmtree(settings.STATE / "cache")
    elif mishap == "damaged":
        for file in files:
            file.with_suffix(".part").write_bytes(file.read_bytes()[:-8])
            file.with_suffix(".part").replace(file)
    elif mishap == "ahead":
        # As when an older copy of the store is put back by hand.
        Observation.objects.filter(run=ids[-1]).delete()
        Run.objects.filter(pk=ids[-1]).delete()
    monkeypatch.setattr(columns, "_tables", {})
    send(graded("A"))
    found = gauge_readings()["correct"]
    assert (found.n, found.passes) == (3 if mishap == "ahead" else 4, 2)


def test_another_programs_run_under_a_known_id_is_refused_rather_than_dropped(ready):
    send(graded("A", id="r1"))
    with pytest.raises(Refused, match="r1 belongs to a run of app"):
        send(graded("A", id="r2"), graded("B", id="r1", program="shadow"))
    assert Run.objects.count() == 1


def test_a_reference_of_zero_is_a_reference(ready):
    zero = '[metrics.zero.v1]\nreference = "reference"\nweights = { numeric_match = 1 }\n'
    set_up(ready, toml=zero, gauges="gauge zero { judge via metric zero@v1 }")
    require_sync()
    send({"output": "0", "reference": 0})
    assert gauge_readings()["zero"].mean == 1


def test_a_key_in_a_live_run_reaches_no_row(ready, monkeypatch):
    key = "sk-very-secret-123456"
    monkeypatch.setenv("SOME_API_KEY", key)
    send({"input": {"header": key}, "output": f"Bearer {key}", "meta": [key], "facts": {"A": key}})
    run_live(program="upper", input={"text": key})
    assert key not in str(list(Run.objects.values()))


def test_a_gauge_saved_during_a_backlog_scores_the_runs_that_arrive_after_it(ready, monkeypatch):
    def arrive(count):
        ingest([LiveRun(program="app", **graded("A"))] * count)

    def meanwhile():
        if "late" not in gauge_readings():
            declare_gauge(parse("gauge late { judge via metric exact@v1 }", "the form")[0].spec)
            arrive(1)

    monkeypatch.setattr("runs.work.drain.CHECK_EVERY", 0)
    arrive(200)
    drain_live(should_yield=meanwhile)
    assert Run.objects.order_by("id").last().observations.count() == 2


def test_a_bar_on_a_review_gauge_keeps_its_labels(ready):
    gauge = declare_gauge(parse("gauge people { judge via review }", "the form")[0].spec)
    label_run(gauge, Run.objects.get(pk=send(graded("A")).ids[0]), ok=True)
    declare_gauge(parse("gauge people {\n judge via review\n expect P(ok) at least 0.9\n}", "the form")[0].spec)
    assert gauge_readings()["people"].bar.value == 1


def test_a_run_shows_the_judgment_of_the_version_in_force(ready):
    (run,) = send(graded("A")).ids
    ready.write("all.gauges", CORRECT.replace("}", "timeout 5\n}"))
    require_sync()
    attend(score_runs(plan_scoring("correct"), attended=True))
    ready.write("all.gauges", CORRECT)
    require_sync()
    assert latest_observations([run])[run]["correct"].gauge_version.number == 1


def test_under_a_bar_of_at_most_a_false_field_is_the_pass(ready):
    ready.write("toxic.py", "import json, sys\nprint(json.dumps({'toxic': json.load(sys.stdin)['output'] == 'B'}))")
    ready.write("all.gauges", 'gauge civil {\n judge via exec "python3 toxic.py"\n expect P(toxic) at most 0.3\n}')
    require_sync()
    send(graded("A"), graded("A"), graded("A"), graded("B"))
    found = gauge_readings()["civil"]
    assert (found.mean, found.passes, found.bar.value, found.bar.state) == (0.25, 3, 0.25, "met")
    assert Observation.objects.get(ok=False).run.output == "B"
