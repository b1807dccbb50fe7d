"""What is kept block by block, held against the store's own rows while runs come and go."""

from datetime import UTC
from itertools import cycle

import numpy as np

from gauges.core.stats import ordered
from gauges.database import writing
from gauges.gauge_versions import find_gauge
from runs.actions.deleting import delete_evaluation
from runs.actions.sync import require_sync
from runs.models import Pick
from runs.results.arrays.snapshot import Snapshot
from runs.results.failing import failed_runs
from runs.results.gauges import pooled_reading
from runs.results.history import over_time, selection_history
from runs.results.live_groups import LiveGroups
from runs.results.readings import reading_of
from runs.results.run_search import RunFilter, search_runs
from runs.results.scopes import EVERYTHING, RunScope
from runs.results.standings import Standings
from tests.support.evaluating import evaluate, set_up
from tests.support.events import DAY, SAME, Events, assert_same, in_small_blocks, results_of, sample_of, shown
from tests.support.pages import send

BARS = {"chance": "P(ok) at least 0.5", "average": "mean at least 0.45", "tail": "p20 at least 0.2"}


def check(gauge):
    spec, version, standings = gauge.spec, gauge.version, Standings()
    results = results_of(gauge)
    runs = [run for run in shown() if run.pk in results]
    assert_same(pooled_reading(Snapshot(), gauge), reading_of(sample_of(runs, results), spec.without_bar(), version))
    failed = [run for run, fails in zip(runs, failed_runs(sample_of(runs, results), spec), strict=True) if fails]
    newest_first = [run.pk for run in sorted(failed, key=lambda run: (run.started, run.pk), reverse=True)]
    assert search_runs(RunFilter(gauge=gauge.name, result="failed")).id_array.tolist() == newest_first

    picked = set(Pick.objects.filter(gauge_version=version).values_list("run", flat=True))
    runs = [run for run in runs if run.pk not in picked]
    history = over_time(sample_of(runs, results), np.array([run.started for run in runs]), spec, UTC, 8)
    assert_same(selection_history(standings.picks.counted(version, EVERYTHING), spec, UTC, 8), history)

    scope = RunScope.of("app")
    last = max(run.started for run in shown() if run.program_version_id in scope.program_versions)
    runs = [run for run in runs if run.program_version_id in scope.program_versions]
    week = sample_of([run for run in runs if run.started > last - 7 * DAY], results)
    (standing,) = (each for each in standings.of(gauge) if each.program == "app")
    assert_same(standing.reading, reading_of(week, spec, version))
    for group in LiveGroups(scope, "region", gauge.name).details(0, 3).groups:
        own = sample_of([run for run in runs if run.given["meta"]["region"] == group.value], results)
        assert_same(group.gauges[gauge.name], reading_of(own, spec, version))


def test_kept_figures_are_those_of_the_stores_rows_whatever_happens(workspace, settings, monkeypatch):
    in_small_blocks(monkeypatch)
    monkeypatch.setattr(ordered, "STRIDE", 2)
    monkeypatch.setattr(ordered, "MERGED_WHOLE", 8)
    declared = "".join(f"gauge {name} {{ judge via metric same@v1 expect {bar} }}\n" for name, bar in BARS.items())
    set_up(workspace, cases=1, toml=SAME, gauges=declared)
    require_sync()
    events = Events(2, [find_gauge(name) for name in BARS], settings.STATE / "cache")
    others = [events.late_span, events.judge_again, events.pick, events.hide, events.remove, events.restart]
    steps = [events.arrive] * 6 + others * 3
    events.draw.shuffle(steps)
    for step, gauge in zip([events.arrive] * 3 + steps, cycle(events.gauges)):
        with writing():
            step()
        check(gauge)
    places = [block.place for block in Snapshot().blocks]
    assert len(places) > 4 and {1, 4} <= {place.pieces for place in places}


def test_a_small_delete_reads_no_row_again_and_a_large_one_starts_afresh(workspace):
    set_up(workspace, cases=2)
    require_sync()
    send(*[{"output": "a"}] * 7)
    evaluations = [evaluate(), evaluate()]
    before = Snapshot()
    delete_evaluation(evaluations.pop())
    assert Snapshot().runs.origin is before.runs.origin and len(Snapshot().runs) == 11
    assert len(search_runs(RunFilter()).id_array) == 9
    delete_evaluation(evaluations.pop())
    assert len(Snapshot().runs) == len(search_runs(RunFilter()).id_array) == 7
