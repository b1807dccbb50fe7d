import pytest

from gauges.core.errors import Refused
from gauges.core.tables.folding import fold
from gauges.core.tables.keyed import read_recorded
from gauges.core.tables.layout import stated_layout
from gauges.core.tables.repeats import RecordedRun
from gauges.core.tables.survey import Stated, Survey
from tests.support.commands import jsonl


@pytest.fixture
def folded(tmp_path):
    """The folded file, and its runs by case and repeat."""

    def read(content, name="a.csv", where=(), **parts):
        (path := tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        stated = Stated(**{"repeat": "trial"} | parts)
        layout = stated.reading(stated_layout(where=where))
        mapping, _ = Survey.of(path, name, layout).choose_stated(stated)
        found = fold(path, name, mapping, layout)
        return found, found.facts.runs(found.repeats, mapping.output)

    return read


def table(*rows):
    """Each row is a case's letter and a trial, which is also its output."""
    return "id,trial,question,output\n" + "".join(f"{row[0]},{row[1:]},{row[0]}?,{row}\n" for row in rows)


def outputs(runs):
    return {key: {repeat: run.output for repeat, run in its.items()} for key, its in runs.items()}


@pytest.mark.parametrize(
    ("rows", "expected", "lacking"),
    [
        ("a1 b0 a0 b1", {"a": {1: "a0", 2: "a1"}, "b": {1: "b0", 2: "b1"}}, False),
        ("a10 a2 b02 b10.0", {"a": {1: "a2", 2: "a10"}, "b": {1: "b02", 2: "b10.0"}}, False),
        ("a1 a2 a3 b1 b3", {"a": {1: "a1", 2: "a2", 3: "a3"}, "b": {1: "b1", 3: "b3"}}, True),
        ("a0 a1 b1", {"a": {1: "a0", 2: "a1"}, "b": {2: "b1"}}, True),
        ("a0 a1 b2 b3", {"a": {1: "a0", 2: "a1"}, "b": {1: "b2", 2: "b3"}}, False),
    ],
)
def test_trials_become_repeats_from_1(folded, rows, expected, lacking):
    found, runs = folded(table(*rows.split()))
    assert outputs(runs) == expected and [case.input for case in found.cases] == [{"question": f"{x}?"} for x in "ab"]
    assert ['not recorded for 1 case: "b"' in warning for warning in found.warnings] == [True] * lacking


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (table("a1", "a2", "a1.0"), 'line 4: the case "a" already has "1" in "trial", on line 2'),
        (table("a1", "a"), 'line 3: the field "trial" does not say which repeat'),
        (table("a1") + "a,2,other?,x\n", 'line 3: the input "question" of case "a" is not what it is on line 2'),
        (table(*(f"a{n}" for n in range(101))), "gives 101 repeats"),
        ("id,trial,question,model,output\na,1,q,big,x\na,1,q,small,y\n", '--where "model=big"'),
        ("id,trial,question,said\na,1,q,x\n", "Say which field holds each repeat's output"),
    ],
)
def test_trials_that_cannot_be_folded_are_refused(folded, content, words):
    with pytest.raises(Refused, match=words):
        folded(content)


def test_a_table_as_a_spreadsheet_saves_it_folds_alike(folded):
    clean = folded(table("a0", "a1"))
    saved = folded("ID;Trial ;Question;Output\r\na ; 0;a?;a0\r\n\r\na;1;a?;a1\r\n".encode("utf-16"))
    assert (saved[0].cases, saved[1]) == (clean[0].cases, clean[1])


def test_what_differs_in_any_case_is_a_fact_of_every_run(folded):
    rows = [
        {"id": key, "trial": trial, "info": {"ask": key, "gold": 1, "topic": "t", "cost": cost}, "traj": [trial]}
        | {"reward": 1, "note": note}
        for key, trial, cost, note in (("a", 0, 1, "x"), ("a", 1, 2, "y"), ("b", 0, 5, "z"), ("b", 1, 5, "z"))
    ]
    parts = {"name": "a.jsonl", "input": ["info.ask"], "reference": ["info.gold"]}
    found, runs = folded(jsonl(rows), **parts)
    case = found.cases[1]
    assert (case.input, case.reference, case.meta) == ({"info.ask": "b"}, {"info.gold": 1}, {"info": {"topic": "t"}})
    assert runs["b"][2] == RecordedRun([1], {"info": {"cost": 5}, "reward": 1, "note": "z"})
    fewer, runs = folded(jsonl(rows), **parts, fact=["reward"])
    assert (fewer.cases, runs["b"][2].facts) == (found.cases, {"reward": 1})


def test_rows_with_no_id_or_with_their_own_fold_by_their_input(folded):
    for content in ("trial,question,output\n1,q,x\n2,q,y\n", "id,trial,question,output\n7,1,q,x\n8,2,q,y\n"):
        assert outputs(folded(content)[1]) == {"1": {1: "x", 2: "y"}}


def test_a_failed_run_is_told_from_a_wrong_or_blank_answer(folded):
    ends = [{"output": "x", "error": "Expected y"}, {"output": ""}, {"error": "Timeout"}, {}]
    ends.append({"output": "half", "error": {"message": "Crashed"}})
    _, runs = folded(jsonl({"id": "a", "trial": n, "question": "q"} | end for n, end in enumerate(ends)), "a.jsonl")
    assert [(run.output, run.error) for run in runs["a"].values()] == [
        ("x", None),
        ("", None),
        (None, "Timeout"),
        (None, "The recorded run has no output."),
        ("half", "Crashed"),
    ]


def test_a_cases_own_fields_say_nothing_of_how_its_runs_went(folded):
    asked = {"error": {"message": "Declined"}, "facts": [{"name": "age", "value": 17}]}
    rows = ({"id": "a", "trial": trial, "eligible": False, "output": "yes"} | asked for trial in (0, 1))
    _, runs = folded(jsonl(rows), "a.jsonl", input=list(asked), reference=["eligible"])
    assert list(runs["a"].values()) == [RecordedRun("yes")] * 2


def test_a_declared_file_counts_its_repeats_from_1():
    recorded = read_recorded(b"id,repeat,output\na,2,y\na,1,x\nb,2,z\n", "a.csv")
    assert outputs(recorded.runs) == {"a": {1: "x", 2: "y"}, "b": {2: "z"}}
    for content, words in (
        (b"id,repeat,output\na,0,x\na,1,y\n", 'line 2: a repeat is a whole number from 1 to 100, and this one is "0"'),
        (b"id,trial,output\na,0,x\na,1,y\n", 'rename "trial" to "repeat"'),
    ):
        with pytest.raises(Refused, match=words):
            read_recorded(content, "a.csv")
