"""A metric version is for good, so a slip is caught first, and one that is stored can be archived."""

import pytest

from gauges.core.case import CaseData
from gauges.metric_versions import find_metric
from gauges.models import MetricVersion, Owner
from runs.actions.gauges import archive_gauge
from runs.actions.metrics import declare_metric
from runs.actions.sync import require_sync
from runs.datasets.importing import import_cases
from tests.support.gauge_pages import equals_gauge, live_runs, send_form, words

FORM = {"name": "exact", "version": "v1", "checks": "0 weights exact_match", "check0-weight": "1", "save": "1"}


def declare(version):
    return declare_metric(name="valid", version=version, declaration={"gate": ["json_valid"]})


@pytest.mark.parametrize(
    ("role", "typed", "meant"),
    [("reference", "reference.anwser", "reference.answer"), ("candidate", "output.txet", "output.text")],
)
def test_a_path_that_nothing_has_is_stored_only_once_confirmed(client, role, typed, meant):
    import_cases([CaseData("1", None, {}, {"answer": "4"}, {})], name="sums", origin="test", owner=Owner.DASHBOARD)
    live_runs({"text": "4"})
    paths = {"candidate": "output.text", "reference": "reference.answer", role: typed}
    for page in (client.post("/new/metric/", FORM | paths), send_form(client, **paths)):
        assert f"has {typed}. Did you mean {meant}?" in words(page) and "Nothing was stored" in words(page)
    client.post("/new/metric/", FORM | paths | {"meant": "reference.other"})
    assert not MetricVersion.objects.exists()
    client.post("/new/metric/", FORM | paths | {"meant": typed})
    send_form(client, **paths, meant=typed)
    assert [find_metric(key).definition[role] for key in ("exact@v1", "right_check@v1")] == [typed, typed]


def test_a_pattern_keeps_its_spaces_and_loses_a_stray_line_break(client):
    client.post("/new/metric/", FORM | {"checks": "0 gate regex", "check0-pattern": " yes \r\n"})
    assert find_metric("exact@v1").definition["gate"] == [{"check": "regex", "pattern": " yes "}]


def test_a_check_that_was_chosen_but_not_added_is_not_left_out_unsaid(client):
    page = client.post("/new/metric/", FORM | {"reference": "reference.answer", "new_gate": "not_empty"})
    assert "not_empty was chosen for the gate, but not added" in words(page)
    assert not MetricVersion.objects.exists()


def test_a_version_is_archived_and_restored(client):
    declare("v1"), declare("v2")
    listed = client.post("/metrics/valid@v2/archive/", follow=True)
    assert [row.metric.key for row in listed.context["versions"]] == ["valid@v1"]
    assert "valid@v2" not in client.get("/new/gauge/").text
    assert client.get("/metrics/valid/").context["metric"].key == "valid@v1"
    assert "valid@v2" in words(client.get("/metrics/?show=archived"))
    client.post("/metrics/valid@v2/archive/", {"undo": "1"})
    assert not find_metric("valid@v2").archived


def test_the_route_archives_none_that_a_gauge_or_a_file_holds(client, workspace):
    def archive(key):
        return client.post(f"/api/v1/metrics/{key}/archive").json()

    workspace.write("evalsite.toml", '[metrics.filed.v1]\ngate = ["json_valid"]')
    require_sync()
    gauge = equals_gauge()
    assert "Remove it there" in archive("filed@v1")["error"]
    assert "is the judge of right" in archive("right_check@v1")["error"]
    archive_gauge(gauge)
    assert archive("right_check@v1")["archived"] is True
    assert not equals_gauge().version.metric.archived


@pytest.mark.parametrize("url", ["/metrics/valid/?version=v9", "/metrics/valid@v9/", "/audit/?subject=valid@v9"])
def test_an_unknown_version_is_not_found(client, url):
    declare("v1")
    page = client.get(url)
    assert page.status_code == 404 and "v9" in words(page) and "v1" in words(page)
