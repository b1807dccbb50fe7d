"""Files as other tools save them. Those in saved/ were written by pandas and pyarrow, most of them from FRAME."""

import io
import json
from pathlib import Path

import pytest
from openpyxl import Workbook

from gauges.core.errors import Refused
from gauges.core.tables.keyed import read_recorded
from gauges.core.tables.layout import stated_layout
from gauges.core.tables.reader import read_rows
from gauges.core.tables.rows import Remarks
from gauges.core.tables.survey import Survey
from gauges.core.tables.writer import csv_lines

SAVED = Path(__file__).with_name("saved")
FRAME = [
    {"question": "Café open?", "answer": ["yes"], "note": "a"},
    {"question": "Largest city?", "answer": ["Mumbai", "Bombay"], "note": None},
    {"question": "Why?", "answer": ["it's late"], "note": "c"},
]


@pytest.fixture
def saved(tmp_path):
    def saved(name, content=None):
        if content is None:
            return SAVED / name
        text = content if isinstance(content, str | bytes) else json.dumps(content)
        (tmp_path / name).write_bytes(text.encode() if isinstance(text, str) else text)
        return tmp_path / name

    return saved


@pytest.fixture
def read(saved):
    def read(name, content=None, **layout):
        remarks = Remarks()
        rows = [row.values for row in read_rows(saved(name, content), None, stated_layout(**layout), remarks)]
        return rows, " ".join(remarks.warnings.values())

    return read


@pytest.mark.parametrize("name", ["columns.json", "index.json", "split.json", "records.json", "frame.parquet"])
def test_a_frame_gives_its_rows(read, name):
    assert read(name) == (FRAME, "")


def test_the_other_ways_to_save_a_frame(read):
    assert read("values.json", columns=["question,answer,note"])[0] == FRAME
    assert read("table.json")[0] == [{"index": number} | row for number, row in enumerate(FRAME)]
    assert read("frame.csv")[0] == [row | {"note": row["note"] or ""} for row in FRAME]
    assert read("a.json", {name: [row[name] for row in FRAME] for name in FRAME[0]})[0] == FRAME
    assert read("a.jsonl", (SAVED / "columns.json").read_bytes())[0] == FRAME
    assert read("a.yaml", "question: [a, b]\nx: [1, .nan]")[0] == [
        {"question": "a", "x": 1},
        {"question": "b", "x": None},
    ]


@pytest.mark.parametrize("name", ["-columns.json", "-index.json", "-split.json", ".csv", ".parquet"])
def test_a_text_index_is_a_column(read, name):
    found = [(row["row_index"], row["question"]) for row in read(f"named{name}")[0]]
    assert found == [("cafe", "Café open?"), ("city", "Largest city?"), ("why", "Why?")]


@pytest.mark.parametrize(
    "case",
    [
        {"input": {"text": "a"}, "reference": {"text": "b"}},
        {"input": {"question": "a"}},
        {"input": [{"role": "user", "content": "a"}], "ideal": ["b"]},
        {"question": "a", "choices": ["b"]},
        {"choices": ["a", "b"], "answers": ["a"]},
    ],
)
def test_a_file_of_one_case_stays_one(read, case):
    assert read("a.json", case)[0] == [case]


@pytest.mark.parametrize("outputs", [{"a": ["x"], "b": ["y"]}, {"1": {"output": "x"}, "2": {"output": "y"}}])
def test_outputs_by_id_are_no_table(outputs):
    assert list(read_recorded(json.dumps(outputs).encode(), "a.json").outputs) == list(outputs)


def test_a_list_of_cases_beside_other_lists_is_no_column(read):
    assert read("a.json", {"data": FRAME, "labels": ["a", "b"]}) == (FRAME, "")
    assert read("a.json", {"text": ["a"], "labels": [{"b": 1}]})[0] == [{"text": "a", "labels": {"b": 1}}]


def test_recorded_outputs_may_be_a_frame_and_keep_their_text():
    assert read_recorded(b'{"id": {"0": "a"}, "output": {"0": "x"}}', "a.json").outputs == {"a": "x"}
    assert read_recorded(b"id,output\na,['x']\n", "a.csv").outputs == {"a": "['x']"}


def test_parquet_values_become_json(read):
    rows, warnings = read("types.parquet")
    assert rows[0] == {
        "id": 107505301260286111,
        "answers": {"text": ["x"], "start": [1]},
        "score": 0.5,
        "day": "2024-01-31",
        "tz": "2024-01-31 12:30:00+00:00",
        "price": "1.50",
        "team": "a",
        "m": {"k": 1},
        "image": None,
    }
    assert rows[1]["score"] is None and 'row 1: the field "image" holds bytes' in warnings


def test_a_table_with_no_header_takes_its_columns(read):
    text = '"What is 1 + 1, in base ten?",2,2,A\nAnd 2 + 2?,3,4,B\n'
    rows, warnings = read("a.csv", text, columns=["question,A", "B,answer"])
    assert (rows[0], len(rows), warnings) == (
        {"question": "What is 1 + 1, in base ten?", "a": "2", "b": "2", "answer": "A"},
        2,
        "",
    )
    assert read("a.csv", "Stop, look\nGo, now\n", columns=["text"])[0] == [{"text": "Stop, look"}, {"text": "Go, now"}]
    assert read("a.csv", "Q,A\n1,2\n", columns=["q,a"])[0] == [{"q": "1", "a": "2"}]
    assert "--columns" in read("a.csv", text.replace("2,2", "1,2"))[1]


def test_an_encoding_is_the_one_that_is_named(read):
    assert read("a.csv", b"name\n\xf8\x80\n", encoding="windows-1252")[0] == [{"name": "ø€"}]
    assert read("a.csv", b"name\n\xf8\x80\n", encoding="windows-1250")[0] == [{"name": "ř€"}]
    assert read("a.json", b'\xef\xbb\xbf[{"a": 1}]', encoding="UTF8")[0] == [{"a": 1}]


def test_what_python_and_spreadsheets_leave_out_is_empty(read):
    assert read("a.jsonl", '{"a": NaN, "b": [NaN]}')[0] == [{"a": None, "b": [None]}]
    rows, warnings = read("a.csv", "a,b,c\n1,2,3\n4\n5,6\n")
    assert rows[1:] == [{"a": "4", "b": "", "c": ""}, {"a": "5", "b": "6", "c": ""}] and "line 3" in warnings
    assert read("a.tsv", "a\tb\tc\nx,1\t2\t3\ny,4\t5\nz,7\t8\n")[0][1] == {"a": "y,4", "b": "5", "c": ""}


def test_a_list_that_python_printed_is_a_list_or_gets_a_note(read):
    rows, warnings = read("a.tsv", "a\tb\tc\n['nan', nan, True]\t['x' 'y']\t{'k': (1, 2)}\n")
    assert rows == [{"a": ["nan", None, True], "b": "['x' 'y']", "c": "{'k': (1, 2)}"}]
    assert '"b" stays text' in warnings and '"c" stays text' in warnings
    assert read("a.csv", "".join(csv_lines(["a"], [["['x']"]])))[0] == [{"a": "['x']"}]


def test_a_workbook_names_the_cells_that_only_look_filled(read):
    book, file = Workbook(), io.BytesIO()
    for row in (["Sums"], ["topic", "question", "answer"], ["add", "1+1", "=1+1"], [None, "2+2", 4]):
        book.active.append(row)
    for cells in ("A1:C1", "A3:A4"):
        book.active.merge_cells(cells)
    book.save(file)
    warnings = read("a.xlsx", file.getvalue())[1]
    assert "no saved result is read as empty, in C3." in warnings and "as empty, in A3:A4." in warnings


@pytest.mark.parametrize(
    ("name", "content", "layout", "words"),
    [
        ("a.csv", b"name\nS\xf8ren\n", {}, "--encoding windows-1252"),
        ("a.csv", b"name\n\x81\n", {"encoding": "windows-1252"}, "is not windows-1252 text"),
        ("a.csv", "name\nab\n", {"encoding": "utf-16"}, "is not utf-16 text"),
        ("a.csv", "a\n1\n", {"encoding": "base64"}, "no encoding"),
        ("a.csv", "1,2,3\n", {"columns": ["a,b"]}, "no name in --columns"),
        ("a.csv", "1,2\n", {"columns": ["a,b,c"]}, "names 3 columns"),
        ("a.csv", "1,2\n", {"columns": ["a,a"]}, "Two columns"),
        ("values.json", None, {}, "pass --columns"),
        ("records.json", None, {"columns": ["a"]}, "only rows that are lists"),
        ("a.json", {"columns": ["a", "b"], "data": [[1]]}, {}, "this row has 1"),
        ("frame.parquet", None, {"encoding": "utf-8"}, "no text file"),
        ("infinite.parquet", None, {}, 'row 2: the field "x" is infinite'),
        ("swollen.parquet", None, {}, "more than 128 MiB"),
        ("a.parquet", b"PAR1 cut short", {}, "not a readable Parquet"),
        ("a.csv", b"PAR1..PAR1", {}, "ending .parquet"),
    ],
)
def test_a_file_that_cannot_be_read_so_is_refused(read, name, content, layout, words):
    with pytest.raises(Refused, match=words):
        read(name, content, **layout)


CHAT = [{"role": "user", "content": "2+2?"}, {"role": "assistant", "content": "4"}]


@pytest.mark.parametrize(
    ("row", "advice", "settled"),
    [
        ({"question": "q", "A": "1", "B": "2", "answer": "A"}, "--input question,A,B", {"input": ["question"]}),
        ({"question": "q", "options": ["1"], "answer": "A"}, "--input question,options", {"input": ["question"]}),
        (
            {"question": "q", "answer": "a", "ground_truth": "b"},
            "--reference ground_truth --output answer",
            {"outputs": ["answer"]},
        ),
        ({"question": "q", "__expected": "icontains: a"}, "--reference ''", {"reference": []}),
        ({"input": "2+2?", "target": "4", "messages": CHAT}, "--input input", {"input": ["input"]}),
    ],
)
def test_a_doubtful_guess_says_what_to_pass(saved, row, advice, settled):
    survey = Survey.of(saved("a.json", [row]), None, stated_layout())
    (warning,) = survey.choose()[1]
    assert warning.endswith(f"pass {advice}.")
    assert survey.choose(**settled)[1] == []


@pytest.mark.parametrize("article", [{}, {"title": "t"}])
def test_nested_cases_are_not_taken_for_an_input_unasked(saved, article):
    paragraph = {"context": "c", "qas": [{"question": "q", "answers": [{"text": "a"}]}]}
    survey = Survey.of(saved("a.json", {"data": [article | {"paragraphs": [paragraph]}]}), None, stated_layout())
    with pytest.raises(Refused, match=r"--rows data\.paragraphs\.qas"):
        survey.choose()
    mapping, (warning,) = survey.choose(input=["paragraphs"])
    assert mapping.input == ("paragraphs",) and "--rows data.paragraphs.qas" in warning


@pytest.mark.parametrize(
    ("name", "content", "warning"),
    [
        ("code.csv", "question,answer\nsplit?,\"['a', 'b']\"\n", "For text, start each cell with an apostrophe."),
        ("quiz.csv", "Which of these reads a line?,print,input,B\nWhat is 2 + 2 now?,3,4,B\n", "looks like data"),
        ("one.json", {"input": [3, 1, 2], "expected": [1, 2, 3]}, "If it is one case, put it in a list."),
        ("named.json", {"name": "set", "question": ["a", "b"], "answer": ["x", "y"]}, "this is read as one row"),
    ],
)
def test_a_file_that_can_be_read_in_two_ways_says_which_it_took(read, name, content, warning):
    assert warning in read(name, content)[1]
