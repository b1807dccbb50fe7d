import json

import pytest

from gauges.core.case import CaseData
from gauges.core.errors import Refused
from gauges.core.jsontext import fingerprint
from gauges.core.tables.keyed import read_recorded
from gauges.core.tables.mapping import FieldMapping, choose_mapping, preview, read_cases
from gauges.core.tables.writer import csv_lines
from tests.support.needs import public_data


def cases_of(path, **flags):
    return list(read_cases(path, choose_mapping(preview(path).fields, **flags)))


@pytest.fixture
def cases(tmp_path):
    def cases(name, text, **flags):
        (tmp_path / name).write_bytes(text.encode())
        return cases_of(tmp_path / name, **flags)

    return cases


def test_a_csv_as_a_spreadsheet_saves_it_has_the_clean_files_fingerprint(cases):
    clean = cases("clean.csv", 'id,question,answer\n007,"Café; open?",yes\n8,Why,no\n')
    saved = cases(
        "saved.csv", '\ufeffTickets;;\r\n;;\r\nID;Question;ANSWER\r\n007;"Café; open?";yes\r\n;;\r\n8;Why;no\r\n'
    )
    assert saved[0] == CaseData("007", None, {"question": "Café; open?"}, {"answer": "yes"}, {})
    assert [fingerprint(case.to_json()) for case in saved] == [fingerprint(case.to_json()) for case in clean]


def test_usual_names_are_recognised():
    fields = ["Task ID", "split", "question", "expected_priority", "predicted_priority", "team"]
    assert choose_mapping(fields) == FieldMapping(
        "Task ID", "split", ("question",), ("expected_priority",), ("predicted_priority",)
    )


def test_flags_win_in_any_case_and_spacing():
    mapping = choose_mapping(["id", "answer", "question", "ticket_title"], id="", input=["Ticket Title", "ANSWER"])
    assert mapping == FieldMapping(None, None, ("ticket_title", "answer"), ())


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ({}, 'Say which fields are the input.*"body", "answer", "team"'),
        ({"input": ["body"], "reference": ["target"]}, 'no field "target".*"body", "answer", "team"'),
        ({"input": ["answer"], "reference": ["answer"]}, "would see the answer"),
    ],
)
def test_a_mapping_that_does_not_fit_is_refused(flags, words):
    with pytest.raises(Refused, match=words):
        choose_mapping(["body", "answer", "team"], **flags)


def test_rows_are_numbered_from_one_and_other_fields_are_meta(cases):
    assert cases("a.csv", 'question,answer,team\n\nWho?,"[""Anna"", ""Paris""]",red\n') == [
        CaseData("1", None, {"question": "Who?"}, {"answer": ["Anna", "Paris"]}, {"team": "red"})
    ]


def test_ids_keep_their_characters(cases):
    found = cases(
        "a.jsonl", '{"id": 107505301260286111, "text": "a"}\n{"id": "007", "text": "b"}\n{"id": 7, "text": ""}'
    )
    assert [case.id for case in found] == ["107505301260286111", "007", "7"]


@pytest.mark.parametrize(
    ("second", "words"),
    [
        ({"id": "1", "text": "b"}, '"1" in the field "id" is already the id on line 1'),
        ({"text": "b"}, "has no id"),
        ({"id": "2", "split": "Dev", "text": "b"}, 'the split "Dev" is spelt "dev" above'),
        ({"id": "2"}, 'input "text" is missing'),
        ({"id": 1.5, "text": "b"}, "Put it in quotes"),
        ({"id": "x" * 501, "text": "b"}, "500 characters"),
        ({"id": "a\0", "text": "b"}, "NUL"),
        ({"id": "2", "split": "\ud800", "text": "b"}, "surrogate"),
        ({"id": "1.07505E+17", "text": "b"}, "spreadsheet has rounded"),
    ],
)
def test_a_faulty_case_is_refused_with_its_line(cases, second, words):
    with pytest.raises(Refused, match=f"a.jsonl, line 2: .*{words}"):
        cases("a.jsonl", '{"id": 1, "split": "dev", "text": "a"}\n' + json.dumps(second))


@pytest.mark.parametrize(("name", "text"), [("a.csv", ""), ("a.csv", "id,text\n"), ("a.json", "[]"), ("a.yaml", "")])
def test_an_empty_file_is_refused(cases, name, text):
    with pytest.raises(Refused, match="holds no cases"):
        cases(name, text)


def test_exported_cases_import_unchanged(cases):
    exported = [
        CaseData("007", "dev", {"input": {"Title": "=x"}}, {"reference": "a"}, {"meta": {"id": 1}, "split": "x"}),
        CaseData("-2", None, {}, {}, {}),
    ]
    rows = [case.to_json() for case in exported]
    assert cases("a.jsonl", "\n".join(map(json.dumps, rows))) == exported
    assert cases("a.csv", "".join(csv_lines(list(rows[0]), [list(row.values()) for row in rows]))) == exported


def test_peer_files_import_with_no_flags():
    folder = public_data() / "peer-files"
    for name in ("samples-md.csv", "samples-md.json"):
        (case,) = cases_of(folder / name)
        assert (case.input, case.reference) == ({"input": "Say 'Hello, World'"}, {"target": "Hello, World"})
    biology = cases_of(folder / "biology_qa.jsonl")
    assert (len(biology), biology[0].id, biology[0].reference) == (20, "q1", {"answer": "Leprosy"})


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", b"ID;Output\n007;high\n"),
        ("a.json", b'{"007": "high"}'),
        ("a.jsonl", b'{"case":"007","output":"high"}\n{"case":"8","status":"failed","output":null}'),
    ],
)
def test_recorded_outputs_are_keyed_by_case(name, content):
    assert read_recorded(content, name).outputs == {"007": "high"}


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"id,reply\n1,a\n", 'no field "output".*"reply"'),
        (b"name,output\n1,a\n", 'needs the field "id"'),
        (b"id,output\n1,a\n1,b\n", "line 3: .*already has an output, on line 2"),
    ],
)
def test_faulty_recorded_outputs_are_refused(content, words):
    with pytest.raises(Refused, match=words):
        read_recorded(content, "a.csv")


def test_a_split_is_the_same_however_its_accents_are_stored(cases):
    assert [case.split for case in cases("a.csv", "split,text\n\u00e9t\u00e9,a\ne\u0301te\u0301,b\n")] == ["été", "été"]
