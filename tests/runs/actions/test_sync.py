import pytest

from gauges.core.config import ProgramConfig
from gauges.core.errors import Refused
from gauges.core.language import parse
from gauges.gauge_versions import find_gauge
from gauges.models import Gauge, MetricVersion
from runs.actions import sync as syncing
from runs.actions.gauges import archive_gauge, declare_gauge
from runs.actions.metrics import declare_metric
from runs.actions.programs import declare_program
from runs.actions.sync import require_sync, sync
from runs.models import Case, Dataset, DatasetVersion
from runs.results.gauges import gauge_readings
from tests.support.evaluating import CORRECT, edit, evaluate, provider, set_up, write_cases

EXEC = 'gauge checked {\n judge via exec "python3 judge.py"\n expect P(ok) at least 0.9\n}\n'
DERIVED = 'gauge derived {\n judge via exec "python3 program.py"\n inputs checked\n}\n'
COERCE = """
[judges.Tone]
params = { title = "string", reply = "string" }
returns = { ok = "bool" }
prompt = "{{ title }} {{ reply }}"
model = "mock/small"
"""


def number(name):
    return find_gauge(name).version.number


def spec(text):
    return parse(text, "the form")[0].spec


def test_an_unchanged_workspace_changes_nothing(workspace):
    set_up(workspace, gauges=CORRECT + EXEC)
    assert require_sync().changes
    assert require_sync().changes == []


def test_an_edited_judge_makes_a_new_version_of_it_and_of_what_derives_from_it(workspace):
    set_up(workspace, gauges=EXEC + DERIVED)
    require_sync()
    edit(workspace, "judge.py", "record = ", "record  = ")
    assert require_sync().changes == ["Gauge checked is now at version 2.", "Gauge derived is now at version 2."]
    edit(workspace, "judge.py", "record  = ", "record = ")
    require_sync()
    assert (number("checked"), number("derived")) == (1, 1)


@pytest.mark.parametrize(
    ("bar", "version"),
    [("P(ok) at least 0.5", 1), ("P(ok) at most 0.9", 2), ("P(fine) at least 0.9", 2)],
)
def test_a_bars_threshold_keeps_the_version_and_its_direction_or_field_does_not(workspace, bar, version):
    set_up(workspace, gauges=EXEC)
    require_sync()
    edit(workspace, "all.gauges", "P(ok) at least 0.9", bar)
    require_sync()
    assert (number("checked"), find_gauge("checked").spec.bar.text) == (version, bar)


def test_a_redefined_metric_version_is_refused_with_advice(workspace):
    set_up(workspace)
    require_sync()
    edit(workspace, "evalsite.toml", "exact_match = 1", "contains = 1")
    with pytest.raises(Refused, match=r"exact@v1 .* new version"):
        require_sync()


def test_known_defects_stay_outside_a_metric_version(workspace):
    set_up(workspace)
    require_sync()
    edit(workspace, "evalsite.toml", "pass_at = 1", 'pass_at = 1\nknown_defects = ["It minds case."]')
    assert require_sync().changes == []
    assert [defect.text for defect in MetricVersion.objects.get().defects.all()] == ["It minds case."]


def test_every_check_error_is_reported_and_nothing_is_stored(workspace):
    unknown = 'gauge a {\n judge via metric exact@v9\n}\ngauge b {\n judge via exec "node judge.py"\n inputs c\n}\n'
    set_up(workspace, gauges=CORRECT + unknown)
    errors = sync().errors
    assert [word in error for word, error in zip(("exact@v9", "exec_allow", "input c"), errors, strict=True)] == [
        True
    ] * 3
    assert not (
        MetricVersion.objects.exists() or Dataset.objects.exists() or Gauge.objects.filter(name="correct").exists()
    )


def test_a_check_stores_nothing(workspace):
    set_up(workspace)
    assert sync(check=True).errors == []
    assert not (MetricVersion.objects.exists() or Dataset.objects.exists())


def test_a_cycle_is_a_check_error(workspace):
    set_up(workspace, gauges=EXEC.replace("expect P(ok) at least 0.9", "inputs derived") + DERIVED)
    with pytest.raises(Refused, match="cycle"):
        require_sync()


@pytest.mark.parametrize(
    "params",
    [
        'title = "string", reply = "string", more = "string"',
        'reply = "string", title = "string"',
        'title = "string", reply = "int"',
    ],
)
def test_adding_reordering_or_retyping_a_bound_parameter_is_a_check_error(workspace, params):
    gauges = "gauge tone {\n judge via coerce Tone(input.text, output)\n}\n"
    set_up(workspace, toml=COERCE + provider("http://provider.invalid/v1"), gauges=gauges)
    require_sync()
    edit(workspace, "evalsite.toml", 'title = "string", reply = "string"', params)
    (error,) = sync(check=True).errors
    assert "Tone" in error


def test_removal_from_a_file_archives_and_keeps_the_evidence(workspace):
    set_up(workspace)
    evaluate()
    workspace.write("all.gauges", "")
    assert require_sync().changes == ["Gauge correct is archived."]
    assert "correct" not in gauge_readings()
    workspace.write("all.gauges", CORRECT)
    require_sync()
    assert gauge_readings()["correct"].n == 4


def test_a_name_has_one_owner_until_it_is_archived(workspace):
    set_up(workspace)
    require_sync()
    with pytest.raises(Refused, match=r"all\.gauges"):
        declare_gauge(spec(CORRECT))
    declare_gauge(spec(EXEC))
    workspace.write("more.gauges", EXEC)
    with pytest.raises(Refused, match="on the dashboard"):
        require_sync()
    archive_gauge(find_gauge("checked"))
    require_sync()
    assert (find_gauge("checked").file, number("checked")) == ("more.gauges", 1)


def test_a_bar_on_a_built_in_gauge_comes_and_goes(workspace):
    set_up(workspace, gauges="gauge std.latency { expect p90 at most 60000 }")
    assert evaluate().summary["std.latency"]["bar"]["state"] == "met"
    workspace.write("all.gauges", "")
    assert evaluate().summary["std.latency"]["bar"] is None


def test_equal_content_makes_no_new_dataset_version_and_a_bad_file_makes_none(workspace):
    set_up(workspace)
    require_sync()
    write_cases(workspace, 5)
    require_sync()
    write_cases(workspace, 4)
    require_sync()
    write_cases(workspace, 6000, id=lambda i: f"c{i % 5999}")
    assert "6000" in sync().errors[0]
    assert (DatasetVersion.objects.count(), Case.objects.count(), Dataset.objects.get().current.number) == (2, 9, 1)


@pytest.mark.parametrize(
    "on_a_page",
    [
        lambda: declare_gauge(spec("gauge correct { judge via review }")),
        lambda: declare_program("upper", ProgramConfig(recorded="meta.old")),
        lambda: declare_metric(name="exact", version="v1", declaration={"gate": ["json_valid"]}),
    ],
    ids=["gauge", "program", "metric"],
)
def test_a_name_that_a_page_takes_during_a_sync_is_a_clash(workspace, monkeypatch, on_a_page):
    set_up(workspace)
    monkeypatch.setattr(syncing, "_warnings", lambda *_: on_a_page() and [])
    assert len(sync().errors) == 1
    assert not Gauge.objects.filter(owner="file").exists()


def test_a_bar_that_a_page_removes_during_a_sync_stays_removed(workspace, monkeypatch):
    declare_gauge(spec("gauge std.latency { expect p90 at most 800 }"))
    monkeypatch.setattr(syncing, "_warnings", lambda *_: archive_gauge(find_gauge("std.latency")) or [])
    require_sync()
    assert find_gauge("std.latency").spec.bar is None
