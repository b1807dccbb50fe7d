import asyncio

import pytest

from gauges.core.config import Config
from gauges.core.decision import Status
from gauges.core.errors import Refused
from gauges.core.gauge import Bar, GaugeSpec, ViaLabels
from gauges.core.judges.contract import Sources
from gauges.core.judges.labels import freeze, open_judge
from gauges.core.record import Record

CLEAN = '{"T-1": {"ok": true, "score": 0.9}, "007": {"ok": false, "score": 0}}'


@pytest.fixture
def frozen(tmp_path):
    def frozen(name, text, uploads=None, **clauses):
        (tmp_path / name).write_bytes(text.encode())
        return freeze(GaugeSpec("truth", ViaLabels(name), **clauses), Sources(tmp_path, Config(), None, uploads or {}))

    return frozen


def judged(labels, scenario, **clauses):
    judge = open_judge(GaugeSpec("truth", ViaLabels("any"), **clauses), labels, None)
    judgment = asyncio.run(judge.judge(Record(scenario=scenario)))
    return judgment.status, judgment.score, judgment.ok


def test_a_run_gets_its_scenarios_label_or_is_skipped(frozen):
    labels = frozen("a.json", CLEAN)
    assert judged(labels, "T-1") == (Status.SCORED, 0.9, True)
    assert judged(labels, "007") == (Status.SCORED, 0, False)
    assert judged(labels, "7") == judged(labels, None) == (Status.SKIPPED, None, None)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", "\ufeffScenario;OK;Score;Note\r\n007;no;0,0;x\r\nT-1 ;TRUE;0,9;\r\nT-9;;;later\r\n"),
        ("a.jsonl", '{"scenario": "T-1", "passed": 1, "score": 0.9}\n{"scenario": "007", "passed": 0, "score": 0}'),
        ("a.yaml", "T-1: {ok: yes, score: 0.9}\n007: {ok: no, score: 0}"),
    ],
)
def test_equal_labels_freeze_alike(frozen, name, text):
    assert frozen(name, text) == frozen("a.json", CLEAN)
    assert frozen(name, text) != frozen("a.json", CLEAN.replace("0.9", "0.8"))


def test_an_upload_comes_before_the_workspaces_file(frozen):
    assert judged(frozen("a.json", CLEAN, {"a.json": b'{"T-1": false}'}), "T-1") == (Status.SCORED, 0, False)


def test_a_chance_bar_reads_its_own_column(frozen):
    bar = Bar("P", "at least", 0.5, "onTime")
    assert judged(frozen("a.csv", "scenario,onTime\nT-1,yes\n", bar=bar), "T-1", bar=bar) == (Status.SCORED, 1, True)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("scenario,ok\nT-1,maybe\n", 'line 2: "ok" must be true or false'),
        ("scenario,score\nT-1,high\n", "line 2: .*not a number"),
        ("scenario,score\nT-1,7\n", "line 2: .*outside the range"),
        ("scenario,ok\nT-1,yes\nT-1,no\n", "line 3: .*another label on line 2"),
        ("scenario,ok\n,yes\n", 'line 2: the field "scenario" is empty'),
        ("scenario,verdict\nT-1,yes\n", 'needs "ok" or "score".*"verdict"'),
        ("ticket,ok\nT-1,yes\n", 'needs the field "scenario"'),
        ("scenario,ok\nT-1,\n", "holds no labels"),
    ],
)
def test_bad_labels_are_refused_when_frozen(frozen, text, words):
    with pytest.raises(Refused, match=words):
        frozen("a.csv", text, range=(0, 1))
