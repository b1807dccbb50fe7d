import importlib
from types import SimpleNamespace

import numpy as np
import pytest
from django.apps import apps
from django.db import connection

from gauges.core.errors import Refused
from gauges.core.selection import parse_moment, parse_where
from gauges.database import writing
from runs.evidence.append import new_epoch
from runs.live.ingest import ingest
from runs.live.live_run import LiveRun
from runs.models import Run, RunMeta
from runs.results import run_search
from runs.results.arrays import columns, meta_codes
from runs.results.arrays.meta import meta_column, probed_fields
from runs.results.arrays.snapshot import Snapshot
from runs.results.run_search import RunFilter, search_runs
from runs.results.scopes import RunScope
from tests.support.paths import ROOT

ODD = 'a"\\%_\0\ud800 é&=#'
METAS = [
    {"region": "de", "plan": {"seats": 3}, "tags": ["a", "b"], "paid": True},
    {"region": "DE", "plan": {"seats": "3"}, "paid": "true", "model": "own"},
    {"region": None, "plan.seats": 3.0, ODD: ODD},
    {"region": "null", "plan": 7, "paid": 1},
    {"region": "de", "note": "long " * 1000},
    {"region": ""},
    None,
    ["first"],
    "de",
]
FOUND = {
    "meta.region=de": [1, 5],
    "region=null": [3, 4],
    "meta.region=": [6],
    "meta.plan.seats=3": [1, 2],
    "meta.plan.seats=3.0": [3],
    'meta.plan={"seats": 3}': [1],
    'meta.tags=["a", "b"]': [1],
    "meta.tags=a": [],
    "meta.tags.1=b": [1],
    "meta.paid=true": [1, 2],
    "meta.0=first": [8],
    "meta.model=own": [2],
    "model=m1": [2, 4, 6, 8],
    "meta.nowhere=null": [],
    f"meta.tags.{'9' * 5000}=a": [],
}


def send(*metas):
    ingest([LiveRun(program="app", meta=each, model=f"m{at % 2}") for at, each in enumerate(metas)])


def found(*where):
    return sorted(search_runs(RunFilter(RunScope.of(where=where))).ids())


def texts(path, snapshot=None):
    codes, values = meta_column(snapshot or Snapshot(), path)
    return [values[code] if code >= 0 else None for code in codes]


@pytest.mark.parametrize("is_from_before", [False, True])
def test_a_condition_finds_a_value_by_its_text_among_all_runs(workspace, monkeypatch, is_from_before):
    monkeypatch.setattr(run_search, "SEARCHED_AT_ONCE", 2)
    send(*METAS)
    if is_from_before:
        RunMeta.objects.all().delete()
        (file,) = (ROOT / "runs/migrations").glob("*_meta.py")
        importlib.import_module(f"runs.migrations.{file.stem}").copy_metas(apps, SimpleNamespace(connection=connection))
    assert {condition: found(parse_where(condition)) for condition in FOUND} == FOUND
    assert found((ODD, ODD)) == [3]
    assert found(("region", "de"), ("paid", "true")) == [1]
    assert texts("region") == ["de", "DE", None, "null", "de", "", None, None, None]


def test_a_column_reads_only_new_runs_also_in_a_new_process_and_keeps_no_text(workspace, monkeypatch, settings):
    monkeypatch.setattr(columns, "SAVE_AFTER_ROWS", 2)
    read, read_held = [], meta_codes.read_held
    monkeypatch.setattr(meta_codes, "read_held", lambda s, rows, **k: read.extend(rows) or read_held(s, rows, **k))
    send({"user": "secret-b"}, {"user": "secret-a"})
    older = Snapshot()
    assert texts("user") == ["secret-b", "secret-a"]
    meta_codes._kept.clear()
    send({"user": "secret-c"}, {"user": "secret-b"})
    assert meta_column(Snapshot(), "user").codes.tolist() == [0, 1, 2, 0]
    assert list(meta_column(older, "user").values) == texts("user", older) == ["secret-b", "secret-a"]
    assert read == [0, 1, 2, 3]
    assert not any(b"secret" in file.read_bytes() for file in (settings.STATE / "cache").iterdir())

    Run.objects.filter(id__in=(2, 4)).delete()
    assert meta_column(Snapshot(), "user").values[0] == "secret-b"
    with writing():
        new_epoch()
    assert texts("user") == ["secret-b", "secret-c"]


def test_neither_keys_nor_paths_without_end_take_room_without_end(workspace, monkeypatch, settings):
    monkeypatch.setattr(meta_codes, "MOST_KEPT", 4)
    monkeypatch.setattr(columns, "SAVE_AFTER_ROWS", 2)
    send(*({"id": f"r{n}", "at": {"zone": n % 3 if n else "rare"}, "seen": {f"k{n}": 1}} for n in range(300)))
    fields = probed_fields(Snapshot(), np.arange(300), 100)
    assert fields.pop("meta.id") > 20 and fields.items() >= {"model": 2, "meta.at.zone": 4}.items()
    assert [found((f"seen.k{n}", "1")) for n in range(6)] == [[n + 1] for n in range(6)]
    assert len(meta_codes._kept) == len(list((settings.STATE / "cache").glob("meta-*"))) == 4


def test_a_masked_value_is_found_as_it_was_sent(workspace):
    send({"user": "bob@example.org"})
    workspace.write("evalsite.toml", '[redact]\nkinds = ["email"]\n')
    send({"user": "bob@example.org"}, {"user": "eve@example.org"})
    assert "bob" not in texts("user")[1]
    assert found(("user", "bob@example.org")) == [1, 2]


def test_a_moment_is_a_span_a_day_or_a_time(monkeypatch):
    monkeypatch.setattr("time.time", lambda: 1_000_000)
    stated = {"24h": 913_600, "1.5m": 999_910, "9999w": 0, "1970-01-02": 86_400, "1970-01-02T01:00+01:00": 86_400}
    assert {text: parse_moment(text) for text in stated} == stated
    for text in ("", "24", "-1h", "yesterday", "2025-13-01", "0001-01-01"):
        with pytest.raises(Refused, match="is not a time"):
            parse_moment(text)
